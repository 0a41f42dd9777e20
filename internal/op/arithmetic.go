package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel/elementary"
)

// The arithmetic ops. Power is Pow without its short cuts.
var (
	Add, Sub, Mul, Div, AddN, FloorDiv, TruncDiv, Remainder, Fmod, Pow, Power graph.Op
	Maximum, Minimum, SquaredDifference, DivNoNaN, CopySign, NextAfter        graph.Op
	Neg, Positive, Abs, Sign, Square, Reciprocal, Floor, Ceil, Trunc, Round   graph.Op
)

func passed(_, _, _, g *value) *value { return g }

func init() {
	binary(&Add, definition{Name: "add", Synonyms: synonyms("plus"), Doc: "x1 + x2; on bools, or."},
		same, byKind(method(lane.Or), method(lane.Add), method(lane.Add)), passed, passed)
	binary(&Sub, definition{
		Name: "subtract", Synonyms: synonyms("sub", "minus"),
		Doc:   "x1 - x2.",
		Types: dtype.Numbers,
	},
		same, method(lane.Sub), passed,
		func(_, _, _, g *value) *value { return Neg.Of(g) })
	binary(&Mul, definition{Name: "multiply", Synonyms: synonyms("mul", "times"), Doc: "x1 * x2; on bools, and."},
		same, byKind(method(lane.And), method(lane.Mul), method(lane.Mul)),
		func(_, b, _, g *value) *value { return Mul.Of(g, b) },
		func(a, _, _, g *value) *value { return Mul.Of(g, a) })
	binary(&Div, definition{
		Name: "divide", Synonyms: synonyms("div", "true_divide", "real_div"),
		Doc: "x1 / x2, as a float.",
	},
		floating, method(lane.Div),
		func(_, b, _, g *value) *value { return Div.Of(g, b) },
		func(_, b, y, g *value) *value { return Neg.Of(Div.Of(Mul.Of(g, y), b)) })
	binary(&DivNoNaN, definition{
		Name: "divide_no_nan", Synonyms: synonyms("div_no_nan"),
		Doc: "x1 / x2, and 0 where x2 is 0.",
	},
		floating, func(a, b lane) lane { return b.Eq(0).Select(0, a.Div(b)) },
		func(_, b, _, g *value) *value { return DivNoNaN.Of(g, b) },
		func(_, b, y, g *value) *value { return Neg.Of(DivNoNaN.Of(Mul.Of(g, y), b)) })
	define(&AddN, definition{
		Name: "add_n", Fused: true, Doc: "The sum of any number of operands, in their common type, from the left.",
		Params: params(graph.Tensors("xs")), Types: dtype.Numeric, Compose: addN,
	})
	define(&SquaredDifference, definition{
		Name: "squared_difference", Fused: true, Doc: "(x1 - x2) squared.",
		Params:  params(graph.Tensor("x1"), graph.Tensor("x2")),
		Compose: func(c *call) *value { return Square.Of(Sub.Of(c.In[0], c.In[1])) },
	})
	binary(&Maximum, definition{Name: "maximum", Doc: "The greater of x1 and x2; NaN if either is."},
		same, lane.Maximum, winner(0), winner(1))
	binary(&Minimum, definition{Name: "minimum", Doc: "The lesser of x1 and x2; NaN if either is."},
		same, lane.Minimum, winner(0), winner(1))
	binary(&CopySign, definition{Name: "copysign", Doc: "The magnitude of x1 with the sign of x2."},
		floating, lane.CopySign,
		func(a, _, y, g *value) *value { return Mul.Of(g, Mul.Of(Sign.Of(a), Sign.Of(y))) }, nil)
	binary(&NextAfter, definition{
		Name: "nextafter", Doc: "The float next to x1 in the direction of x2.",
		Element: &graph.Element{Promote: promotion(floating).signature, Lower: nextAfter},
	}, nil, nil, passed, nil)
	defineDivision()
	definePowers()
	defineSigns()
}

func addN(c *call) *value {
	if len(c.In) == 0 {
		return graph.Failf(fault.Argument, "needs at least one operand")
	}
	t, err := graph.Promote(c.In...)
	if err == nil {
		_, err = graph.Broadcast(c.In...)
	}
	if err != nil {
		return graph.Carry(err)
	}
	if len(c.In) == 1 {
		return Cast.Of(c.In[0], t)
	}
	sum := As(c.In[0], t)
	for _, x := range c.In[1:] {
		sum = Add.Of(sum, x)
	}
	return sum
}

// winner is the gradient rule for operand i of a maximum or a minimum. A tie is shared.
func winner(i int) partial {
	return func(a, b, y, g *value) *value {
		x := [2]*value{a, b}[i]
		return Where.Of(Equal.Of(a, b), Mul.Of(g, 0.5), Where.Of(Or.Of(Equal.Of(x, y), IsNaN.Of(x)), g, 0))
	}
}

func nextAfter(t dtype.Type, x []lane) lane {
	if !t.IsHalf() {
		return elementary.NextAfter(x[0], x[1])
	}
	// A step of a little over half the spacing rounds to the neighbour.
	relative, least, greatest := 0x1p-11*(1+0x1p-8), 0x1p-24, 65504.0
	if t == dtype.BFloat16 {
		relative, least, greatest = 0x1p-8*(1+0x1p-8), 0x1p-133, 0x1.fep127
	}
	from, to := x[0], x[1]
	step := from.Abs().Mul(relative).Max(least).CopySign(to.Sub(from))
	next := from.Abs().Eq(math.Inf(1)).Select(from.Like(greatest).CopySign(from), from.Add(step))
	next = next.Eq(0).Select(from.SignBit(), next)
	return from.Eq(to).Or(to.IsNaN()).Select(to, next)
}

func defineDivision() {
	truncated := func(a, b lane) lane { return a.Sub(elementary.Quotient(a, b).Mul(b)) }
	// short holds where truncation rounded the quotient up.
	short := func(a, b lane) lane {
		r := truncated(a, b)
		return r.Ne(0).And(r.Xor(b).Lt(0))
	}
	binary(&FloorDiv, definition{
		Name: "floor_divide", Synonyms: synonyms("floor_div"),
		Doc: "x1 // x2, rounded down. An integer 0 in x2 is an error.",
	},
		counting, byKind(nil,
			func(a, b lane) lane { q := elementary.Quotient(a, b); return short(a, b).Select(q.Sub(1), q) },
			func(a, b lane) lane { q, _ := elementary.FloatDivMod(a, b); return q }))
	binary(&TruncDiv, definition{
		Name: "trunc_divide", Synonyms: synonyms("truncate_div", "trunc_div", "truncate_divide"),
		Doc: "x1 / x2, rounded toward zero. An integer 0 in x2 is an error.",
	},
		counting, byKind(nil, elementary.Quotient, func(a, b lane) lane { return a.Div(b).Trunc() }))
	binary(&Remainder, definition{
		Name: "remainder", Synonyms: synonyms("mod", "floor_mod"),
		Doc: "x1 % x2, with the sign of x2.",
	},
		counting, byKind(nil,
			func(a, b lane) lane { r := truncated(a, b); return short(a, b).Select(r.Add(b), r) },
			func(a, b lane) lane { _, r := elementary.FloatDivMod(a, b); return r }),
		passed, func(a, b, _, g *value) *value { return Neg.Of(Mul.Of(g, FloorDiv.Of(a, b))) })
	binary(&Fmod, definition{
		Name: "fmod", Synonyms: synonyms("truncate_mod"),
		Doc: "The remainder of x1 / x2, with the sign of x1.",
	},
		counting, byKind(nil, truncated, elementary.Fmod),
		passed, func(a, b, _, g *value) *value { return Neg.Of(Mul.Of(g, TruncDiv.Of(a, b))) })
}

func definePowers() {
	define(&Pow, definition{
		Name: "pow", Synonyms: synonyms("power"),
		Doc:    "x1 ** x2. A negative integer exponent of an integer is an error.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2")), Types: dtype.Numeric, Compose: pow,
	})
	binary(&Power, definition{Name: "power"}, counting, byKind(nil, elementary.IntPow, elementary.Pow),
		func(a, b, _, g *value) *value {
			return Mul.Of(g, Mul.Of(b, Power.Of(a, Where.Of(Equal.Of(b, 0), 1, Sub.Of(b, 1)))))
		},
		func(a, b, y, g *value) *value {
			flat := And.Of(Equal.Of(a, 0), GreaterEqual.Of(b, 0))
			return Mul.Of(g, Mul.Of(y, Log.Of(Where.Of(flat, 1, a))))
		})
	unary(&Square, definition{Name: "square", Doc: "x * x."}, counting,
		func(x lane) lane { return x.Mul(x) },
		func(x, _, g *value) *value { return Mul.Of(g, Mul.Of(x, 2)) })
	unary(&Reciprocal, definition{Name: "reciprocal", Doc: "1 / x, as a float."}, floating,
		func(x lane) lane { return x.Like(1).Div(x) },
		func(_, y, g *value) *value { return Neg.Of(Mul.Of(g, Square.Of(y))) })
}

// pow multiplies where the exponent is a small bare number. The choice cannot
// rest on a tensor's data, which compiled code does not see.
func pow(c *call) *value {
	x, exponent := c.In[0], c.In[1]
	t, err := graph.Promote(x, exponent)
	if err != nil || !exponent.Bare() || x.Bare() || t == dtype.Bool {
		return Power.Of(x, exponent)
	}
	switch n, _ := exponent.Floats(); {
	case n[0] == 2:
		return Square.Of(As(x, t))
	case n[0] == 3 && !t.IsHalf():
		x = As(x, t)
		return Mul.Of(Square.Of(x), x)
	case n[0] == 0.5:
		return Sqrt.Of(x)
	case n[0] == -1 && t.IsFloat():
		return Reciprocal.Of(x)
	default:
		return Power.Of(x, exponent)
	}
}

func defineSigns() {
	unary(&Neg, definition{Name: "negative", Synonyms: synonyms("neg"), Doc: "-x.", Types: dtype.Numbers},
		same, lane.Neg,
		func(_, _, g *value) *value { return Neg.Of(g) })
	unary(&Positive, definition{Name: "positive", Synonyms: synonyms("real", "conj"), Doc: "+x.", Types: dtype.Numbers},
		same,
		func(x lane) lane { return x },
		func(_, _, g *value) *value { return g })
	unary(&Abs, definition{Name: "abs", Synonyms: synonyms("absolute", "fabs"), Doc: "The magnitude of x."},
		same, lane.Abs,
		func(x, _, g *value) *value { return Mul.Of(g, Sign.Of(x)) })
	unary(&Sign, definition{Name: "sign", Doc: "-1, 0 or 1 by the sign of x; NaN stays.", Types: dtype.Numbers}, same,
		func(x lane) lane { return x.Gt(0).Select(1, x.Lt(0).Select(-1, x.Add(0))) }, nil)
	unary(&Floor, definition{Name: "floor", Doc: "x rounded down."}, same, onFloats(lane.Floor), nil)
	unary(&Ceil, definition{Name: "ceil", Doc: "x rounded up."}, same, onFloats(lane.Ceil), nil)
	unary(&Trunc, definition{Name: "trunc", Synonyms: synonyms("fix"), Doc: "x rounded toward zero."},
		same, onFloats(lane.Trunc), nil)
	unary(&Round, definition{
		Name: "round", Synonyms: synonyms("rint"),
		Doc: "x rounded to the nearest integer, ties to even.",
	}, same, onFloats(lane.Round), nil)
}
