"""Recipes for operators that make tensors, or move their elements."""

import math
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from .builder import INT64, Graph
from .draw import elements
from .recipe import FILLED, recipe
from .runtime import TYPES
from .value import Shape, Size, fixed, require

FAR = 2**63 - 1


def product(g: Graph, shape: Shape) -> Size:
    return tuple(math.prod(size[i] for size in shape) for i in range(len(g.length)))


@recipe("Transpose", weight=4)
def transpose(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, perm=g.some(range(x.rank), x.rank) if g.chance(0.9) else None)


@recipe("Reshape", weight=4)
def reshape(g: Graph, op: str) -> None:
    """Joins some adjacent axes, and perhaps splits the result anew."""
    x = g.operand(op)
    first = g.between(0, x.rank)
    end = g.between(first, x.rank)
    joined = product(g, x.shape[first:end])
    factor = g.pick(*(n for n in (1, 2, 3, 4, 8) if math.gcd(*joined) % n == 0))
    parts = [joined] if g.chance(0.4) else g.some([g.size(factor), tuple(n // factor for n in joined)], 2)
    shape = x.shape[:first] + parts + x.shape[end:]
    if 0 in x.least:
        require(g.opset >= 14)
        g.add(op, x, g.sizes(shape), allowzero=1)
        return
    shape[:first] = [g.pick(size, g.size(0)) for size in shape[:first]]
    if g.chance(0.5):
        shape[g.between(0, len(shape) - 1)] = g.size(-1)
    g.add(op, x, g.sizes(shape))


@recipe("Flatten")
def flatten(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, axis=g.pick(g.axis(x.rank), x.rank, None))


@recipe("Squeeze")
def squeeze(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    ones = [g.signed(axis, x.rank) for axis, size in enumerate(x.shape) if size == g.size(1)]
    require(ones)
    g.add(op, x, axes=g.maybe(g.some(ones)))


@recipe("Unsqueeze", weight=2)
def unsqueeze(g: Graph, op: str) -> None:
    x, added = g.operand(op, 0, 4), g.pick(1, 1, 2)
    g.add(op, x, axes=[g.signed(axis, x.rank + added) for axis in g.random.sample(range(x.rank + added), added)])


@recipe("Expand", weight=2)
def expand(g: Graph, op: str) -> None:
    x = g.operand(op, 0, 4)
    shape = [g.any_size() if size == g.size(1) else size for size in [g.size(1)] * g.between(0, 1) + x.shape]
    g.afford(elements(shape))
    g.add(op, x, g.sizes(g.narrowed(shape)))


@recipe("Tile")
def tile(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, g.given([g.pick(1, 1, 2, 3, 1 - g.empty) for _ in x.shape]))


@recipe("Concat", weight=4)
def concat(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    parts = [x]
    for _ in range(g.pick(0, 1, 1, 1, 2, 4)):
        shape = list(x.shape)
        shape[axis] = g.pick(shape[axis], g.size(1), g.any_size())
        parts.append(g.shaped(x.dtype, shape))
    g.add(op, *g.some(parts, len(parts)), axis=axis)


@recipe("Split", weight=2)
def split(g: Graph, op: str) -> None:
    x, count = g.operand(op, 1), g.between(1, 4)
    axis = g.axis(x.rank)
    if fixed(x.shape[axis]) and g.chance(0.6):
        cuts = sorted(g.between(0, x.least[axis]) for _ in range(count - 1))
        g.add_all(op, x, outputs=count, axis=axis, split=np.diff([0, *cuts, x.least[axis]]).tolist())
    else:
        g.add_all(op, x, outputs=count, axis=axis, num_outputs=count)


@recipe("Slice", weight=4)
def slice_(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axes = g.axes(x.rank)
    starts, ends, steps = [], [], []
    for axis in axes:
        n = x.least[axis]
        step = g.pick(1, 1, 1, 2, 3, -1, -1, -2) if g.opset >= 10 else 1
        bounds = [g.pick(0, 1, n // 3, -n, -n - 2, -FAR), g.pick(n, n - 1, -1, n // 2 + 1, n + 3, FAR)]
        start, end = bounds if (step > 0) != g.chance(0.03) else reversed(bounds)
        starts.append(start)
        ends.append(end)
        steps.append(step)
    if g.opset < 10:
        g.add(op, x, starts=starts, ends=ends, axes=axes)
    else:
        g.add(op, x, *map(g.given, (starts, ends, axes, steps)))


@recipe("Slice/prefix", weight=2)
def prefix(g: Graph, op: str) -> None:
    """Cuts a table to the symbolic size, as for positional embeddings."""
    require(g.opset >= 10)
    rows = g.pick(max(g.length), sorted(g.length)[len(g.length) // 2], 512)
    table = g.fresh(g.dtype(g.types(op)), [rows, g.between(1, 8)], constant=1)
    g.add(op, table, g.given([0]), g.sizes([g.length]))


@recipe("Pad", FILLED, 2)
def pad(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    mode = g.pick("constant", "constant", "reflect", "edge", "wrap" if g.opset >= 19 else None)
    axes = g.axes(x.rank) if g.opset >= 18 and g.chance(0.4) else None
    lengths = [x.least[axis] for axis in axes or range(x.rank)]
    crops = mode == "constant" and g.chance(0.3)
    pads = [
        g.between(-(n // 2) if crops else 0, min(3, n - 1) if mode in ("reflect", "wrap") else 3) * g.chance(0.6)
        for n in lengths * 2
    ]
    fill = g.maybe(1.5 if x.is_float else 1) if mode == "constant" and x.dtype.kind != "O" else None
    g.add(op, x, mode=mode, pads=pads, value=fill, constant_value=fill, axes=axes)


@recipe("CenterCropPad", FILLED, 0.5)
def center(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axes = g.axes(x.rank)
    g.add(op, x, g.given([g.between(1, x.least[axis] + 3) for axis in axes]), axes=axes)


@recipe("DepthToSpace SpaceToDepth", weight=0.5)
def blocks(g: Graph, op: str) -> None:
    block, dtype = g.between(1, 3), g.dtype(g.types(op))
    scales = (1, block * block, 1, 1) if op == "DepthToSpace" else (1, 1, block, block)
    x = g.shaped(dtype, [tuple(n * scale for n in size) for size, scale in zip(g.shape(4), scales, strict=True)], 0)
    options: dict[str, Any] = {"mode": g.maybe("DCR", "CRD")} if op == "DepthToSpace" else {}
    g.add(op, x, blocksize=block, **options)


@recipe("Trilu")
def trilu(g: Graph, op: str) -> None:
    g.add(op, g.operand(op, 2), k=g.maybe(0, 1, -1, 3, -20), upper=g.maybe(0, 1))


@recipe("ReverseSequence", FILLED, 0.5)
def reverse(g: Graph, op: str) -> None:
    x, time = g.operand(op, 2), g.between(0, 1)
    lengths = g.fresh(INT64, [x.shape[1 - time]], (1, x.least[time]))  # For 0, ONNX Runtime writes nothing.
    g.add(op, x, lengths, time_axis=time, batch_axis=1 - time)


@recipe("Shape")
def shape_of(g: Graph, op: str) -> None:
    g.add(op, g.operand(op), start=g.maybe(0, 1, -1, -9), end=g.maybe(2, -1, 9))


@recipe("Size", weight=0.5)
def size_of(g: Graph, op: str) -> None:
    g.add(op, g.operand(op))


@recipe("Constant", weight=0.5)
def constant(g: Graph, op: str) -> None:
    array = g.array(g.dtype(list(TYPES.values())), [g.between(1, 4) for _ in range(g.between(0, 3))], None, g.special)
    forms = {"value_float": 0.3, "value_floats": [1.5, -2.0], "value_int": -3, "value_ints": [4, 0, 1]}
    name = g.pick(*forms)
    g.add(op, **({name: forms[name]} if g.opset >= 12 and g.chance(0.4) else {"value": numpy_helper.from_array(array)}))


@recipe("ConstantOfShape")
def full(g: Graph, op: str) -> None:
    fill = g.array(g.dtype([t for t in TYPES.values() if t.kind != "O"]), [1], None, g.special)
    g.add(op, g.sizes(g.operand("Shape").shape), value=g.maybe(numpy_helper.from_array(fill)))


@recipe("EyeLike", weight=0.5)
def eye(g: Graph, op: str) -> None:
    to = helper.np_dtype_to_tensor_dtype(g.dtype(g.types(op)))
    g.add(op, g.operand(op, 2, 2), k=g.maybe(1, -1, 4), dtype=g.maybe(to))


@recipe("Range")
def range_(g: Graph, op: str) -> None:
    dtype = g.dtype(g.types(op))
    limit = g.add(
        "Cast", g.add("Squeeze", g.sizes([g.any_size()]), axes=[0]), to=helper.np_dtype_to_tensor_dtype(dtype)
    )
    start, step = g.given(g.pick(0, 0, 1, -3), dtype), g.pick(1, 1, 2, 3, 0.75 if dtype.kind == "f" else 1)
    g.add(op, *((start, limit, g.given(step, dtype)) if g.chance(0.7) else (limit, start, g.given(-step, dtype))))
