package vespa

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// rewrites gives some primitives in terms of others, from the call and the type
// of its result. Nothing is computed here, so a large intermediate costs no memory.
var rewrites = map[*graph.Op]func(c *graph.Call, y graph.Type) *graph.Value{
	&op.Border: func(c *graph.Call, _ graph.Type) *graph.Value {
		return border(c.In[0], c.In[1], c.Ints("before"), c.Ints("after"))
	},
	&op.With:        assignment,
	&op.Scatter:     scatter,
	&op.Extreme:     extreme,
	&op.RunningSum:  running(&op.Sum, 0),
	&op.RunningProd: running(&op.Prod, 1),
}

func border(x, fill *graph.Value, before, after []int) *graph.Value {
	fill = op.As(fill, x.DType())
	for axis := range before {
		if before[axis]+after[axis] == 0 || x.Err() != nil {
			continue
		}
		margin := func(width int) *graph.Value {
			dims := slices.Clone(x.Shape())
			dims[axis] = width
			return op.BroadcastTo.Of(fill, dims)
		}
		x = op.Concat.Of([]*graph.Value{margin(before[axis]), x, margin(after[axis])}, axis)
	}
	return x
}

// assignment works out, as a constant, which cell of the source each cell gets.
func assignment(c *graph.Call, y graph.Type) *graph.Value {
	x, source := c.In[0], op.As(c.In[1], y.DType)
	count := shape.Size(source.Shape())
	if count == 0 {
		return x
	}
	from := op.With.Of(op.BroadcastTo.Of(graph.From(-1), y.Shape),
		op.Reshape.Of(op.Iota(count), source.Shape()), c.Indices("at"))
	flat := op.Reshape.Of(source, append(ones(len(y.Shape)), count))
	taken := op.Gather.Of(flat, op.ExpandDims.Of(op.Maximum.Of(from, 0), -1), -1)
	return op.Where.Of(op.Less.Of(from, 0), x, op.Squeeze.Of(taken, -1))
}

// scatter compares each position of the indexed axis with each index. The indices
// run along an axis of their own, after that one, which is then folded.
func scatter(c *graph.Call, y graph.Type) *graph.Value {
	x, indices, updates := c.In[0], c.In[1], c.In[2]
	axis, _ := shape.Axis(c.Int("axis"), len(y.Shape))
	size, count := y.Shape[axis], indices.Shape()[axis]
	if count == 0 {
		return x
	}
	for i, n := range indices.Shape() {
		if i != axis && n > y.Shape[i] {
			return graph.Carry(unsupported("its indices stretch the tensor"))
		}
	}
	cells := slices.Clone(y.Shape)
	cells[axis] = count
	updates = op.BroadcastTo.Of(updates, cells)
	resolved := op.Where.Of(op.Less.Of(indices, 0), op.Add.Of(indices, size), indices)
	hit := op.Equal.Of(op.ExpandDims.Of(resolved, axis), op.ExpandDims.Of(positionsAlong(x, axis), 1))
	switch c.Attr("fold") {
	case kernel.NoFold:
		last := op.Max.Of(op.Where.Of(hit, positionsAlong(indices, axis), -1), axis+1)
		return op.Where.Of(op.Less.Of(last, 0), x, op.Gather.Of(updates, op.Maximum.Of(last, 0), axis))
	case kernel.Sum:
		terms := op.Where.Of(hit, op.ExpandDims.Of(updates, axis), op.ZerosOf(y.DType, nil))
		return op.Add.Of(x, op.As(op.Sum.Of(terms, axis+1), y.DType))
	default:
		return graph.Carry(unsupported("a scatter can only replace or add"))
	}
}

// positionsAlong returns 0, 1, ... along an axis of x, to broadcast against x.
func positionsAlong(x *graph.Value, axis int) *graph.Value {
	n := x.Shape()[axis]
	return op.Reshape.Of(op.Iota(n), append([]int{n}, ones(x.Rank()-1-axis)...))
}

// extreme is the least position that holds the greatest or least value, or NaN.
func extreme(c *graph.Call, _ graph.Type) *graph.Value {
	x, fold := c.In[0], &op.Min
	if c.Bool("greatest") {
		fold = &op.Max
	}
	axis, _ := shape.Axis(c.Int("axis"), x.Rank())
	found := op.Or.Of(op.Equal.Of(x, fold.Of(x, axis, true)), op.IsNaN.Of(x))
	return op.Min.Of(op.Where.Of(found, positionsAlong(x, axis), x.Shape()[axis]), axis)
}

// running folds, for each position, the cells up to it.
func running(fold *graph.Op, neutral int) func(*graph.Call, graph.Type) *graph.Value {
	return func(c *graph.Call, y graph.Type) *graph.Value {
		axis, _ := shape.Axis(c.Int("axis"), len(y.Shape))
		x, own := op.ExpandDims.Of(c.In[0], axis), op.ExpandDims.Of(positionsAlong(c.In[0], axis), 1)
		reached := op.LessEqual.Of(positionsAlong(c.In[0], axis), own)
		return fold.Of(op.Where.Of(reached, x, neutral), axis+1, false, y.DType)
	}
}
