package compile

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/order"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// rewrite returns a faster way to the result of a node, or nil.
func (b *builder) rewrite(n *graph.Node) (y *graph.Value) {
	if y = withoutComplex(n); y != nil {
		b.err = cmp.Or(b.err, y.Err())
		return y
	}
	_, host := b.device.(device.Host)
	empty := func(v *graph.Value) bool { return shape.Size(v.Shape()) == 0 }
	switch {
	case len(n.Out) == 0 || empty(n.Out[0]) || slices.ContainsFunc(n.In, empty):
	case n.Op == &op.Extreme:
		y = extremeByFolds(n, host)
	case n.Op == &op.Gather:
		y = lookUpFirst(n)
	case n.Op == &op.Slice:
		y = b.sliceFirst(n)
	case n.Op == &op.Spliced && host:
		y = op.Splice.Of(n.In[1], n.In[2], n.In[3])
	case n.Op == &op.BatchProduct || n.Op == &op.Correlate:
		if host {
			y = b.productOnHost(n)
		}
		if y == nil && n.Op == &op.BatchProduct {
			y = withPlainHeads(n)
		}
		if y == nil && n.Op == &op.BatchProduct && host {
			y = withHalfCache(n)
		}
	}
	if y != nil && y.Err() != nil {
		return nil // It may need more axes or memory than there can be.
	}
	return y
}

// productOnHost returns a faster form of a product or a convolution that only a host has, or nil.
func (b *builder) productOnHost(n *graph.Node) *graph.Value {
	if y := inIntegers(n); y != nil {
		return y
	}
	if y := withoutPadding(n); y != nil {
		return y
	}
	if axis := winogradAxis(n); axis >= 0 && b.winograd {
		return winograd(n, axis)
	}
	return withNarrowWeights(n)
}

// channelsLast returns the axes of an image [batch, channels, space...] with the channels moved to the end.
func channelsLast(rank int) []int { return append(slices.Delete(shape.Iota(rank), 1, 2), 1) }

// extremeByFolds finds the first extreme element of each long line with two
// reductions, which use vectors and fuse. It leaves to a host's routine the lines for which that has vectors too.
func extremeByFolds(n *graph.Node, host bool) *graph.Value {
	const shortest, longest = 32, math.MaxInt32
	x := n.In[0]
	axis, _ := shape.Axis(n.Int("axis"), x.Rank())
	size := x.Shape()[axis]
	if x.DType() == dtype.String || size < shortest || size > longest || shape.Size(x.Shape()) < 4096 {
		return nil
	}
	if host && size >= order.LongLine && shape.Size(x.Shape()[axis+1:]) == 1 {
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
