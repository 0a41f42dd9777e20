package ops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Concat", 1, "T... -> T", func(n *Node) kernel {
		if n.Opset >= 4 {
			n.need("axis")
		}
		axis := n.int("axis", 1)
		return func(c *call) *value { return concat(c.in, axis) }
	})
	define("Tile", 6, "T, int -> T", plain(func(c *call) *value {
		repeats := ints(c.in[1])
		require(len(repeats) == c.in[0].Rank(),
			fault.Shape, "%v does not have a count for each axis of %v", repeats, c.in[0].Shape())
		return op.Tile.Of(c.in[0], repeats)
	}))
	define("Pad", 2, "N -> N", func(n *Node) kernel {
		n.need("pads")
		mode, pads := n.choice("mode", "constant", "reflect", "edge"), n.ints("pads")
		fill := graph.Operand(n.float("value", 0))
		return func(c *call) *value { return pad(c.in[0], pads, nil, mode, op.As(fill, c.in[0].DType())) }
	})
	define("Pad", 11, "T, int, T?, int? -> T", func(n *Node) kernel {
		mode := n.choice("mode", "constant", "reflect", "edge", "wrap")
		return func(c *call) *value { return pad(c.in[0], ints(c.in[1]), ints(c.in[3]), mode, c.in[2]) }
	})
	define("CenterCropPad", 18, "T, int -> T", func(n *Node) kernel {
		given := n.ints("axes")
		return func(c *call) *value {
			x, sizes := c.in[0], ints(c.in[1])
			axes := must(shape.Axes(given, x.Rank()))
			require(len(sizes) == len(axes), fault.Shape, "there are %d sizes for %d axes", len(sizes), len(axes))
			check(shape.Check(sizes))
			pads := make([]int, 2*len(axes))
			for i, axis := range axes {
				growth := sizes[i] - x.Shape()[axis]
				pads[i], pads[len(axes)+i] = growth/2, growth-growth/2
			}
			return pad(x, pads, axes, "constant", nil)
		}
	})
	define("DepthToSpace", 1, "T -> T", func(n *Node) kernel {
		size, depthFirst := blockSize(n), n.choice("mode", "DCR", "CRD") == "DCR"
		return func(c *call) *value {
			d := ranked(c.in[0], "the input", 4, 4)
			require(d[1]%size == 0 && d[1]/size%size == 0,
				fault.Shape, "%d channels do not make blocks of size %d", d[1], size)
			channels := d[1] / size / size
			blocks := transpose(reshape(c.in[0], d[0], channels, size, size, d[2], d[3]), 0, 1, 4, 2, 5, 3)
			if depthFirst {
				blocks = transpose(reshape(c.in[0], d[0], size, size, channels, d[2], d[3]), 0, 3, 4, 1, 5, 2)
			}
			return reshape(blocks, d[0], channels, d[2]*size, d[3]*size)
		}
	})
	define("SpaceToDepth", 1, "T -> T", func(n *Node) kernel {
		size := blockSize(n)
		return func(c *call) *value {
			d := ranked(c.in[0], "the input", 4, 4)
			require(d[2]%size == 0 && d[3]%size == 0, fault.Shape, "%v does not divide into blocks of size %d", d, size)
			blocks := transpose(reshape(c.in[0], d[0], d[1], d[2]/size, size, d[3]/size, size), 0, 3, 5, 1, 2, 4)
			return reshape(blocks, d[0], d[1]*size*size, d[2]/size, d[3]/size)
		}
	})
	define("Trilu", 14, "T, int? -> T", func(n *Node) kernel {
		keeps := either(n.flag("upper", true), &op.GreaterEqual, &op.LessEqual)
		return func(c *call) *value {
			x, k := c.in[0], scalar(cmp.Or(c.in[1], integer(0)))
			ranked(x, "the input", 2, shape.MaxRank)
			diagonals := op.Sub.Of(op.Positions.Of(x, -1), along(op.Positions.Of(x, -2), 0, 2))
			return op.Where.Of(keeps.Of(diagonals, k), x, zeros(x.DType()))
		}
	})
	define("ReverseSequence", 10, "T, int -> T", func(n *Node) kernel {
		batch, time := n.int("batch_axis", 1), n.int("time_axis", 0)
		require(batch+time == 1 && batch*time == 0,
			fault.Format, "the batch and time axes must be 0 and 1, not %d and %d", batch, time)
		return func(c *call) *value {
			x := c.in[0]
			dims := ranked(x, "the input", 2, shape.MaxRank)
			require(slices.Equal(c.in[1].Shape(), dims[batch:batch+1]),
				fault.Shape, "the lengths %v do not suit a batch of %d", c.in[1].Shape(), dims[batch])
			lengths, steps := along(c.in[1], batch, x.Rank()), along(op.Positions.Of(x, time), time, x.Rank())
			return op.TakeAlongAxis.Of(x,
				op.Where.Of(op.Less.Of(steps, lengths), op.Sub.Of(op.Sub.Of(lengths, 1), steps), steps), time)
		}
	})
}

func blockSize(n *Node) int {
	size := n.int("blocksize", 0)
	require(size > 0, fault.Format, `attribute "blocksize" must be given and positive`)
	return size
}

// concat leaves out empty operands, as exporters give them any shape.
func concat(parts []*value, axis int) *value {
	first := parts[0]
	if filled := slices.DeleteFunc(slices.Clone(parts), func(x *value) bool {
		return shape.Size(x.Shape()) == 0
	}); len(filled) > 0 {
		parts = filled
	}
	// An empty input of a plan stays if it fits, since it may be a donated cache that is to get room.
	if first != parts[0] && first.Staged() && first.Node() == nil && !parts[0].Constant() {
		if joined := op.Concat.Of(append([]*value{first}, parts...), axis); joined.Err() == nil {
			return joined
		}
	}
	if len(parts) == 1 {
		axisOf(parts[0], axis)
		return parts[0]
	}
	return op.Concat.Of(parts, axis)
}

// pad widens axes of x, or all of them, by the widths before each and then the
// widths after each. A negative width crops.
func pad(x *value, pads, axes []int, mode string, fill *value) *value {
	axes = must(shape.Axes(axes, x.Rank()))
	require(len(pads) == 2*len(axes), fault.Shape, "%v does not have two widths for each of %d axes", pads, len(axes))
	before, after := make([]int, x.Rank()), make([]int, x.Rank())
	for i, axis := range axes {
		before[axis], after[axis] = max(pads[i], 0), max(pads[len(axes)+i], 0)
		length := x.Shape()[axis]
		start, stop := before[axis]-pads[i], length-(after[axis]-pads[len(axes)+i])
		require(start <= stop, fault.Shape, "the widths %v crop more than there is on axis %d", pads, axis)
		if stop-start < length {
			x = checked(op.Narrow(x, axis, start, stop))
		}
	}
	for axis := range before {
		switch {
		case before[axis] == 0 && after[axis] == 0:
		case mode != "constant":
			x = op.Extend.Of(x, axis, before[axis], after[axis], mode)
		case fill == nil || shape.Size(fill.Shape()) == 0:
			return op.Border.Of(x, zeros(x.DType()), before, after)
		default:
			return op.Border.Of(x, scalar(fill), before, after)
		}
	}
	return x
}
