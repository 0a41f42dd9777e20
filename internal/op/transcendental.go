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

// function defines a float function of x. slope returns its derivative at x,
// where its value is y.
func function(o *graph.Op, name, doc string, lower func(lane) lane, slope func(x, y *value) *value, aliases ...string) {
	unary(o, definition{Name: name, Synonyms: aliases, Doc: doc}, floating, lower,
		func(x, y, g *value) *value { return Mul.Of(g, slope(x, y)) })
}

func oneMinusSquare(x *value) *value { return Mul.Of(Sub.Of(1, x), Add.Of(1, x)) }

// bell returns height * exp(-rate * x²).
func bell(x *value, height, rate float64) *value {
	return Mul.Of(Exp.Of(Mul.Of(Square.Of(x), -rate)), height)
}

func init() {
	function(&Sqrt, "sqrt", "The square root of x.", lane.Sqrt, func(_, y *value) *value { return Div.Of(0.5, y) })
	function(&Rsqrt, "rsqrt", "1 / sqrt(x).", func(x lane) lane { return x.Like(1).Div(x.Sqrt()) },
		func(x, y *value) *value { return Div.Of(Mul.Of(y, -0.5), x) })
	function(&Exp, "exp", "e to the power x.", elementary.Exp, func(_, y *value) *value { return y })
	function(&Exp2, "exp2", "2 to the power x.", elementary.Exp2, func(_, y *value) *value {
		return Mul.Of(y, math.Ln2)
	})
	function(&Expm1, "expm1", "exp(x) - 1, accurate near 0.", elementary.Expm1, func(x, _ *value) *value {
		return Exp.Of(x)
	})
	function(&Log, "log", "The natural logarithm of x.", elementary.Log, func(x, _ *value) *value {
		return Reciprocal.Of(x)
	}, "ln")
	function(&Log1p, "log1p", "log(1 + x), accurate near 0.", elementary.Log1p, func(x, _ *value) *value {
		return Reciprocal.Of(Add.Of(x, 1))
	})
	function(&Log2, "log2", "The logarithm of x to base 2.", elementary.Log2, func(x, _ *value) *value {
		return Div.Of(math.Log2E, x)
	})
	function(&Log10, "log10", "The logarithm of x to base 10.", elementary.Log10, func(x, _ *value) *value {
		return Div.Of(math.Log10E, x)
	})
	binary(&LogAddExp, definition{Name: "logaddexp", Doc: "log(exp(x1) + exp(x2)), without overflow."},
		floating, elementary.LogAddExp,
		func(a, b, _, g *value) *value { return Mul.Of(g, Sigmoid.Of(Sub.Of(a, b))) },
		func(a, b, _, g *value) *value { return Mul.Of(g, Sigmoid.Of(Sub.Of(b, a))) })
	binary(&Xlogy, definition{Name: "xlogy", Doc: "x1 * log(x2), and 0 where x1 is 0 and x2 is not NaN."}, floating,
		func(a, b lane) lane { return a.Eq(0).And(b.Eq(b)).Select(0, a.Mul(elementary.Log(b))) },
		func(a, b, _, g *value) *value {
			return Mul.Of(g, Log.Of(Where.Of(And.Of(Equal.Of(a, 0), LessEqual.Of(b, 0)), 1, b)))
		},
		func(a, b, _, g *value) *value {
			return Mul.Of(g, Div.Of(a, Where.Of(And.Of(Equal.Of(a, 0), Equal.Of(b, 0)), 1, b)))
		})
	defineTrigonometry()
	defineActivations()
}

func defineTrigonometry() {
	function(&Sin, "sin", "The sine of x.", elementary.Sin, func(x, _ *value) *value { return Cos.Of(x) })
	function(&Cos, "cos", "The cosine of x.", elementary.Cos, func(x, _ *value) *value { return Neg.Of(Sin.Of(x)) })
	function(&Tan, "tan", "The tangent of x.", elementary.Tan, func(_, y *value) *value {
		return Add.Of(Square.Of(y), 1)
	})
	function(&Asin, "asin", "The inverse sine of x.", elementary.Asin, func(x, _ *value) *value {
		return Rsqrt.Of(oneMinusSquare(x))
	}, "arcsin")
	function(&Acos, "acos", "The inverse cosine of x.", elementary.Acos, func(x, _ *value) *value {
		return Neg.Of(Rsqrt.Of(oneMinusSquare(x)))
	}, "arccos")
	function(&Atan, "atan", "The inverse tangent of x.", elementary.Atan, func(x, _ *value) *value {
		return Reciprocal.Of(Add.Of(Square.Of(x), 1))
	}, "arctan")
	function(&Sinh, "sinh", "The hyperbolic sine of x.", elementary.Sinh, func(x, _ *value) *value {
		return Cosh.Of(x)
	})
	function(&Cosh, "cosh", "The hyperbolic cosine of x.", elementary.Cosh, func(x, _ *value) *value {
		return Sinh.Of(x)
	})
	function(&Tanh, "tanh", "The hyperbolic tangent of x.", elementary.Tanh, func(_, y *value) *value {
		return oneMinusSquare(y)
	})
	function(&Asinh, "asinh", "The inverse hyperbolic sine of x.", elementary.Asinh, func(x, _ *value) *value {
		return Reciprocal.Of(Hypot.Of(x, 1))
	}, "arcsinh")
	function(&Acosh, "acosh", "The inverse hyperbolic cosine of x.", elementary.Acosh, func(x, _ *value) *value {
		return Rsqrt.Of(Neg.Of(oneMinusSquare(x)))
	}, "arccosh")
	function(&Atanh, "atanh", "The inverse hyperbolic tangent of x.", elementary.Atanh, func(x, _ *value) *value {
		return Reciprocal.Of(oneMinusSquare(x))
	}, "arctanh")
	overSquare := func(x, a, b *value) *value {
		r := Hypot.Of(a, b)
		return DivNoNaN.Of(DivNoNaN.Of(x, r), r)
	}
	binary(&Atan2, definition{Name: "atan2", Synonyms: synonyms("arctan2"), Doc: "The angle of the point (x2, x1)."},
		floating, elementary.Atan2,
		func(a, b, _, g *value) *value { return Mul.Of(g, overSquare(b, a, b)) },
		func(a, b, _, g *value) *value { return Mul.Of(g, overSquare(Neg.Of(a), a, b)) })
	binary(&Hypot, definition{Name: "hypot", Doc: "sqrt(x1² + x2²), without overflow."}, floating, elementary.Hypot,
		func(a, _, y, g *value) *value { return Mul.Of(g, DivNoNaN.Of(a, y)) },
		func(_, b, y, g *value) *value { return Mul.Of(g, DivNoNaN.Of(b, y)) })
}

func defineActivations() {
	function(&Erf, "erf", "The error function of x.", elementary.Erf, func(x, _ *value) *value {
		return bell(x, 2/math.SqrtPi, 1)
	})
	function(&Erfc, "erfc", "1 - erf(x), accurate for large x.", elementary.Erfc, func(x, _ *value) *value {
		return bell(x, -2/math.SqrtPi, 1)
	})
	function(&Sigmoid, "sigmoid", "1 / (1 + exp(-x)).", elementary.Sigmoid, func(_, y *value) *value {
		return Mul.Of(y, Sub.Of(1, y))
	}, "expit", "logistic")
	function(&Softplus, "softplus", "log(1 + exp(x)), without overflow.", elementary.Softplus,
		func(x, _ *value) *value { return Sigmoid.Of(x) })
	function(&Gelu, "gelu", "x times the standard normal distribution function of x.", elementary.Gelu,
		func(x, _ *value) *value {
			below := Mul.Of(Erfc.Of(Mul.Of(x, -1/math.Sqrt2)), 0.5)
			return Add.Of(below, Mul.Of(x, bell(x, 1/(math.Sqrt2*math.SqrtPi), 0.5)))
		})
	unary(&Relu, definition{Name: "relu", Doc: "x where it is positive, and otherwise 0; NaN stays."}, counting,
		func(x lane) lane { return x.Like(0).Max(x) },
		func(x, _, g *value) *value { return Where.Of(LessEqual.Of(x, 0), 0, g) })
}
