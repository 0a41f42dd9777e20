"""Recipes for operators that work on each element by itself."""

from .builder import Graph
from .recipe import FINITE, ROUNDS, STEPS, recipe


@recipe("Abs Neg Not BitwiseNot Identity IsNaN Relu")
@recipe("Ceil Floor Round Sign", STEPS)
@recipe("Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan", ROUNDS, 0.4)
@recipe("Erf", ROUNDS | FINITE)  # ONNX Runtime gives 1 for NaN.
@recipe("Exp Log Reciprocal Sigmoid Sqrt Tanh Softplus Softsign HardSwish Mish", ROUNDS)
def unary(g: Graph, op: str) -> None:
    g.add(op, g.operand(op))


@recipe("Add Sub Mul", weight=4)
@recipe("And Or Xor BitwiseAnd BitwiseOr BitwiseXor")
@recipe("Equal Greater GreaterOrEqual Less LessOrEqual", STEPS)
def binary(g: Graph, op: str) -> None:
    x = g.operand(op)
    g.add(op, *g.some([x, g.partner(x)], 2))
