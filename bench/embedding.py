"""Embed texts of mixed length with `weft embed`, beside tokenizers with ONNX Runtime.

Each time is that of loading the model, tokenizing, running and pooling. weft's is that of its whole process.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import runtimes
from huggingface_hub import hf_hub_download
from timing import Settings, duration, medians, print_table, run
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
LONGEST = 512  # That folder's limit.


def mixed_texts(count: int, median: int) -> list[str]:
    """Return runs of the licence's words, whose lengths are log-normal."""
    words, rng = (Path(__file__).parent.parent / "LICENSE").read_text().split(), np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(np.log(median), 0.9, count).astype(int), 1, 350)
    return [" ".join(words[start : start + n]) for n in lengths for start in [rng.integers(len(words) - n)]]


def on_onnx_runtime(folder: Path, threads: int, texts: list[str], batch: int, in_order: bool) -> np.ndarray:
    session = runtimes.onnx_runtime(threads)(str(folder / "onnx" / "model.onnx"))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(LONGEST)
    tokenizer.no_padding()
    rows = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    order = np.arange(len(rows)) if in_order else np.argsort([len(row) for row in rows])
    parts = []
    for start in range(0, len(rows), batch):
        members = [rows[i] for i in order[start : start + batch]]
        ids = np.array([row + [0] * (max(map(len, members)) - len(row)) for row in members])
        mask = (ids > 0).astype(np.int64)
        states = session.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})["last_hidden_state"]
        parts.append((mask[:, None].astype(np.float32) @ states)[:, 0])
    sums = np.concatenate(parts)[np.argsort(order)]
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run embedding", description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--median", type=int, default=25, help="the words in a text")
    args = parser.parse_args()
    settings = Settings(Path(os.environ["WEFT_BENCH_WORK"]), args.threads, 0, args.rounds)
    for name in ("onnx/model.onnx", "config.json", "tokenizer_config.json", "tokenizer.json"):
        folder = Path(hf_hub_download(MODEL, name)).parent
    texts = mixed_texts(args.texts, args.median)
    source, result = settings.work / "texts.json", settings.work / "vectors.npy"
    source.write_text(json.dumps(texts))

    def on_weft() -> np.ndarray:
        run(settings.weft("embed", folder, "--input", source, "-o", result), settings.threads)
        return np.asarray(np.load(result))

    engines: dict[str, Callable[[], np.ndarray]] = {
        "weft": on_weft,
        "ORT, 32 at a time": lambda: on_onnx_runtime(folder, args.threads, texts, 32, True),
        "ORT, 32 at a time by length": lambda: on_onnx_runtime(folder, args.threads, texts, 32, False),
        "ORT, 8 at a time by length": lambda: on_onnx_runtime(folder, args.threads, texts, 8, False),
    }
    rounds: list[dict[str, float]] = [{} for _ in range(args.rounds)]
    for times in rounds:
        for name, engine in engines.items():
            start = time.perf_counter_ns()
            vectors = engine()
            times[name] = time.perf_counter_ns() - start
            np.testing.assert_allclose(vectors, np.load(result), rtol=0, atol=1e-5)
    typical = medians(rounds)
    rows = [[name, duration(ns), f"{ns / typical['weft']:.2f}"] for name, ns in typical.items()]
    print_table([f"{len(texts):,} texts", "time", "÷ weft's"], rows)


if __name__ == "__main__":
    main()
