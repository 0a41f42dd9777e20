"""Whole models, beside ONNX Runtime."""

import json
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from timing import Settings, duration, geometric_mean, print_table, run

FULL_SIZE = ["minilm-l6", "resnet50", "mobilenet-v3-large", "ranker-mlp"]


@dataclass(frozen=True)
class Case:
    """A model with its inputs. The tolerance is a fraction of the largest output."""

    name: str
    model: Path
    inputs: dict[str, Any]
    tolerance: float = 1e-3


def full_size(settings: Settings) -> dict[str, list[Case]]:
    """Return the exported models, and the same with other sizes and types."""
    folder = settings.work / "models"
    if not (folder / "minilm-l6-int8").exists():
        run([sys.executable, str(Path(__file__).with_name("make_models.py")), str(folder)])

    def case(name: str, *leading: int, tolerance: float = 1e-3) -> Case:
        inputs = dict(np.load(folder / name / "inputs.npz"))
        resized = {key: np.resize(x, leading + x.shape[len(leading) :]) for key, x in inputs.items()}
        label = f"{name} {' × '.join(map(str, leading))}".strip()
        return Case(label, folder / name / "model.onnx", resized, tolerance)

    others = [case("minilm-l6", 1, 13), case("minilm-l6", 6, 211), case("resnet50", 4), case("ranker-mlp", 1)]
    # Rounding activations to 8 bits turns the least difference into a whole step.
    others.append(case("minilm-l6-int8", tolerance=0.1))
    return {"full size": [case(name) for name in FULL_SIZE], "other sizes": others}


def pretrained(cases: Path) -> list[Case]:
    """Return the pretrained models of a folder of conformance data, with their first inputs."""
    found = []
    for entry in json.loads((cases / "models" / "manifest.json").read_text())["cases"]:
        if entry["kind"] != "pretrained":
            continue
        folder = cases / "models" / entry["name"]
        tensors = [onnx.load_tensor(str(path)) for path in (folder / "test_data_set_0").glob("input_*.pb")]
        inputs = {t.name: onnx.numpy_helper.to_array(t) for t in tensors}
        found.append(Case(entry["name"], folder / "model.onnx", inputs, 5e-3))
    return found


def measure(settings: Settings, case: Case) -> list[dict[str, float]]:
    """Return the figures of ONNX Runtime and of weft: the median of each over the rounds."""
    inputs, outputs = settings.work / "inputs.npz", settings.work / "outputs.npz"
    np.savez(inputs, **case.inputs)
    run(settings.weft("run", case.model, inputs, "-o", outputs))
    theirs, ours = [], []
    for _ in range(settings.rounds):
        theirs.append(settings.run_peer("model_peer.py", case.model, inputs, outputs, str(case.tolerance)))
        done = run(settings.weft("bench", "run", "--json", f"--duration={settings.seconds}s", case.model, inputs))
        report = json.loads(done.out)
        first = report["load_ns"] + report["compile_ns"] + report["first_run_ns"]
        ours.append({"median_ns": report["median_ns"], "first_ns": first, "peak_bytes": done.peak_bytes})
    return [{key: statistics.median(r[key] for r in rounds) for key in rounds[0]} for rounds in (theirs, ours)]


def print_group(settings: Settings, title: str, group: Sequence[Case]) -> None:
    """Print a table with a row for each model."""
    rows, ratios = [], []
    for case in group:
        theirs, ours = measure(settings, case)
        ratios.append(theirs["median_ns"] / ours["median_ns"])
        row = [case.name, duration(theirs["median_ns"]), duration(ours["median_ns"]), f"{ratios[-1]:.2f}"]
        row += [duration(side["first_ns"]) for side in (theirs, ours)]
        memory = [theirs["peak_bytes"], theirs["own_bytes"], ours["peak_bytes"]]
        rows.append([*row, "{:.0f} ({:.0f})".format(*(n / 2**20 for n in memory[:2])), f"{memory[2] / 2**20:.0f}"])
    if len(rows) > 1:
        rows.append(["geometric mean", "", "", f"**{geometric_mean(ratios):.2f}**", *[""] * 4])
    if rows:
        print_table([title, "ORT", "weft", "ORT ÷ weft", "ORT start", "weft start", "ORT MiB", "weft MiB"], rows)


def compare(settings: Settings, cases: Path | None, only: Sequence[str]) -> None:
    """Print a table for each group of models."""
    groups = full_size(settings)
    if cases:
        groups["pretrained"] = pretrained(cases)
    for title, group in groups.items():
        print_group(settings, title, [case for case in group if not only or case.name.split()[0] in only])
