package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The comparisons, their strict forms, and the tests of one number.
var (
	Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual                                     graph.Op
	EqualStrict, NotEqualStrict, LessStrict, LessEqualStrict, GreaterStrict, GreaterEqualStrict graph.Op
	IsNaN, IsInf, IsFinite, SignBit, IsClose                                                    graph.Op
)

func init() {
	comparison(&Equal, &EqualStrict, "equal", "eq", "==", lane.Eq)
	comparison(&NotEqual, &NotEqualStrict, "not_equal", "ne", "!=", lane.Ne)
	comparison(&Less, &LessStrict, "less", "lt", "<", lane.Lt)
	comparison(&LessEqual, &LessEqualStrict, "less_equal", "le", "<=", lane.Le)
	comparison(&Greater, &GreaterStrict, "greater", "gt", ">", lane.Gt)
	comparison(&GreaterEqual, &GreaterEqualStrict, "greater_equal", "ge", ">=", lane.Ge)

	// Every integer is a finite float32 of the same sign.
	tested := func(t dtype.Type) (operands, result dtype.Type) { return predicate(t.Partner()) }
	unary(&IsNaN, definition{Name: "isnan", Doc: "Whether x is NaN."}, tested,
		func(x lane) lane { return ifFloat(x, x.IsNaN(), false) }, nil)
	unary(&IsInf, definition{Name: "isinf", Doc: "Whether x is infinite."}, tested,
		func(x lane) lane { return ifFloat(x, x.Abs().Eq(math.Inf(1)), false) }, nil)
	unary(&IsFinite, definition{Name: "isfinite", Doc: "Whether x is neither infinite nor NaN."}, tested,
		func(x lane) lane { return ifFloat(x, x.Abs().Lt(math.Inf(1)), true) }, nil)
	unary(&SignBit, definition{Name: "signbit", Doc: "Whether the sign bit of x is set."}, tested,
		func(x lane) lane {
			if n, whole := x.Integer(); whole {
				return n.Lt(0)
			}
			return x.Like(1).CopySign(x).Lt(0)
		}, nil)
	define(&IsClose, definition{
		Name: "isclose", Doc: "Whether x1 equals x2, or x2 is finite and they differ by at most atol + rtol * abs(x2).",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2"),
			graph.Float("rtol").Or(1e-5), graph.Float("atol").Or(1e-8), graph.Bool("equal_nan").Or(false)),
		Types: anyNumber, Fused: true, Compose: isClose,
	})
}

// ifFloat returns a test of x, or else its outcome for all integers if x was made of one.
func ifFloat(x, test lane, otherwise bool) lane {
	if _, whole := x.Integer(); whole {
		return x.Builder().Const(dtype.Bool, otherwise)
	}
	return test
}

func isClose(c *call) *value {
	t, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	a, b := widened(As(c.In[0], t.Partner())), widened(As(c.In[1], t.Partner()))
	within := LessEqual.Of(Abs.Of(Sub.Of(a, b)), Add.Of(Mul.Of(Abs.Of(b), c.Float("rtol")), c.Float("atol")))
	near := Or.Of(Equal.Of(a, b), And.Of(within, IsFinite.Of(b)))
	if c.Bool("equal_nan") {
		return Or.Of(near, And.Of(IsNaN.Of(a), IsNaN.Of(b)))
	}
	return near
}

func comparison(o, strict *graph.Op, name, synonym, symbol string, holds func(lane, any) lane) {
	binary(o, definition{
		Name: name, Synonyms: synonyms(synonym), Doc: "x1 " + symbol + " x2.", Types: dtype.All,
		Element: &graph.Element{
			Promote: compared,
			Lower:   func(_ dtype.Type, x []lane) lane { return compare(x[0], x[1], holds) },
		},
	}, nil, nil)
	define(strict, definition{
		Name: name + "_strict", Doc: "x1 " + symbol + " x2, for operands of one shape.",
		Params: o.Params,
		Compose: func(c *call) *value {
			if _, err := shape.Same(c.In[0].Shape(), c.In[1].Shape()); err != nil {
				return graph.Carry(err)
			}
			return o.Of(c.In[0], c.In[1])
		},
	})
}

// compared promotes the operands of a comparison. Integers that have no common
// integer type keep their signedness, so that they compare exactly.
func compared(c *call) (graph.Signature, error) {
	sig, err := promotion(predicate).signature(c)
	a, b := c.In[0], c.In[1]
	switch t := sig.Operands[0]; {
	case t == dtype.Bool:
		sig.Operands[0], sig.Operands[1] = dtype.Int32, dtype.Int32
	case a.DType().IsFloat() || b.DType().IsFloat() || t == dtype.String:
	case t.IsFloat() || !a.Fits(t) || !b.Fits(t):
		sig.Operands[0], sig.Operands[1] = a.DType().Total(), b.DType().Total()
	}
	return sig, err
}

func compare(a, b lane, holds func(lane, any) lane) lane {
	if a.Type() == b.Type() {
		return holds(a, b)
	}
	// Where the int64 is negative, 0 and 1 stand in for it and the uint64.
	signed, standIns := a, [2]int{0, 1}
	if b.Type().IsSigned() {
		signed, standIns = b, [2]int{1, 0}
	}
	negative := signed.Lt(0)
	return holds(negative.Select(standIns[0], a.Bitcast(dtype.Uint64)),
		negative.Select(standIns[1], b.Bitcast(dtype.Uint64)))
}
