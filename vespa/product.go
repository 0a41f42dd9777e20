package vespa

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func (t *translator) product(c *graph.Call, y graph.Type) *graph.Value {
	operand := func(x *graph.Value, added int) *graph.Value {
		x = op.ExpandDims.Of(op.As(x, y.DType), added)
		return op.Reshape.Of(x, append(ones(len(y.Shape)+1-x.Rank()), x.Shape()...))
	}
	return t.contract(operand(c.In[0], -1), operand(c.In[1], -3), []int{len(y.Shape) - 1}, y)
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

// correlation multiplies the windows of x by the filters. Both get the axes
// batch, group, filter, channel, then those of the positions and of a window.
func (t *translator) correlation(c *graph.Call, y graph.Type) *graph.Value {
	x, w, groups := c.In[0], c.In[1].Shape(), c.Int("groups")
	space, untouched := len(w)-2, []int{0, 0}
	x = border(x, graph.Operand(0),
		slices.Concat(untouched, c.Ints("before")), slices.Concat(untouched, c.Ints("after")))
	if x.Err() != nil {
		return x
	}
	x = op.Reshape.Of(x, slices.Concat([]int{y.Shape[0], groups, 1, w[1]}, x.Shape()[2:]))
	summed := []int{3}
	for i := range space {
		x = op.Windows.Of(x, w[2+i], 4+i, c.Ints("strides")[i], c.Ints("dilations")[i])
		summed = append(summed, 4+space+i)
	}
	filters := op.Reshape.Of(c.In[1], slices.Concat([]int{1, groups, w[0] / groups, w[1]}, ones(space), w[2:]))
	return t.contract(x, filters, summed, y)
}

// contract returns the sum over some axes of a times b, which have one rank, with the type y.
//
// Vespa's C++ engine stores every product, unless the sum is over one dimension and each
// operand has at most one other of its own, after those that the two share.
func (t *translator) contract(a, b *graph.Value, summed []int, y graph.Type) *graph.Value {
	if err := graph.FirstError([]*graph.Value{a, b}); err != nil {
		return graph.Carry(err)
	}
	var shared, rows, columns []int
	for axis := range a.Rank() {
		switch {
		case slices.Contains(summed, axis):
		case b.Shape()[axis] == 1:
			rows = append(rows, axis)
		case a.Shape()[axis] == 1:
			columns = append(columns, axis)
		default:
			shared = append(shared, axis)
		}
	}
	batch := shape.Pick(a.Shape(), shared)
	heights, widths := shape.Pick(a.Shape(), rows), shape.Pick(b.Shape(), columns)
	height, width := shape.Size(heights), shape.Size(widths)
	sum := func(a, b *graph.Value, axes []int) *graph.Value {
		total := op.Sum.Of(op.Mul.Of(a, b), axes, false, y.DType)
		t.at(t.term(total).text).costly = true
		return total
	}
	// A batch of products with vectors has no such form.
	if !t.flatten || len(shared) > 0 && min(height, width) == 1 {
		return op.Reshape.Of(sum(a, b, summed), y.Shape)
	}
	kept := slices.Concat(shared, rows, columns)
	flat := func(x *graph.Value, height, width int) *graph.Value {
		x = op.Transpose.Of(x, slices.Concat(kept, summed))
		return op.Reshape.Of(x, append(slices.Clone(batch), height, width, -1))
	}
	total := sum(flat(a, height, 1), flat(b, 1, width), []int{-1})
	dims := t.term(total).dims
	for _, d := range present(dims[len(batch):]) {
		t.dims.prefer(d, present(dims[:len(batch)]))
	}
	total = op.Reshape.Of(total, slices.Concat(batch, heights, widths))
	return op.Reshape.Of(op.Transpose.Of(total, ranks(kept)), y.Shape)
}

// ranks returns the positions of distinct axes in the order of the axes.
func ranks(axes []int) []int {
	positions := slices.Sorted(slices.Values(axes))
	for i, axis := range positions {
		positions[i] = slices.Index(axes, axis)
	}
	return positions
}
