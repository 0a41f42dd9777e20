"""Writes a case in the layout of ONNX's tests."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray

Tensors = Mapping[str, NDArray[Any]]


def write_case(
    folder: Path, model: onnx.ModelProto, sets: Sequence[tuple[Tensors, Tensors]], tolerance: Mapping[str, Any]
) -> None:
    """Each data set is its inputs and its outputs. The tolerance has rtol, atol and perhaps atol_by_output."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps(tolerance))
    for number, data in enumerate(sets):
        place = folder / f"test_data_set_{number}"
        place.mkdir()
        for kind, tensors in zip(("input", "output"), data, strict=True):
            for i, (name, array) in enumerate(tensors.items()):
                (place / f"{kind}_{i}.pb").write_bytes(onnx.numpy_helper.from_array(array, name).SerializeToString())
