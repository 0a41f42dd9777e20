package op

import (
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// The primitive reductions, and Count, the number of elements that one folds.
var Sum, Prod, Max, Min, Count graph.Op

// reduction returns the parameters of an op that folds axes, with any others.
func reduction(others ...graph.Param) []graph.Param {
	return append(params(graph.Tensor("x"), graph.Ints("axis").Or(nil), graph.Bool("keepdims").Or(false)), others...)
}

func init() {
	define(&Sum, definition{
		Name: "sum", Synonyms: synonyms("reduce_sum"),
		Doc:    "The sum over axes, or over all. Integers give 64-bit sums.",
		Params: reduction(graph.DType("dtype").Or(nil)), Types: dtype.Numeric, Fold: kernel.Sum, Infer: totalType,
		Grad: func(c *call, _, g *value, _ int) *value { return BroadcastTo.Of(unfolded(c, g), c.In[0].Shape()) },
	})
	define(&Prod, definition{
		Name: "prod", Synonyms: synonyms("reduce_prod", "product"),
		Doc:    "The product over axes, or over all. Integers give 64-bit products.",
		Params: reduction(graph.DType("dtype").Or(nil)),
		Types:  dtype.Numeric, Fold: kernel.Product, Infer: totalType, Grad: prodGrad,
	})
	define(&Max, definition{
		Name: "max", Synonyms: synonyms("amax", "reduce_max"),
		Doc:    "The greatest element over axes, or over all; NaN if any is.",
		Params: reduction(), Types: dtype.Numeric, Fold: kernel.Greatest, Infer: extremeType, Grad: extremeGrad,
	})
	define(&Min, definition{
		Name: "min", Synonyms: synonyms("amin", "reduce_min"),
		Doc:    "The least element over axes, or over all; NaN if any is.",
		Params: reduction(), Types: dtype.Numeric, Fold: kernel.Least, Infer: extremeType, Grad: extremeGrad,
	})
	define(&Count, definition{
		Name: "size", Synonyms: synonyms("numel"),
		Doc:      "The number of elements along axes of x, or in all, as a scalar.",
		Params:   params(graph.Tensor("x"), graph.Ints("axis").Or(nil), graph.DType("dtype").Or(dtype.Int64)),
		Concrete: true,
		Infer: func(c *call) (graph.Type, error) {
			_, err := c.Folded(false)
			if err == nil {
				_, err = dtype.Promote(c.DType("dtype"), dtype.Int64)
			}
			return graph.Type{DType: c.DType("dtype")}, err
		},
		Compose: func(c *call) *value {
			if _, err := c.Op.Infer(c); err != nil {
				return graph.Carry(err)
			}
			return graph.FromArray(array.Scalar(c.DType("dtype"), int64(folds(c))))
		},
	})
}

// folds returns how many elements of operand 0 go into each result, or a
// negative size if that is not known.
func folds(c *call) int {
	axes, _ := shape.Axes(c.Ints("axis"), c.In[0].Rank())
	return shape.Size(shape.Pick(c.In[0].Shape(), axes))
}

func totalType(c *call) (graph.Type, error) {
	t := c.In[0].DType().Total()
	if c.Has("dtype") {
		t = c.DType("dtype")
	}
	dims, err := c.Folded(c.Bool("keepdims"))
	if err == nil {
		err = c.Op.Allow(t)
	}
	return graph.Type{DType: t, Shape: dims}, err
}

func extremeType(c *call) (graph.Type, error) {
	dims, err := c.Folded(c.Bool("keepdims"))
	if err == nil && folds(c) == 0 {
		err = errNoElement(c.In[0])
	}
	return shaped(c.In[0], dims, err)
}

// unfolded gives the result of a reduction back its axes, with size 1.
func unfolded(c *call, y *value) *value {
	dims, _ := c.Folded(true)
	return Reshape.Of(y, dims)
}

func extremeGrad(c *call, y, g *value, _ int) *value {
	x := c.In[0]
	chosen := Or.Of(Equal.Of(x, unfolded(c, y)), IsNaN.Of(x))
	ties := Sum.Of(chosen, c.Attr("axis"), true, x.DType().Wide())
	return Where.Of(chosen, Div.Of(unfolded(c, g), ties), 0)
}

func prodGrad(c *call, y, g *value, _ int) *value {
	return timesOthers(unfolded(c, g), As(c.In[0], y.DType()),
		func(v *value) *value { return Sum.Of(v, c.Attr("axis"), true) },
		func(v *value) *value { return Prod.Of(v, c.Attr("axis"), true) })
}

// timesOthers gives each element of x the product of g and the other elements in its
// group, over which sum and product fold. It computes in float64, and by logarithms
// if a partial product could leave even that range. Zeros are set aside, so that nothing
// divides by them, and come back as factors that can be differentiated again.
func timesOthers(g, x *value, sum, product func(*value) *value) *value {
	g, x = As(g, dtype.Float64), As(x, dtype.Float64)
	zero := Equal.Of(x, 0)
	nonzero, zeros := Where.Of(zero, 1, x), Where.Of(zero, x, 0)
	otherZeros := Sub.Of(sum(As(zero, x.DType())), zero)
	g = Mul.Of(g, Where.Of(Equal.Of(otherZeros, 1), Sub.Of(sum(zeros), zeros), Equal.Of(otherZeros, 0)))

	logs, reach := Log.Of(Abs.Of(nonzero)), rangeOf(x).logReach
	direct := Less.Of(sum(Abs.Of(logs)), reach)
	factors := Where.Of(direct, nonzero, Sign.Of(nonzero))
	// The bound keeps the factor beside a zero finite, and any other product still overflows.
	rest := Minimum.Of(Where.Of(direct, 0, Sub.Of(sum(logs), logs)), 2*math.Log(math.MaxFloat64)-1)
	return timesExp(Mul.Of(g, Div.Of(product(factors), factors)), rest)
}
