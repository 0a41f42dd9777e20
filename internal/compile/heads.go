package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// withSharedHeads returns a product of few rows whose right operand repeats each of its
// matrices, as exporters write grouped heads, as a product with each matrix once. It returns
// nil for any other. With many rows the copies cost little, and the product keeps the axes
// that let it form a chain with what follows.
func withSharedHeads(n *graph.Node) *graph.Value {
	const few = 4 // Times fewer rows than the longer side of a matrix.
	x, repeated := n.In[0], n.In[1]
	axis := repeated.Rank() - 3
	if axis < 0 || x.Rank() != repeated.Rank() || x.Shape()[axis] != repeated.Shape()[axis] || repeated.Static() ||
		few*x.Shape()[axis+1] > slices.Max(repeated.Shape()[axis+1:]) {
		return nil
	}
	heads, from := x.Shape()[axis], whole(repeated).source()
	if from.Repeats(axis) {
		return nil
	}
	// Some exporters scale the keys, which the queries can be instead.
	if from.madeBy(&op.Mul) && from.of.DType() == x.DType() {
		if factor := from.of.Node().In[1]; shape.Size(factor.Shape()) == 1 {
			keys, _ := from.operand(0)
			x, from = op.Mul.Of(x, op.Reshape.Of(factor, []int{})), keys.source()
		}
	}
	for _, per := range sizesBehind(from.of) {
		if per < 2 || heads%per != 0 {
			continue
		}
		if s := from.with(from.Split(axis, per)).source(); s.Repeats(axis + 1) {
			grouped := op.Reshape.Of(x, shape.Dense(x.Shape()).Split(axis, per).Shape)
			distinct := op.As(op.Strided.Of(s.of, s.Narrow(axis+1, 0, 1)), x.DType())
			return op.Reshape.Of(op.BatchProduct.Of(grouped, distinct, n.Out[0].DType()), n.Out[0].Shape())
		}
	}
	return nil
}
