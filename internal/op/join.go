package op

import (
	"github.com/weft/weft/internal/graph"
)

// NumPy's ways to give tensors a least rank, and to join them at that rank.
var AtLeast1D, AtLeast2D, AtLeast3D, HStack, VStack, DStack, ColumnStack, Append graph.Op

// lifting lists, for each rank that is too low, the axes of size 1 that a tensor gets.
type lifting [][]int

func (l lifting) of(x *value) *value {
	if x.Rank() >= len(l) {
		return x
	}
	return ExpandDims.Of(x, l[x.Rank()])
}

func init() {
	vector, row, column := lifting{{0}}, lifting{{0, 1}, {0}}, lifting{{0, 1}, {1}}
	plane := lifting{{0, 1, 2}, {0, 2}, {2}}
	defineLift := func(o *graph.Op, name, doc string, l lifting) {
		define(o, definition{
			Name: name, Doc: doc, Params: params(graph.Tensor("x")),
			Compose: func(c *call) *value { return graph.Identity.Of(l.of(c.In[0])) },
		})
	}
	defineLift(&AtLeast1D, "atleast_1d", "x, or a vector if it is a scalar.", vector)
	defineLift(&AtLeast2D, "atleast_2d", "x with new first axes, if it has fewer than two.", row)
	defineLift(&AtLeast3D, "atleast_3d", "atleast_2d, with a new last axis if x has fewer than three.", plane)
	defineJoin(&HStack, "hstack", "The arrays joined along their second axis, or their only one.", vector, 1)
	defineJoin(&VStack, "vstack", "The arrays joined along their first axis, with each vector as a row.", row, 0)
	defineJoin(&DStack, "dstack", "The arrays joined along their third axis, after atleast_3d.", plane, 2)
	defineJoin(&ColumnStack, "column_stack",
		"The arrays joined along their second axis, with each vector as a column.", column, 1)
	define(&Append, definition{
		Name: "append", Doc: "arr and then values, joined along an axis or else flattened.",
		Params: params(graph.Tensor("arr"), graph.Tensor("values"), graph.Int("axis").Or(nil)),
		Compose: func(c *call) *value {
			if c.Has("axis") {
				return Concat.Of(c.In, c.Int("axis"))
			}
			return joined(c, func(x *value) *value { return Flatten.Of(x) }, 0)
		},
	})
}

func defineJoin(o *graph.Op, name, doc string, l lifting, axis int) {
	define(o, definition{
		Name: name, Doc: doc, Params: params(graph.Tensors("tup")),
		Compose: func(c *call) *value { return joined(c, l.of, axis) },
	})
}

// joined reshapes the operands of a call, and joins them along an axis, or their last if they lack it.
func joined(c *call, reshape func(*value) *value, axis int) *value {
	t, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	parts := several(len(c.In), func(i int) *value { return reshape(c.In[i].As(t)) })
	if len(parts) > 0 {
		axis = min(axis, parts[0].Rank()-1)
	}
	return Concat.Of(parts, axis)
}
