"""Decoders in a plain loop, beside ONNX Runtime and OpenVINO."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import runtimes
from timing import Settings, duration, geometric_mean, medians, print_table, run

CONTEXTS, TOKENS = (16, 1024), 48
# The share of the largest logit by which two engines may differ. Rounding activations to 8 bits
# turns the least difference into a whole step, which 30 layers of random weights amplify.
TOLERANCES = {"float32": 1e-3, "int8": 0.3, "q4": 0.1}


def decoders(settings: Settings) -> dict[str, Path]:
    """Return the file of each form of the decoder."""
    paths = {form: settings.work / "decoders" / form / "model.onnx" for form in TOLERANCES}
    if not all(path.exists() for path in paths.values()):
        run([sys.executable, str(Path(__file__).with_name("make_decoders.py")), str(settings.work / "decoders")])
    return paths


def measure(settings: Settings, form: str, model: Path, context: int) -> dict[str, dict[str, float]]:
    """Return the figures of weft and of each runtime."""
    arguments = [str(model), str(context), str(TOKENS), str(settings.work / "logits.npy")]
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in ["weft", *runtimes.NAMES]}
    for _ in range(settings.rounds):
        done = run([str(settings.work / "decode"), *arguments], settings.threads)
        rounds["weft"].append(json.loads(done.out) | {"peak_bytes": done.peak_bytes})
        for name in runtimes.NAMES:
            rounds[name].append(settings.run_runtime("decoding_peer.py", name, *arguments, str(TOLERANCES[form])))
    return {name: medians(figures) for name, figures in rounds.items()}


def compare(settings: Settings, only: Sequence[str]) -> None:
    """Print a table for the tokens, one for the prompts and one for memory."""
    models = {form: path for form, path in decoders(settings).items() if not only or form in only}
    rows = {(form, n): measure(settings, form, path, n) for form, path in models.items() for n in CONTEXTS}
    engines = [*runtimes.NAMES, "weft"]
    for title, key in (("a token, after", "token_ns"), ("a prompt of", "prompt_ns")):
        ratios = [figures["ORT"][key] / figures["weft"][key] for figures in rows.values()]
        table = [
            [f"{n:,}, {form}", *(duration(figures[name][key]) for name in engines), f"{ratio:.2f}"]
            for ((form, n), figures), ratio in zip(rows.items(), ratios, strict=True)
        ]
        mean = ["geometric mean", *[""] * len(engines), f"**{geometric_mean(ratios):.2f}**"]
        print_table([title, *engines, "ORT ÷ weft"], [*table, mean])
    table = []
    for (form, n), figures in rows.items():
        peaks = [figures[name]["peak_bytes"] for name in engines]
        sizes = [models[form].stat().st_size, *peaks, figures["weft"]["held_bytes"]]
        table.append([f"{n:,}, {form}", *(f"{size / 2**20:,.0f}" for size in sizes)])
    print_table(["MiB", "file", *(f"{name} peak" for name in engines), "weft between runs"], table)
