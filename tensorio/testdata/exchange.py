"""Check the files in the first folder, and write the same tensors to the second."""

import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import safetensors.numpy
from numpy.typing import NDArray

Array = NDArray[Any]


def extremes() -> dict[str, Array]:
    """Return the tensors that the Go test writes."""
    arrays: dict[str, Array] = {
        "bool": np.array([[True, False], [False, True]]),
        "string": np.array([["Zoë 😀", ""], ['a,"b"', "two\nlines"]]),
        "scalar": np.array(1.5),
        "empty": np.zeros((0, 3), np.int32),
    }
    for bits in (8, 16, 32, 64):
        for name in (f"int{bits}", f"uint{bits}"):
            arrays[name] = np.array([[np.iinfo(name).min, np.iinfo(name).max]], name)
    floats = np.array([[-0.0, 0.1, np.nan], [np.inf, -np.inf, -6e-8]])
    for name in ("float16", "float32", "float64"):
        arrays[name] = floats.astype(name)
    pairs = np.stack([floats, np.flip(floats)], -1)
    for name in ("complex64", "complex128"):
        arrays[name] = pairs.view(np.complex128)[..., 0].astype(name)
    arrays["bfloat16"] = floats.astype(ml_dtypes.bfloat16)
    return arrays


def check(got: Array, want: Array) -> None:
    """Compare type, shape and values, telling -0 from 0."""
    seen = [(a.dtype, a.shape, repr(a.tolist())) for a in (got, want)]
    if seen[0] != seen[1]:
        sys.exit(f"got {seen[0]}, want {seen[1]}")


def main(ours: Path, theirs: Path) -> None:
    """Exchange every tensor in every format that can hold it."""
    arrays = extremes()
    in_numpy: dict[str, Any] = arrays | {"bfloat16": arrays["bfloat16"].astype("f4")}
    in_onnx = arrays | {"string": arrays["string"].astype(object)}
    numeric = dict(arrays)
    del numeric["string"], numeric["complex128"]

    for name, a in in_numpy.items():
        check(np.load(ours / f"{name}.npy"), a)
        check(np.load(ours / "all.npz")[name], a)
        swapped = a.astype(a.dtype.newbyteorder(">"))
        for version, layout in enumerate((a, swapped, a.copy(order="F")), 1):
            with (theirs / f"{name}{version}.npy").open("wb") as file:
                np.lib.format.write_array(file, layout, (version, 0))
    np.savez(theirs / "stored.npz", **in_numpy)
    np.savez_compressed(theirs / "deflated.npz", **in_numpy)

    for name, a in in_onnx.items():
        check(onnx.numpy_helper.to_array(onnx.load_tensor(ours / f"{name}.pb")), a)
        onnx.save_tensor(onnx.numpy_helper.from_array(a, name), theirs / f"{name}.pb")

    loaded = safetensors.numpy.load_file(ours / "all.safetensors")
    for name, a in numeric.items():
        check(loaded[name], a)
    safetensors.numpy.save_file(numeric, theirs / "all.safetensors", {"format": "np"})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
