package compile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// rewrite returns a faster way to the result of a node, or nil.
func (b *builder) rewrite(n *graph.Node) (y *graph.Value) {
	if axis := winogradAxis(n); axis >= 0 && b.winograd {
		y = winograd(n, axis)
	} else if n.Op == &op.Extreme {
		y = extremeByFolds(n)
	}
	if y != nil && y.Err() != nil {
		return nil // It may need more axes or memory than there can be.
	}
	return y
}

// extremeByFolds finds the first extreme element of each long line with two
// reductions, which use vectors and fuse, where the routine does neither.
func extremeByFolds(n *graph.Node) *graph.Value {
	const shortest, longest = 32, math.MaxInt32
	x := n.In[0]
	axis, _ := shape.Axis(n.Int("axis"), x.Rank())
	size := x.Shape()[axis]
	if x.DType() == dtype.String || size < shortest || size > longest || shape.Size(x.Shape()) < 4096 {
		return nil
	}
	fold := &op.Min
	if n.Bool("greatest") {
		fold = &op.Max
	}
	chosen := op.Equal.Of(x, fold.Of(x, axis, true))
	if x.DType().IsFloat() {
		chosen = op.Or.Of(chosen, op.IsNaN.Of(x))
	}
	dims := slices.Repeat([]int{1}, x.Rank()-axis)
	dims[0] = size
	positions := op.Reshape.Of(op.Cast.Of(graph.Iota(x, size), dtype.Int32), dims)
	return op.Cast.Of(op.Min.Of(op.Where.Of(chosen, positions, size), axis), dtype.Int64)
}
