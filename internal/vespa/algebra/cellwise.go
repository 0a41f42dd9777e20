package algebra

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// Operators holds the binary operators and the functions of two cells.
var Operators = map[string]Func{
	"+": direct(&op.Add), "-": direct(&op.Sub), "*": direct(&op.Mul), "/": direct(&op.Div),
	"%": direct(&op.Fmod), "fmod": direct(&op.Fmod),
	"^": direct(&op.Pow), "pow": direct(&op.Pow), "atan2": direct(&op.Atan2),
	"==": test(&op.Equal), "!=": test(&op.NotEqual), "&&": test(&op.And), "||": test(&op.Or),
	"<": test(&op.Less), "<=": test(&op.LessEqual), ">": test(&op.Greater), ">=": test(&op.GreaterEqual),
	// With a NaN, max and min give their first operand, as in Vespa's C++ engine.
	"max":     single(func(x []*value) *value { return op.Where.Of(op.Less.Of(x[0], x[1]), x[1], x[0]) }),
	"min":     single(func(x []*value) *value { return op.Where.Of(op.Less.Of(x[1], x[0]), x[1], x[0]) }),
	"~=":      {Apply: nearlyEqual},
	"ldexp":   {Apply: ldexp},
	"bit":     converted(bit),
	"hamming": converted(hamming),
}

// Functions holds the prefix operators and the functions of one cell.
var Functions = map[string]Func{
	"-": direct(&op.Neg), "!": test(&op.Not), "isNan": test(&op.IsNaN),
	"abs": direct(&op.Abs), "fabs": direct(&op.Abs), "ceil": direct(&op.Ceil), "floor": direct(&op.Floor),
	"sqrt": direct(&op.Sqrt), "square": direct(&op.Square),
	"exp": direct(&op.Exp), "log": direct(&op.Log), "log10": direct(&op.Log10),
	"sin": direct(&op.Sin), "cos": direct(&op.Cos), "tan": direct(&op.Tan),
	"asin": direct(&op.Asin), "acos": direct(&op.Acos), "atan": direct(&op.Atan),
	"sinh": direct(&op.Sinh), "cosh": direct(&op.Cosh), "tanh": direct(&op.Tanh),
	"erf": direct(&op.Erf), "relu": direct(&op.Relu), "sigmoid": direct(&op.Sigmoid),
	"elu": single(func(x []*value) *value { return op.Where.Of(op.Less.Of(x[0], 0), op.Expm1.Of(x[0]), x[0]) }),
	// Java's round sends halves upward, and its sign of 0 is 1.
	"round": {Apply: func(_ dtype.Type, x []*value) *value { return op.Floor.Of(op.Add.Of(x[0], 0.5)) }},
	"sign":  converted(func(x []*value) *value { return op.Where.Of(op.Less.Of(x[0], 0), -1, 1) }),
}

func single(f func(x []*value) *value) Func {
	return Func{Single: true, Apply: func(_ dtype.Type, x []*value) *value { return f(x) }}
}

// converted is [single] for a function that gives bools or integers.
func converted(f func(x []*value) *value) Func {
	return Func{Single: true, Apply: func(t dtype.Type, x []*value) *value { return op.Cast.Of(f(x), t) }}
}

func applying(o *graph.Op) func(x []*value) *value {
	return func(x []*value) *value {
		if len(x) == 1 {
			return o.Of(x[0])
		}
		return o.Of(x[0], x[1])
	}
}

func direct(o *graph.Op) Func { return single(applying(o)) }

func test(o *graph.Op) Func { return converted(applying(o)) }

func nearlyEqual(t dtype.Type, x []*value) *value {
	step := op.Mul.Of(op.Minimum.Of(op.Abs.Of(x[0]), op.Abs.Of(x[1])), 0x1p-23)
	near := op.Less.Of(op.Abs.Of(op.Sub.Of(x[0], x[1])), step)
	return op.Cast.Of(op.Or.Of(op.Equal.Of(x[0], x[1]), near), t)
}

// ldexp scales in three steps, since the power of two alone may be out of range.
func ldexp(_ dtype.Type, x []*value) *value {
	n := op.Clip.Of(op.Trunc.Of(x[1]), -3000, 3000)
	third := op.Trunc.Of(op.Div.Of(n, 3))
	scale := op.Exp2.Of(third)
	return op.Mul.Of(op.Mul.Of(op.Mul.Of(x[0], scale), scale), op.Exp2.Of(op.Sub.Of(n, op.Mul.Of(third, 2))))
}

// byteOf returns the int8 that a cell stands for, as an int32.
func byteOf(x *value) *value { return op.Cast.Of(narrow(x, dtype.Int8), dtype.Int32) }

func bit(x []*value) *value {
	return op.BitAnd.Of(op.ShiftRight.Of(byteOf(x[0]), op.Cast.Of(x[1], dtype.Int32)), 1)
}

// hamming counts the differing bits in pairs, then in fours, then in all.
func hamming(x []*value) *value {
	n := op.BitXor.Of(byteOf(x[0]), byteOf(x[1]))
	for i, mask := range []int{0x55, 0x33, 0x0f} {
		n = op.Add.Of(op.BitAnd.Of(n, mask), op.BitAnd.Of(op.ShiftRight.Of(n, 1<<i), mask))
	}
	return n
}

// narrow converts values to a cell type in Vespa's way, which is to drop bits
// where the engine would round or saturate.
func narrow(x *value, cell dtype.Type) *value {
	switch {
	case x.DType() == cell:
		return x
	case cell == dtype.BFloat16:
		return truncate.Of(x)
	case cell == dtype.Int8:
		return op.Cast.Of(op.Cast.Of(x, dtype.Int32), cell)
	default:
		return op.Cast.Of(x, cell)
	}
}

// truncate converts to bfloat16 by keeping the high half of a float32.
var truncate = &graph.Op{
	Name: "cell_cast", Params: []graph.Param{graph.Tensor("x")},
	Element: &graph.Element{
		Promote: func(*graph.Call) (graph.Signature, error) {
			return graph.Signature{Operands: [3]dtype.Type{dtype.Float32}, Result: dtype.BFloat16}, nil
		},
		Lower: func(_ dtype.Type, x []kernel.Value) kernel.Value {
			return x[0].Bitcast(dtype.Int32).And(-1 << 16).Bitcast(dtype.Float32)
		},
	},
}
