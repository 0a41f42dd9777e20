"""Recipes for matrix products and attention."""

import math

import numpy as np

from .builder import FLOAT32, Graph
from .draw import elements
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import Size, require

# The most multiplications in a node, which the portable device has to do too.
MOST_WORK = 40_000_000


def width(g: Graph, work: int) -> Size:
    """A size by which a node's work so far is multiplied."""
    size = g.any_size()
    require(work * max(size) <= MOST_WORK)
    return size


@recipe("MatMul", ROUNDS | MODEST, 8)
def matmul(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    left, free = g.chance(0.75), [width(g, x.count)] * g.chance(0.9)
    depth = x.shape[-1 if left or x.rank == 1 else -2]
    # ONNX Runtime writes an empty sum only for matrices of float32.
    require(min(depth) or (x.dtype == FLOAT32 and free and x.rank > 1))
    batch = g.narrowed(x.shape[:-2]) if free and g.chance(0.4) else []
    shape = batch + ([depth, *free] if left else [*free, depth])
    g.afford(x.count // max(*depth, 1) * elements(free))
    y = g.shaped(x.dtype, shape) if g.chance(0.2) else g.weights(x.dtype, shape, max(depth))
    g.add(op, *((x, y) if left else (y, x)), terms=max(depth))


@recipe("Gemm", ROUNDS | MODEST, 3)
def gemm(g: Graph, op: str) -> None:
    a, flip_a, flip_b = g.operand(op, 2, 2), g.chance(0.3), g.chance(0.5)
    rows, depth = a.shape[::-1] if flip_a else a.shape
    columns = width(g, a.count)
    b = g.weights(a.dtype, [columns, depth] if flip_b else [depth, columns], max(depth))
    c = g.bias(a.dtype, g.narrowed([rows, columns]))
    factors = {"alpha": g.maybe(0.5, -1.0), "beta": g.maybe(2.0, 0.5) if min(depth) else None}
    g.add(op, a, b, c, transA=int(flip_a), transB=int(flip_b), terms=max(depth), **factors)


@recipe("com.microsoft:FusedMatMul", ROUNDS | MODEST | FILLED, 0.5)
def fused_matmul(g: Graph, op: str) -> None:
    a, flip_a, flip_b = g.operand(op, 2), g.chance(0.5), g.chance(0.5)
    depth, columns = a.shape[-1 - flip_a], width(g, a.count)
    b = g.weights(a.dtype, [columns, depth] if flip_b else [depth, columns], max(depth))
    g.add(op, a, b, transA=int(flip_a), transB=int(flip_b), alpha=g.maybe(0.5), terms=max(depth))


@recipe("Einsum", ROUNDS | MODEST | FILLED | FINITE, 2)
def einsum(g: Graph, op: str) -> None:
    x = g.operand(op, 1, 4)
    sizes = dict(zip("abcd", x.shape, strict=False))
    terms, operands = ["".join(sizes)], [x]
    for extra in "eZ"[: g.pick(0, 1, 1, 1, 2)]:
        sizes[extra] = g.size(g.between(1, 6))
        term = g.some(list(sizes))
        term += term[:1] * g.chance(0.1)  # A diagonal.
        terms.append("".join(term))
        operands.append(g.fresh(x.dtype, [sizes[label] for label in term]))
    labels = sorted(set("".join(terms)))
    result = g.some(labels, 0)
    equation = ",".join(terms) + ("->" + "".join(result) if g.chance(0.85) else "")
    if all(term.startswith("a") and term.count("a") == 1 for term in equation.replace("->", ",").split(",")):
        equation = equation.replace("a", g.pick("a", "..."))
    g.add(op, *operands, equation=equation, terms=elements(list(sizes.values())))


@recipe("Det", ROUNDS | FINITE, 0.3)
def determinant(g: Graph, op: str) -> None:
    n = g.between(1, 5)
    g.add(op, g.fresh(FLOAT32, [*[g.length] * g.between(0, 1), n, n], constant=0.1), terms=1000)


@recipe("Softmax/attention", ROUNDS | FINITE | MODEST | FILLED, 2)
def spelled_out_attention(g: Graph, op: str) -> None:
    """Attention as exporters write it, which the compiler makes a chain."""
    q = g.operand(op, 2, 4)
    *batch, queries, depth = q.shape
    keys = g.pick(queries, g.any_size())
    require(q.count * max(keys) <= MOST_WORK)
    scores = g.add("MatMul", q, g.weights(q.dtype, [*batch, depth, keys], max(depth)), terms=max(depth))
    if g.opset >= 14 and g.chance(0.5):
        seen = g.add("Trilu", g.add("Expand", g.given(True, np.dtype(bool)), g.sizes([queries, keys])), upper=0)
        scores = g.add("Where", seen, scores, g.given(-1e4, q.dtype))
    shares = g.add(op, scores, axis=q.rank - 1, terms=max(keys))
    g.add("MatMul", shares, g.shaped(q.dtype, [*batch, keys, depth], 0), terms=max(keys))


@recipe("Attention", ROUNDS | FINITE | MODEST | FILLED, 4)
def attention(g: Graph, op: str) -> None:
    dtype, batch, shared = g.dtype(g.types(op)), g.between(1, 2), g.between(1, 3)
    heads, depth, wide = shared * g.between(1, 2), g.pick(1, 4, 8, 32), g.pick(2, 8, 16)
    queries = g.pick(g.length, g.size(1), g.size(130 if g.large else 5))
    keys, past = g.pick(queries, g.length, g.size(7)), g.maybe(g.length, g.size(3))
    split = g.chance(0.6)
    q, k, v = (
        g.shaped(dtype, [batch, n, steps, size] if split else [batch, steps, n * size], 0)
        for n, steps, size in [(heads, queries, depth), (shared, keys, depth), (shared, keys, wide)]
    )
    cache = [g.fresh(dtype, [batch, shared, past, size], constant=0) for size in (depth, wide)] if past else []
    total = tuple(np.add(keys, past or 0).tolist())
    shape = [*g.narrowed([g.size(batch), g.size(heads)]), queries, total]
    mask = g.fresh(g.pick(dtype, np.dtype(bool)), shape) if g.chance(0.6) else None
    for a in mask.sets if mask else []:
        a[..., 0] = 1  # ONNX Runtime gives a query that sees no key the mean of the values.
    # ONNX Runtime hides nothing from a single query.
    options = {"is_causal": g.maybe(0, 1) if min(queries) > 1 or max(keys) == 1 else None, "scale": g.maybe(0.3)}
    if not mask and not options["is_causal"]:  # ONNX Runtime masks before it caps.
        options["softcap"] = g.maybe(2.0)
    counts = {} if split else {"q_num_heads": heads, "kv_num_heads": shared}
    g.add_all(op, q, k, v, mask, *cache, outputs=3 if past else 1, terms=depth * max(total), **options, **counts)


@recipe("com.microsoft:MultiHeadAttention", ROUNDS | FINITE | MODEST | FILLED, 0.5)
def multi_head_attention(g: Graph, op: str) -> None:
    batch, heads, depth, keys = g.between(1, 2), g.between(1, 3), g.pick(2, 8), g.pick(g.length, g.size(6))
    q, k, v = (g.fresh(FLOAT32, [batch, steps, heads * depth], constant=0) for steps in (g.length, keys, keys))
    options = {"scale": g.maybe(0.3), "unidirectional": g.maybe(0, 1) if keys == g.length else None}
    g.add(op, q, k, v, g.bias(FLOAT32, [3 * heads * depth]), num_heads=heads, terms=depth * max(keys), **options)


@recipe("com.microsoft:Attention", ROUNDS | FINITE | MODEST | FILLED, 0.5)
def packed_attention(g: Graph, op: str) -> None:
    x, heads = g.operand(op, 3, 3), g.between(1, 3)
    columns, depth = 3 * heads * g.pick(2, 8), max(x.shape[2])
    require(x.count * columns + math.prod(map(max, x.shape[:2])) * max(x.shape[1]) * columns <= MOST_WORK)
    weights, bias = g.weights(x.dtype, [x.shape[2], columns], depth), g.fresh(x.dtype, [columns])
    lengths = g.maybe(g.fresh(np.dtype("int32"), x.shape[:1], (1, x.least[1])))
    g.add(op, x, weights, bias, lengths, num_heads=heads, unidirectional=g.maybe(0, 1), terms=depth * max(x.shape[1]))


@recipe("com.microsoft:CDist", ROUNDS | FILLED | FINITE | MODEST, 0.2)
def distances(g: Graph, op: str) -> None:
    """The points are far apart, since ONNX Runtime's form cancels for close ones."""
    features = g.between(1, 20)
    a, b = g.fresh(FLOAT32, [g.any_size(), features], (1, 2)), g.fresh(FLOAT32, [g.between(1, 9), features], (-2, -1))
    g.add(op, a, b, terms=256, metric=g.pick("sqeuclidean", "euclidean"))


@recipe("com.microsoft:Inverse", ROUNDS | FILLED | FINITE | MODEST, 0.2)
def inverse(g: Graph, op: str) -> None:
    size = g.between(1, 6)
    matrices = g.rng.uniform(-1, 1, [*[2] * g.between(0, 1), size, size]) + 2 * size * g.rng.permutation(np.eye(size))
    g.add(op, g.given(matrices, FLOAT32), terms=256)
