"""Time the rows of the sweep on NumPy or PyTorch.

Usage: sweep_peer.py THREADS _ PEER SECONDS ROWS
Prints what bench/ops prints, with null for a row that the peer cannot do.
"""

import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from expression_peer import PEERS, Arrays

FEWEST_RUNS = 3


@functools.lru_cache(maxsize=1)
def inputs_of(file: str) -> Arrays:
    return dict(np.load(file))


def least_ns(call: Callable[[], Any], seconds: float) -> int:
    end, taken = time.perf_counter() + seconds, list[int]()
    while len(taken) < FEWEST_RUNS or time.perf_counter() < end:
        start = time.perf_counter_ns()
        call()
        taken.append(time.perf_counter_ns() - start)
    return min(taken)


def measure(peer: str, expr: str, file: str, seconds: float) -> dict[str, float] | None:
    call, to_numpy = PEERS[peer](expr, inputs_of(file), "cpu")
    try:
        y = np.abs(to_numpy(call()).astype(np.float64))
    except (NameError, NotImplementedError, RuntimeError, TypeError):
        return None
    return {"ns": least_ns(call, seconds), "digest": float(np.sum(y, where=np.isfinite(y)))}


if __name__ == "__main__":
    _, _, name, seconds, listing = sys.argv[1:]
    with np.errstate(all="ignore"):
        rows = json.loads(Path(listing).read_text())
        json.dump([measure(name, row["expr"], row["file"], float(seconds)) for row in rows], sys.stdout)
