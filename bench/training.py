"""Backward passes and whole steps of training, beside PyTorch."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from expressions import Workload, load, random_input
from listing import Row, check_answers, time_rows
from timing import Settings, duration, geometric_mean, print_table


def row_of(settings: Settings, w: Workload) -> Row:
    """Write a workload's inputs. Parameters are scaled by their fan-in, so that deep models stay finite."""
    rng, file = np.random.default_rng(0), settings.work / "training" / f"{w['name']}.npz"
    inputs = {name: random_input(rng, dtype, sizes) for name, (dtype, *sizes) in w.get("inputs", {}).items()}
    for name, sizes in w["parameters"].items():
        inputs[name] = random_input(rng, "float32", sizes) / (math.sqrt(math.prod(sizes[1:])) if "rate" in w else 1)
    file.parent.mkdir(exist_ok=True)
    np.savez(file, allow_pickle=False, **inputs)
    return Row(w["name"], w["loss"], str(file), w.get("steps", []), list(w["parameters"]), w.get("rate", 0))


def compare(settings: Settings, only: Sequence[str]) -> None:
    """Print the table."""
    rows = [row_of(settings, w) for w in load("training", only)]
    rounds = [time_rows(settings, rows, ["PyTorch"], settings.seconds) for _ in range(settings.rounds)]
    check_answers(rows, rounds[0])
    table, ratios = [], []
    for i, row in enumerate(rows):
        peer, compiled, eager = (
            statistics.median(r[side][i][key] for r in rounds) for side, key in [(1, "ns"), (0, "ns"), (0, "eager_ns")]
        )
        ratios.append((peer / compiled, peer / eager))
        table.append([row.label, *map(duration, (peer, compiled, eager)), *(f"{r:.2f}" for r in ratios[-1])])
    means = [f"**{geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True)]
    header = ["workload", "PyTorch", "weft", "weft eager", "PyTorch ÷ weft", "PyTorch ÷ eager"]
    print_table(header, [*table, ["geometric mean", "", "", "", *means]])
