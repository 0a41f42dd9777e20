"""Recipes for operators that work on each element by itself."""

from typing import Any

import numpy as np
from onnx import helper

from .builder import Graph
from .recipe import FINITE, MODEST, ROUNDS, STEPS, recipe
from .runtime import TYPES
from .value import DType, Value, require

# The values that each attribute of an operator may take.
ATTRIBUTES: dict[str, dict[str, tuple[Any, ...]]] = {
    "Celu": {"alpha": (0.5, 2.0)},
    "Elu": {"alpha": (0.5, 2.0, -1.0)},
    "Gelu": {"approximate": ("none", "tanh")},
    "HardSigmoid": {"alpha": (0.5, 1 / 6), "beta": (0.25, 0.6)},
    "IsInf": {"detect_negative": (0, 1), "detect_positive": (0, 1)},
    "LeakyRelu": {"alpha": (0.2, 1.5, -0.5)},
    "Selu": {"alpha": (1.0, 2.0), "gamma": (0.5, 3.0)},
    "Shrink": {"bias": (1.0, 2.0), "lambd": (0.25, 2.0)},
    "Swish": {"alpha": (0.5, 1.702)},
    "ThresholdedRelu": {"alpha": (0.0, 0.5, -1.0)},
    "com.microsoft:QuickGelu": {"alpha": (1.0, 1.702)},
}


@recipe("Relu", weight=3)
@recipe("Abs Neg Not BitwiseNot Identity IsNaN IsInf LeakyRelu")
@recipe("Ceil Floor Round Sign ThresholdedRelu", STEPS)
@recipe("Shrink", STEPS | MODEST)
@recipe("Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan", ROUNDS, 0.4)
@recipe("Erf Gelu com.microsoft:Gelu", ROUNDS | FINITE)  # ONNX Runtime gives 1 for the erf of NaN.
@recipe("Exp Log Reciprocal Sigmoid Sqrt Tanh", ROUNDS)
@recipe("Celu Elu HardSigmoid HardSwish Mish Selu Softplus Softsign Swish com.microsoft:QuickGelu", ROUNDS, 0.5)
def unary(g: Graph, op: str) -> None:
    x = g.operand(op, kinds="fi" if op == "Shrink" else "fiubO")  # Its result may be negative.
    options: dict[str, Any] = {name: g.maybe(*values) for name, values in ATTRIBUTES.get(op, {}).items()}
    g.add(op, x, **options)


@recipe("Add Sub Mul", weight=4)
@recipe("And Or Xor BitwiseAnd BitwiseOr BitwiseXor", weight=0.5)
@recipe("Equal Greater GreaterOrEqual Less LessOrEqual", STEPS)
def binary(g: Graph, op: str) -> None:
    x = g.operand(op)
    g.add(op, *g.some([x, g.partner(x)], 2))


@recipe("Max Min")
@recipe("Sum Mean", ROUNDS)
def variadic(g: Graph, op: str) -> None:
    x = g.operand(op)
    operands = [x, *(g.partner(x) for _ in range(g.pick(0, 1, 1, 1, 2, 3)))]
    g.add(op, *g.some(operands, len(operands)))


@recipe("Div", weight=2)
@recipe("Mod", STEPS)
def division(g: Graph, op: str) -> None:
    x = g.operand(op)
    if x.is_float:
        y = g.partner(x)
    else:  # The least integer by -1 overflows, which ends ONNX Runtime's process.
        y = g.fresh(x.dtype, g.narrowed(x.shape), (-9, -2) if x.dtype.kind == "i" and g.chance(0.4) else (1, 9))
    fmod = 1 if x.is_float else g.maybe(0, int(x.magnitude < 2**53))  # ONNX Runtime takes that one in float64.
    if op == "Mod":
        g.add(op, x, y, fmod=fmod)
    else:
        g.add(op, x, y)


@recipe("Pow", ROUNDS | MODEST)
def power(g: Graph, op: str) -> None:
    x = g.operand(op)
    dtype = g.dtype(g.types(op, 1)) if g.opset >= 12 and g.chance(0.3) else x.dtype
    if not x.is_float:
        require(dtype.kind != "f")
        exponent = g.fresh(dtype, g.narrowed(x.shape), (0, 3))
    elif g.chance(0.6):
        exponent = g.given(g.pick(2, 2, 3, 0.5, -0.5, -1, 0, 1, 1.5) if dtype.kind == "f" else g.between(0, 4), dtype)
    else:
        exponent = g.partner(x, dtype)
        require(exponent.exact)  # For a negative base, it matters whether that is whole.
    g.add(op, x, exponent)


@recipe("BitShift", weight=0.5)
def shift(g: Graph, op: str) -> None:
    x = g.operand(op)
    g.add(
        op, x, g.fresh(x.dtype, g.narrowed(x.shape), (0, 8 * x.dtype.itemsize - 1)), direction=g.pick("LEFT", "RIGHT")
    )


@recipe("PRelu", FINITE)  # ONNX Runtime multiplies the side that it does not take by 0.
def prelu(g: Graph, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, g.fresh(x.dtype, g.narrowed(x.shape)))


@recipe("Clip", FINITE)  # For ONNX Runtime, a bound that is left out is finite.
def clip(g: Graph, op: str) -> None:
    x = g.operand(op)
    number = float if x.is_float else int
    g.add(op, x, min=g.maybe(number(0), number(1.5), number(0.25)), max=g.maybe(number(1), number(6), number(0.5)))


@recipe("Where", weight=3)
def where(g: Graph, op: str) -> None:
    x = g.operand("Identity")
    g.add(op, g.partner(x, np.dtype(bool)), *g.some([x, g.partner(x)], 2))


@recipe("Dropout", weight=0.3)
def dropout(g: Graph, op: str) -> None:
    g.add_all(op, g.operand(op), outputs=g.between(1, 2) if g.opset >= 12 else 1, ratio=g.maybe(0.0, 0.3))


@recipe("Cast", weight=4)
@recipe("CastLike")
def cast(g: Graph, op: str) -> None:
    x = g.operand(op, kinds="fiub")
    to = g.dtype(list(TYPES.values()))
    require(castable(x, to) and (x.dtype.name, to.name) != ("float64", "float16"))  # ONNX Runtime rounds that twice.
    if op == "Cast":
        g.add(op, x, to=helper.np_dtype_to_tensor_dtype(to))
    else:
        g.add(op, x, g.fresh(to, []))


def castable(x: Value, to: DType) -> bool:
    """ONNX leaves a float outside the range of an integer type undefined."""
    if not x.is_float or to.kind == "f":
        return True
    if to.kind not in "iu":
        return x.exact
    limits = np.iinfo(to)
    return x.exact and all(((a >= limits.min) & (a < limits.max) & np.isfinite(a)).all() for a in x.sets)
