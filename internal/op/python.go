package op

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// What Python's syntax does to a tensor. These are ops so that their checks wait for types and sizes.
var (
	// Augment is what x += y and its like leave in x, given x and x + y. NumPy writes that into x,
	// unless x is a scalar.
	Augment graph.Op
	// Only is the one element of x, as a scalar of a type, or else of the type that Python has for it.
	Only graph.Op
	// Row is row i of x, which must have n.
	Row graph.Op
)

func init() {
	x := graph.Tensor("x")
	Augment = definition{Name: "assign", Params: params(x, graph.Tensor("result")), Compose: func(c *call) *value {
		if c.In[0].Rank() == 0 {
			return c.In[1]
		}
		return With.Of(c.In[0], castWithinKind(c.In[1], c.In[0].DType()))
	}}
	Only = definition{Name: "item", Params: params(x, graph.DType("dtype").Or(nil)), Compose: func(c *call) *value {
		x := c.In[0]
		if x.Type().Known() && shape.Size(x.Shape()) != 1 {
			return graph.Failf(fault.Shape, "a tensor of shape %s is not one number", shape.Format(x.Shape()))
		}
		t := typeOr(c, pythonType(x.DType()))
		if x.IsComplex() && !t.IsComplex() && t != dtype.Bool {
			return graph.Failf(fault.DType, "a complex number does not become %s: take its real part", t)
		}
		return As(Reshape.Of(x, []int{}), t)
	}}
	Row = definition{Name: "unpack", Params: params(x, graph.Int("i"), graph.Int("n")), Compose: func(c *call) *value {
		x, n := c.In[0], c.Int("n")
		if x.Rank() == 0 || x.Shape()[0] >= 0 && x.Shape()[0] != n {
			return graph.Failf(fault.Shape, "a tensor of shape %s does not have %d rows", shape.Format(x.Shape()), n)
		}
		return Slice.Of(x, []shape.Index{{Kind: shape.Point, Start: c.Int("i")}})
	}}
}

// pythonType returns the type that holds every Python number into which an element of type t turns.
func pythonType(t dtype.Type) dtype.Type {
	switch {
	case t.IsComplex():
		return dtype.Complex128
	case t.IsFloat():
		return dtype.Float64
	case t.IsInteger() && t != dtype.Uint64:
		return dtype.Int64
	default:
		return t
	}
}
