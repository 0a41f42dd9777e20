"""Recipes for operators that look elements up, write them, or search for them."""

import math
from typing import Any

import numpy as np

from .builder import FLOAT32, INT64, Graph
from .draw import elements
from .recipe import FILLED, FINITE, STEPS, recipe
from .value import Array, Shape, Value, require

REDUCTIONS = {"add": 16, "mul": 16, "max": 18, "min": 18}  # With the opsets that brought them.


def few(g: Graph) -> Shape:
    return [g.pick(g.size(g.between(1, 4)), g.any_size()) for _ in range(g.between(0, 2))]


@recipe("Gather", weight=3)
def gather(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    require(x.dtype.kind != "O" or axis % x.rank == x.rank - 1)  # ONNX Runtime copies one string of each block.
    indices = g.positions(g.dtype(g.types(op, 1)), few(g), x.least[axis])
    g.afford(x.count // x.least[axis] * indices.count)
    g.add(op, x, indices, axis=axis)


@recipe("GatherElements")
def gather_elements(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    shape = [g.pick(size, size, g.size(min(*size, 2))) for size in x.shape]
    shape[axis] = g.any_size()
    g.add(op, x, g.positions(g.dtype(g.types(op, 1)), shape, x.least[axis]), axis=axis)


@recipe("GatherND", FILLED)
def gather_nd(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    batch = g.between(0, x.rank - 1) if g.opset >= 12 and g.chance(0.4) else 0
    depth = g.between(1, x.rank - batch)
    indices = g.positions(INT64, [*x.shape[:batch], *few(g), depth], min(x.least[batch : batch + depth]))
    g.afford(indices.count * elements(x.shape[batch + depth :]))
    g.add(op, x, indices, batch_dims=batch)


def reduction(g: Graph, x: Value) -> str | None:
    """A way to combine updates. Sums and products of floats would depend on their order, if not for small integers."""
    allowed = [name for name, since in REDUCTIONS.items() if since <= g.opset and x.dtype.kind != "O"]
    return g.maybe(*allowed) if allowed else None


def scattered(g: Graph, op: str, x: Value, indices: Array, updates: list[int], **options: Any) -> None:
    g.add(op, x, g.given(indices, indices.dtype), g.shaped(x.dtype, updates), **options)


@recipe("Scatter ScatterElements", FILLED | FINITE)
def scatter_elements(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis, combine = g.axis(x.rank), reduction(g, x) if op != "Scatter" else None
    shape, n = [g.pick(n, g.between(1, n)) for n in x.least], x.least[axis]
    if combine:
        indices = g.rng.integers(-n, n, shape)
    else:  # ONNX does not say which of two writes to one element stays.
        indices = g.rng.random(shape).argsort(axis) + g.pick(0, n - shape[axis], -n * (g.opset >= 11))
    options = {"reduction": combine} if combine else {}
    scattered(g, op, x, indices.astype(g.dtype(g.types(op, 1))), shape, axis=axis, **options)


@recipe("ScatterND", FILLED | FINITE)
def scatter_nd(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    depth, combine = g.between(1, x.rank), reduction(g, x)
    cells = math.prod(x.least[:depth])
    chosen = g.rng.choice(cells, g.between(1, min(cells, 40)), replace=bool(combine))
    indices = np.stack(np.unravel_index(chosen, x.least[:depth]), -1) - np.array(x.least[:depth]) * g.chance(0.3)
    g.add(op, x, g.given(indices), g.shaped(x.dtype, [len(chosen), *x.shape[depth:]]), reduction=combine)


@recipe("TensorScatter", FILLED)
def tensor_scatter(g: Graph, op: str) -> None:
    cache = g.operand(op, 2)
    axis, mode = g.between(1, cache.rank - 1), g.maybe("linear", "circular")
    shape, room = list(cache.shape), cache.least[axis]
    shape[axis] = g.size(written := g.between(1, room))
    starts = g.fresh(INT64, shape[:1], (0, 2 * room if mode == "circular" else room - written))
    g.add(op, cache, g.shaped(cache.dtype, shape), g.maybe(starts), axis=g.signed(axis, cache.rank), mode=mode)


@recipe("OneHot")
def one_hot(g: Graph, op: str) -> None:
    depth, shape = g.between(1, 9), [g.any_size(), *few(g)]
    require(min(map(min, shape)))  # No indices end ONNX Runtime's process.
    indices = g.fresh(g.pick(INT64, INT64, np.dtype("int32")), shape, (-depth - 1 if g.opset >= 11 else 0, depth + 1))
    values = g.fresh(g.pick(FLOAT32, INT64), [2])
    g.add(op, indices, g.given(depth, g.pick(INT64, FLOAT32)), values, axis=g.maybe(g.axis(len(shape) + 1)))


@recipe("ArgMax ArgMin", STEPS | FILLED | FINITE, 1.5)
def arg_extreme(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, axis=g.maybe(g.axis(x.rank)), keepdims=g.maybe(0, 1), select_last_index=g.maybe(0, 1))


@recipe("Hardmax", STEPS | FINITE, 0.5)
def hardmax(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, axis=g.axis(x.rank))


@recipe("TopK", STEPS | FILLED | FINITE)
def top_k(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    k = g.pick(1, min(5, x.least[axis]), g.between(1, x.least[axis]))
    g.add_all(op, x, outputs=2, axis=axis, k=k, K=[k], largest=g.maybe(0, 1))


@recipe("NonZero", STEPS)
def nonzero(g: Graph, op: str) -> None:
    g.add(op, g.operand(op, 1))


@recipe("Compress")
def compress(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.maybe(g.axis(x.rank))
    length = g.size(g.between(1, math.prod(x.least))) if axis is None else x.shape[axis]
    g.add(op, x, g.shaped(np.dtype(bool), [length]), axis=axis)


@recipe("Unique", STEPS | FILLED | FINITE)
def unique(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    require(x.count <= 10_000)
    g.add_all(op, x, outputs=g.between(1, 4), axis=g.maybe(g.axis(x.rank)), sorted=g.maybe(0, 1))


@recipe("NonMaxSuppression", STEPS | FINITE, 0.5)
def suppress(g: Graph, op: str) -> None:
    batch, boxes, centred = g.between(1, 2), g.pick(g.length, g.size(g.between(1, 60))), g.maybe(0, 1)
    corners = g.fresh(FLOAT32, [batch, boxes, 4], (0, 1), 0)
    scores = g.fresh(FLOAT32, [batch, g.between(1, 3), boxes], (0, 1), 0)
    limits = g.given([g.pick(0, 3, 100)]), g.given([g.pick(0.1, 0.5)], FLOAT32), g.maybe(g.given([0.4], FLOAT32))
    g.add(op, corners, scores, *limits, center_point_box=centred)
