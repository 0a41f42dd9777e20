"""Time package tokenizer beside Python's tokenizers, each on one thread, on the same texts.

bench/run tokenizing [--texts TEXTS.json] [MODEL...]
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parent.parent
MODELS = [
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
PASSES = 5  # As in tokenize/main.go.


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def row(model: str, command: Path, texts_path: Path) -> list[str]:
    path = model if Path(model).is_file() else hf_hub_download(model, "tokenizer.json")
    texts = json.loads(texts_path.read_text())
    ours = json.loads(subprocess.check_output([command, path, texts_path], env=os.environ | {"GOMAXPROCS": "1"}))

    began = time.perf_counter()
    peer = Tokenizer.from_file(path)
    load = time.perf_counter() - began
    peer.no_truncation()
    peer.no_padding()
    single = min(seconds(lambda: [peer.encode(text) for text in texts]) for _ in range(PASSES))
    batch = min(seconds(lambda: peer.encode_batch(texts)) for _ in range(PASSES))
    tokens = sum(map(len, peer.encode_batch(texts)))
    if tokens != ours["tokens"]:
        raise SystemExit(f"{model}: weft gives {ours['tokens']} tokens, and Python {tokens}")

    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    rates = [f"{megabytes / took:.1f}" for took in (ours["first"], ours["best"], single, batch)]
    return [Path(model).name, *rates, f"{1000 * ours['load']:.0f}", f"{1000 * load:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run tokenizing", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names on the hub, or tokenizer.json files")
    parser.add_argument("--texts", type=Path, help="a JSON list of texts; by default, the paragraphs of docs/")
    args = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    with tempfile.TemporaryDirectory() as work:
        command, texts = Path(work, "tokenize"), args.texts or Path(work, "texts.json")
        subprocess.run(["go", "build", "-o", command, "./bench/tokenize"], cwd=ROOT, check=True)
        if not args.texts:
            pages = sorted(ROOT.glob("docs/*.md"))
            texts.write_text(json.dumps([text for page in pages for text in page.read_text().split("\n\n")]))
        print("| MB/s | weft, first pass | weft | `encode` | `encode_batch` | weft loads, ms | Python loads, ms |")
        print("|---|" + "--:|" * 6)
        for model in args.models:
            print("|", " | ".join(row(model, command, texts)), "|", flush=True)


if __name__ == "__main__":
    main()
