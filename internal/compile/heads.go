package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// A few queries take less time to multiply by a cache than it takes to repeat, scale or widen
// that cache, so these rewrites read it as it lies. With many rows the copies cost little, and
// the product keeps the axes that let it form a chain with what follows.

// readsCache reports whether a product has few rows, and a stack of matrices on the right that is not constant.
func readsCache(n *graph.Node) bool {
	const few = 4 // Times fewer rows than the longer side of a matrix.
	x, cache := n.In[0], n.In[1]
	axis := cache.Rank() - 3
	return axis >= 0 && x.Rank() == cache.Rank() && !cache.Static() &&
		few*x.Shape()[axis+1] <= slices.Max(cache.Shape()[axis+1:])
}

// withPlainHeads returns a product that reads a cache as one with each matrix once, where exporters
// repeat them for grouped heads, and with any scale of the keys on the queries. It returns nil for any other.
func withPlainHeads(n *graph.Node) *graph.Value {
	x, repeated, result := n.In[0], n.In[1], n.Out[0].Type()
	axis := repeated.Rank() - 3
	if !readsCache(n) || x.Shape()[axis] != repeated.Shape()[axis] {
		return nil
	}
	heads, from := x.Shape()[axis], whole(repeated).source()
	if heads > 1 && from.Repeats(axis) {
		return nil
	}
	var factor *graph.Value
	if from.madeBy(&op.Mul) && shape.Size(from.of.Node().In[1].Shape()) == 1 && from.of.DType().IsFloat() {
		keys, _ := from.operand(0)
		factor = op.As(op.Reshape.Of(from.of.Node().In[1], []int{}), from.of.DType())
		from = keys.source()
	}
	// Narrow keys are rounded when they are scaled, so their factor stays with them.
	onQueries := factor != nil && factor.DType() == x.DType()
	if onQueries {
		x = op.Mul.Of(x, factor)
	}
	product := func(x *graph.Value, s selection) *graph.Value {
		cache := op.Strided.Of(s.of, s.Layout)
		if factor != nil && !onQueries {
			cache = op.Mul.Of(op.As(cache, factor.DType()), factor)
		}
		return op.Reshape.Of(op.BatchProduct.Of(x, op.As(cache, x.DType()), result.DType), result.Shape)
	}
	for _, per := range sizesBehind(from.of) {
		if per < 2 || heads%per != 0 {
			continue
		}
		if s := from.with(from.Split(axis, per)).source(); s.Repeats(axis + 1) {
			grouped := op.Reshape.Of(x, shape.Dense(x.Shape()).Split(axis, per).Shape)
			return product(grouped, s.with(s.Narrow(axis+1, 0, 1)))
		}
	}
	if !onQueries {
		return nil
	}
	return product(x, from)
}

// withHalfCache returns a product that reads a cache of half floats as one that widens them in its
// registers. It returns nil for any other.
func withHalfCache(n *graph.Node) *graph.Value {
	if !readsCache(n) || n.Out[0].DType() != dtype.Float32 {
		return nil
	}
	s := whole(n.In[1]).source()
	if !s.of.DType().IsHalf() {
		return nil
	}
	return op.CodedProduct.Of([]*graph.Value{n.In[0], op.Strided.Of(s.of, s.Layout)}, op.Coded{Result: n.Out[0].Type()})
}
