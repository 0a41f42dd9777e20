"""Work that goes step by step: a length that grows, long recurrent layers and a simulation."""

import os
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import decoding
import models
import numpy as np
from timing import Settings, duration, print_table, run

TOKENS, RECURRENT_STEPS, LORENZ_STEPS = 256, 100_000, 10_000


def go_benchmark(settings: Settings, package: str, name: str, *flags: str, model: str = "") -> dict[str, float]:
    """Return the median over the rounds of each figure that a Go benchmark reports, by "name unit"."""
    command = ["env", f"WEFT_DECODER={model}", "go", "test", package, "-run=^$", f"-bench={name}"]
    command += [f"-count={settings.rounds}", f"-cpu={settings.threads}", *flags]
    figures = defaultdict(list)
    for row, metrics in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$", run(command).out, re.MULTILINE):
        for value, unit in re.findall(r"(\S+) (\S+)", metrics):
            figures[f"{row} {unit}"].append(float(value))
    return {key: statistics.median(values) for key, values in figures.items()}


def binding(settings: Settings, decoders: dict[str, Path]) -> None:
    rows = []
    for name, model in decoders.items():
        ours = go_benchmark(settings, "./onnx", "Decoding", f"-benchtime={TOKENS}x", model=os.path.abspath(model))
        kinds = ("copied ns/new", "copied ns/again", "copied ns/kept", "donated ns/new")
        rows.append([name, *(duration(ours[f"Decoding/{kind}"]) for kind in kinds)])
    print_table(["a token", "new length", "again", "plan kept", "new, donated"], rows)


def lorenz(settings: Settings) -> None:
    peer = [settings.run_peer("lorenz_peer.py", str(LORENZ_STEPS)) for _ in range(settings.rounds)]
    ours = go_benchmark(settings, ".", "Lorenz", f"-benchtime={settings.seconds}s")
    rows = []
    for form in peer[0]:
        times = [ours[f"Lorenz/{form}/{phase} ns/op"] for phase in ("run", "compile")]
        rows.append([form, *map(duration, [statistics.median(r[form] for r in peer), *times])])
    print_table([f"Lorenz, {LORENZ_STEPS:,} steps", "jax.jit", "weft", "weft, with compiling"], rows)


def compare(settings: Settings, cases: Path | None) -> None:
    """Print a table for each kind of work."""
    folder = settings.work / "recurrent"
    if not folder.exists():
        run([sys.executable, str(Path(__file__).with_name("make_recurrent.py")), str(folder)])
    decoders = {"135M float32": decoding.decoders(settings)["float32"]}
    if cases:
        decoders["llama-kv-dynamo-op23"] = cases / "models" / "llama-kv-dynamo-op23" / "model.onnx"
    binding(settings, decoders)
    x = np.random.default_rng(0).standard_normal((RECURRENT_STEPS, 1, 32), np.float32)
    layers = [models.Case(name, folder / f"{name}.onnx", {"x": x}) for name in ("lstm", "gru")]
    models.print_group(settings, f"{RECURRENT_STEPS:,} steps", layers)
    lorenz(settings)
