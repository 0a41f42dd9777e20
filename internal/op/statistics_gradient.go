package op

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// lessProduct returns g - a*b.
var lessProduct = fusedPartial(func(a, b, g *value) *value { return Sub.Of(g, Mul.Of(a, b)) })

// balanced takes the sum of g from it, in shares of the probabilities p.
//
// The gradient of a softmax sums to 0, so doing this to it once more changes only its
// rounding. That restores the element whose probability is nearly 1, which has cancelled.
func balanced(p, g *value, axes []int) *value { return lessProduct(p, Sum.Of(g, axes, true), g) }

func softmaxGrad(y, g *value, axes []int) *value {
	return balanced(y, balanced(y, Mul.Of(g, y), axes), axes)
}

func logSoftmaxGrad(y, g *value, axes []int) *value {
	p := Exp.Of(y)
	return balanced(p, balanced(p, g, axes), axes)
}

var (
	normRule = gradientRule("vector_norm", func(c *call, _, g *value) []*value {
		return []*value{normGrad(c.In[1], g, c.Ints("axis"), c.Float("ord"))}
	}, graph.Tensor("x"), graph.Ints("axis"), graph.Float("ord"))

	stdRule = gradientRule("std", func(c *call, _, g *value) []*value {
		return []*value{normGrad(c.In[1], Div.Of(g, Sqrt.Of(c.In[2])), c.Ints("axis"), 2)}
	}, graph.Tensor("deviation"), graph.Tensor("divisor"), graph.Ints("axis"))

	fusedRatio = fusedPartial(func(a, b, g *value) *value { return timesRatio(g, a, b) })
)

// normGrad is the gradient of a norm of finite order, and 0 where the norm is 0. It does not
// depend on the scale of x, so it divides x by the element that dominates before it takes powers.
func normGrad(x, g *value, axes []int, order float64) *value {
	if vacant(x, axes) {
		return nil
	}
	dominant := &Max
	if order < 0 {
		dominant = &Min
	}
	unit := StopGradient.Of(dominant.Of(Abs.Of(x), axes, true))
	zero := Equal.Of(unit, 0)
	g, unit = Where.Of(zero, 0, g), Where.Of(zero, 1, unit)
	if order == 2 {
		length := Sqrt.Of(Where.Of(zero, 1, Sum.Of(Square.Of(Div.Of(x, unit)), axes, true)))
		return fusedRatio(x, unit, Div.Of(g, length))
	}
	// A power of 0 is left out: it adds nothing to the total, and may have no slope.
	absent := Equal.Of(x, 0)
	ratios := Where.Of(absent, 1, Div.Of(Abs.Of(As(x, dtype.Float64)), unit))
	total := Where.Of(zero, 1, Sum.Of(Where.Of(absent, 0, Pow.Of(ratios, order)), axes, true))
	return Mul.Of(Mul.Of(Mul.Of(g, Pow.Of(total, 1/order-1)), Sign.Of(x)), Pow.Of(ratios, order-1))
}
