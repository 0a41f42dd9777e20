"""Recipes for reductions, and for what is built on one."""

import math

from .builder import INT64, Graph
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import require


@recipe("ReduceMax ReduceMin", FINITE, 2)
@recipe("ReduceSum", ROUNDS | MODEST, 3)
@recipe("ReduceMean", ROUNDS | MODEST | FILLED, 2)
@recipe("ReduceL1 ReduceL2 ReduceLogSum ReduceProd ReduceSumSquare", ROUNDS | MODEST, 0.6)
@recipe("ReduceLogSumExp", ROUNDS | MODEST | FINITE, 0.6)
def reduce(g: Graph, op: str) -> None:
    x = g.operand(op, kinds="f" if "Log" in op else "fiub")
    axes = g.axes(x.rank) if x.rank and g.chance(0.85) else None
    if axes and 0 in x.least:  # ONNX Runtime ignores the negative axes of an empty tensor, and noop_with_empty_axes.
        axes = [axis % x.rank for axis in axes]
    terms = math.prod(max(x.shape[axis]) for axis in axes or range(x.rank))
    require(op != "ReduceProd" or x.is_float or x.magnitude ** min(terms, 99) < 2**31)
    # ONNX Runtime may add in one chain, whose error does not average out.
    require(terms <= 20_000 or x.dtype != "float32" or op in ("ReduceMax", "ReduceMin"))
    require(x.is_float or 0 not in x.least or op not in ("ReduceMax", "ReduceMin"))  # ONNX Runtime gives 0.
    noop = None if 0 in x.least else g.maybe(0, 1)
    g.add(op, x, axes=axes, keepdims=g.maybe(0, 1), noop_with_empty_axes=noop, terms=terms)


@recipe("CumSum", ROUNDS)
def cumulative(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    g.add(op, x, axis=axis, exclusive=g.maybe(0, 1), reverse=g.maybe(0, 1), terms=max(x.shape[axis]))


@recipe("Softmax", ROUNDS | FINITE, 3)
@recipe("LogSoftmax", ROUNDS | FINITE)
def softmax(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, axis=g.pick(g.axis(x.rank), x.rank - 1), terms=x.count)


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", ROUNDS | FINITE | FILLED, 0.5)
def loss(g: Graph, op: str) -> None:
    x = g.operand(op, 2)
    labels = g.fresh(INT64, [x.shape[0], *x.shape[2:]], (0, x.least[1] - 1))
    weights = g.maybe(g.fresh(x.dtype, [x.shape[1]], (0.5, 2)))
    outputs = g.between(1, 2) if op == "SoftmaxCrossEntropyLoss" else 1
    options = {"reduction": g.maybe("none", "sum", "mean"), "ignore_index": g.maybe(0, -100)}
    g.add_all(op, x, labels, weights, outputs=outputs, terms=x.count, **options)
