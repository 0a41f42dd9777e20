"""Time the expression workloads on one peer, and check its answers against weft's.

Usage: expression_peer.py THREADS SECONDS PEER DEVICE FOLDER
Prints the median nanoseconds of each workload in FOLDER, as JSON.
"""

import ctypes
import functools
import json
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from timing import median_ns

Names = dict[str, Any]
Arrays = dict[str, np.ndarray]
Prepared = tuple[Callable[[], Any], Callable[[Any], np.ndarray]]

TORCH_PADDING = {"edge": "replicate"}


def functions_of(module: Any) -> Names:
    return {name: value for name, value in vars(module).items() if callable(value) and not name.startswith("_")}


def add_n(*terms: Any) -> Any:
    return functools.reduce(operator.add, terms)


def array_api(xp: Any) -> Names:
    """Return the functions that the workloads use, for NumPy or jax.numpy."""

    def softmax(x: Any, axis: int) -> Any:
        e = xp.exp(x - x.max(axis=axis, keepdims=True))
        return e / e.sum(axis=axis, keepdims=True)

    def top_k(x: Any, k: int) -> Any:
        return [xp.flip(xp.sort(xp.partition(x, -k)[..., -k:]), -1)]

    return functions_of(xp) | {
        "add_n": add_n,
        "astype": lambda x, dtype: x.astype(dtype),
        "assign": lambda z, x: xp.broadcast_to(x, z.shape).astype(z.dtype, copy=True),
        "clone": lambda x: xp.array(x, order="C"),
        "relu": lambda x: xp.maximum(x, 0),
        "softmax": softmax,
        "top_k": top_k,
    }


def function_of(expr: str, inputs: Arrays, names: Names) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(f"lambda {', '.join(inputs)}: {expr}", names)
    return function


def with_numpy(expr: str, inputs: Arrays, _device: str) -> Prepared:
    return functools.partial(function_of(expr, inputs, array_api(np)), *inputs.values()), np.asarray


def with_jax(expr: str, inputs: Arrays, _device: str) -> Prepared:
    import jax

    jax.config.update("jax_enable_x64", True)
    names = array_api(jax.numpy) | {"softmax": jax.nn.softmax, "top_k": jax.lax.top_k}
    function = jax.jit(function_of(expr, inputs, names))
    args = [jax.device_put(x) for x in inputs.values()]
    return lambda: function(*args).block_until_ready(), np.asarray


def with_torch(expr: str, inputs: Arrays, device: str, compiled: bool) -> Prepared:
    import torch
    import torch._inductor.config

    torch.set_num_threads(int(sys.argv[1]))
    torch.set_grad_enabled(False)
    names = functions_of(torch) | {
        "add_n": add_n,
        "astype": lambda x, dtype: x.to(getattr(torch, dtype), copy=True),
        "assign": lambda z, x: torch.empty_like(z).copy_(x),
        "clone": lambda x: x.clone(memory_format=torch.contiguous_format),
        "flip": lambda x, axis: torch.flip(x, axis if isinstance(axis, list) else [axis]),
        "max": lambda x, axis=(): torch.amax(x, axis),
        "min": lambda x, axis=(): torch.amin(x, axis),
        "pad": lambda x, width, mode: torch.nn.functional.pad(x[None], [width] * 4, TORCH_PADDING.get(mode, mode)),
        "repeat": lambda x, times, axis: torch.repeat_interleave(x, times, axis),
        "matrix_transpose": lambda x: x.mT,
        "median": lambda x, axis: torch.median(x, axis).values,
        "permute_dims": torch.permute,
        "softmax": lambda x, axis: torch.softmax(x, axis),
        "sort": lambda x, axis=-1: torch.sort(x, axis).values,
        "std": lambda x, axis: torch.std(x, axis, correction=0),
        "take_along_axis": lambda x, at, axis: torch.gather(x, axis, at),
        "top_k": torch.topk,
        "var": lambda x, axis, keepdims: torch.var(x, axis, correction=0, keepdim=keepdims),
    }
    function = function_of(expr, inputs, names)
    if compiled:
        # conda-forge's build does not link its kernels to SLEEF, so its probe for
        # vector instructions fails, and it would fall back to scalar code.
        for sleef in Path(sys.prefix, "lib").glob("libsleef.so"):
            ctypes.CDLL(str(sleef), ctypes.RTLD_GLOBAL)
            torch._inductor.config.cpp.vec_isa_ok = True
        torch.compiler.reset()  # Or it would give up after eight workloads.
        function = torch.compile(function, dynamic=False)
    args = [torch.from_numpy(x).to(device) for x in inputs.values()]

    def on_gpu() -> Any:
        result = function(*args)
        torch.cuda.synchronize()
        return result

    call = functools.partial(function, *args) if device == "cpu" else on_gpu
    return call, lambda result: np.asarray(result.cpu())


PEERS: dict[str, Callable[[str, Arrays, str], Prepared]] = {
    "NumPy": with_numpy,
    "PyTorch": functools.partial(with_torch, compiled=False),
    "torch.compile": functools.partial(with_torch, compiled=True),
    "jax.jit": with_jax,
}


def main() -> None:
    _, seconds, peer, device, folder = sys.argv[1:]
    times = {}
    for name, expr in json.loads(Path(folder, "workloads.json").read_text()).items():
        call, to_numpy = PEERS[peer](expr, dict(np.load(Path(folder, f"{name}.npz"))), device)
        ours, theirs = np.load(Path(folder, f"{name}.out.npy")), to_numpy(call())
        scale = float(np.abs(theirs).max())
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=scale * 1e-5 * (ours.dtype.kind == "f"), err_msg=name)
        del ours, theirs
        times[name] = median_ns(call, float(seconds))
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
