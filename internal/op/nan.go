package op

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The reductions that leave out NaNs, and NanToNum, which replaces them. Each sets its NaNs
// aside before any arithmetic, so that none reaches a gradient.
var (
	NanSum, NanProd, NanMean, NanVar, NanStd, NanMax, NanMin graph.Op
	NanArgMax, NanArgMin, NanCumSum, NanCumProd, NanToNum    graph.Op
)

func init() {
	cumulative := params(graph.Tensor("x"), graph.Int("axis").Or(nil), graph.DType("dtype").Or(nil))
	defineNanTotal(&NanSum, &Sum, "sum", 0, reduction(graph.DType("dtype").Or(nil)))
	defineNanTotal(&NanProd, &Prod, "prod", 1, reduction(graph.DType("dtype").Or(nil)))
	defineNanTotal(&NanCumSum, &CumSum, "cumsum", 0, cumulative)
	defineNanTotal(&NanCumProd, &CumProd, "cumprod", 1, cumulative)
	defineReduction(&NanMean, definition{
		Name: "nanmean", Fused: true, Types: anyNumber, Doc: "mean of the elements that are not NaN.",
	}, func(_ *call, x *value, axes []int) *value { return As(nanMean(x, axes), x.DType().Partner()) })
	defineNanSpread(&NanVar, "var", func(deviation, divisor *value, axes []int) *value {
		return Div.Of(Sum.Of(realPart(Mul.Of(deviation, conjugate(deviation))), axes, true), divisor)
	})
	defineNanSpread(&NanStd, "std", func(deviation, divisor *value, axes []int) *value {
		return Div.Of(VectorNorm.Of(deviation, axes, true), Sqrt.Of(divisor))
	})
	defineNanExtreme(&NanMax, &NanArgMax, &Max, "max")
	defineNanExtreme(&NanMin, &NanArgMin, &Min, "min")
	define(&NanToNum, definition{
		Name: "nan_to_num", Fused: true, Types: anyNumber, Compose: nanToNum,
		Doc: "A copy of x, whatever copy says, with numbers for NaN and the infinities: " +
			"by default 0 and the ends of the type's range.",
		Params: params(graph.Tensor("x"), graph.Bool("copy").Or(true), graph.Tensor("nan").Or(0),
			graph.Tensor("posinf").Or(nil), graph.Tensor("neginf").Or(nil)),
	})
}

// filled returns x with a number in the place of each NaN.
func filled(x *value, number any) *value {
	if !x.DType().IsInexact() {
		return x
	}
	return Where.Of(IsNaN.Of(x), number, x)
}

// countPresent counts the elements that are not NaN over axes, which it keeps.
func countPresent(x *value, axes []int) *value { return Sum.Of(Not.Of(IsNaN.Of(x)), axes, true) }

func nanMean(x *value, axes []int) *value {
	return Div.Of(Sum.Of(filled(widened(x), 0), axes, true), countPresent(x, axes))
}

// defineNanTotal defines o as a total whose parameters begin with the given ones.
func defineNanTotal(o, total *graph.Op, name string, identity int, list []graph.Param) {
	define(o, definition{
		Name: "nan" + name, Doc: fmt.Sprintf("%s, with %d for each NaN.", name, identity),
		Params: list, Types: anyNumber, Fused: true,
		Compose: func(c *call) *value {
			return within(c, total, append([]any{filled(c.In[0], identity)}, c.Attrs[1:]...)...)
		},
	})
}

func defineNanSpread(o *graph.Op, name string, spread func(deviation, divisor *value, axes []int) *value) {
	defineReduction(o, definition{
		Name: "nan" + name, Fused: true, Types: anyNumber, Params: params(graph.Float("ddof").Or(0)),
		Doc: name + " of the elements that are not NaN; NaN unless they are more than ddof.",
	}, func(c *call, x *value, axes []int) *value {
		wide := widened(x)
		deviation := Where.Of(IsNaN.Of(wide), 0, Sub.Of(wide, nanMean(wide, axes)))
		divisor := Sub.Of(As(countPresent(x, axes), wide.DType().Real()), c.Float("ddof"))
		enough := Greater.Of(divisor, 0)
		y := Where.Of(enough, spread(deviation, Where.Of(enough, divisor, 1), axes), math.NaN())
		return As(y, x.DType().Partner().Real())
	})
}

func defineNanExtreme(o, position, extreme *graph.Op, name string) {
	defineReduction(o, definition{
		Name: "nan" + name, Fused: true, Doc: name + " of the elements that are not NaN; NaN if all are.",
	}, func(_ *call, x *value, axes []int) *value {
		if !x.DType().IsFloat() {
			return extreme.Of(x, axes, true)
		}
		loser := math.Inf(1)
		if extreme == &Max {
			loser = -loser
		}
		y := extreme.Of(filled(ordered(x), loser), axes, true)
		return As(Where.Of(All.Of(IsNaN.Of(x), axes, true), math.NaN(), y), x.DType())
	})
	define(position, definition{
		Name: "nanarg" + name, Fused: true, Types: dtype.Numeric,
		Doc:    "arg" + name + " of the elements that are not NaN. It is an error if all are.",
		Params: params(graph.Tensor("x"), graph.Int("axis").Or(nil), graph.Bool("keepdims").Or(false)),
		Compose: func(c *call) *value {
			best := within(c, o, c.In[0], c.Attr("axis"), true)
			best = provided(best, Not.Of(IsNaN.Of(best)), "there is no element to choose where all are NaN")
			return within(c, &ArgMax, Equal.Of(c.In[0], best), c.Attr("axis"), c.Bool("keepdims"))
		},
	})
}

func nanToNum(c *call) *value {
	x := c.In[0]
	if !x.DType().IsInexact() {
		return Clone.Of(x)
	}
	t := x.DType().Real()
	_, greatest := normalRange(t)
	replace := func(x *value) *value {
		x = ordered(x)
		number := func(name string, fallback float64) *value {
			return BroadcastLike.Of(As(cmp.Or(c.Tensor(name), graph.Operand(fallback)), x.DType()), x)
		}
		y := Where.Of(Equal.Of(x, math.Inf(1)), number("posinf", greatest), filled(x, number("nan", 0)))
		return As(Where.Of(Equal.Of(x, math.Inf(-1)), number("neginf", -greatest), y), t)
	}
	return onEachPart(x, replace)
}

// onEachPart applies f to real numbers, or to both parts of complex ones.
func onEachPart(x *value, f func(*value) *value) *value {
	if !x.IsComplex() {
		return f(x)
	}
	z := partsOf(x)
	return Complex.Of(f(z.re), f(z.im))
}
