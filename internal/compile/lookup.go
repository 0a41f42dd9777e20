package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// lookup takes rows of a constant table by taking those of the constants that it is made of.
type lookup struct {
	rows    int          // Of the table.
	indices *graph.Value // A vector.
	taken   map[*graph.Value]*graph.Value
	bytes   int // Of the tables that rows have been taken from.
}

// lookUpFirst returns a gather of whole rows from a computed table as the same computation
// on the rows, if the table is larger than what it is made of. Otherwise it returns nil.
func lookUpFirst(n *graph.Node) *graph.Value {
	table, indices, dims := n.In[0], n.In[1], n.Out[0].Shape()
	axis, _ := shape.Axis(n.Int("axis"), len(dims))
	count := shape.Size(indices.Shape())
	if !table.Static() || shape.Size(dims[:axis]) > 1 || dims[axis] != count || table.Shape()[axis] < 2 {
		return nil
	}
	l := lookup{rows: table.Shape()[axis], indices: op.Reshape.Of(indices, -1), taken: map[*graph.Value]*graph.Value{}}
	if y := l.take(table, 0); l.bytes < table.Bytes() && shape.Size(table.Shape()) >= fewestNarrow {
		return op.Reshape.Of(y, dims)
	}
	return nil
}

// outermost returns the first axis that has several positions, or -1.
func outermost(dims []int) int { return slices.IndexFunc(dims, func(n int) bool { return n > 1 }) }

// deepestLookup bounds the ops that are put off until the rows have been taken.
const deepestLookup = 24

// take returns the rows of v, whose outermost axis is a multiple of the table's.
func (l *lookup) take(v *graph.Value, depth int) *graph.Value {
	if l.taken[v] != nil {
		return l.taken[v]
	}
	axis, dims := outermost(v.Shape()), slices.Clone(v.Shape())
	dims[axis] = dims[axis] / l.rows * l.indices.Shape()[0]
	var y *graph.Value
	switch n := v.Node(); {
	case n == nil || depth == deepestLookup:
	case n.Op.Element != nil:
		c := graph.Call{Op: n.Op, Attrs: n.Attrs, In: slices.Clone(n.In)}
		for i, x := range c.In {
			if own := axis - (len(dims) - x.Rank()); own >= 0 && x.Shape()[own] > 1 {
				c.In[i] = l.take(x, depth+1)
			}
		}
		y = c.Apply()[0]
	case n.Op.View != nil && l.keepsRows(n, axis):
		view := viewOfDense(n)
		view.Shape = dims
		y = op.Strided.Of(l.take(n.In[0], depth+1), view)
	}
	if y == nil {
		y = op.Reshape.Of(op.Take.Of(op.Reshape.Of(v, []int{l.rows, -1}), l.indices, 0), dims)
		l.bytes += v.Bytes()
	}
	l.taken[v] = y
	return y
}

// keepsRows reports whether each row of a view's result comes from the same row of its operand.
func (l *lookup) keepsRows(n *graph.Node, axis int) bool {
	from, view := n.In[0].Shape(), viewOfDense(n)
	if own := outermost(from); own < 0 || from[own]%l.rows != 0 {
		return false
	}
	low, high := view.Narrow(axis, 0, 1).Extent()
	return view.Strides[axis]*view.Shape[axis] == shape.Size(from) && low >= 0 && high < view.Strides[axis]
}
