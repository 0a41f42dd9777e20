package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Identity", 1, "any -> any", passOn)
	define("Shape", 1, "_ -> int64", func(n *Node) kernel {
		span := shape.Index{Kind: shape.Span, Start: n.int("start", 0), Stop: n.int("end", shape.Open), Step: 1}
		return func(c *call) *value {
			first, count := span.Resolve(c.in[0].Rank())
			return indices(c.in[0].Shape()[first : first+count])
		}
	})
	define("Size", 1, "_ -> int64", plain(func(c *call) *value { return integer(shape.Size(c.in[0].Shape())) }))
	define("Reshape", 1, "T, int? -> T", func(n *Node) kernel {
		sizes, literal := n.list("shape", 5, true), n.flag("allowzero", false)
		return func(c *call) *value {
			x, dims := c.in[0], slices.Clone(sizes(c))
			for i, size := range dims {
				if size == 0 && !literal {
					require(i < x.Rank(),
						fault.Shape, "size %d of %v is to be copied, and %v has none there", i, dims, x.Shape())
					dims[i] = x.Shape()[i]
				}
			}
			return op.Reshape.Of(x, dims)
		}
	})
	define("Flatten", 1, "T -> T", func(n *Node) kernel {
		axis := n.int("axis", 1)
		return func(c *call) *value {
			x, at := c.in[0], axis
			if at != x.Rank() {
				at = axisOf(x, at)
			}
			return reshape(x, shape.Size(x.Shape()[:at]), shape.Size(x.Shape()[at:]))
		}
	})
	define("Squeeze", 1, "T, int? -> T", func(n *Node) kernel {
		axes := n.list("axes", 13, false)
		return func(c *call) *value { return op.Squeeze.Of(c.in[0], unlessEmpty(distinctAxes(c.in[0], axes(c)))) }
	})
	define("Unsqueeze", 1, "T, int? -> T", func(n *Node) kernel {
		axes := n.list("axes", 13, true)
		return func(c *call) *value { return op.ExpandDims.Of(c.in[0], axes(c)) }
	})
	define("Transpose", 1, "T -> T", func(n *Node) kernel {
		order := unlessEmpty(n.ints("perm"))
		return func(c *call) *value { return op.Transpose.Of(c.in[0], order) }
	})
	define("Expand", 8, "T, int -> T", plain(func(c *call) *value {
		dims := ints(c.in[1])
		check(shape.Check(dims))
		return op.BroadcastTo.Of(c.in[0], must(shape.Broadcast(c.in[0].Shape(), dims)))
	}))
	define("Slice", 1, "T -> T", func(n *Node) kernel {
		n.need("starts", "ends")
		starts, ends, axes := n.ints("starts"), n.ints("ends"), n.ints("axes")
		return func(c *call) *value { return slice(c.in[0], starts, ends, axes, nil) }
	})
	define("Slice", 10, "T, int, int, int?, int? -> T", plain(func(c *call) *value {
		return slice(c.in[0], ints(c.in[1]), ints(c.in[2]), ints(c.in[3]), ints(c.in[4]))
	}))
	define("Split", 2, "T, int? -> T?...", func(n *Node) kernels {
		axis, sizes, count := n.int("axis", 0), n.list("split", 13, false), len(n.Proto.Outputs)
		require(count > 0 && n.int("num_outputs", count) == count,
			fault.Format, "num_outputs differs from the %d outputs", count)
		return func(c *call) []*value {
			x, sizes := c.in[0], sizes(c)
			if length := x.Shape()[axisOf(x, axis)]; len(sizes) == 0 {
				require(n.Opset >= 18 || length%count == 0,
					fault.Shape, "an axis of size %d does not split into %d equal parts", length, count)
				sizes = chunks(length, (length+count-1)/count, count)
			}
			require(len(sizes) == count, fault.Shape, "there are %d sizes for %d outputs", len(sizes), count)
			return split(x, axisOf(x, axis), sizes)
		}
	})
}

// passOn is the first stage of an operator that returns its operand.
func passOn(n *Node) kernel {
	n.gives(0, n.inputType(0))
	return func(c *call) *value { return c.in[0] }
}

// list reads integers that are an attribute, and from an opset on the second input.
func (n *Node) list(name string, since int, required bool) func(c *call) []int {
	if n.Opset >= since {
		require(n.has(1) || !required, fault.Format, "input 1 is missing")
		return func(c *call) []int { return ints(c.in[1]) }
	}
	require(!n.has(1), fault.Format, "%s is an attribute before opset %d, and not an input", name, since)
	if required {
		n.need(name)
	}
	list := n.ints(name)
	return func(*call) []int { return list }
}

// unlessEmpty passes a list as an argument of an op, and an empty one as absent.
func unlessEmpty(list []int) any {
	if len(list) == 0 {
		return nil
	}
	return list
}

// distinctAxes resolves a set of axes, in which one may be named twice.
func distinctAxes(x *value, axes []int) []int {
	resolved := mapped(axes, func(axis int) int { return axisOf(x, axis) })
	slices.Sort(resolved)
	return slices.Compact(resolved)
}

// integer returns an int64 tensor of rank 0.
func integer(n int) *value { return graph.Frozen(array.Scalar(dtype.Int64, int64(n))) }

func slice(x *value, starts, ends, axes, steps []int) *value {
	if len(axes) == 0 {
		axes = shape.Iota(len(starts))
	}
	if len(steps) == 0 {
		steps = slices.Repeat([]int{1}, len(starts))
	}
	require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts), fault.Shape,
		"starts %v, ends %v, axes %v and steps %v differ in length", starts, ends, axes, steps)
	at := make([]shape.Index, x.Rank())
	for i, axis := range must(shape.Axes(axes, x.Rank())) {
		// Unlike in Python, a backward slice from before the axis has its first element.
		at[axis] = shape.Index{Kind: shape.Span, Start: max(starts[i], -x.Shape()[axis]), Stop: ends[i], Step: steps[i]}
		if ends[i] == math.MaxInt32 || ends[i] == math.MaxInt {
			at[axis].Stop = shape.Open // Exporters mean the far end in either direction, as ONNX Runtime takes it.
		}
	}
	return op.Slice.Of(x, at)
}

// chunks returns the sizes of count parts of an axis, which have a size until it runs out.
func chunks(length, size, count int) []int {
	sizes := make([]int, count)
	for i := range sizes {
		sizes[i] = min(size, length)
		length -= sizes[i]
	}
	return sizes
}

func split(x *value, axis int, sizes []int) []*value {
	parts, start, length := make([]*value, len(sizes)), 0, x.Shape()[axis]
	for i, size := range sizes {
		if size < 0 || size > length-start || i == len(sizes)-1 && size != length-start {
			failf(fault.Shape, "the sizes %v do not add up to axis %d of %v", sizes, axis, x.Shape())
		}
		parts[i], start = op.Narrow(x, axis, start, start+size), start+size
	}
	return parts
}
