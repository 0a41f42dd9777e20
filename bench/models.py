"""Whole models, beside ONNX Runtime and OpenVINO."""

import functools
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import runtimes
from timing import Settings, duration, geometric_mean, medians, print_table, run

FULL_SIZE = ["minilm-l6", "resnet50", "mobilenet-v3-large", "ranker-mlp"]
VARIED = ["trees", "suppression", "regions", "deeplab", "lstm"]
NARROW = ["minilm-l6-int8", "resnet18-int8"]


@dataclass(frozen=True)
class Case:
    """A model with its inputs. The tolerance is a fraction of the largest output."""

    name: str
    model: Path
    inputs: dict[str, Any]
    tolerance: float = 1e-3
    peers: Sequence[str] = ("ORT",)


def exported(settings: Settings, name: str, *leading: int) -> Case:
    """Return a model that is made here, with its inputs resized to other leading sizes if those are given."""
    folder = settings.work / "models"
    if not (folder / name / "inputs.npz").exists():
        script = "make_varied_models.py" if name in VARIED else "make_models.py"
        run([sys.executable, str(Path(__file__).with_name(script)), str(folder)])
    inputs = dict(np.load(folder / name / "inputs.npz"))
    resized = {key: np.resize(x, leading + x.shape[len(leading) :]) for key, x in inputs.items()}
    label = f"{name} {' × '.join(map(str, leading))}".strip()
    # Rounding activations to 8 bits turns the least difference into a whole step.
    tolerance = 0.1 if name in NARROW else 1e-3
    peers = ["ORT"] if name == "trees" else runtimes.NAMES  # OpenVINO has no tree ensembles.
    return Case(label, folder / name / "model.onnx", resized, tolerance, peers)


def full_size(settings: Settings) -> dict[str, list[Case]]:
    """Return the exported models, and the same with other sizes and types."""
    case = functools.partial(exported, settings)
    others = [case("minilm-l6", 1, 13), case("minilm-l6", 6, 211), case("resnet50", 4), case("ranker-mlp", 1)]
    narrow = [case("minilm-l6-int8"), case("resnet18"), case("resnet18-int8")]
    return {"full size": [case(name) for name in FULL_SIZE], "other sizes": others, "8 bits": narrow}


def varied(settings: Settings) -> list[Case]:
    """Return the models that are neither float encoders nor float classifiers."""
    return [exported(settings, name) for name in VARIED + NARROW]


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


def measure(settings: Settings, case: Case) -> dict[str, dict[str, float]]:
    """Return the figures of weft and of each runtime that the case is for."""
    inputs, outputs = settings.work / "inputs.npz", settings.work / "outputs.npz"
    np.savez(inputs, **case.inputs)
    run(settings.weft("run", case.model, inputs, "-o", outputs))
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in ["weft", *case.peers]}
    for _ in range(settings.rounds):
        for name in case.peers:
            arguments = case.model, inputs, outputs, str(case.tolerance)
            rounds[name].append(settings.run_runtime("model_peer.py", name, *arguments))
        done = run(settings.weft("bench", "run", "--json", f"--duration={settings.seconds}s", case.model, inputs))
        report = json.loads(done.out)
        first = report["load_ns"] + report["compile_ns"] + report["first_run_ns"]
        rounds["weft"].append({"median_ns": report["median_ns"], "first_ns": first, "peak_bytes": done.peak_bytes})
    return {name: medians(figures) for name, figures in rounds.items()}


def print_group(settings: Settings, title: str, group: Sequence[Case]) -> None:
    """Print a table with a row for each model."""
    if not group:
        return
    rows, ratios, peers = [], [], max((case.peers for case in group), key=len)
    for case in group:
        figures = measure(settings, case)
        theirs, ours = figures["ORT"], figures["weft"]
        ratios.append(min(figures[name]["median_ns"] for name in case.peers) / ours["median_ns"])
        times = [duration(figures[name]["median_ns"]) if name in figures else "" for name in [*peers, "weft"]]
        row = [case.name, *times, f"{ratios[-1]:.2f}"]
        row += [duration(side["first_ns"]) for side in (theirs, ours)]
        memory = [theirs["peak_bytes"], theirs["own_bytes"], ours["peak_bytes"]]
        rows.append([*row, "{:.0f} ({:.0f})".format(*(n / 2**20 for n in memory[:2])), f"{memory[2] / 2**20:.0f}"])
    if len(rows) > 1:
        rows.append(["geometric mean", *[""] * (len(peers) + 1), f"**{geometric_mean(ratios):.2f}**", *[""] * 4])
    ratio = "ORT ÷ weft" if len(peers) == 1 else "best peer ÷ weft"
    print_table([title, *peers, "weft", ratio, "ORT start", "weft start", "ORT MiB", "weft MiB"], rows)


def chosen(group: Sequence[Case], only: Sequence[str]) -> list[Case]:
    """Return the cases with the given names, or all."""
    return [case for case in group if not only or case.name.split()[0] in only]


def compare(settings: Settings, cases: Path | None, only: Sequence[str]) -> None:
    """Print a table for each group of models."""
    groups = full_size(settings)
    if cases:
        groups["pretrained"] = pretrained(cases)
    for title, group in groups.items():
        print_group(settings, title, chosen(group, only))
