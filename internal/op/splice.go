package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// SpliceAxis is the axis of positions in a cache [batch, heads, positions, features].
const SpliceAxis = 2

// NoteSplice returns y, which the caller has made of two caches of numbers and an int64 start for each
// sequence: the rows of past before the start, then those of fresh, and then zeros up to the length of both.
//
// The result is a view by [Spliced], from which the compiler learns that. On a host it then makes
// a [Splice], which can grow a donated cache in place, and y is never computed.
func NoteSplice(y, past, fresh, starts *value) *value {
	if !y.Staged() || y.Constant() || graph.Recorded([]*value{y}) {
		return y
	}
	return Spliced.Of(y, past, fresh, Reshape.Of(starts, -1))
}

// Spliced is the identity on a result of [NoteSplice], and keeps what that was made of.
var Spliced = graph.Op{
	Name:   "spliced",
	Params: params(graph.Tensor("x"), graph.Tensor("past"), graph.Tensor("fresh"), graph.Tensor("starts")),
	Infer:  graph.SameType, View: graph.SameView, Grad: toFirst,
}

// Splice is made by the compiler, which follows its parts with [Realign].
var Splice = graph.Op{
	Name: "splice", Params: params(graph.Tensor("past"), graph.Tensor("fresh"), graph.Tensor("starts")),
	Infer: func(c *call) (graph.Type, error) {
		dims := slices.Clone(c.In[0].Shape())
		dims[SpliceAxis] += c.In[1].Shape()[SpliceAxis]
		return shaped(c.In[0], dims, nil)
	},
	Parts: func(c *call, l shape.Layout) []graph.Part {
		held := c.In[0].Shape()[SpliceAxis]
		return []graph.Part{
			{In: 0, Window: l.Narrow(SpliceAxis, 0, held)},
			{In: 1, Window: l.Narrow(SpliceAxis, held, l.Shape[SpliceAxis]-held)},
		}
	},
}

// Realign is the routine that makes a splice of a concatenation, in place. Its operands, in any
// layout, are the fresh rows, the whole at whose end they lie, and the starts. Only a sequence that is
// shorter than the cache takes any work.
func Realign(x device.Executor, operands []array.Array) error {
	fresh, whole, starts := operands[0], operands[1], operands[2]
	total, length := whole.Shape[SpliceAxis], fresh.Shape[SpliceAxis]
	held, zero := total-length, array.Zeros(whole.DType, nil)
	for i := range whole.Shape[0] {
		start := starts.Int(starts.OffsetOf(i))
		switch {
		case start == int64(held):
			continue
		case start < 0 || start > int64(held):
			return fault.New(fault.Index, "sequence %d goes on at position %d, and the cache has %d", i, start, held)
		}
		rows := func(first, count int) array.Array {
			return whole.View(whole.Narrow(0, i, 1).Narrow(SpliceAxis, first, count))
		}
		// No copy is longer than the distance that it goes, so none overlaps itself.
		gap := held - int(start)
		for from := held; from < total; from += gap {
			count := min(gap, total-from)
			if err := x.Do(device.Copy(rows(from-gap, count), rows(from, count))); err != nil {
				return err
			}
		}
		behind := rows(total-gap, gap)
		if err := x.Do(device.Copy(behind, zero.View(zero.BroadcastTo(behind.Shape)))); err != nil {
			return err
		}
	}
	return nil
}
