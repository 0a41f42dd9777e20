package ops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	for name, o := range map[string]*graph.Op{"ArgMax": &op.ArgMax, "ArgMin": &op.ArgMin} {
		define(name, 1, "N -> int64", func(n *Node) kernel {
			axis, keep, last := n.int("axis", 0), n.flag("keepdims", true), n.flag("select_last_index", false)
			return func(c *call) *value {
				x := c.in[0]
				if last {
					return op.Sub.Of(x.Shape()[axisOf(x, axis)]-1, o.Of(op.Flip.Of(x, axis), axis, keep))
				}
				return o.Of(x, axis, keep)
			}
		})
	}
	define("TopK", 1, "N -> N?, int64?", func(n *Node) kernels {
		n.need("k")
		k, axis := n.int("k", 0), n.int("axis", -1)
		return func(c *call) []*value { return op.TopK.All(c.in[0], k, axis) }
	})
	define("TopK", 10, "N, int -> N?, int64?", func(n *Node) kernels {
		n.ignore("sorted") // Where any order will do, so will the sorted one.
		axis, largest := n.int("axis", -1), n.flag("largest", true)
		return func(c *call) []*value { return c.within(&op.TopK, c.in[0], intOr(c.in[1], 0), axis, largest) }
	})
	define("NonZero", 9, "_ -> int64", plain(func(c *call) *value {
		x := op.NotEqual.Of(c.in[0], zeros(c.in[0].DType()))
		if c.in[0].Rank() == 0 {
			return zeros(dtype.Int64, 0, intOr(x, 0))
		}
		return op.Transpose.Of(c.within(&op.ArgWhere, x)[0])
	}))
	define("Compress", 9, "T, bool -> T", func(n *Node) kernel {
		lines := axisOrFlat(n)
		return func(c *call) *value {
			x, axis := lines(c.in[0])
			ranked(c.in[1], "the condition", 1, 1)
			return op.Take.Of(x, c.within(&op.FlatNonZero, op.Narrow(c.in[1], 0, 0, x.Shape()[axis]))[0], axis)
		}
	})
	define("Unique", 11, "T -> T?, int64?, int64?, int64?", func(n *Node) kernels {
		lines, sorted := axisOrFlat(n), n.flag("sorted", true)
		return func(c *call) []*value {
			x, axis := lines(c.in[0])
			return unique(c, x, axis, sorted)
		}
	})
}

// axisOrFlat reads the axis of an operator that flattens its operand if it has none.
func axisOrFlat(n *Node) func(x *value) (*value, int) {
	flat, axis := !n.given("axis"), n.int("axis", 0)
	return func(x *value) (*value, int) {
		if flat {
			x = reshape(x, shape.Size(x.Shape()))
		}
		return x, axisOf(x, axis)
	}
}

// unique returns the distinct slices of x along an axis, where each first
// occurs, which of them each slice is, and how often each occurs.
func unique(c *call, x *value, axis int, sorted bool) []*value {
	// The ranks of the elements compare as the elements do, whatever their type.
	inverted := graph.Results(c.within(&op.UniqueInverse, op.MoveAxis.Of(x, axis, 0)), 2)[1]
	ranks, count := array.Elements[int64](must(inverted.Dense())), x.Shape()[axis]
	width := len(ranks) / max(count, 1)
	compare := func(i, j int) int { return slices.Compare(ranks[i*width:(i+1)*width], ranks[j*width:(j+1)*width]) }
	order := scratch[int](c, count)
	for i := range order {
		order[i] = i
	}
	check(device.Sort(c.outer.Context(), order, func(i, j int) int { return cmp.Or(compare(i, j), i-j) }))

	// leaders holds for each slice the first that equals it.
	leaders, distinct := scratch[int](c, count), 0
	for i, at := range order {
		if i > 0 && compare(order[i-1], at) == 0 {
			leaders[at] = leaders[order[i-1]]
		} else {
			leaders[at] = at
			distinct++
		}
	}
	// In either order, a leader comes before the slices that follow it.
	firsts, inverse, counts := scratch[int64](c, distinct)[:0], scratch[int64](c, count), scratch[int64](c, distinct)
	for i := range count {
		at := either(sorted, order[i], i)
		if leaders[at] == at {
			inverse[at] = int64(len(firsts))
			firsts = append(firsts, int64(at))
		}
		inverse[at] = inverse[leaders[at]]
		counts[inverse[at]]++
	}
	return []*value{op.Take.Of(x, constant(firsts), axis), constant(firsts), constant(inverse), constant(counts)}
}
