"""Time the Lorenz system on jax.jit.

Usage: lorenz_peer.py THREADS SECONDS STEPS
Prints the median nanoseconds of each form of the system, as JSON.
"""

import json
import sys
from typing import Any

import jax
import jax.numpy as jnp
from timing import median_ns


def lorenz(seconds: float, steps: int) -> dict[str, float]:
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
    _, seconds, steps = sys.argv[1:]
    json.dump(lorenz(float(seconds), int(steps)), sys.stdout)


if __name__ == "__main__":
    main()
