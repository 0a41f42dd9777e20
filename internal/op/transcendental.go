package op

import (
	"math"

	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel/elementary"
)

// The functions that are computed in floats.
var (
	Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log1p, Log2, Log10, LogAddExp, Xlogy graph.Op
	Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Hypot                            graph.Op
	Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc                         graph.Op
	Sigmoid, Relu, Gelu, Softplus                                            graph.Op
)

// function defines a float function of x. Its gradient rule gets both operands in one wide type.
func function(o *graph.Op, name, doc string, lower func(lane) lane, grad chained, aliases ...string) {
	unary(o, definition{Name: name, Synonyms: aliases, Doc: doc}, floating, lower, fusedChain(grad))
}

func oneMinusSquare(x *value) *value { return Mul.Of(Sub.Of(1, x), Add.Of(1, x)) }

func init() {
	function(&Sqrt, "sqrt", "The square root of x.", lane.Sqrt, func(x, g *value) *value {
		return Div.Of(g, Mul.Of(Sqrt.Of(x), 2))
	})
	function(&Rsqrt, "rsqrt", "1 / sqrt(x).", func(x lane) lane { return x.Like(1).Div(x.Sqrt()) },
		func(x, g *value) *value { return Mul.Of(Div.Of(Mul.Of(g, Rsqrt.Of(x)), x), -0.5) })
	expGrad := func(x, g *value) *value { return timesExp(g, x) }
	function(&Exp, "exp", "e to the power x.", elementary.Exp, expGrad)
	function(&Exp2, "exp2", "2 to the power x.", elementary.Exp2, func(x, g *value) *value {
		h, far := halving(&Exp2, x)
		return Mul.Of(Mul.Of(g, h), Mul.Of(Where.Of(far, h, 1), math.Ln2))
	})
	function(&Expm1, "expm1", "exp(x) - 1, accurate near 0.", elementary.Expm1, expGrad)
	function(&Log, "log", "The natural logarithm of x.", elementary.Log, func(x, g *value) *value {
		return Div.Of(g, x)
	}, "ln")
	function(&Log1p, "log1p", "log(1 + x), accurate near 0.", elementary.Log1p, func(x, g *value) *value {
		return Div.Of(g, Add.Of(x, 1))
	})
	function(&Log2, "log2", "The logarithm of x to base 2.", elementary.Log2, func(x, g *value) *value {
		return Mul.Of(Div.Of(g, x), math.Log2E)
	})
	function(&Log10, "log10", "The logarithm of x to base 10.", elementary.Log10, func(x, g *value) *value {
		return Mul.Of(Div.Of(g, x), math.Log10E)
	})
	share := fusedPartial(func(a, b, g *value) *value { return logisticOf(Sub.Of(a, b)).times(g, 1) })
	binary(&LogAddExp, definition{Name: "logaddexp", Doc: "log(exp(x1) + exp(x2)), without overflow."},
		floating, elementary.LogAddExp, share, mirrored(share))
	binary(&Xlogy, definition{Name: "xlogy", Doc: "x1 * log(x2), and 0 where x1 is 0 and x2 is not NaN."}, floating,
		func(a, b lane) lane { return a.Eq(0).And(b.Eq(b)).Select(0, a.Mul(elementary.Log(b))) },
		fusedPartial(func(a, b, g *value) *value {
			return Mul.Of(g, Log.Of(Where.Of(And.Of(Equal.Of(a, 0), LessEqual.Of(b, 0)), 1, b)))
		}),
		fusedPartial(func(a, b, g *value) *value {
			return timesRatio(g, a, Where.Of(And.Of(Equal.Of(a, 0), Equal.Of(b, 0)), 1, b))
		}))
	defineTrigonometry()
	defineHyperbolic()
	defineActivations()
}

func defineTrigonometry() {
	function(&Sin, "sin", "The sine of x.", elementary.Sin, func(x, g *value) *value { return Mul.Of(g, Cos.Of(x)) })
	function(&Cos, "cos", "The cosine of x.", elementary.Cos, func(x, g *value) *value {
		return Mul.Of(g, Neg.Of(Sin.Of(x)))
	})
	function(&Tan, "tan", "The tangent of x.", elementary.Tan, func(x, g *value) *value {
		return Mul.Of(g, Add.Of(Square.Of(Tan.Of(x)), 1))
	})
	function(&Asin, "asin", "The inverse sine of x.", elementary.Asin, func(x, g *value) *value {
		return Div.Of(g, Sqrt.Of(oneMinusSquare(x)))
	}, "arcsin")
	function(&Acos, "acos", "The inverse cosine of x.", elementary.Acos, func(x, g *value) *value {
		return Neg.Of(Div.Of(g, Sqrt.Of(oneMinusSquare(x))))
	}, "arccos")
	function(&Atan, "atan", "The inverse tangent of x.", elementary.Atan, func(x, g *value) *value {
		far := Greater.Of(Abs.Of(x), 0x1p30) // The 1 is lost beside the square, which may overflow.
		return Div.Of(Div.Of(g, Where.Of(far, x, Add.Of(Square.Of(x), 1))), Where.Of(far, x, 1))
	}, "arctan")
	turn := fusedPartial(func(a, b, g *value) *value {
		p := pointAt(a, b)
		return Mul.Of(timesOverSquare(p.unlessOrigin(g), p.b, p.radius), p.scale)
	})
	binary(&Atan2, definition{Name: "atan2", Synonyms: synonyms("arctan2"), Doc: "The angle of the point (x2, x1)."},
		floating, elementary.Atan2, turn, func(a, b, g *value) *value { return turn(b, a, Neg.Of(g)) })
	stretch := fusedPartial(func(a, b, g *value) *value {
		p := pointAt(a, b)
		return timesRatio(p.unlessOrigin(g), p.a, p.radius)
	})
	binary(&Hypot, definition{Name: "hypot", Doc: "sqrt(x1² + x2²), without overflow."}, floating, elementary.Hypot,
		stretch, mirrored(stretch))
}

// point is a point in the plane, scaled so that its radius is a normal float. That of the origin is 1.
type point struct{ a, b, radius, scale, origin *value }

func pointAt(a, b *value) point {
	r, extent := rangeOf(a), Maximum.Of(Abs.Of(a), Abs.Of(b))
	const lift = 0x1p60
	scale := Where.Of(Greater.Of(extent, r.greatest/2), 0.5,
		Where.Of(Less.Of(extent, r.leastNormal), As(graph.Operand(lift), a.DType()), 1))
	p := point{a: Mul.Of(a, scale), b: Mul.Of(b, scale), scale: scale, origin: Equal.Of(extent, 0)}
	p.radius = Where.Of(p.origin, 1, Hypot.Of(p.a, p.b))
	return p
}

func (p point) unlessOrigin(g *value) *value { return Where.Of(p.origin, 0, g) }

func defineHyperbolic() {
	// Far from 0, both cosh(x) and |sinh(x)| are twice the square of their value at x/2.
	grown := func(slope *graph.Op) chained {
		return func(x, g *value) *value {
			h, far := halving(slope, x)
			return Mul.Of(Mul.Of(g, h), Where.Of(far, Mul.Of(Abs.Of(h), 2), 1))
		}
	}
	function(&Sinh, "sinh", "The hyperbolic sine of x.", elementary.Sinh, grown(&Cosh))
	function(&Cosh, "cosh", "The hyperbolic cosine of x.", elementary.Cosh, grown(&Sinh))
	function(&Tanh, "tanh", "The hyperbolic tangent of x.", elementary.Tanh, func(x, g *value) *value {
		// 1 - tanh² would cancel.
		decay := Exp.Of(Where.Of(Less.Of(x, 0), x, Neg.Of(x)))
		sech := Div.Of(Add.Of(decay, decay), Add.Of(Square.Of(decay), 1))
		return Mul.Of(Mul.Of(g, sech), sech)
	})
	function(&Asinh, "asinh", "The inverse hyperbolic sine of x.", elementary.Asinh, func(x, g *value) *value {
		return Div.Of(g, Hypot.Of(x, 1))
	}, "arcsinh")
	function(&Acosh, "acosh", "The inverse hyperbolic cosine of x.", elementary.Acosh, func(x, g *value) *value {
		return Div.Of(Div.Of(g, Sqrt.Of(Add.Of(x, 1))), Sqrt.Of(Sub.Of(x, 1)))
	}, "arccosh")
	function(&Atanh, "atanh", "The inverse hyperbolic tangent of x.", elementary.Atanh, func(x, g *value) *value {
		return Div.Of(g, oneMinusSquare(x))
	}, "arctanh")
}

func defineActivations() {
	bell := func(height float64) chained {
		return func(x, g *value) *value {
			h := Exp.Of(Mul.Of(Square.Of(x), -0.5))
			return Mul.Of(Mul.Of(g, h), Mul.Of(h, height))
		}
	}
	function(&Erf, "erf", "The error function of x.", elementary.Erf, bell(2/math.SqrtPi))
	function(&Erfc, "erfc", "1 - erf(x), accurate for large x.", elementary.Erfc, bell(-2/math.SqrtPi))
	function(&Sigmoid, "sigmoid", "1 / (1 + exp(-x)).", elementary.Sigmoid, func(x, g *value) *value {
		s := logisticOf(x) // 1 - sigmoid would cancel.
		root := Div.Of(s.decay, s.total)
		return Mul.Of(Mul.Of(g, root), root)
	}, "expit", "logistic")
	function(&Softplus, "softplus", "log(1 + exp(x)), without overflow.", elementary.Softplus,
		func(x, g *value) *value { return logisticOf(x).times(g, 1) })
	function(&Gelu, "gelu", "x times the standard normal distribution function of x.", elementary.Gelu, geluGrad)
	unary(&Relu, definition{Name: "relu", Doc: "x where it is positive, and otherwise 0; NaN stays."}, counting,
		func(x lane) lane { return x.Like(0).Max(x) },
		fusedChain(func(x, g *value) *value { return Where.Of(LessEqual.Of(x, 0), 0, g) }))
}

// geluGrad is g * (Φ(x) + x·φ(x)). In the tail where Φ is about to vanish, it is φ
// times a series in 1/x, which has converged there.
func geluGrad(x, g *value) *value {
	x = saturated(x)
	tail := Less.Of(x, -math.Sqrt(2*rangeOf(x).logReach))
	below := Mul.Of(Erfc.Of(Mul.Of(x, -1/math.Sqrt2)), 0.5)
	r := Where.Of(tail, Reciprocal.Of(Where.Of(tail, x, 1)), 0)
	square := Square.Of(r)
	series := Sub.Of(1, Mul.Of(square, Sub.Of(1, Mul.Of(square, Sub.Of(3, Mul.Of(square, 15))))))
	h := Exp.Of(Mul.Of(Square.Of(x), -0.25))
	weight := Mul.Of(Sub.Of(x, Mul.Of(r, series)), 1/(math.Sqrt2*math.SqrtPi))
	return Add.Of(Mul.Of(g, Where.Of(tail, 0, below)), Mul.Of(Mul.Of(g, h), Mul.Of(h, weight)))
}
