package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// rowChoice is some rows of a value, whose axes before the last count as one.
type rowChoice struct {
	rows shape.Layout // Its offsets count rows.
	uses map[*graph.Value]int
}

// deepestChoice bounds the ops between a product and the slice that is moved before it.
const deepestChoice = 12

// sliceFirst returns a slice of the rows of a product as a product of those rows alone, with any
// elementwise work in between. It returns nil for another slice, and if the other rows are needed too.
func (b *builder) sliceFirst(n *graph.Node) *graph.Value {
	x, view := n.In[0], viewOfDense(n)
	last := len(view.Shape) - 1
	if x.Rank() < 2 || last < 0 || x.Constant() || view.Size() == shape.Size(x.Shape()) {
		return nil
	}
	width := x.Shape()[x.Rank()-1]
	if width < 2 || view.Shape[last] != width || view.Strides[last] != 1 {
		return nil
	}
	// An axis in front keeps a single row a matrix.
	rows := shape.Layout{Shape: slices.Insert(slices.Clone(view.Shape[:last]), 0, 1), Strides: []int{0}}
	for _, stride := range view.Strides[:last] {
		rows.Strides = append(rows.Strides, stride/width)
	}
	rows.Offset = view.Offset / width
	if y := (rowChoice{rows, b.uses()}).computed(x, 0); y != nil {
		return op.Reshape.Of(y, view.Shape)
	}
	return nil
}

// countUses returns how often each value that leads to the outputs is an operand or an output.
func countUses(outputs []*graph.Value) map[*graph.Value]int {
	uses := map[*graph.Value]int{}
	for _, v := range outputs {
		uses[v]++
	}
	for _, n := range graph.History(outputs, (*graph.Value).Constant) {
		for _, v := range n.In {
			uses[v]++
		}
	}
	return uses
}

// computed returns the rows of v from a product of only those, or nil.
func (r rowChoice) computed(v *graph.Value, depth int) *graph.Value {
	n, dims := v.Node(), v.Shape()
	if n == nil || v.Constant() || r.uses[v] != 1 || depth == deepestChoice || v.IsComplex() {
		return nil
	}
	switch {
	case n.Op == &op.BatchProduct:
		right := n.In[1].Shape()
		if matrix := right[len(right)-2:]; shape.Size(matrix) == shape.Size(right) {
			return op.BatchProduct.Of(r.taken(n.In[0]), op.Reshape.Of(n.In[1], matrix), v.DType())
		}
	case n.Op.View != nil && passesElements(n):
		from, view := n.In[0].Shape(), viewOfDense(n)
		sameWidth := len(from) > 0 && from[len(from)-1] == dims[len(dims)-1]
		if sameWidth && view.IsDense() && view.Size() == shape.Size(from) {
			return r.computed(n.In[0], depth+1)
		}
	case n.Op.Element != nil:
		return r.elementwise(n, depth)
	}
	return nil
}

// elementwise is computed for the result of an elementwise node.
func (r rowChoice) elementwise(n *graph.Node, depth int) *graph.Value {
	dims := n.Out[0].Shape()
	c := graph.Call{Op: n.Op, Attrs: n.Attrs, In: make([]*graph.Value, len(n.In))}
	for i, x := range n.In {
		if shape.Size(x.Shape()) == shape.Size(dims) {
			c.In[i] = r.computed(x, depth+1)
		}
	}
	if !slices.ContainsFunc(c.In, func(v *graph.Value) bool { return v != nil }) {
		return nil
	}
	for i, x := range n.In {
		switch own := x.Shape(); {
		case c.In[i] != nil:
		case len(own) == 0 || shape.Size(own) == own[len(own)-1]:
			c.In[i] = op.Reshape.Of(x, -1) // All rows have the same bias or scale.
		default:
			c.In[i] = r.taken(op.BroadcastTo.Of(x, dims))
		}
	}
	return c.Apply()[0]
}

// taken returns the rows of v as a view.
func (r rowChoice) taken(v *graph.Value) *graph.Value {
	width := v.Shape()[v.Rank()-1]
	l := shape.Layout{Shape: append(slices.Clone(r.rows.Shape), width), Offset: r.rows.Offset * width}
	for _, stride := range r.rows.Strides {
		l.Strides = append(l.Strides, stride*width)
	}
	l.Strides = append(l.Strides, 1)
	return op.Strided.Of(v, l)
}
