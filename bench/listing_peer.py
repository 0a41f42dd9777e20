"""Time the rows of a listing on NumPy or PyTorch.

Usage: listing_peer.py THREADS _ PEER SECONDS ROWS
Prints what bench/ops prints, with null for a row that the peer cannot do.
"""

import functools
import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import vocabulary
from expression_peer import PEERS, Arrays, Prepared

FEWEST_RUNS = 3
NEAR_OVERFLOW = 1e30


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


def training_step(row: dict[str, Any]) -> Prepared:
    """Return the call that differentiates a row in PyTorch, and what makes one array of its gradients."""
    import torch

    torch.set_num_threads(int(sys.argv[1]))
    torch.set_grad_enabled(True)
    inputs = {name: torch.tensor(x, requires_grad=name in row["wrt"]) for name, x in inputs_of(row["file"]).items()}
    forward = compile("\n".join([*row["steps"], f"loss = {row['expr']}"]), row["label"], "exec")
    names, parameters = vocabulary.of_torch(), [inputs[name] for name in row["wrt"]]

    def step() -> Any:
        values = dict(inputs)
        exec(forward, names, values)
        gradients = torch.autograd.grad(values["loss"], parameters)
        if row["rate"]:
            with torch.no_grad():
                torch._foreach_add(parameters, gradients, alpha=-row["rate"])
        return gradients

    return step, lambda gradients: np.concatenate([g.numpy().ravel() for g in gradients])


def measure(peer: str, row: dict[str, Any], seconds: float) -> dict[str, Any] | None:
    call, to_numpy = training_step(row) if row["wrt"] else PEERS[peer](row["expr"], inputs_of(row["file"]), "cpu")
    try:
        y = to_numpy(call())
    except (AttributeError, NameError, NotImplementedError, RuntimeError, TypeError, ValueError):
        if row["wrt"]:
            raise
        return None
    magnitudes = np.abs(y.astype(np.float64))
    digest = float(np.sum(magnitudes, where=magnitudes < NEAR_OVERFLOW))
    return {"ns": least_ns(call, seconds), "dtype": y.dtype.name, "digest": digest}


if __name__ == "__main__":
    _, _, name, seconds, listing = sys.argv[1:]
    warnings.simplefilter("ignore")
    with np.errstate(all="ignore"):
        rows = json.loads(Path(listing).read_text())
        json.dump([measure(name, row, float(seconds)) for row in rows], sys.stdout)
