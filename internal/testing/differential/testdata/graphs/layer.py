"""Recipes for normalisation and the other layers that keep their input's shape."""

import math
from typing import Any

from .builder import INT64, Graph
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import Value, require

NORMAL = ROUNDS | FILLED | FINITE | MODEST


def terms_from(x: Value, axis: int) -> int:
    return math.prod(max(size) for size in x.shape[axis:])


@recipe("BatchNormalization", ROUNDS | FILLED, 1.5)
def batch_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 2)
    scale, bias, mean = (g.fresh(x.dtype, [x.shape[1]], constant=0.9) for _ in range(3))
    variance = g.fresh(x.dtype, [x.shape[1]], (0.2, 3), 0.9)
    g.add(op, x, scale, bias, mean, variance, epsilon=g.maybe(1e-3, 0.1))


@recipe("InstanceNormalization", NORMAL)
def instance_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 3)
    require(math.prod(x.least[2:]) > 1)  # ONNX Runtime scales before it centres, so a lone element does not cancel.
    scale, bias = (g.fresh(x.dtype, [x.shape[1]]) for _ in range(2))
    g.add(op, x, scale, bias, epsilon=g.maybe(1e-3, 0.1), terms=terms_from(x, 2))


@recipe("GroupNormalization", NORMAL)
def group_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 3)
    groups = g.pick(*(n for n in range(1, 9) if math.gcd(*x.shape[1]) % n == 0))
    scale, bias = (g.fresh(x.dtype, [x.shape[1]]) for _ in range(2))
    g.add(op, x, scale, bias, num_groups=groups, epsilon=g.pick(1e-3, 0.1), terms=terms_from(x, 1))


@recipe("LayerNormalization RMSNormalization", NORMAL, 2)
def layer_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.pick(-1, g.axis(x.rank))
    shape = g.pick(x.shape[axis:], x.shape[axis:], g.narrowed(x.shape[axis:]))
    operands = [x, g.fresh(x.dtype, shape)]
    if op == "LayerNormalization":
        operands += [g.fresh(x.dtype, shape)] * g.chance(0.7)
    outputs = g.pick(1, 1, 3) if op == "LayerNormalization" else 1
    g.add_all(op, *operands, outputs=outputs, axis=axis, epsilon=g.maybe(1e-3, 0.1), terms=terms_from(x, axis))


@recipe("ReduceMean/normalisation", NORMAL, 2)
def spelled_out_norm(g: Graph, op: str) -> None:
    """Layer normalisation as older exporters write it, which the compiler makes a chain."""
    x = g.operand(op, 2, kinds="f")
    axis = g.pick(x.rank - 1, g.axis(x.rank))
    centred = g.add("Sub", x, g.add(op, x, axes=[axis], terms=max(x.shape[axis])))
    variance = g.add(op, g.add("Mul", centred, centred), axes=[axis], terms=max(x.shape[axis]))
    g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, g.given(0.01, x.dtype))))


@recipe("MeanVarianceNormalization", NORMAL, 0.5)
def mean_variance_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 4, 4)
    y = g.add(op, x, axes=g.maybe(sorted(g.some(range(4)))), terms=x.count)
    require(y.finite)  # ONNX Runtime divides by a deviation of 0.


@recipe("LpNormalization", NORMAL, 0.5)
def lp_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    g.add(op, x, axis=axis, p=g.maybe(1, 2), terms=max(x.shape[axis]))


@recipe("LRN", NORMAL, 0.5)
def response_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 4, 4)
    g.add(op, x, size=g.pick(1, 3, 5), alpha=g.maybe(0.1), beta=g.maybe(0.5), bias=g.maybe(2.0), terms=terms_from(x, 1))


@recipe("com.microsoft:BiasGelu com.microsoft:FastGelu", NORMAL, 0.3)
def biased_gelu(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, g.fresh(x.dtype, x.shape[-1:]))


@recipe("com.microsoft:SkipLayerNormalization com.microsoft:SkipSimplifiedLayerNormalization", NORMAL, 0.4)
def skip_norm(g: Graph, op: str) -> None:
    x = g.operand(op, 2, 3)
    optional = [g.bias(x.dtype, x.shape[-1:]) for _ in range(1 if "Simplified" in op else 2)]
    skip, scale = g.shaped(x.dtype, x.shape), g.fresh(x.dtype, x.shape[-1:])
    g.add(op, x, skip, scale, *optional, epsilon=g.pick(1e-3, 0.1), terms=terms_from(x, -1))


@recipe("RotaryEmbedding", NORMAL)
def rotary(g: Graph, op: str) -> None:
    dtype, batch, steps, heads, half = g.dtype(g.types(op)), g.between(1, 3), g.length, g.between(1, 3), g.between(1, 8)
    split = g.chance(0.5)
    x = g.shaped(dtype, [batch, heads, steps, 2 * half] if split else [batch, steps, heads * 2 * half], 0)
    turned = g.maybe(g.between(1, half))
    rows = max(steps) + 5
    positions = g.maybe(g.fresh(INT64, [batch, steps], (0, rows - 1)))
    cos, sin = (g.fresh(dtype, [*([rows] if positions else [batch, steps]), turned or half], (-1, 1)) for _ in range(2))
    options: dict[str, Any] = {"interleaved": g.maybe(0, 1), "rotary_embedding_dim": turned and 2 * turned}
    g.add(op, x, cos, sin, positions, num_heads=None if split else heads, **options)
