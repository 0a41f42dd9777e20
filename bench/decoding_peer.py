"""Time a decoder on a runtime as bench/decode does on weft, and check its last logits against weft's.

Usage: decoding_peer.py THREADS SECONDS RUNTIME MODEL CONTEXT TOKENS LOGITS TOLERANCE
Prints the nanoseconds of the prompt and of a token, and the peak memory of the process, as JSON.
"""

import json
import statistics
import sys
import time

import numpy as np
import runtimes
from timing import peak_bytes

READINGS, WARM_TOKENS = 3, 8


class Decoder:
    """Feeds a model a fixed text, and keeps its cache."""

    def __init__(self, session: runtimes.Session) -> None:
        self.session, self.length, self.logits = session, 0, np.zeros(0, np.float32)
        caches = {name: sizes for name, sizes in session.inputs.items() if name.startswith("past_key_values")}
        self.past = {name: np.zeros((1, s[1] or 0, 0, s[3] or 0), np.float32) for name, s in caches.items()}

    def read(self, count: int) -> int:
        """Run the next tokens, and return the nanoseconds that it took."""
        start = time.perf_counter_ns()
        positions = np.arange(self.length, self.length + count)[None]
        self.length += count
        feeds = self.past | {"input_ids": positions * 7 % 50, "attention_mask": np.ones((1, self.length), np.int64)}
        if "position_ids" in self.session.inputs:
            feeds["position_ids"] = positions
        out = self.session.run(feeds)
        self.past = {name: out[name.replace("past_key_values", "present")] for name in self.past}
        self.logits = out["logits"][0, -1].copy()
        return time.perf_counter_ns() - start


def main() -> None:
    threads, _, runtime, model, context, tokens, logits, tolerance = sys.argv[1:]
    session, readings = runtimes.loader(runtime, int(threads))(model), []
    for _ in range(READINGS):
        decoder = Decoder(session)
        readings.append(decoder.read(int(context)))
    times = [decoder.read(1) for _ in range(WARM_TOKENS + int(tokens))][WARM_TOKENS:]
    figures = {"prompt_ns": min(readings), "token_ns": statistics.fmean(times), "peak_bytes": peak_bytes()}
    bound = float(tolerance) * np.abs(decoder.logits).max()
    np.testing.assert_allclose(np.load(logits), decoder.logits, rtol=0, atol=bound, err_msg=model)
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
