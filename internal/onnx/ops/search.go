package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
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
		return func(c *call) []*value { return op.TopK.All(c.in[0], intOr(c.in[1], 0), axis, largest) }
	})
	define("NonZero", 9, "_ -> int64", plain(func(c *call) *value {
		x := op.NotEqual.Of(c.in[0], zeros(c.in[0].DType()))
		if c.in[0].Rank() == 0 {
			return zeros(dtype.Int64, 0, intOr(x, 0))
		}
		return op.Transpose.Of(op.ArgWhere.Of(x))
	}))
	define("Compress", 9, "T, bool -> T", func(n *Node) kernel {
		lines := axisOrFlat(n)
		return func(c *call) *value {
			x, axis := lines(c.in[0])
			ranked(c.in[1], "the condition", 1, 1)
			return op.Take.Of(x, op.FlatNonZero.Of(op.Narrow(c.in[1], 0, 0, x.Shape()[axis])), axis)
		}
	})
	define("Unique", 11, "T -> T?, int64?, int64?, int64?", func(n *Node) kernels {
		lines, sorted := axisOrFlat(n), n.flag("sorted", true)
		return func(c *call) []*value {
			x, axis := lines(c.in[0])
			return unique(x, axis, sorted)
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
func unique(x *value, axis int, sorted bool) []*value {
	// The ranks of the elements compare as the elements do, whatever their type.
	ranks := ints(graph.Results(op.UniqueInverse.All(op.MoveAxis.Of(x, axis, 0)), 2)[1])
	count := x.Shape()[axis]
	check(graph.Admit(dtype.Int64, []int{count}))
	width := len(ranks) / max(count, 1)
	compare := func(i, j int) int { return slices.Compare(ranks[i*width:(i+1)*width], ranks[j*width:(j+1)*width]) }
	order := shape.Iota(count)
	slices.SortStableFunc(order, compare)
	var groups [][]int
	for i, at := range order {
		if i == 0 || compare(order[i-1], at) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], at)
	}
	if !sorted {
		slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
	}
	firsts, inverse, counts := make([]int, len(groups)), make([]int, count), make([]int, len(groups))
	for g, group := range groups {
		firsts[g], counts[g] = group[0], len(group)
		for _, at := range group {
			inverse[at] = g
		}
	}
	return []*value{op.Take.Of(x, indices(firsts), axis), indices(firsts), indices(inverse), indices(counts)}
}
