"""Time one model on a runtime, and check its answers against weft's.

Usage: model_peer.py THREADS SECONDS RUNTIME MODEL INPUTS OUTPUTS TOLERANCE
Prints the median nanoseconds of a run, those of loading and the first run, and
the peak memory of the process, whole and beyond Python and its libraries, as JSON.
"""

import json
import sys
import time

import numpy as np
import runtimes
from timing import median_ns, peak_bytes


def main() -> None:
    threads, seconds, runtime, model, inputs, outputs, tolerance = sys.argv[1:]
    feeds, load = dict(np.load(inputs)), runtimes.loader(runtime, int(threads))
    baseline, start = peak_bytes(), time.perf_counter_ns()
    session = load(model)
    results = session.run(feeds)
    first = time.perf_counter_ns() - start
    steady = median_ns(lambda: session.run(feeds), float(seconds))
    peak = peak_bytes()
    for name, ours in np.load(outputs).items():
        bound = float(tolerance) * np.abs(results[name]).max()
        np.testing.assert_allclose(ours, results[name], rtol=0, atol=bound, err_msg=model)
    json.dump({"median_ns": steady, "first_ns": first, "peak_bytes": peak, "own_bytes": peak - baseline}, sys.stdout)


if __name__ == "__main__":
    main()
