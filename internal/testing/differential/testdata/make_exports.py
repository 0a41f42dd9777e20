"""Writes exports of PyTorch modules, with PyTorch's answers.

An export that ONNX Runtime runs to other answers gets those, since it is then the exporter that changed the meaning.
Each such case is printed.
"""

import argparse
import contextlib
import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from graphs.runtime import OPTIONS, REFUSALS
from graphs.value import Array
from layout import Tensors, write_case
from modules import MODULES, Example

OPSETS = {"script": range(7, 21), "dynamo": range(18, 25)}
# The batch size at which a module is exported, and another.
BATCHES = (2, 3)
# For these modules docs/onnx.md lists a fault of ONNX Runtime, so PyTorch's answers stand.
OVERRULED = {"mean_pools", "spectrum"}
RTOL, ATOL = 1e-4, 2e-5


def ways(number: int) -> list[tuple[str, int]]:
    """All exporters and opsets, starting at one that differs from module to module."""
    found = [(exporter, opset) for exporter, opsets in OPSETS.items() for opset in opsets]
    first = number * 5 % len(found)
    return found[first:] + found[:first]


def export(module: Any, inputs: Sequence[Any], exporter: str, opset: int) -> onnx.ModelProto | None:
    """Returns None if the exporter cannot write a valid model at that opset."""
    names = [f"input_{i}" for i in range(len(inputs))]
    options = {"input_names": names, "opset_version": opset, "dynamo": exporter == "dynamo"}
    with contextlib.suppress(Exception):  # An exporter's refusals have many types.
        if exporter == "dynamo":
            shapes = (tuple({0: torch.export.Dim.AUTO} for _ in inputs),)
            model: onnx.ModelProto = torch.onnx.export(module, inputs, dynamic_shapes=shapes, **options).model_proto
        else:
            file = io.BytesIO()
            torch.onnx.export(module, inputs, file, dynamic_axes={name: {0: "batch"} for name in names}, **options)
            model = onnx.load_from_string(file.getvalue())
        onnx.checker.check_model(model, full_check=True)
        return model
    return None


def alike(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and np.allclose(a, b, RTOL / 2, ATOL / 2, equal_nan=True)


def data_sets(name: str, model: onnx.ModelProto, example: Example, module: Any) -> Iterator[tuple[Tensors, Tensors]]:
    for batch in BATCHES:
        inputs = example.inputs(batch)
        with torch.no_grad():
            want = [y.numpy() for y in module(*(x.clone() for x in inputs))]
        declared = {port.name for port in model.graph.input}
        feeds = {key: x.numpy() for i, x in enumerate(inputs) if (key := f"input_{i}") in declared}
        try:
            got = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, feeds)
        except REFUSALS:
            if batch != BATCHES[0]:
                return  # The export may hold the first batch size.
            got = want
        if name.partition("-")[0] not in OVERRULED and not all(map(alike, got, want)):
            print(f"{name}: at batch {batch}, ONNX Runtime differs from PyTorch", file=sys.stderr)
            want = got
        yield feeds, {port.name: y for port, y in zip(model.graph.output, want, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the names of modules")
    parser.add_argument("--all", action="store_true", help="write every export of a module, and not only one")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    for number, (name, example) in enumerate(MODULES.items()):
        if not re.search(args.only, name):
            continue
        torch.manual_seed(number)
        module, written = example.module(), False
        for exporter, opset in ways(number):
            if (args.all or not written) and (model := export(module, example.inputs(BATCHES[0]), exporter, opset)):
                case, written = f"{name}-{exporter}-{opset}", True
                sets = list(data_sets(case, model, example, module))
                write_case(args.folder / case, model, sets, {"rtol": RTOL, "atol": ATOL})
        if not written:
            raise SystemExit(f"{name} has no export")


if __name__ == "__main__":
    main()
