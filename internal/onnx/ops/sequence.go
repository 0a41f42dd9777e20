package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("SequenceEmpty", 11, "-> seq", func(n *Node) kernel {
		n.dtype("dtype", dtype.Float32) // A sequence has the type of what is put into it.
		return func(*call) *value { return graph.Sequence(nil) }
	})
	define("SequenceConstruct", 11, "T... -> seq", plain(func(c *call) *value { return graph.Sequence(c.in) }))
	define("SequenceLength", 11, "seq -> int64", plain(func(c *call) *value { return integer(len(items(c.in[0]))) }))
	define("SequenceAt", 11, "seq, int -> _", plain(func(c *call) *value {
		list := items(c.in[0])
		return list[position(intOr(c.in[1], 0), len(list), len(list)-1)]
	}))
	define("SequenceInsert", 11, "seq, _, int? -> seq", plain(func(c *call) *value {
		list, x := items(c.in[0]), c.in[1]
		if len(list) > 0 && list[0].DType() != x.DType() {
			failf(fault.DType, "cannot put %s into a sequence of %s", x.DType(), list[0].DType())
		}
		at := position(intOr(c.in[2], len(list)), len(list), len(list))
		return graph.Sequence(slices.Concat(list[:at], []*value{x}, list[at:]))
	}))
	define("SequenceErase", 11, "seq, int? -> seq", plain(func(c *call) *value {
		list := items(c.in[0])
		at := position(intOr(c.in[1], -1), len(list), len(list)-1)
		return graph.Sequence(slices.Concat(list[:at], list[at+1:]))
	}))
	define("ConcatFromSequence", 11, "seq -> _", func(n *Node) kernel {
		n.need("axis")
		axis, join := n.int("axis", 0), either(n.flag("new_axis", false), &op.Stack, &op.Concat)
		return func(c *call) *value { return join.Of(items(c.in[0]), axis) }
	})
	define("SplitToSequence", 11, "_, int? -> seq", splitToSequence)

	define("Optional", 15, "any? -> any", func(n *Node) kernel {
		n.attribute("type", pb.KindType) // Nothing can be read from an empty optional, whatever its type.
		if n.has(0) {
			return passOn(n)
		}
		return func(*call) *value { return graph.None }
	})
	define("OptionalHasElement", 15, "any? -> bool", plain(func(c *call) *value {
		return graph.From(present(c.in[0]))
	}))
	define("OptionalGetElement", 15, "any -> any", plain(func(c *call) *value {
		require(present(c.in[0]), fault.Argument, "the optional is empty")
		return c.in[0]
	}))
}

func present(v *value) bool { return v != nil && !v.IsNone() }

func isSequence(v *value) bool {
	_, is := v.Items()
	return is
}

// items returns the tensors of an operand that must be a sequence.
func items(v *value) []*value {
	list, is := v.Items()
	require(is && (len(list) == 0 || !isSequence(list[0])), fault.DType, "a sequence of tensors is needed")
	return list
}

// position resolves a place in a sequence, which may count from its end.
func position(at, length, last int) int {
	require(at >= -length && at <= last,
		fault.Index, "position %d is out of range for a sequence of length %d", at, length)
	return either(at < 0, at+length, at)
}

func splitToSequence(n *Node) kernel {
	given, keep := n.int("axis", 0), n.flag("keepdims", true)
	return func(c *call) *value {
		x, axis, sizes := c.in[0], axisOf(c.in[0], given), c.in[1]
		if sizes != nil && sizes.Rank() > 0 {
			admitValues(shape.Size(sizes.Shape()), 0)
			return graph.Sequence(split(x, axis, ints(sizes)))
		}
		length, size := x.Shape()[axis], intOr(sizes, 1)
		require(size > 0, fault.Argument, "the size of the parts must be positive, not %d", size)
		count := length/size + min(length%size, 1)
		admitValues(count, 0)
		parts := split(x, axis, chunks(length, size, count))
		if !keep && size == 1 { // PyTorch writes unbind with a size of 1, and ONNX Runtime drops the axis.
			parts = mapped(parts, func(part *value) *value { return pick(part, axis, 0) })
		}
		return graph.Sequence(parts)
	}
}

// admitValues gives up unless memory can hold count tensors of a size in bytes.
func admitValues(count, size int) {
	const header = 256
	dims := []int{count, header + size}
	check(shape.CheckLimits(dims))
	check(graph.Admit(dtype.Uint8, dims))
}
