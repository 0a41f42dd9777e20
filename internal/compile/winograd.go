package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Winograd's F(4, 3) gives four outputs of a three-tap filter from six products
// instead of twelve. The matrices evaluate at, and interpolate from, the points
// 0, ±1, ±2 and infinity.
const (
	tileOut  = 4
	tileIn   = 6
	tileTaps = 3
	// maxFilters is the most weights that are worth doubling.
	maxFilters = 1 << 20
	// fewestTerms is the shortest sum that is worth cutting to a third.
	fewestTerms = 260
)

var (
	// spreadInput[k][j] is the weight of input k in product j.
	spreadInput = [tileIn][]float32{
		{4, 0, 0, 0, 0, 0},
		{0, -4, 4, -2, 2, 4},
		{-5, -4, -4, -1, -1, 0},
		{0, 1, -1, 2, -2, -5},
		{1, 1, 1, 1, 1, 0},
		{0, 0, 0, 0, 0, 1},
	}
	// spreadFilter has the weight of each tap in each product.
	spreadFilter = []float32{
		1. / 4, 0, 0,
		-1. / 6, -1. / 6, -1. / 6,
		-1. / 6, 1. / 6, -1. / 6,
		1. / 24, 1. / 12, 1. / 6,
		1. / 24, -1. / 12, 1. / 6,
		0, 0, 1,
	}
	// gatherOutput[j][i] is the weight of product j in output i.
	gatherOutput = [tileIn][]float32{
		{1, 0, 0, 0}, {1, 1, 1, 1}, {1, -1, 1, -1}, {1, 2, 4, 8}, {1, -2, 4, -8}, {0, 0, 0, 1},
	}
)

// winogradAxis returns the spatial axis along which a convolution gains from the
// transform, or -1.
func winogradAxis(n *graph.Node) int {
	if n.Op != &op.Correlate || !n.In[1].Static() || n.In[1].DType() != dtype.Float32 {
		return -1
	}
	filters, out := n.In[1].Shape(), n.Out[0].Shape()
	outputs, channels := filters[0]/n.Int("groups"), filters[1]
	// The products that are saved must outweigh the transforms, which are linear in the channels.
	terms := shape.Size(filters[1:])
	if terms < fewestTerms || terms/tileTaps*outputs < 40*(channels+outputs) ||
		shape.Size(out) == 0 || shape.Size(filters) > maxFilters {
		return -1
	}
	for axis := len(out) - 3; axis >= 0; axis-- {
		size := out[2+axis]
		tiles := (size + tileOut - 1) / tileOut
		// The weights double, and each needs enough uses to pay for its way from memory. The
		// batch does not count, or an image would be rounded differently in the company of others.
		uses := shape.Size(out[2:]) / size * tiles
		if filters[2+axis] == tileTaps && n.Ints("strides")[axis] == 1 && n.Ints("dilations")[axis] == 1 &&
			uses >= 24 && 5*tiles*tileIn <= 3*size*tileTaps {
			return axis
		}
	}
	return -1
}

// winograd rewrites a convolution along one axis as an elementwise transform, a
// convolution with one tap on that axis and six times the groups, and another
// elementwise transform. The inner convolution may be rewritten along another axis.
func winograd(n *graph.Node, axis int) *graph.Value {
	x, filters := n.In[0], n.In[1]
	rank, at := x.Rank(), 1+axis // The axis's position once the channels are last.
	last := channelsLast(rank)
	size := n.Out[0].Shape()[2+axis]
	tiles := (size + tileOut - 1) / tileOut
	before, after := slices.Clone(n.Ints("before")), slices.Clone(n.Ints("after"))

	left, right := make([]int, rank), make([]int, rank)
	left[at], right[at] = before[axis], after[axis]+tiles*tileOut-size
	before[axis], after[axis] = 0, 0
	x = op.Border.Of(op.Transpose.Of(x, last), 0, left, right)
	spread := combine(spreadInput, rank-1, func(k int) *graph.Value {
		return op.Slice.Of(x, op.Along(at, shape.Index{
			Kind: shape.Span, Start: k, Stop: k + (tiles-1)*tileOut + 1, Step: tileOut,
		}))
	})

	dims := slices.Clone(filters.Shape())
	dims[0], dims[2+axis] = dims[0]*tileIn, 1
	tapsFirst := slices.Insert(slices.Delete(shape.Iota(rank), 2+axis, 3+axis), 0, 2+axis)
	filters = op.Reshape.Of(op.Transpose.Of(filters, tapsFirst), []int{tileTaps, -1})
	filters = op.MatMul.Of(graph.Frozen(array.Wrap(spreadFilter, []int{tileIn, tileTaps})), filters)
	filters = op.Reshape.Of(filters, dims)

	products := op.Transpose.Of(op.Correlate.Of(op.Transpose.Of(merge(spread, rank-1), op.Inverse(last)), filters,
		n.Ints("strides"), n.Ints("dilations"), before, after, n.Int("groups")*tileIn), last)
	outputs := n.Out[0].Shape()[1]
	y := combine(gatherOutput, at+1, func(j int) *graph.Value {
		return op.Narrow(products, rank-1, j*outputs, (j+1)*outputs)
	})
	return op.Transpose.Of(op.Narrow(merge(y, at), at, 0, size), op.Inverse(last))
}

// combine returns the sum of the terms, each times its weights, which run along a new axis.
func combine(weights [tileIn][]float32, axis int, term func(int) *graph.Value) *graph.Value {
	terms := make([]*graph.Value, len(weights))
	for i, w := range weights {
		x := op.ExpandDims.Of(term(i), axis)
		dims := slices.Repeat([]int{1}, max(1, x.Rank()-axis))
		dims[0] = len(w)
		terms[i] = op.Mul.Of(x, graph.Frozen(array.Wrap(w, dims)))
	}
	return op.AddN.Of(terms)
}

// merge joins an axis with the next.
func merge(x *graph.Value, axis int) *graph.Value {
	if x.Err() != nil {
		return x
	}
	dims := x.Shape()
	return op.Reshape.Of(x, slices.Concat(dims[:axis], []int{dims[axis] * dims[axis+1]}, dims[axis+2:]))
}
