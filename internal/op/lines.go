package op

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// alongAxis adapts a composite of operand 0 and the parameter "axis", which it
// gets counted from 0. Without an axis it gets the operand flattened.
func alongAxis(compose func(c *call, x *value, axis int) *value) func(*call) *value {
	return func(c *call) *value {
		x := c.In[0]
		if !c.Has("axis") {
			x = Reshape.Of(x, -1)
		}
		if x.Err() != nil {
			return x
		}
		axis, err := shape.Axis(c.Int("axis"), x.Rank())
		if err != nil {
			return graph.Carry(err)
		}
		return compose(c, x, axis)
	}
}

// typeAlongAxis is [alongAxis] for a shape rule, which replaces the axis of size
// n with the sizes that it returns.
func typeAlongAxis(resize func(c *call, n int) ([]int, error)) func(*call) (graph.Type, error) {
	return func(c *call) (graph.Type, error) {
		dims := c.In[0].Shape()
		if !c.Has("axis") {
			dims = []int{shape.Size(dims)}
		}
		axis, err := shape.Axis(c.Int("axis"), len(dims))
		if err != nil {
			return graph.Type{}, err
		}
		sized, err := resize(c, dims[axis])
		return shaped(c.In[0], spliced(dims, axis, 1, sized...), err)
	}
}

// spliced returns a copy of dims with others in place of count sizes from axis on.
func spliced(dims []int, axis, count int, others ...int) []int {
	return slices.Concat(dims[:axis], others, dims[axis+count:])
}

// defineSized defines a composite that needs known sizes. compose runs only on
// arguments that d.Infer has accepted, and gets the type that it gave.
func defineSized(o *graph.Op, d definition, compose func(c *call, result graph.Type) *value) {
	d.Concrete = true
	d.Compose = func(c *call) *value {
		result, err := o.Infer(c)
		if err == nil {
			err = shape.CheckLimits(result.Shape)
		}
		if err != nil {
			return graph.Carry(err)
		}
		return compose(c, result)
	}
	define(o, d)
}

// within applies an op under the context of the composite that calls it. A composite
// that reads data runs op by op even in a program, and only this lets those ops stop.
func within(c *call, o *graph.Op, args ...any) *value { return o.Under(c.Env, args...)[0] }

// failed returns the results of a composite that has several and fails.
func failed(err error) []*value { return []*value{graph.Carry(err)} }

// orFailed returns results, or else [failed] for an error.
func orFailed(results []*value, err error) []*value {
	if err != nil {
		return failed(err)
	}
	return results
}

// axesFrom returns count consecutive axes.
func axesFrom(first, count int) []int { return shape.Iota(first + count)[first:] }
