"""`weft score` on a million rows, beside pandas with ONNX Runtime. Each time is that of a whole process."""

import time
from pathlib import Path

from timing import Settings, duration, medians, print_table, run

ROWS = 1_000_000


def compare(settings: Settings, cases: Path) -> None:
    python = str(settings.work / "production" / "bin" / "python")
    peer, rows = [python, str(Path(__file__).with_name("scoring_peer.py"))], []
    model = cases / "published" / "xgboost-columns" / "model.onnx"
    for kind in ("csv", "parquet"):
        table, ours, theirs = (settings.work / f"{name}.{kind}" for name in ("rows", "ours", "theirs"))
        run([*peer, "make", str(cases / "published" / "rows.csv"), str(ROWS), str(table)])
        commands = {
            "weft": settings.weft("score", model, table, "-o", ours),
            "pandas": [*peer, "score", str(model), str(table), str(theirs)],
        }
        rounds: list[dict[str, float]] = [{} for _ in range(settings.rounds)]
        peaks = dict.fromkeys(commands, 0)
        for times in rounds:
            for name, command in commands.items():
                start = time.perf_counter_ns()
                peaks[name] = max(peaks[name], run(command, settings.threads).peak_bytes)
                times[name] = time.perf_counter_ns() - start
        run([*peer, "compare", str(ours), str(theirs)])
        typical = medians(rounds)
        cells = [cell for name in commands for cell in (duration(typical[name]), f"{peaks[name] >> 20} MiB")]
        rows.append([kind, *cells, f"{typical['pandas'] / typical['weft']:.2f}"])
    print_table([f"{ROWS:,} rows", "weft", "peak", "pandas and ORT", "peak", "ratio"], rows)
