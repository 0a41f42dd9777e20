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

func passed(_, _, g *value) *value { return g }

func init() {
	binary(&Add, definition{Name: "add", Synonyms: synonyms("plus"), Doc: "x1 + x2; on bools, or."},
		same, byKind(method(lane.Or), method(lane.Add), method(lane.Add)), passed, passed)
	binary(&Sub, definition{
		Name: "subtract", Synonyms: synonyms("sub", "minus"),
		Doc:   "x1 - x2.",
		Types: dtype.Numbers,
	},
		same, method(lane.Sub), passed,
		func(_, _, g *value) *value { return Neg.Of(g) })
	binary(&Mul, definition{Name: "multiply", Synonyms: synonyms("mul", "times"), Doc: "x1 * x2; on bools, and."},
		same, byKind(method(lane.And), method(lane.Mul), method(lane.Mul)),
		func(_, b, g *value) *value { return Mul.Of(g, b) },
		func(a, _, g *value) *value { return Mul.Of(g, a) })
	binary(&Div, definition{
		Name: "divide", Synonyms: synonyms("div", "true_divide", "real_div"),
		Doc: "x1 / x2, as a float.",
	},
		floating, method(lane.Div),
		func(_, b, g *value) *value { return Div.Of(g, b) },
		fusedPartial(func(a, b, g *value) *value { return Neg.Of(timesOverSquare(g, a, b)) }))
	binary(&DivNoNaN, definition{
		Name: "divide_no_nan", Synonyms: synonyms("div_no_nan"),
		Doc: "x1 / x2, and 0 where x2 is 0.",
	},
		floating, func(a, b lane) lane { return b.Eq(0).Select(0, a.Div(b)) },
		func(_, b, g *value) *value { return DivNoNaN.Of(g, b) },
		fusedPartial(func(a, b, g *value) *value {
			zero := Equal.Of(b, 0)
			return Where.Of(zero, 0, Neg.Of(timesOverSquare(g, a, Where.Of(zero, 1, b))))
		}))
	define(&AddN, definition{
		Name: "add_n", Fused: true, Doc: "The sum of any number of operands, in their common type, from the left.",
		Params: params(graph.Tensors("xs")), Types: anyNumber, Compose: addN,
	})
	define(&SquaredDifference, definition{
		Name: "squared_difference", Fused: true, Doc: "(x1 - x2) squared.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2")),
		Compose: func(c *call) *value {
			if t, _ := graph.Promote(c.In...); t.IsNarrowFloat() {
				return As(Square.Of(Sub.Of(widened(As(c.In[0], t)), As(c.In[1], t))), t)
			}
			return Square.Of(Sub.Of(c.In[0], c.In[1]))
		},
	})
	binary(&Maximum, definition{Name: "maximum", Doc: "The greater of x1 and x2; NaN if either is."},
		same, lane.Maximum, winner(&Greater), mirrored(winner(&Greater)))
	binary(&Minimum, definition{Name: "minimum", Doc: "The lesser of x1 and x2; NaN if either is."},
		same, lane.Minimum, winner(&Less), mirrored(winner(&Less)))
	binary(&CopySign, definition{Name: "copysign", Doc: "The magnitude of x1 with the sign of x2."},
		floating, lane.CopySign,
		fusedPartial(func(a, b, g *value) *value {
			return Mul.Of(Where.Of(SignBit.Of(b), Neg.Of(g), g), Sign.Of(a))
		}), nil)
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

// winner is the gradient rule for x1 in a maximum or a minimum. A tie is shared.
func winner(beats *graph.Op) partial {
	return fusedPartial(func(a, b, g *value) *value {
		return Where.Of(Equal.Of(a, b), Mul.Of(g, 0.5), Where.Of(Or.Of(beats.Of(a, b), IsNaN.Of(a)), g, 0))
	})
}

func nextAfter(t dtype.Type, x []lane) lane {
	if !t.IsNarrowFloat() {
		return elementary.NextAfter(x[0], x[1])
	}
	// A step of a little over half the spacing rounds to the neighbour.
	relative, least, greatest := math.Ldexp(1+0x1p-8, -t.Digits()), t.Minifloat().Least(), t.Minifloat().Greatest
	switch t {
	case dtype.Float16:
		least, greatest = 0x1p-24, 65504
	case dtype.BFloat16:
		least, greatest = 0x1p-133, 0x1.fep127
	case dtype.Float8E8M0:
		least = 0x1p-127
	}
	from, to := x[0], x[1]
	step := from.Abs().Mul(relative).Max(least).CopySign(to.Sub(from))
	next := from.Abs().Eq(math.Inf(1)).Select(from.Like(greatest).CopySign(from), from.Add(step))
	next = next.Eq(0).Select(from.SignBit(), next)
	return from.Eq(to).Or(to.IsNaN()).Select(to, next)
}

func defineDivision() {
	truncated := func(a, b lane) lane { return a.Sub(elementary.Quotient(a, b).Mul(b)) }
	binary(&FloorDiv, definition{
		Name: "floor_divide", Synonyms: synonyms("floor_div"),
		Doc: "x1 // x2, rounded down. An integer 0 in x2 is an error.",
	},
		counting, byKind(nil,
			func(a, b lane) lane { q, _ := elementary.FloorDivMod(a, b); return q },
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
			func(a, b lane) lane { _, r := elementary.FloorDivMod(a, b); return r },
			func(a, b lane) lane { _, r := elementary.FloatDivMod(a, b); return r }),
		passed, modulusGrad(&FloorDiv))
	binary(&Fmod, definition{
		Name: "fmod", Synonyms: synonyms("truncate_mod"),
		Doc: "The remainder of x1 / x2, with the sign of x1.",
	},
		counting, byKind(nil, truncated, elementary.Fmod),
		passed, modulusGrad(&TruncDiv))
}

// modulusGrad is the gradient rule for the divisor of a remainder.
func modulusGrad(quotient *graph.Op) partial {
	return fusedPartial(func(a, b, g *value) *value {
		q := quotient.Of(a, b)
		huge := IsInf.Of(q)
		return Neg.Of(Div.Of(Mul.Of(g, Where.Of(huge, a, q)), Where.Of(huge, b, 1)))
	})
}

func definePowers() {
	define(&Pow, definition{
		Name: "pow", Synonyms: synonyms("power"),
		Doc:    "x1 ** x2. A negative integer exponent of an integer is an error.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2")), Types: dtype.Numeric, Compose: pow,
	})
	binary(&Power, definition{Name: "power"}, counting, byKind(nil, elementary.IntPow, elementary.Pow),
		fusedPartial(baseGrad), fusedPartial(exponentGrad))
	unary(&Square, definition{Name: "square", Doc: "x * x."}, counting,
		func(x lane) lane { return x.Mul(x) },
		fusedChain(func(x, g *value) *value { return Mul.Of(Mul.Of(g, x), 2) }))
	unary(&Reciprocal, definition{Name: "reciprocal", Doc: "1 / x, as a float."}, floating,
		func(x lane) lane { return x.Like(1).Div(x) },
		fusedChain(func(x, g *value) *value { return Neg.Of(Div.Of(Div.Of(g, x), x)) }))
}

var cubeRule = elementRule("cube", func(x, g *value) *value { return Mul.Of(Mul.Of(Mul.Of(g, x), x), 3) })

// baseGrad is g * b * a**(b-1).
func baseGrad(a, b, g *value) *value {
	// The sign is set aside, since half of the exponent may be needed, and b-1 may round to an even number.
	flipped := And.Of(Less.Of(a, 0), Equal.Of(Floor.Of(b), b))
	half := Mul.Of(b, 0.5)
	g = Where.Of(And.Of(flipped, Equal.Of(Floor.Of(half), half)), Neg.Of(g), g)
	flat := And.Of(Equal.Of(b, 0), Equal.Of(a, 0))
	return timesPower(g, b, Where.Of(flipped, Neg.Of(a), a), Where.Of(flat, 1, Sub.Of(b, 1)))
}

// exponentGrad is g * log(a) * a**b.
func exponentGrad(a, b, g *value) *value {
	flat := And.Of(Equal.Of(a, 0), GreaterEqual.Of(b, 0))
	return timesPower(g, Log.Of(Where.Of(flat, 1, a)), a, b)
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
	case n[0] == 3 && !t.IsNarrowFloat():
		x = As(x, t)
		return steered(cubeRule, Mul.Of(Square.Of(x), x), x)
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
		func(_, g *value) *value { return Neg.Of(g) })
	unary(&Positive, definition{Name: "positive", Doc: "+x.", Types: dtype.Numbers},
		same,
		func(x lane) lane { return x },
		func(_, g *value) *value { return g })
	unary(&Abs, definition{Name: "abs", Synonyms: synonyms("absolute", "fabs"), Doc: "The magnitude of x."},
		same, lane.Abs,
		fusedChain(func(x, g *value) *value { return Mul.Of(g, Sign.Of(x)) }))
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
