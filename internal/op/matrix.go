package op

import (
	"math"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// NumPy's shorthands for making, turning and multiplying matrices.
var Diag, Kron, Inner, VDot, FlipLR, FlipUD graph.Op

func init() {
	define(&Diag, definition{
		Name: "diag", Doc: "The k-th diagonal of a matrix, or the square matrix that has a vector there.",
		Params: params(graph.Tensor("v"), graph.Int("k").Or(0)), Compose: diag,
	})
	operands := params(graph.Tensor("a"), graph.Tensor("b"))
	define(&Kron, definition{
		Name: "kron", Doc: "The Kronecker product: a block for each element of a, which holds b times that element.",
		Params: operands, Types: anyNumber, Compose: kron,
	})
	define(&Inner, definition{
		Name: "inner", Doc: "The product summed over the last axis of each operand.",
		Params: operands, Types: anyNumber,
		Compose: func(c *call) *value {
			a, b := c.In[0], c.In[1]
			if a.Rank() == 0 || b.Rank() == 0 {
				return Mul.Of(a, b)
			}
			return contractAxes(a, b, []int{-1}, []int{-1})
		},
	})
	define(&VDot, definition{
		Name: "vdot", Doc: "vecdot of the operands flattened.", Params: operands, Types: anyNumber,
		Compose: func(c *call) *value { return within(c, &VecDot, Flatten.Of(c.In[0]), Flatten.Of(c.In[1])) },
	})
	defineFlip := func(o *graph.Op, name, ordinal string, axis int) {
		define(o, definition{
			Name: name, Doc: "flip along the " + ordinal + " axis.", Params: params(graph.Tensor("m")),
			Compose: func(c *call) *value { return Flip.Of(c.In[0], axis) },
		})
	}
	defineFlip(&FlipUD, "flipud", "first", 0)
	defineFlip(&FlipLR, "fliplr", "second", 1)
}

func diag(c *call) *value {
	v, k := c.In[0], max(c.Int("k"), -math.MaxInt)
	if v.Rank() == 2 {
		return Diagonal.Of(v, k)
	}
	if v.Rank() != 1 {
		return graph.Failf(fault.Shape, "needs a vector or a matrix, not %s", shape.Format(v.Shape()))
	}
	zero := ZerosOf(v.DType(), nil)
	byColumn := padAxis(v, 0, max(k, 0), max(-k, 0), zero)
	square := Stretch.Of(byColumn, ExpandDims.Of(byColumn, 1))
	if square.Err() != nil {
		return square
	}
	return Where.Of(againstDiagonal(&Equal, square, k), byColumn, zero)
}

// kron gives each operand every other axis of the product, and then merges those in pairs.
func kron(c *call) *value {
	rank := max(c.In[0].Rank(), c.In[1].Rank())
	interleaved := func(x *value, first int) *value {
		added := make([]int, x.Rank())
		for axis := range added {
			added[axis] = 2*axis + first
		}
		return ExpandDims.Of(x, added)
	}
	y := Mul.Of(interleaved(c.In[0], 1), interleaved(c.In[1], 0))
	for axis := range rank {
		y = Flatten.Of(y, axis, axis+1)
	}
	return y
}
