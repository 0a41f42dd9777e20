"""Recipes for quantised operators.

Scales are powers of two wherever a result is rounded to an integer, so that the order of operations changes nothing.
Factors have seven bits, since ONNX Runtime's products of bytes saturate on some processors.
"""

import math
from typing import Any

import numpy as np

from .builder import FLOAT32, Graph
from .product import width
from .recipe import FILLED, FINITE, MODEST, ROUNDS, STEPS, recipe
from .runtime import RECENT
from .value import DType, Shape, Value, fixed, require
from .window import filters, window

BYTES = (np.dtype("uint8"), np.dtype("int8"))


def scale(g: Graph, shape: list[int], low: int = -6, high: int = 0, dtype: DType = FLOAT32) -> Value:
    return g.given(2.0 ** g.rng.integers(low, high + 1, shape), dtype)


def zero_point(g: Graph, dtype: DType, shape: list[int]) -> Value:
    return g.given(g.rng.integers(0, 1 if dtype.itemsize > 2 else g.pick(1, 10, 128), shape), dtype)


def factors(g: Graph, shape: Shape | list[int]) -> Value:
    dtype = g.pick(*BYTES)
    return g.fresh(dtype, shape, (-63 if dtype.kind == "i" else 0, 63), 0.85)


def granularity(g: Graph, x: Value) -> tuple[list[int], dict[str, int]]:
    """The shape of the scales for the whole tensor, for an axis or for blocks, and the attributes that say so."""
    if g.opset < 13 or not x.rank or not fixed(*x.shape) or g.chance(0.4):
        return [], {}
    axis, block = g.axis(x.rank), g.between(2, 4)
    if g.opset < 21 or g.chance(0.5):
        return [x.least[axis]], {"axis": axis}
    shape = list(x.least)
    shape[axis] = math.ceil(shape[axis] / block)
    return shape, {"axis": axis, "block_size": block}


@recipe("QuantizeLinear", STEPS | FINITE | FILLED | MODEST, 2)
def quantize(g: Graph, op: str) -> None:
    x = g.operand(op, kinds="f")
    require(x.dtype == FLOAT32)  # ONNX Runtime truncates a float16.
    shape, options = granularity(g, x)
    zero = zero_point(g, g.dtype(g.types(op, 2)), shape)
    g.add(op, x, scale(g, shape, dtype=x.dtype), g.maybe(zero), **options)


@recipe("DequantizeLinear", FILLED, 2)
def dequantize(g: Graph, op: str) -> None:
    x = g.operand(op)
    shape, options = granularity(g, x)
    g.add(op, x, g.given(g.rng.uniform(0.01, 0.1, shape), FLOAT32), g.maybe(zero_point(g, x.dtype, shape)), **options)


@recipe("DynamicQuantizeLinear", STEPS | FINITE | FILLED | MODEST)
def dynamic_quantize(g: Graph, op: str) -> None:
    g.add_all(op, g.operand(op), outputs=3)


@recipe("MatMulInteger QLinearMatMul", FILLED, 1.5)
@recipe("com.microsoft:MatMulIntegerToFloat", ROUNDS | FILLED, 0.5)
def quantized_matmul(g: Graph, op: str) -> None:
    a = g.operand(op, 2, 4)
    columns = width(g, a.count)
    require(fixed(columns))
    b = factors(g, [a.shape[-1], columns])
    each = g.pick([], [columns[0]])
    zero_a, zero_b = zero_point(g, a.dtype, []), zero_point(g, b.dtype, each)
    if op == "MatMulInteger":
        g.add(op, a, b, g.maybe(zero_a), g.maybe(zero_b))
    elif op == "QLinearMatMul":
        g.add(op, a, scale(g, []), zero_a, b, scale(g, each), zero_b, scale(g, [], -2, 2), zero_point(g, a.dtype, []))
    else:
        g.add(op, a, b, scale(g, []), scale(g, each), g.maybe(zero_a), g.maybe(zero_b), g.bias(FLOAT32, [columns]))


@recipe("ConvInteger QLinearConv", FILLED, 1.5)
def quantized_conv(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 4)
    options = window(g, x)
    shape = filters(g, x, options)
    w = factors(g, shape)
    zero_x, zero_w = zero_point(g, x.dtype, []), zero_point(g, w.dtype, [])
    if op == "ConvInteger":
        g.add(op, x, w, g.maybe(zero_x), g.maybe(zero_w), **options)
        return
    result = (
        scale(g, [], -2, 2),
        zero_point(g, x.dtype, []),
        g.maybe(g.fresh(np.dtype("int32"), shape[:1], (-500, 500))),
    )
    g.add(op, x, scale(g, []), zero_x, w, scale(g, g.pick([], shape[:1])), zero_w, *result, **options)


def quantized(g: Graph, shape: Shape | list[int], dtype: DType) -> list[Value]:
    """Bytes with their scale and zero point."""
    return [g.fresh(dtype, shape, (0, 100), 0.2), scale(g, [], -4, -2), zero_point(g, dtype, [])]


@recipe("com.microsoft:QLinearAdd com.microsoft:QLinearMul com.microsoft:QLinearWhere", FILLED, 0.4)
@recipe("com.microsoft:QLinearConcat", FILLED, 0.2)
def joined_bytes(g: Graph, op: str) -> None:
    shape, dtype = g.shape(g.between(1, 3)), g.pick(*BYTES)
    # ONNX Runtime adds the zero point before it rounds, which moves a tie unless that is even.
    result = [scale(g, [], -4, -1), g.given(2 * g.between(0, 20), dtype)]
    other = quantized(g, shape if "Concat" in op else g.narrowed(shape), dtype)
    if "Concat" in op:
        g.add(op, *result, *quantized(g, shape, dtype), *other, axis=g.between(-len(shape), len(shape) - 1))
    else:
        conditions = [g.fresh(np.dtype("bool"), shape)] * ("Where" in op)
        g.add(op, *conditions, *quantized(g, shape, dtype), *other, *result)


@recipe("com.microsoft:QLinearLeakyRelu com.microsoft:QLinearSigmoid com.microsoft:QLinearSoftmax", FILLED, 0.2)
@recipe("com.microsoft:QLinearAveragePool com.microsoft:QLinearGlobalAveragePool", FILLED, 0.2)
def mapped_bytes(g: Graph, op: str) -> None:
    """A result that is not exact has so few elements that none is likely to lie by a tie."""
    dtype = g.pick(*BYTES)
    x = quantized(g, [g.between(1, 2), 3, 3, 3], dtype)
    result = [scale(g, [], -5, -3), g.given(2 * g.between(0, 20), dtype)]
    options: dict[str, Any] = {"channels_last": g.maybe(0, 1)} if "Pool" in op else {}
    if "LeakyRelu" in op:
        options = {"alpha": 0.25}
    elif "Softmax" in op:
        require(RECENT or dtype.kind == "u")
        options = {"opset": g.pick(11, 13), "axis": g.between(1, 3)}
        result = [g.given(1 / 256, FLOAT32), g.given(np.iinfo(dtype).min, dtype)]
    elif op.endswith("rAveragePool"):
        options |= {"kernel_shape": [3, g.pick(1, 3)], "pads": g.maybe([1, 0, 1, 0]), "count_include_pad": 1}
    g.add(op, *x, *result, **options)


@recipe("com.microsoft:QGemm", ROUNDS | FILLED, 0.5)
def quantized_gemm(g: Graph, op: str) -> None:
    rows, depth, columns = g.any_size(), g.pick(1, 7, 64, 130), g.pick(1, 5, 40)
    options: dict[str, Any] = {"transA": g.maybe(0, 1), "transB": g.maybe(0, 1), "alpha": g.maybe(0.5)}
    a = quantized(g, [g.size(depth), rows] if options["transA"] else [rows, g.size(depth)], g.pick(*BYTES))
    b, each = factors(g, [columns, depth] if options["transB"] else [depth, columns]), g.pick([], [columns])
    bias = g.maybe(g.fresh(np.dtype("int32"), [columns], (-500, 500)))
    result = [scale(g, [], -2, 2), zero_point(g, a[0].dtype, [])] * g.between(0, 1)
    g.add(op, *a, b, scale(g, each), zero_point(g, b.dtype, each), bias, *result, **options)


@recipe("com.microsoft:DynamicQuantizeLSTM", ROUNDS | FILLED | FINITE | MODEST, 0.3)
def quantized_lstm(g: Graph, op: str) -> None:
    """It is small, so that no state is likely to lie by a tie when it is rounded."""
    direction, hidden, features, dtype = g.maybe("reverse", "bidirectional"), g.between(1, 3), 5, g.pick(*BYTES)
    ways, gates = 1 + (direction == "bidirectional"), 4 * hidden
    x, each = g.fresh(FLOAT32, [g.between(1, 3), 1, features], (-2, 2), 0), g.pick([ways], [ways, gates])
    weights = [g.fresh(dtype, [ways, n, gates], (0, 63), 0.9) for n in (features, hidden)]
    zero = g.given(np.full(each, 0 if dtype.kind == "i" else 30), dtype)
    rest = [g.bias(FLOAT32, [ways, 2 * gates]), None, g.bias(FLOAT32, [ways, 1, hidden]), None, None]
    parameters = scale(g, each, -7, -5), zero, scale(g, each, -7, -5), zero
    g.add_all(op, x, *weights, *rest, *parameters, outputs=3, terms=256, direction=direction, hidden_size=hidden)
