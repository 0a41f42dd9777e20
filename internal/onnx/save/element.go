package save

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// elementOperators are the elementwise ops that ONNX has, for the operands that [rewriteElement] leaves alone.
var elementOperators = map[string]string{
	"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "trunc_divide": "Div", "power": "Pow",
	"remainder": "Mod", "fmod": "Mod", "maximum": "Max", "minimum": "Min", "negative": "Neg", "abs": "Abs",
	"reciprocal": "Reciprocal", "floor": "Floor", "ceil": "Ceil", "round": "Round",
	"sqrt": "Sqrt", "exp": "Exp", "log": "Log",
	"sin": "Sin", "cos": "Cos", "tan": "Tan", "asin": "Asin", "acos": "Acos", "atan": "Atan",
	"sinh": "Sinh", "cosh": "Cosh", "tanh": "Tanh", "asinh": "Asinh", "acosh": "Acosh", "atanh": "Atanh",
	"erf": "Erf", "sigmoid": "Sigmoid", "relu": "Relu", "isnan": "IsNaN", "where": "Where", "astype": "Cast",
	"equal": "Equal", "less": "Less", "less_equal": "LessOrEqual",
	"greater": "Greater", "greater_equal": "GreaterOrEqual",
	"logical_and": "And", "logical_or": "Or", "logical_xor": "Xor", "logical_not": "Not",
	"bitwise_and": "BitwiseAnd", "bitwise_or": "BitwiseOr", "bitwise_xor": "BitwiseXor", "bitwise_invert": "BitwiseNot",
	"bitwise_left_shift": "BitShift", "bitwise_right_shift": "BitShift",
}

func writeElement(w *writer, c *call, y graph.Type) term {
	sig, _ := c.Op.Element.Promote(c) // The shape rule has accepted the call.
	opType := elementOperators[c.Op.Name]
	if opType == "Cast" {
		return w.as(c.In[0], y.DType)
	}
	var args []any
	for i, v := range c.In {
		switch t := sig.Operands[i]; {
		case opType == "And" || opType == "Or" || opType == "Xor" || opType == "Not" || opType == "Where" && i == 0:
			args = append(args, w.as(v, t))
		case opType != "Where" && t != sig.Operands[0]:
			w.refuse("for a signed and an unsigned 64-bit integer")
			fallthrough
		default:
			args = append(args, w.carried(v, t))
		}
	}
	switch c.Op {
	case &op.Fmod:
		args = append(args, attrs{"fmod", true})
	case &op.ShiftLeft, &op.ShiftRight:
		direction := map[bool]string{true: "LEFT", false: "RIGHT"}[c.Op == &op.ShiftLeft]
		return w.node("Where", w.node("Less", args[1], 64),
			w.node(opType, append(args, attrs{"direction", direction})...), 0)
	}
	return w.node(opType, args...)
}

// rewriteElement returns an elementwise op in terms of those that ONNX has, or nil if it is one.
func rewriteElement(c *call) *value {
	sig, err := c.Op.Element.Promote(c)
	if err != nil {
		return graph.Carry(err)
	}
	t := sig.Operands[0]
	rule := anyRules[c.Op.Name]
	switch {
	case c.Op == &op.NotEqual:
		return op.Not.Of(op.Equal.Of(c.In[0], c.In[1]))
	case c.Op == &op.BitNot && t == dtype.Bool:
		return op.Not.Of(c.In[0])
	case t == dtype.Uint64 && elementOperators[c.Op.Name] == "BitShift":
		return nil
	case t == dtype.Float64 && doubleRules[c.Op.Name] != nil:
		rule = doubleRules[c.Op.Name]
	case rule == nil && t.IsFloat():
		rule, t = floatRules[c.Op.Name], t.Wide()
	case rule == nil:
		rule = integerRules[c.Op.Name]
	}
	if rule == nil {
		return nil
	}
	var x [3]*value
	for i, v := range c.In {
		x[i] = op.As(op.As(v, sig.Operands[i]), t)
	}
	return op.As(rule(x[0], x[1], x[2]), sig.Result)
}

// rule computes an op from operands of one type, of which it uses as many as the op has.
type rule func(a, b, c *value) *value

func itself(x, _, _ *value) *value { return x }

var anyRules = map[string]rule{
	"positive": itself,
	"square":   func(x, _, _ *value) *value { return op.Mul.Of(x, x) },
	"clamp":    func(x, low, high *value) *value { return op.Minimum.Of(op.Maximum.Of(x, low), high) },
}

// overshoots holds where division toward zero, which leaves the remainder r, rounds up.
func overshoots(r, divisor *value) *value {
	return op.And.Of(op.NotEqual.Of(r, 0), op.Xor.Of(op.Less.Of(r, 0), op.Less.Of(divisor, 0)))
}

// shifted shifts as uint64, which takes a negative count for a large one.
func shifted(shift *graph.Op, x, count *value) *value {
	return op.As(shift.Of(op.As(x, dtype.Uint64), op.As(count, dtype.Uint64)), x.DType())
}

var integerRules = map[string]rule{
	"floor": itself, "ceil": itself, "round": itself, "trunc": itself,
	"relu": func(x, _, _ *value) *value { return op.Maximum.Of(x, op.ZerosOf(x.DType(), nil)) },
	"sign": func(x, _, _ *value) *value {
		return op.Sub.Of(op.As(op.Greater.Of(x, 0), x.DType()), op.Less.Of(x, 0))
	},
	"fmod": func(a, b, _ *value) *value { return op.Sub.Of(a, op.Mul.Of(op.TruncDiv.Of(a, b), b)) },
	"floor_divide": func(a, b, _ *value) *value {
		return op.Sub.Of(op.TruncDiv.Of(a, b), overshoots(op.Fmod.Of(a, b), b))
	},
	"split_mix": func(seed, i, _ *value) *value {
		stir := func(z *value, shift int) *value { return op.BitXor.Of(z, op.ShiftRight.Of(z, shift)) }
		z := op.Add.Of(seed, op.Mul.Of(op.Add.Of(i, 1), uint64(0x9e3779b97f4a7c15)))
		return stir(op.Mul.Of(stir(op.Mul.Of(stir(z, 30), uint64(0xbf58476d1ce4e5b9)), 27),
			uint64(0x94d049bb133111eb)), 31)
	},
	"bitwise_left_shift": func(x, count, _ *value) *value { return shifted(&op.ShiftLeft, x, count) },
	"bitwise_right_shift": func(x, count, _ *value) *value {
		signs := op.Neg.Of(op.As(op.Less.Of(x, 0), x.DType()))
		return op.BitXor.Of(shifted(&op.ShiftRight, op.BitXor.Of(x, signs), count), signs)
	},
}

// doubleRules keep the precision of float64 where ONNX Runtime lacks a kernel,
// or fuses the operator into one that does.
var doubleRules = map[string]rule{
	"cos": func(x, _, _ *value) *value {
		return op.Sub.Of(1, op.Mul.Of(op.Square.Of(op.Sin.Of(op.Mul.Of(x, 0.5))), 2))
	},
	"tan":     func(x, _, _ *value) *value { return op.Div.Of(op.Sin.Of(x), op.Cos.Of(x)) },
	"sigmoid": func(x, _, _ *value) *value { return op.Reciprocal.Of(op.Add.Of(op.Exp.Of(op.Neg.Of(x)), 1)) },
}

var infinity = math.Inf(1)

var floatRules = map[string]rule{
	"trunc": func(x, _, _ *value) *value {
		return op.Where.Of(op.Less.Of(x, 0), op.Ceil.Of(x), op.Floor.Of(x))
	},
	"trunc_divide":  func(a, b, _ *value) *value { return op.Trunc.Of(op.Div.Of(a, b)) },
	"divide_no_nan": func(a, b, _ *value) *value { return op.Where.Of(op.Equal.Of(b, 0), 0, op.Div.Of(a, b)) },
	"rsqrt":         func(x, _, _ *value) *value { return op.Reciprocal.Of(op.Sqrt.Of(x)) },
	"exp2":          func(x, _, _ *value) *value { return op.Power.Of(2, x) },
	"log2":          func(x, _, _ *value) *value { return op.Div.Of(op.Log.Of(x), math.Ln2) },
	"log10":         func(x, _, _ *value) *value { return op.Div.Of(op.Log.Of(x), math.Ln10) },
	"erfc":          func(x, _, _ *value) *value { return op.Sub.Of(1, op.Erf.Of(x)) },
	"softplus":      func(x, _, _ *value) *value { return op.LogAddExp.Of(x, 0) },
	"isinf":         func(x, _, _ *value) *value { return op.Equal.Of(op.Abs.Of(x), infinity) },
	"isfinite":      func(x, _, _ *value) *value { return op.Less.Of(op.Abs.Of(x), infinity) },
	"signbit":       func(x, _, _ *value) *value { return op.Less.Of(op.Add.Of(x, op.Reciprocal.Of(x)), 0) },
	"copysign":      func(a, b, _ *value) *value { return op.Mul.Of(op.Abs.Of(a), signOf(b)) },
	"sign": func(x, _, _ *value) *value {
		return op.Where.Of(op.Greater.Of(x, 0), 1, op.Where.Of(op.Less.Of(x, 0), -1, x))
	},
	"gelu": func(x, _, _ *value) *value {
		return op.Mul.Of(op.Mul.Of(x, op.Add.Of(op.Erf.Of(op.Div.Of(x, math.Sqrt2)), 1)), 0.5)
	},
	"remainder": func(a, b, _ *value) *value {
		r := op.Fmod.Of(a, b)
		return op.Where.Of(overshoots(r, b), op.Add.Of(r, b), r)
	},
	"floor_divide": func(a, b, _ *value) *value {
		r := op.Fmod.Of(a, b)
		return op.Where.Of(op.Equal.Of(b, 0), op.Div.Of(a, b),
			op.Sub.Of(op.Round.Of(op.Div.Of(op.Sub.Of(a, r), b)), overshoots(r, b)))
	},
	// Near 0, these two cancel the rounding error of u, in the way that Kahan gives.
	"log1p": func(x, _, _ *value) *value {
		u := op.Add.Of(x, 1)
		exact := op.Or.Of(op.Equal.Of(u, 1), op.Equal.Of(u, infinity))
		return op.Where.Of(exact, x, op.Mul.Of(op.Log.Of(u), op.Div.Of(x, op.Sub.Of(u, 1))))
	},
	"expm1": func(x, _, _ *value) *value {
		u := op.Exp.Of(x)
		near := op.Where.Of(op.Equal.Of(u, 1), x, op.Mul.Of(op.Sub.Of(u, 1), op.Div.Of(x, op.Log.Of(u))))
		return op.Where.Of(op.Less.Of(op.Abs.Of(x), 1), near, op.Sub.Of(u, 1))
	},
	"logaddexp": func(a, b, _ *value) *value {
		gap := op.Where.Of(op.Equal.Of(a, b), 0, op.Abs.Of(op.Sub.Of(a, b)))
		return op.Add.Of(op.Maximum.Of(a, b), op.Log1p.Of(op.Exp.Of(op.Neg.Of(gap))))
	},
	"xlogy": func(a, b, _ *value) *value {
		return op.Where.Of(op.And.Of(op.Equal.Of(a, 0), op.Not.Of(op.IsNaN.Of(b))), 0, op.Mul.Of(a, op.Log.Of(b)))
	},
	"hypot": func(a, b, _ *value) *value {
		long, short := op.Maximum.Of(op.Abs.Of(a), op.Abs.Of(b)), op.Minimum.Of(op.Abs.Of(a), op.Abs.Of(b))
		length := op.Mul.Of(long, op.Sqrt.Of(op.Add.Of(op.Square.Of(op.DivNoNaN.Of(short, long)), 1)))
		return op.Where.Of(op.Or.Of(op.IsInf.Of(a), op.IsInf.Of(b)), infinity, length)
	},
	"atan2": func(y, x, _ *value) *value {
		rise, run := op.Abs.Of(y), op.Abs.Of(x)
		angle := op.Atan.Of(op.Where.Of(op.Equal.Of(rise, run), op.Sign.Of(rise), op.Div.Of(rise, run)))
		return op.Mul.Of(op.Where.Of(op.SignBit.Of(x), op.Sub.Of(math.Pi, angle), angle), signOf(y))
	},
}

// signOf returns -1 where the sign bit is set, and elsewhere 1.
func signOf(x *value) *value { return op.Sub.Of(1, op.Mul.Of(op.As(op.SignBit.Of(x), x.DType()), 2)) }
