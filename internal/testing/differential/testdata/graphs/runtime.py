"""ONNX's definitions of operators, and ONNX Runtime as their oracle."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as state

from .value import Array, DType, Rejected, Value, fixed

REFUSALS = (state.Fail, state.InvalidArgument, state.InvalidGraph, state.NotImplemented, state.RuntimeException)
OTHER_DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1}
# NumPy has no bfloat16 that ONNX Runtime takes.
TYPES = {f"tensor({t.name})": t for t in map(np.dtype, ["f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"])}
TYPES |= {"tensor(float)": np.dtype("f4"), "tensor(double)": np.dtype("f8"), "tensor(string)": np.dtype(object)}
# ONNX Runtime computes these in float32, or with constants of that type, even for float64.
SINGLE_PRECISION = {"Attention", "GroupNormalization", "HardSwish", "Shrink", "com.microsoft:FastGelu"}

# Older releases are wrong in some forms of their own operators.
RECENT = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 32)

onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.intra_op_num_threads = 1
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


@cache
def versions() -> dict[str, list[Any]]:
    """The schemas of each operator, oldest first. Outside the default domain a name is as "ai.onnx.ml:Scaler"."""
    found: dict[str, list[Any]] = {}
    for s in sorted(state.get_all_operator_schema(), key=lambda s: s.since_version):
        found.setdefault(f"{s.domain}:{s.name}".removeprefix(":"), []).append(s)
    return found


@cache
def schema(op: str, opset: int) -> Any:
    """The schema of an operator in a graph of an opset, or None."""
    # ONNX Runtime also has operators from before ONNX had them, and after it withdrew them.
    if ":" not in op and (not onnx.defs.has(op, opset) or onnx.defs.get_schema(op, opset).deprecated):
        return None
    defined = [s for s in versions()[op] if s.since_version <= OTHER_DOMAINS.get(s.domain, opset)]
    return defined[-1] if defined else None


@cache
def input_types(op: str, opset: int, position: int) -> list[DType]:
    allowed = schema(op, opset).inputs[position].types
    return [t for name, t in TYPES.items() if name in allowed and not (t == "float64" and op in SINGLE_PRECISION)]


def port(v: Value, sized: bool = True) -> onnx.ValueInfoProto:
    """Declares a value. Sizes that vary alike get the same name."""
    sizes = [size[0] if fixed(size) else "n" + "_".join(map(str, size)) for size in v.shape]
    element = helper.np_dtype_to_tensor_dtype(v.dtype)
    return helper.make_tensor_value_info(v.name, element, sizes if sized else [None] * v.rank)


def model_of(graph: onnx.GraphProto, opset: int) -> onnx.ModelProto:
    imports = [helper.make_opsetid(*pair) for pair in {"": opset, **OTHER_DOMAINS}.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def oracle(
    nodes: Sequence[onnx.NodeProto], inputs: Sequence[Value], opset: int
) -> Callable[[Sequence[Array]], list[Array]]:
    """Returns the function from the inputs to the last node's outputs. A refusal raises Rejected."""
    outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
    model = model_of(helper.make_graph(nodes, "node", [port(v) for v in inputs], outputs), opset)
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS, enable_fallback=False)
    except REFUSALS as refusal:
        raise Rejected from refusal

    def run(arrays: Sequence[Array]) -> list[Array]:
        try:
            return list(session.run(None, {v.name: a for v, a in zip(inputs, arrays, strict=True)}))
        except REFUSALS as refusal:
            raise Rejected from refusal

    return run
