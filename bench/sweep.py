"""Single ops over several types, aspect ratios and layouts, beside NumPy and PyTorch, to find slow corners."""

import json
import re
from collections.abc import Iterator, Sequence

import numpy as np
import sweep_rows
from listing import Row, check_answers, time_rows
from timing import Settings, duration, geometric_mean, print_table, run

PEERS = ["NumPy", "PyTorch"]
SLOW = 0.85


def all_rows(settings: Settings, only: Sequence[str]) -> Iterator[Row]:
    """Yield the rows whose labels match one of some patterns, or all, and write their inputs."""
    folder = settings.work / "sweep-inputs"
    folder.mkdir(exist_ok=True)
    registry = json.loads(run(settings.weft("ops", "--json")).out)
    families = list(sweep_rows.families([op["usage"] for op in registry]))
    for dtype in sweep_rows.TYPES:
        for shape, sizes in sweep_rows.SHAPES.items():
            file = str(folder / f"{dtype}-{shape}.npz")
            exprs = [e for f in families if dtype in f.types and shape in f.shapes for e in f.exprs]
            rows = [Row(f"`{e}`, {dtype}, {shape}", sweep_rows.spelled_out(e, sizes), file) for e in exprs]
            rows = [row for row in rows if not only or any(re.search(p, row.label) for p in only)]
            if rows:
                np.savez(file, allow_pickle=False, **sweep_rows.inputs_of(dtype, sizes))
            yield from rows


def compare(settings: Settings, only: Sequence[str]) -> None:
    """Print the rows that are slow, or all that were asked for, and the mean of all."""
    rows = list(all_rows(settings, only))
    figures = time_rows(settings, rows, PEERS, settings.seconds / 20)
    compiled, eager, table = [], [], []
    for row, weft, *peers in zip(rows, *figures, strict=True):
        # An op need not take every type, and a peer that promotes in another way does other work.
        peers = [peer if weft and peer and peer["dtype"] == weft["dtype"] else None for peer in peers]
        if not any(peers):
            continue
        fastest = min(peer["ns"] for peer in peers if peer)
        compiled.append(fastest / weft["ns"])
        eager.append(fastest / weft["eager_ns"])
        if only or compiled[-1] < SLOW:
            times = [duration(side["ns"]) if side else "" for side in [*peers, weft]] + [duration(weft["eager_ns"])]
            table.append([row.label, *times, f"{compiled[-1]:.2f}", f"{eager[-1]:.2f}"])
    means = [f"**{geometric_mean(ratios):.2f}**" for ratios in (compiled, eager)]
    header = ["op", *PEERS, "weft", "weft eager", "best peer ÷ weft", "best peer ÷ eager"]
    table.sort(key=lambda cells: float(cells[-2]))
    print_table(header, [*table, [f"geometric mean of all {len(compiled)}", *[""] * (len(PEERS) + 2), *means]])
    check_answers(rows, figures)
