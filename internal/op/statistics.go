package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The reductions that are composed of others. Each keeps its axes until the end,
// so that the compiler sees plain broadcasting and can fuse it row by row.
var Mean, Var, Std, All, Any, CountNonZero, VectorNorm, Softmax, LogSoftmax, LogSumExp graph.Op

func init() {
	defineReduction(&Mean, definition{
		Name: "mean", Synonyms: synonyms("reduce_mean"), Types: anyNumber,
		Doc: "The mean over axes, or over all, as a float.",
	},
		func(_ *call, x *value, axes []int) *value { return As(average(x, axes), x.DType().Partner()) })
	correction := params(graph.Float("correction").Or(0))
	defineReduction(&Var, definition{
		Name: "var", Fused: true, Synonyms: synonyms("variance"), Params: correction,
		Doc: "The variance over axes, or over all. Its divisor is the count less correction.",
	}, func(c *call, x *value, axes []int) *value {
		deviation, divisor := deviations(c, x, axes)
		return As(Div.Of(Sum.Of(Square.Of(deviation), axes, true), divisor), x.DType().Partner())
	})
	defineReduction(&Std, definition{
		Name: "std", Fused: true, Params: correction,
		Doc: "The standard deviation: the square root of var.",
	},
		func(c *call, x *value, axes []int) *value {
			deviation, divisor := deviations(c, x, axes)
			y := As(Sqrt.Of(Div.Of(Sum.Of(Square.Of(roomy(deviation, x)), axes, true), divisor)), divisor.DType())
			return As(steered(stdRule, y, deviation, divisor, axes), x.DType().Partner())
		})
	defineReduction(&All, definition{
		Name: "all", Fused: true, Synonyms: synonyms("reduce_all"), Types: anyNumber,
		Doc: "Whether every element over axes, or over all, is nonzero.",
	},
		quantifier(&Min, &Prod))
	defineReduction(&Any, definition{
		Name: "any", Fused: true, Synonyms: synonyms("reduce_any"), Types: anyNumber,
		Doc: "Whether some element over axes, or over all, is nonzero.",
	},
		quantifier(&Max, &Sum))
	defineReduction(&CountNonZero, definition{
		Name: "count_nonzero", Fused: true, Types: anyNumber,
		Doc: "The number of nonzero elements over axes, or over all.",
	},
		func(_ *call, x *value, axes []int) *value { return Sum.Of(As(x, dtype.Bool), axes, true) })
	defineReduction(&VectorNorm, definition{
		Name: "vector_norm", Fused: true, Synonyms: synonyms("norm"), Params: params(graph.Float("ord").Or(2)),
		Doc: "The norm of order ord of the elements over axes, or over all.",
	}, func(c *call, x *value, axes []int) *value {
		return As(norm(x, axes, c.Float("ord")), x.DType().Partner())
	})
	defineReduction(&LogSumExp, definition{
		Name: "logsumexp", Fused: true, Synonyms: synonyms("reduce_logsumexp"),
		Doc: "log(sum(exp(x))) over axes, or over all, without overflow.",
	},
		func(_ *call, x *value, axes []int) *value {
			wide := widened(x)
			shift := StopGradient.Of(peak(wide, axes))
			shift = Where.Of(IsFinite.Of(shift), shift, 0)
			return As(Add.Of(Log.Of(Sum.Of(Exp.Of(Sub.Of(wide, shift)), axes, true)), shift), x.DType().Partner())
		})
	defineSoftmax(&Softmax, "softmax", "exp(x) scaled to sum to 1 over axes, without overflow.", softmaxGrad,
		func(x *value, axes []int) *value {
			e := Exp.Of(x)
			return Mul.Of(e, Reciprocal.Of(Sum.Of(e, axes, true)))
		})
	defineSoftmax(&LogSoftmax, "log_softmax", "The logarithm of softmax, accurate where that is tiny.", logSoftmaxGrad,
		func(x *value, axes []int) *value {
			return Sub.Of(x, Log.Of(Sum.Of(Exp.Of(x), axes, true)))
		})
}

// defineReduction defines a reduction by fold, which keeps the axes with size 1.
// d lists only the parameters that other reductions lack.
func defineReduction(o *graph.Op, d definition, fold func(c *call, x *value, axes []int) *value) {
	d.Params, d.Types = reduction(d.Params...), cmp.Or(d.Types, dtype.Numeric)
	d.Compose = func(c *call) *value {
		axes, err := shape.Axes(c.Ints("axis"), c.In[0].Rank())
		if err != nil {
			return graph.Carry(err)
		}
		y := fold(c, c.In[0], axes)
		if c.Bool("keepdims") {
			return y
		}
		return Squeeze.Of(y, axes)
	}
	define(o, d)
}

// defineSoftmax defines an op by what it makes of x less its greatest element.
func defineSoftmax(o *graph.Op, name, doc string,
	grad func(y, g *value, axes []int) *value, normalize func(x *value, axes []int) *value) {
	rule := gradientRule(name, func(c *call, y, g *value) []*value { return []*value{grad(y, g, c.Ints("axis"))} },
		graph.Tensor("x"), graph.Ints("axis"))
	define(o, definition{
		Name: name, Fused: true, Doc: doc,
		Params: params(graph.Tensor("x"), graph.Ints("axis").Or(-1)), Types: dtype.Numeric,
		Compose: func(c *call) *value {
			axes, err := shape.Axes(c.Ints("axis"), c.In[0].Rank())
			if err != nil {
				return graph.Carry(err)
			}
			x := widened(c.In[0])
			y := normalize(Sub.Of(x, peak(x, axes)), axes)
			return As(steered(rule, y, x, axes), c.In[0].DType().Partner())
		},
	})
}

// widened returns x in the type in which its float partner computes.
func widened(x *value) *value { return As(x, x.DType().Partner().Wide()) }

// vacant reports whether a reduction of x over axes has no elements to fold.
func vacant(x *value, axes []int) bool {
	return x.Err() == nil && slices.Contains(shape.Pick(x.Shape(), axes), 0)
}

// peak is the greatest element over axes, which it keeps, or 0 if there is none.
func peak(x *value, axes []int) *value {
	if vacant(x, axes) {
		return Sum.Of(x, axes, true)
	}
	return Max.Of(x, axes, true)
}

func average(x *value, axes []int) *value {
	t := x.DType().Partner().Wide()
	return Div.Of(Sum.Of(x, axes, true, t), Count.Of(x, axes, t.Real()))
}

// deviations returns x less its mean, and the divisor of a variance.
func deviations(c *call, x *value, axes []int) (deviation, divisor *value) {
	divisor = Count.Of(x, axes, x.DType().Partner().Wide())
	if correction := c.Float("correction"); correction != 0 {
		divisor = Maximum.Of(Sub.Of(divisor, correction), 0)
	}
	return Sub.Of(widened(x), average(x, axes)), divisor
}

// roomy returns v in a type that holds the square of every number of x's type, if one does.
func roomy(v, x *value) *value {
	if x.DType() == dtype.Float16 || x.DType().IsFloat8() && x.DType() != dtype.Float8E8M0 || !x.DType().IsFloat() {
		return v
	}
	return As(v, dtype.Float64)
}

// root returns x to the power 1/n, with a gradient of 0 instead of NaN at x = 0.
func root(x *value, n float64) *value {
	zero := Equal.Of(x, 0)
	return Where.Of(zero, math.Pow(0, 1/n), Pow.Of(Where.Of(zero, 1, x), 1/n))
}

// quantifier folds truth values with extreme, or where there are none with total.
func quantifier(extreme, total *graph.Op) func(*call, *value, []int) *value {
	return func(_ *call, x *value, axes []int) *value {
		if vacant(x, axes) {
			return total.Of(As(x, dtype.Bool), axes, true, dtype.Bool)
		}
		return extreme.Of(As(x, dtype.Bool), axes, true)
	}
}

func norm(x *value, axes []int, order float64) *value {
	wide := widened(x)
	var y *value
	switch order {
	case 0:
		return Sum.Of(NotEqual.Of(wide, 0), axes, true, wide.DType())
	case 1:
		return Sum.Of(Abs.Of(wide), axes, true)
	case math.Inf(1):
		return peak(Abs.Of(wide), axes)
	case math.Inf(-1):
		return Min.Of(Abs.Of(wide), axes, true)
	case 2:
		y = Sqrt.Of(Sum.Of(Square.Of(roomy(wide, x)), axes, true))
	default:
		y = Pow.Of(Sum.Of(Pow.Of(Abs.Of(As(wide, dtype.Float64)), order), axes, true), 1/order)
	}
	return steered(normRule, As(y, wide.DType()), wide, axes, order)
}
