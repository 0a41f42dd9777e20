package algebra

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// lateAll applies f, which has n results, once the shapes of its operands are
// known: at once for data, and otherwise whenever the graph is planned. If f
// reads its operands, it must pass on the error for lacking data.
func lateAll(n int, f func(in []*value) []*value, in ...*value) []*value {
	o := &graph.Op{
		Declared: true, Results: slices.Repeat([]graph.Type{graph.Unknown}, n),
		ComposeAll: func(c *graph.Call) []*value { return f(c.In) },
	}
	return graph.Results((&graph.Call{Op: o, In: slices.Clone(in)}).Apply(), n)
}

// late is [lateAll] for one result.
func late(f func(in []*value) *value, in ...*value) *value {
	return lateAll(1, func(in []*value) []*value { return []*value{f(in)} }, in...)[0]
}

// fresh stands in an order of axes for a new axis of size 1.
const fresh = -1

// arrange puts the last rank axes of v in an order.
func arrange(v *value, rank int, order []int) *value {
	if slices.Equal(order, shape.Iota(rank)) {
		return v
	}
	return late(func(in []*value) *value {
		x, batch := in[0], in[0].Rank()-rank
		axes, added := shape.Iota(batch), []int(nil)
		for i, axis := range order {
			if axis == fresh {
				added = append(added, batch+i)
			} else {
				axes = append(axes, batch+axis)
			}
		}
		if !slices.IsSorted(axes) {
			x = op.Transpose.Of(x, axes)
		}
		if added == nil {
			return x
		}
		return op.ExpandDims.Of(x, added)
	}, v)
}

// toFront returns the order that puts some of rank axes before the others.
func toFront(axes []int, rank int) []int { return slices.Concat(axes, others(axes, rank)) }

func others(axes []int, rank int) []int {
	return slices.DeleteFunc(shape.Iota(rank), func(axis int) bool { return slices.Contains(axes, axis) })
}

// flatten makes one axis of count, which start at the first of the last rank.
// The shape of x is known.
func flatten(x *value, rank, count int) *value {
	if count == 1 || x.Err() != nil {
		return x
	}
	dims := x.Shape()
	first := len(dims) - rank
	merged := shape.Size(dims[first : first+count])
	return op.Reshape.Of(x, slices.Concat(dims[:first], []int{merged}, dims[first+count:]))
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

// pad gives x, whose shape is known, axes of size 1 behind its own, and then
// in front up to a rank.
func pad(x *value, behind, rank int) *value {
	if x.Rank() == rank && behind == 0 {
		return x
	}
	return op.Reshape.Of(x, slices.Concat(ones(max(rank-x.Rank()-behind, 0)), x.Shape(), ones(behind)))
}

// take returns the given rows of the first of the last rank axes of v.
func take(v *value, rank int, rows *value) *value {
	return late(func(in []*value) *value {
		return op.Gather.Of(in[0], pad(in[1], rank-1, in[0].Rank()), -rank)
	}, v, rows)
}

// stretch broadcasts v against other values.
func stretch(v *value, like ...*value) *value {
	return late(func(in []*value) *value {
		dims, err := graph.Broadcast(in...)
		if err != nil {
			return graph.Carry(err)
		}
		return broadcast(in[0], dims)
	}, append([]*value{v}, like...)...)
}

func broadcast(x *value, dims []int) *value {
	if slices.Equal(x.Shape(), dims) {
		return x
	}
	return op.BroadcastTo.Of(x, dims)
}

// concat joins values along the first of their last rank axes, and broadcasts
// the other axes.
func concat(rank int, parts ...*value) *value {
	return late(func(in []*value) *value {
		shapes := make([][]int, len(in))
		for i, x := range in {
			shapes[i] = slices.Clone(x.Shape())
			shapes[i][x.Rank()-rank] = 1
		}
		dims, err := shape.Broadcast(shapes...)
		if err != nil {
			return graph.Carry(err)
		}
		stretched := make([]*value, len(in))
		for i, x := range in {
			own := slices.Clone(dims)
			own[len(own)-rank] = x.Shape()[x.Rank()-rank]
			stretched[i] = broadcast(x, own)
		}
		return op.Concat.Of(stretched, -rank)
	}, parts...)
}
