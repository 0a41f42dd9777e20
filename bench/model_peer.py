"""Time one model on ONNX Runtime, and check its answers against weft's.

Usage: model_peer.py THREADS SECONDS MODEL INPUTS OUTPUTS TOLERANCE
Prints the median nanoseconds of a run, those of loading and the first run, and
the peak memory of the process, whole and beyond Python and its libraries, as JSON.
"""

import json
import sys
import time

import numpy as np
import onnxruntime as ort
from timing import median_ns, peak_bytes


def main() -> None:
    threads, seconds, model, inputs, outputs, tolerance = sys.argv[1:]
    feeds = dict(np.load(inputs))
    options = ort.SessionOptions()
    options.intra_op_num_threads = int(threads)
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    baseline, start = peak_bytes(), time.perf_counter_ns()
    session = ort.InferenceSession(model, options)
    results = session.run(None, feeds)
    first = time.perf_counter_ns() - start
    steady = median_ns(lambda: session.run(None, feeds), float(seconds))
    peak = peak_bytes()
    ours = np.load(outputs)
    for output, theirs in zip(session.get_outputs(), results, strict=True):
        bound = float(tolerance) * np.abs(theirs).max()
        np.testing.assert_allclose(ours[output.name], theirs, rtol=0, atol=bound, err_msg=model)
    json.dump({"median_ns": steady, "first_ns": first, "peak_bytes": peak, "own_bytes": peak - baseline}, sys.stdout)


if __name__ == "__main__":
    main()
