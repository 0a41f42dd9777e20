package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	lanes "github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Gather", 1, "T, int -> T", func(n *Node) kernel {
		axis := n.int("axis", 0)
		return func(c *call) *value {
			x, at := c.in[0], c.in[1]
			if _, known := at.Data(); known && shape.Size(at.Shape()) == 1 {
				axis := axisOf(x, axis)
				one := pick(x, axis, ints(at)[0])
				return reshape(one, slices.Concat(x.Shape()[:axis], at.Shape(), x.Shape()[axis+1:])...)
			}
			return op.Take.Of(x, at, axis)
		}
	})
	define("GatherElements", 11, "T, int -> T", func(n *Node) kernel {
		axis := n.int("axis", 0)
		return func(c *call) *value {
			return op.TakeAlongAxis.Of(op.Slice.Of(c.in[0], corner(c.in[0], c.in[1], axis)), c.in[1], axis)
		}
	})
	define("ScatterElements", 11, "T, int, T -> T", scatterElements)
	define("Scatter", 9, "T, int, T -> T", scatterElements)
	define("GatherND", 11, "T, int -> T", func(n *Node) kernel {
		batchAxes := n.int("batch_dims", 0)
		return func(c *call) *value {
			cells, positions, dims := addressed(c.in[0], c.in[1], batchAxes)
			return reshape(op.Gather.Of(cells, positions, 1), dims...)
		}
	})
	define("ScatterND", 11, "T, int, T -> T", func(n *Node) kernel {
		fold := scatterFold(n)
		return func(c *call) *value {
			cells, positions, dims := addressed(c.in[0], c.in[1], 0)
			require(slices.Equal(c.in[2].Shape(), dims),
				fault.Shape, "the updates have shape %v, and the indices name %v", c.in[2].Shape(), dims)
			updates := reshape(c.in[2], 1, positions.Shape()[1], cells.Shape()[2])
			return reshape(op.Scatter.Of(cells, positions, updates, 1, fold), c.in[0].Shape()...)
		}
	})
	define("TensorScatter", 24, "T, T, int? -> T", func(n *Node) kernel {
		given, circular := n.int("axis", -2), n.choice("mode", "linear", "circular") == "circular"
		return func(c *call) *value {
			cache, update, axis := c.in[0], c.in[1], axisOf(c.in[0], given)
			length := ranked(update, "the update", cache.Rank(), cache.Rank())[axis]
			positions := along(graph.Iota(update, length), axis, cache.Rank())
			if c.in[2] != nil {
				positions = op.Add.Of(positions, along(c.in[2], 0, cache.Rank()))
			}
			if circular {
				positions = op.Remainder.Of(positions, cache.Shape()[axis])
			}
			return op.PutAlongAxis.Of(cache, positions, update, axis)
		}
	})
}

func scatterFold(n *Node) lanes.Fold {
	folds := map[string]lanes.Fold{
		"none": lanes.NoFold, "add": lanes.Sum, "mul": lanes.Product, "max": lanes.Greatest, "min": lanes.Least,
	}
	return folds[n.choice("reduction", "none", "add", "mul", "max", "min")]
}

// corner returns the part of x that indices cover on the axes that they do not index.
func corner(x, indices *value, axis int) []shape.Index {
	at := make([]shape.Index, x.Rank())
	for i, size := range ranked(indices, "the indices", x.Rank(), x.Rank()) {
		if i != axisOf(x, axis) && size != x.Shape()[i] {
			require(size < x.Shape()[i],
				fault.Shape, "the indices %v reach beyond %v on axis %d", indices.Shape(), x.Shape(), i)
			at[i] = shape.Index{Kind: shape.Span, Stop: size, Step: 1}
		}
	}
	return at
}

func scatterElements(n *Node) kernel {
	axis, fold := n.int("axis", 0), scatterFold(n)
	return func(c *call) *value {
		x, at := c.in[0], corner(c.in[0], c.in[1], axis)
		must(shape.Same(c.in[1].Shape(), c.in[2].Shape()))
		y := checked(op.Scatter.Of(op.Slice.Of(x, at), op.As(c.in[1], dtype.Int64), c.in[2], axis, fold))
		if slices.Equal(y.Shape(), x.Shape()) {
			return y
		}
		return op.With.Of(x, y, at)
	}
}

// addressed turns rows of coordinates into positions on one axis. It returns x
// as [batches, cells, elements], the positions as [batches, rows, 1], and the
// shape of what they select.
func addressed(x, coordinates *value, batchAxes int) (cells, positions *value, dims []int) {
	last := len(ranked(coordinates, "the indices", 1, shape.MaxRank)) - 1
	rows, count := coordinates.Shape()[:last], coordinates.Shape()[last]
	if batchAxes < 0 || batchAxes > last || batchAxes+count > x.Rank() ||
		!slices.Equal(rows[:batchAxes], x.Shape()[:batchAxes]) {
		failf(fault.Shape, "indices of shape %v, with %d batch axes, do not address %v",
			coordinates.Shape(), batchAxes, x.Shape())
	}
	indexed, rest := x.Shape()[batchAxes:batchAxes+count], x.Shape()[batchAxes+count:]
	positions = zeros(dtype.Int64, rows...)
	for i, size := range indexed {
		along := op.Resolved(pick(coordinates, last, i), size)
		if i > 0 {
			along = op.Add.Of(op.Mul.Of(positions, size), along)
		}
		positions = along
	}
	batches := shape.Size(rows[:batchAxes])
	return reshape(x, batches, shape.Size(indexed), shape.Size(rest)),
		reshape(positions, batches, shape.Size(rows[batchAxes:]), 1),
		slices.Concat(rows, rest)
}
