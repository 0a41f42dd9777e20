package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	for types, ops := range map[string]map[string]*graph.Op{
		"N -> N": {"Abs": &op.Abs, "Neg": &op.Neg, "Sign": &op.Sign, "Relu": &op.Relu, "Erf": &op.Erf},
		"F -> F": {
			"Ceil": &op.Ceil, "Floor": &op.Floor, "Round": &op.Round, "Reciprocal": &op.Reciprocal, "Sqrt": &op.Sqrt,
			"Exp": &op.Exp, "Log": &op.Log, "Sin": &op.Sin, "Cos": &op.Cos, "Tan": &op.Tan,
			"Asin": &op.Asin, "Acos": &op.Acos, "Atan": &op.Atan, "Sinh": &op.Sinh, "Cosh": &op.Cosh, "Tanh": &op.Tanh,
			"Asinh": &op.Asinh, "Acosh": &op.Acosh, "Atanh": &op.Atanh,
			"Sigmoid": &op.Sigmoid, "Softplus": &op.Softplus, "Mish": &op.Mish, "HardSwish": &op.HardSwish,
		},
		"F -> bool":    {"IsNaN": &op.IsNaN},
		"bool -> bool": {"Not": &op.Not},
		"I -> I":       {"BitwiseNot": &op.BitNot},
	} {
		for name, o := range ops {
			define(name, 1, types, plain(func(c *call) *value { return o.Of(c.in[0]) }))
		}
	}
	for types, ops := range map[string]map[string]*graph.Op{
		"N, N -> N": {"Add": &op.Add, "Sub": &op.Sub, "Mul": &op.Mul},
		"N, N -> bool": {
			"Less": &op.Less, "LessOrEqual": &op.LessEqual, "Greater": &op.Greater, "GreaterOrEqual": &op.GreaterEqual,
		},
		"T, T -> bool":       {"Equal": &op.Equal},
		"bool, bool -> bool": {"And": &op.And, "Or": &op.Or, "Xor": &op.Xor},
		"I, I -> I":          {"BitwiseAnd": &op.BitAnd, "BitwiseOr": &op.BitOr, "BitwiseXor": &op.BitXor},
	} {
		for name, o := range ops {
			define(name, 1, types, func(n *Node) kernel { return binary(n, o) })
		}
	}
	define("Div", 1, "N, N -> N", func(n *Node) kernel {
		return broadcasting(n, func(a, b *value) *value {
			if a.DType().IsInteger() {
				return op.TruncDiv.Of(a, b)
			}
			return op.Div.Of(a, b)
		})
	})
	define("Mod", 10, "N, N -> N", func(n *Node) kernel {
		return binary(n, either(n.flag("fmod", false), &op.Fmod, &op.Remainder))
	})
	define("BitShift", 11, "I, I -> I", func(n *Node) kernel {
		n.need("direction")
		return binary(n, either(n.choice("direction", "LEFT", "RIGHT") == "LEFT", &op.ShiftLeft, &op.ShiftRight))
	})
	define("Pow", 1, "N, M -> N", func(n *Node) kernel {
		return broadcasting(n, func(x, exponent *value) *value { return power(x, exponent, n.static(1)) })
	})
	for name, o := range map[string]*graph.Op{"Sum": &op.Add, "Max": &op.Maximum, "Min": &op.Minimum} {
		define(name, 1, "N... -> N", plain(func(c *call) *value { return foldOperands(o, c.in) }))
	}
	define("Mean", 1, "F... -> F", plain(func(c *call) *value {
		return op.Div.Of(foldOperands(&op.Add, c.in), len(c.in))
	}))
	define("Where", 9, "bool, T, T -> T", plain(func(c *call) *value { return op.Where.Of(c.in[0], c.in[1], c.in[2]) }))
	define("IsInf", 10, "F -> bool", func(n *Node) kernel {
		// Nothing equals NaN, so it stands for an infinity that is not looked for.
		low := either(n.flag("detect_negative", true), math.Inf(-1), math.NaN())
		high := either(n.flag("detect_positive", true), math.Inf(1), math.NaN())
		return func(c *call) *value { return op.Or.Of(op.Equal.Of(c.in[0], low), op.Equal.Of(c.in[0], high)) }
	})
	define("Clip", 1, "F -> F", func(n *Node) kernel {
		low, high := n.float("min", -math.MaxFloat32), n.float("max", math.MaxFloat32)
		return func(c *call) *value { return op.Clip.Of(c.in[0], low, high) }
	})
	define("Clip", 11, "N, N?, N? -> N", plain(func(c *call) *value {
		var bounds [2]any
		for i, bound := range c.in[1:] {
			if bound != nil {
				bounds[i] = scalar(bound)
			}
		}
		return op.Clip.Of(c.in[0], bounds[0], bounds[1])
	}))
}

func binary(n *Node, o *graph.Op) kernel {
	return broadcasting(n, func(a, b *value) *value { return o.Of(a, b) })
}

// broadcasting is the kernel of a binary operator. Before opset 7, the second
// operand may line up with the first from a given axis.
func broadcasting(n *Node, apply func(a, b *value) *value) kernel {
	aligned, axis := false, 0
	if n.Opset < 7 {
		aligned, axis = n.flag("broadcast", false) && n.given("axis"), n.int("axis", 0)
	}
	return func(c *call) *value {
		a, b := c.in[0], c.in[1]
		if aligned && shape.Size(b.Shape()) != 1 {
			after := a.Rank() - axisOf(a, axis) - b.Rank()
			require(after >= 0, fault.Shape, "%v does not fit %v from axis %d", b.Shape(), a.Shape(), axis)
			b = reshape(b, slices.Concat(b.Shape(), slices.Repeat([]int{1}, after))...)
		}
		return apply(a, b)
	}
}

func foldOperands(o *graph.Op, operands []*value) *value {
	y := operands[0]
	for _, x := range operands[1:] {
		y = o.Of(y, x)
	}
	return y
}

// power raises x to an exponent of any type. A constant one is passed as a bare
// number, for which a square or a root needs no logarithm.
func power(x, exponent *value, static bool) *value {
	switch t := x.DType(); {
	case t.IsFloat() && static && shape.Size(exponent.Shape()) == 1 && exponent.Rank() <= x.Rank():
		return op.Pow.Of(widened(x), floats(exponent)[0])
	case t.IsFloat():
		return op.Pow.Of(widened(x), exponent)
	case exponent.DType().IsFloat():
		return op.Pow.Of(op.As(x, dtype.Float64), exponent)
	default:
		// A negative power truncates to zero, unless it is one of 1 or -1.
		y := op.Pow.Of(op.As(x, dtype.Int64), op.Abs.Of(op.As(exponent, dtype.Int64)))
		return op.Where.Of(op.And.Of(op.Less.Of(exponent, 0), op.NotEqual.Of(op.Abs.Of(x), 1)), 0, y)
	}
}
