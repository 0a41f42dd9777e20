"""Time the numerics on NumPy and SciPy, and check their answers against weft's.

Usage: numerics_peer.py THREADS SECONDS FOLDER
Prints the median nanoseconds of each source of each row in FOLDER, as JSON.
"""

import functools
import json
import sys
from pathlib import Path

import numpy as np
from scipy import fft, linalg
from timing import median_ns


def time_row(folder: Path, row: int, sources: list[str], seconds: float) -> list[float]:
    inputs, ours, times = dict(np.load(folder / f"{row}.npz")), np.load(folder / f"{row}.out.npy"), []
    for source in sources:
        function = eval(f"lambda {', '.join(inputs)}: {source}", {"np": np, "fft": fft, "linalg": linalg})
        call = functools.partial(function, *inputs.values())
        theirs = call()
        share = 1e-4 if ours.real.dtype == np.float32 else 1e-9
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max(), err_msg=source)
        times.append(median_ns(call, seconds))
    return times


if __name__ == "__main__":
    _, duration, path = sys.argv[1:]
    listing = json.loads(Path(path, "sources.json").read_text())
    json.dump([time_row(Path(path), i, row, float(duration)) for i, row in enumerate(listing)], sys.stdout)
