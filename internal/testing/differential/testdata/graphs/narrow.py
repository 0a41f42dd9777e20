"""Recipes for products and look-ups with weights of a few bits."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from .builder import FLOAT32, INT64, Graph
from .quantize import BYTES
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .runtime import RECENT
from .value import DType, Value, require

UINT8 = BYTES[0]
FLOAT16: DType = np.dtype("float16")
PACKED: dict[int, tuple[int, int]] = {TensorProto.INT4: (-8, 7), TensorProto.UINT4: (0, 15)}
TRAITS = ROUNDS | FILLED | FINITE | MODEST


def codes(g: Graph, shape: list[int]) -> Value:
    return g.fresh(UINT8, shape, (0, 255), 0.95)


def scales(g: Graph, shape: list[int], bits: int, dtype: Any = FLOAT32) -> Value:
    return g.given(g.rng.uniform(-0.5, 0.5, shape) / 2**bits, dtype)


def rows(g: Graph, depth: int, dtype: Any = FLOAT32) -> Value:
    return g.fresh(dtype, [*[g.between(1, 2)] * g.between(0, 1), g.length_or(1, 2, 3, 7, 20), depth], constant=0)


def whole_steps(g: Graph, depth: int, block: int) -> Value:
    """Rows that lose nothing when each block is rounded to 8 bits."""
    sets = [g.rng.integers(-127, 128, (n, depth)).astype(FLOAT32) / 64 for n in g.length_or(1, 3, 9)]
    for x in sets:
        x[:, ::block] = 127 / 64
    return g.source(sets, constant=False)


@recipe("com.microsoft:MatMulNBits", TRAITS)
def matmul_nbits(g: Graph, op: str) -> None:
    bits, block, level = g.pick(2, 4, 4, 8), g.pick(16, 32, 32, 64, 128), g.pick(None, 0, 1, 4, 4)
    depth, columns = g.pick(block, 3 * block, 512, g.between(1, 200)), g.pick(1, 5, 16, 24, 40, 100)
    blocks, dtype = math.ceil(depth / block), FLOAT16 if level != 4 and g.chance(0.3) else FLOAT32
    x = whole_steps(g, depth, block) if level == 4 else rows(g, depth, dtype)
    zeros = g.maybe(codes(g, [columns, math.ceil(blocks * bits / 8)]))
    groups = None
    if bits == 4 and g.chance(0.2):
        zeros = g.given(g.rng.uniform(0, 15, [columns, blocks]), dtype)
    elif bits == 4 and depth % block == 0 and g.chance(0.15):
        # With g_idx, ONNX Runtime ignores zero points that are packed.
        zeros, groups = None, g.given(g.rng.integers(0, blocks, depth), np.dtype("int32"))
    weights = codes(g, [columns, blocks, block * bits // 8]), scales(g, [columns, blocks], bits, dtype), zeros, groups
    options = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    g.add(op, x, *weights, g.bias(dtype, [columns]), terms=16 * depth, **options)


@recipe("com.microsoft:MatMulBnb4", TRAITS, 0.4)
def matmul_bnb4(g: Graph, op: str) -> None:
    block, depth, columns = g.pick(16, 64), g.pick(7, 64, 100, 192), g.pick(1, 5, 24, 40)
    weights = codes(g, [math.ceil(depth * columns / 2)]), scales(g, [math.ceil(depth * columns / block)], 0)
    g.add(op, rows(g, depth), *weights, terms=depth, K=depth, N=columns, block_size=block, quant_type=g.between(0, 1))


def packed(g: Graph, kind: int, shape: list[int]) -> Any:
    """A Constant node of a type that NumPy lacks."""
    low, high = PACKED[kind]
    tensor = helper.make_tensor("", kind, shape, g.rng.integers(low, high + 1, shape).ravel())
    return helper.make_node("Constant", [], [g.name("packed")], value=tensor)


@recipe("com.microsoft:GatherBlockQuantized", TRAITS, 0.6)
def gather_blocks(g: Graph, op: str) -> None:
    block, shape = g.pick(16, 32), [g.pick(3, 50), *[2] * g.between(0, 1), g.pick(16, 48, 64)]
    gathered, axis, last = 0, len(shape) - 1, len(shape) - 1
    if four_bit_type := g.opset >= 21 and g.chance(0.5):
        gathered, axis = g.between(0, last), g.between(0, last)
    blocks = [math.ceil(n / block) if i == axis else n for i, n in enumerate(shape)]
    operands = [g.positions(INT64, [g.length, g.size(2)][: g.between(1, 2)], shape[gathered]), scales(g, blocks, 2)]
    options: dict[str, Any] = {"block_size": block, "gather_axis": gathered, "quantize_axis": axis}
    if not four_bit_type:
        bits = g.pick(2, 4, 8)
        zeros = g.maybe(codes(g, [*blocks[:-1], math.ceil(blocks[-1] * bits / 8)]))
        require(RECENT or zeros is None or blocks[-1] * bits % 8 == 0)
        g.add(op, codes(g, [*shape[:-1], shape[-1] * bits // 8]), *operands, zeros, bits=bits, **options)
        return
    kind = g.pick(*PACKED)
    nodes = [packed(g, kind, shape), *[packed(g, kind, blocks)] * g.between(0, 1)]
    names = [nodes[0].output[0], *(v.name for v in operands), *(node.output[0] for node in nodes[1:])]
    nodes.append(helper.make_node("GatherBlockQuantized", names, [g.name("rows")], domain="com.microsoft", **options))
    g.commit(nodes, operands, TRAITS, 1)


@recipe("MatMul/dequantized", TRAITS, 2)
def dequantized_product(g: Graph, _: str) -> None:
    """Weights that are widened in front of a product, in either layout, with any kind of scales."""
    require(g.opset >= 21)
    depth, columns, transposed = g.pick(16, 40, 64, 200, 448), g.pick(3, 17, 32, 72), g.chance(0.5)
    shape = [columns, depth] if transposed else [depth, columns]
    axis, block = g.between(0, 1), g.pick(0, 0, 8, 16, 32, 48)
    each = [math.ceil(n / block) if i == axis else n for i, n in enumerate(shape)] if block else [shape[axis]]
    each = each if block or g.chance(0.7) else []
    x, scale, nodes = rows(g, depth), scales(g, each, 6), []
    operands = [x, scale]
    if g.chance(0.5):
        kind = g.pick(*PACKED)
        nodes += [packed(g, kind, sizes) for sizes in (shape, each)[: g.between(1, 2)]]
        names = [node.output[0] for node in nodes]
    else:
        dtype = g.pick(*BYTES)
        span = np.iinfo(dtype).min, np.iinfo(dtype).max
        operands += [g.fresh(dtype, sizes, span, 0.95) for sizes in (shape, each)[: g.between(1, 2)]]
        names = [v.name for v in operands[2:]]
    names.insert(1, scale.name)
    nodes.append(helper.make_node("DequantizeLinear", names, [g.name("weights")], axis=axis, block_size=block))
    if transposed:
        nodes.append(helper.make_node("Transpose", nodes[-1].output, [g.name("weights")]))
    nodes.append(helper.make_node("MatMul", [x.name, *nodes[-1].output], [g.name("MatMul")]))
    g.commit(nodes, operands, TRAITS, 4 * depth)


@recipe("com.microsoft:MoE com.microsoft:QMoE", TRAITS, 0.4)
def mixture(g: Graph, op: str) -> None:
    experts, hidden, inner, tokens = g.pick(2, 4), g.pick(16, 32), g.pick(16, 32), g.length_or(1, 5)
    options: dict[str, Any] = {"k": g.between(1, 2), "normalize_routing_weights": g.maybe(0, 1)}
    options["activation_type"] = g.pick("relu", "gelu", "silu", "identity", "swiglu", "swiglu")
    if fused := options["activation_type"] == "swiglu":
        options |= {"swiglu_fusion": 1, "activation_alpha": g.maybe(1.702), "activation_beta": g.maybe(1.0)}
        options["swiglu_limit"] = g.maybe(0.5)
    operands: list[Value | None] = [g.fresh(FLOAT32, [tokens, n], (-2, 2), 0) for n in (hidden, experts)]
    layers, zeros = [((1 + fused) * inner, hidden), (hidden, inner)], []
    bits, block, asymmetric = g.pick(4, 8), g.pick(0, 16), RECENT and g.chance(0.4)
    for outputs, depth in layers:
        if op.endswith(":MoE"):
            operands.append(g.weights(FLOAT32, [experts, outputs, depth], depth))
        else:
            each = [experts, outputs, depth // block] if block else [experts, outputs]
            operands += [codes(g, [experts, outputs, depth * bits // 8]), scales(g, each, bits)]
            zeros.append(codes(g, [*each[:-1], math.ceil(each[-1] * bits / 8)]))
            options |= {"expert_weight_bits": bits, "block_size": block}
        operands.append(g.bias(FLOAT32, [experts, outputs]))
    g.add(op, *operands, *[None, None, None, *zeros] * asymmetric * bool(zeros), terms=1024, **options)
