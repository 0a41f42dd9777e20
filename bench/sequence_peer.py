"""Time a decoder on ONNX Runtime, or the Lorenz system on jax.jit.

Usage: sequence_peer.py THREADS SECONDS decode MODEL TOKENS
       sequence_peer.py THREADS SECONDS lorenz STEPS
Prints the median nanoseconds of a token, or those of each form of the system, as JSON.
"""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
from timing import median_ns


def decode(threads: int, model: str, tokens: int) -> float:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(model, options)
    caches = [x for x in session.get_inputs() if x.name.startswith("past_key_values")]
    feeds: dict[str, Any] = {x.name: np.zeros((1, x.shape[1], 0, x.shape[3]), np.float32) for x in caches}
    names = [x.name.replace("past_key_values", "present") for x in caches]
    times = []
    for length in range(tokens):
        feeds["input_ids"], feeds["position_ids"] = np.array([[length * 7 % 50]]), np.array([[length % 64]])
        feeds["attention_mask"] = np.ones((1, length + 1), np.int64)
        start = time.perf_counter_ns()
        _, *present = session.run(["logits", *names], feeds)
        times.append(time.perf_counter_ns() - start)
        feeds |= {x.name: grown for x, grown in zip(caches, present, strict=True)}
    return statistics.median(times)


def lorenz(seconds: float, steps: int) -> dict[str, float]:
    import jax
    import jax.numpy as jnp

    def rates(x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    def field(s: Any) -> Any:
        return jnp.stack(rates(*s))

    def scalars(s: Any) -> Any:
        return tuple(v + 0.001 * rate for v, rate in zip(s, rates(*s), strict=True))

    def runge_kutta(s: Any) -> Any:
        a = field(s)
        b = field(s + 0.005 * a)
        c = field(s + 0.005 * b)
        return s + 0.01 / 6 * (a + 2 * b + 2 * c + field(s + 0.01 * c))

    def measure(step: Any, start: Any) -> float:
        run = jax.jit(lambda s: jax.lax.scan(lambda s, _: (step(s),) * 2, s, None, length=steps))
        return median_ns(lambda: jax.block_until_ready(run(start)), seconds)

    return {
        "euler": measure(lambda s: s + 0.001 * field(s), jnp.ones(3)),
        "scalars": measure(scalars, (jnp.float32(1),) * 3),
        "rk4": measure(runge_kutta, jnp.ones(3)),
    }


def main() -> None:
    threads, seconds, kind, *args = sys.argv[1:]
    if kind == "decode":
        json.dump(decode(int(threads), args[0], int(args[1])), sys.stdout)
    else:
        json.dump(lorenz(float(seconds), int(args[0])), sys.stdout)


if __name__ == "__main__":
    main()
