"""Recipes for convolution and pooling."""

import math
import operator
from typing import Any

from .builder import FLOAT32, Graph
from .product import MOST_WORK
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import Value, fixed, require


def window(g: Graph, x: Value, dilates: bool = True) -> dict[str, Any]:
    """The attributes of a window that fits x."""
    lengths = x.least[2:]
    dilations = [g.pick(1, 1, 1, 2, 3) if dilates else 1 for _ in lengths]
    kernel = [min(g.pick(1, 2, 3, 3, 3, 4, 5), (n - 1) // d + 1) for n, d in zip(lengths, dilations, strict=True)]
    strides = [g.pick(1, 1, 1, 2, 2, 3) for _ in lengths]
    options: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    if max(dilations) > 1:
        options["dilations"] = dilations
    if g.chance(0.6):
        options["pads"] = [g.between(0, k - 1) for k in kernel * 2]
    elif max(dilations) == 1 and all(map(operator.le, strides, kernel)):  # Else ONNX Runtime pads by less than 0.
        options["auto_pad"] = g.maybe("VALID", "SAME_UPPER", "SAME_LOWER")
    return options


def filters(g: Graph, x: Value, options: dict[str, Any]) -> list[int]:
    """Adds a number of groups to the options of a convolution, and returns the shape of its filters."""
    require(fixed(x.shape[1]) and 0 not in x.least)
    channels = x.least[1]
    groups = options["group"] = g.pick(1, 1, channels, math.gcd(channels, 4))
    outputs = groups * (g.between(1, 2) if groups > 4 else g.pick(1, 2, 3, 8, 17, 32))
    require(x.count * outputs // groups * math.prod(options["kernel_shape"]) <= MOST_WORK)
    return [outputs, channels // groups, *options["kernel_shape"]]


@recipe("Conv", ROUNDS | FILLED | FINITE | MODEST, 7)
def conv(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 5)
    options = window(g, x)
    shape = filters(g, x, options)
    terms = math.prod(shape[1:])
    g.add(op, x, g.weights(x.dtype, shape, terms), g.bias(x.dtype, shape[:1]), terms=terms, **options)


@recipe("Conv/winograd", ROUNDS | FILLED | FINITE | MODEST, 5)
def wide_conv(g: Graph, op: str) -> None:
    """Three taps and enough channels for Winograd's transform."""
    require(g.large)
    x = g.existing(lambda v: v.dtype == FLOAT32 and v.rank == 4 and fixed(v.shape[1]) and 32 <= v.least[1] <= 64)
    sides = [g.size(g.between(6, 20)), g.pick(g.size(g.between(7, 30)), g.length)]
    x = x or g.fresh(FLOAT32, [g.between(1, 2), g.pick(32, 40, 64), *g.some(sides, 2)], constant=0)
    shape = [g.pick(32, 48, 50), x.least[1], 3, 3]
    require(x.count * shape[0] * 9 <= MOST_WORK)
    options = {"pads": [g.pick(1, 1, 0, 2) for _ in range(4)], "strides": g.pick(None, None, [2, 1], [1, 2])}
    terms = math.prod(shape[1:])
    g.add(op, x, g.weights(FLOAT32, shape, terms), g.bias(FLOAT32, shape[:1]), terms=terms, **options)


@recipe("Conv/atrous", ROUNDS | FILLED | FINITE | MODEST, 2)
def atrous_conv(g: Graph, op: str) -> None:
    """A dilation near the size of the input, so that most taps fall on padding."""
    x = g.fresh(FLOAT32, [g.between(1, 2), g.pick(2, 64), g.between(1, 9), g.length_or(1, 6)], constant=0)
    groups, kernel = g.pick(1, 1, 2), [g.pick(1, 2, 3, 3, 5) for _ in range(2)]
    dilations = [g.between(1, 12) for _ in kernel]
    before = [g.between(0, (k - 1) * d + 2) for k, d in zip(kernel, dilations, strict=True)]
    after = [max(0, (k - 1) * d - b) + g.between(0, 2) for k, d, b in zip(kernel, dilations, before, strict=True)]
    shape = [g.pick(2, 18), x.least[1] // groups, *kernel]
    terms = math.prod(shape[1:])
    require(x.count * shape[0] * math.prod(kernel) <= MOST_WORK)
    options = {"pads": before + after, "dilations": dilations, "strides": [g.pick(1, 1, 2, 3) for _ in kernel]}
    g.add(op, x, g.weights(FLOAT32, shape, terms), g.bias(FLOAT32, shape[:1]), terms=terms, group=groups, **options)


@recipe("ConvTranspose", ROUNDS | FILLED | FINITE | MODEST, 2)
def conv_transpose(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 5)
    options = window(g, x)
    outputs, channels, *kernel = filters(g, x, options)
    terms, strides = channels * math.prod(kernel), options["strides"]
    if "auto_pad" not in options:
        options["output_padding"] = g.maybe([g.between(0, stride - 1) for stride in strides])
    weights = g.weights(x.dtype, [x.least[1], outputs // options["group"], *kernel], terms)
    g.add(op, x, weights, g.bias(x.dtype, [outputs]), terms=terms, **options)


@recipe("MaxPool", FILLED | FINITE, 3)
@recipe("AveragePool", ROUNDS | FILLED, 3)
@recipe("LpPool", ROUNDS | FILLED | FINITE | MODEST)
def pool(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 5)
    options = window(g, x, dilates=g.opset >= {"MaxPool": 10, "AveragePool": 19, "LpPool": 18}[op])
    outputs = 1
    # ONNX Runtime finds no index in a window that has only the least integer.
    if op == "MaxPool" and x.exact and x.is_float and g.opset >= 8 and g.chance(0.3):
        outputs, options["storage_order"] = 2, g.maybe(0, 1)
    elif op == "AveragePool":
        options["count_include_pad"] = g.maybe(0, 1)
    elif op == "LpPool":
        options["p"] = g.maybe(1, 2, 3)
    # Before opset 19, ONNX Runtime also counts the cells beyond the padding.
    ceil = None if options.get("count_include_pad") and g.opset < 19 else g.maybe(0, 1)
    g.add_all(op, x, outputs=outputs, ceil_mode=ceil, **options)


@recipe("GlobalMaxPool", FILLED | FINITE, 0.5)
@recipe("GlobalAveragePool", ROUNDS | FILLED)
@recipe("GlobalLpPool", ROUNDS | FILLED | FINITE | MODEST, 0.3)
def global_pool(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 5)
    g.add(op, x, terms=math.prod(map(max, x.shape[2:])))


@recipe("MaxUnpool", FILLED | FINITE, 0.5)
def unpool(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 5)
    kernel = [g.between(1, min(n, 3)) for n in x.least[2:]]
    require(
        x.exact and x.is_float and all(n % k == 0 for size, k in zip(x.shape[2:], kernel, strict=True) for n in size)
    )
    g.add(
        op,
        *g.add_all("MaxPool", x, outputs=2, kernel_shape=kernel, strides=kernel),
        kernel_shape=kernel,
        strides=kernel,
    )


@recipe("Col2Im", ROUNDS | FILLED, 0.5)
def fold(g: Graph, op: str) -> None:
    rank = 2  # ONNX Runtime misplaces the elements of other ranks.
    block, strides, dilations, blocks = ([g.between(1, most) for _ in range(rank)] for most in (3, 2, 2, 4))
    pads = [g.between(0, 1) for _ in range(2 * rank)]
    image = [
        (blocks[i] - 1) * strides[i] + (block[i] - 1) * dilations[i] + 1 - pads[i] - pads[rank + i] for i in range(rank)
    ]
    require(min(image) > 0)
    x = g.fresh(FLOAT32, [g.length, g.between(1, 3) * math.prod(block), math.prod(blocks)], constant=0)
    g.add(op, x, g.given(image), g.given(block), strides=strides, dilations=dilations, pads=pads)


@recipe("DeformConv", ROUNDS | FILLED | FINITE | MODEST, 0.5)
def deform(g: Graph, op: str) -> None:
    groups, kernel, sides = g.between(1, 2), [g.between(1, 3), g.between(1, 3)], [g.between(3, 7), g.between(3, 7)]
    x = g.fresh(FLOAT32, [g.length, 2 * groups, *sides], constant=0)
    places, taps = [n - k + 1 for n, k in zip(sides, kernel, strict=True)], groups * math.prod(kernel)
    offsets, mask = g.fresh(FLOAT32, [g.length, 2 * taps, *places]), g.fresh(FLOAT32, [g.length, taps, *places], (0, 1))
    weights = g.weights(FLOAT32, [3, 2 * groups, *kernel], 2 * taps)
    g.add(op, x, weights, offsets, g.bias(FLOAT32, [3]), g.maybe(mask), offset_group=groups, terms=1000)
