"""Time the expression workloads on one peer, and check its answers against weft's.

Usage: expression_peer.py THREADS SECONDS PEER DEVICE FOLDER
Prints the median nanoseconds of each workload in FOLDER, as JSON.
"""

import ctypes
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import vocabulary
from timing import median_ns

Arrays = dict[str, np.ndarray]
Prepared = tuple[Callable[[], Any], Callable[[Any], np.ndarray]]


def function_of(expr: str, inputs: Arrays, names: vocabulary.Names) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(f"lambda {', '.join(inputs)}: {expr}", names)
    return function


def with_numpy(expr: str, inputs: Arrays, _device: str) -> Prepared:
    return functools.partial(function_of(expr, inputs, vocabulary.of_array_api(np)), *inputs.values()), np.asarray


def with_jax(expr: str, inputs: Arrays, _device: str) -> Prepared:
    import jax

    jax.config.update("jax_enable_x64", True)
    names = vocabulary.of_array_api(jax.numpy) | {"softmax": jax.nn.softmax, "top_k": jax.lax.top_k}
    function = jax.jit(function_of(expr, inputs, names))
    args = [jax.device_put(x) for x in inputs.values()]
    return lambda: function(*args).block_until_ready(), np.asarray


def with_torch(expr: str, inputs: Arrays, device: str, compiled: bool) -> Prepared:
    import torch
    import torch._inductor.config

    torch.set_num_threads(int(sys.argv[1]))
    torch.set_grad_enabled(False)
    function = function_of(expr, inputs, vocabulary.of_torch())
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
