package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The comparisons of whole tensors.
var AllClose, ArrayEqual graph.Op

func init() {
	a, b, equalNaN := graph.Tensor("a"), graph.Tensor("b"), graph.Bool("equal_nan").Or(false)
	define(&AllClose, definition{
		Name: "allclose", Doc: "Whether isclose holds everywhere.", Types: anyNumber, Fused: true,
		Params: params(a, b, graph.Float("rtol").Or(1e-5), graph.Float("atol").Or(1e-8), equalNaN),
		Compose: func(c *call) *value {
			return All.Of(IsClose.Of(c.In[0], c.In[1], c.Float("rtol"), c.Float("atol"), c.Bool("equal_nan")))
		},
	})
	defineSized(&ArrayEqual, definition{
		Name: "array_equal", Doc: "Whether the operands have the same shape and equal elements.", Fused: true,
		Params: params(graph.Tensor("a1"), graph.Tensor("a2"), equalNaN),
		Infer:  func(*call) (graph.Type, error) { return graph.Type{DType: dtype.Bool}, nil },
	}, func(c *call, _ graph.Type) *value {
		a, b := c.In[0], c.In[1]
		if !slices.Equal(a.Shape(), b.Shape()) {
			return beside(a, graph.From(false))
		}
		equal := Equal.Of(a, b)
		if c.Bool("equal_nan") {
			equal = Or.Of(equal, And.Of(NotEqual.Of(a, a), NotEqual.Of(b, b)))
		}
		return All.Of(equal)
	})
}
