package ops

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Attention", 23, "F, F, G, _?, F?, G?, int? -> F, F?, G?, F?", attention)
	define("ai.onnx.preview:FlexAttention", 1, "F, F, F -> F", flexAttention)
	define("RotaryEmbedding", 23, "F, F, F, int? -> F", func(n *Node) kernel {
		heads, width := n.int("num_heads", 0), n.int("rotary_embedding_dim", 0)
		interleaved := n.flag("interleaved", false)
		return func(c *call) *value {
			x := splitHeads(c.in[0], heads)
			half := cmp.Or(width, x.Shape()[3]) / 2
			angles := anglesAt(c.in[1:3], c.in[3], half)
			return headsLike(rotated(x, angles[0], angles[1], half, interleaved), c.in[0])
		}
	})
}

var never = math.Inf(-1)

// splitHeads returns [batch, positions, heads × features] as [batch, heads,
// positions, features], and an operand that has that form as it is.
func splitHeads(x *value, heads int) *value {
	dims := ranked(x, "an operand with heads", 3, 4)
	if len(dims) == 4 {
		return x
	}
	require(heads > 0 && dims[2]%heads == 0,
		fault.Shape, "the last axis of %v does not divide into %d heads", dims, heads)
	return transpose(reshape(x, dims[0], dims[1], heads, dims[2]/heads), 0, 2, 1, 3)
}

// joinHeads undoes [splitHeads].
func joinHeads(x *value) *value {
	dims := checked(x).Shape()
	return reshape(transpose(x, 0, 2, 1, 3), dims[0], dims[2], dims[1]*dims[3])
}

// headsLike joins the heads of x unless they came apart in the operand.
func headsLike(x, operand *value) *value {
	if operand.Rank() == 4 {
		return x
	}
	return joinHeads(x)
}

// continued appends x to the cache of earlier positions, which may be nil.
func continued(past, x *value) *value {
	if past == nil {
		return x
	}
	return checked(op.Concat.Of([]*value{past, op.As(x, past.DType())}, 2))
}

// extended returns a mask, which may be nil, with any keys past its end hidden.
func extended(mask *value, keys int) *value {
	if mask == nil || mask.Rank() == 0 || mask.Shape()[mask.Rank()-1] >= keys {
		return mask
	}
	hidden := zeros(dtype.Bool)
	if mask.DType() != dtype.Bool {
		mask = op.As(mask, mask.DType().Partner())
		hidden = op.As(constant([]float64{never}), mask.DType())
	}
	return checked(pad(mask, []int{0, keys - mask.Shape()[mask.Rank()-1]}, []int{-1}, "constant", hidden))
}

// restricted returns a mask, which may be nil, that also hides what is not allowed.
func restricted(mask, allowed *value) *value {
	switch {
	case mask == nil:
		return allowed
	case mask.DType() == dtype.Bool:
		return op.And.Of(mask, allowed)
	default:
		return op.Where.Of(allowed, mask, never)
	}
}

// causalOffset returns the offset for op.Attention when the last keys are fresh and
// the rest are past. It is nil if no key is hidden, as in a step of a decoder.
func causalOffset(causal bool, keys, fresh int) any {
	if !causal || fresh == 1 {
		return nil
	}
	return keys - fresh
}

func attention(n *Node) kernels {
	queryHeads, keyHeads, causal := n.int("q_num_heads", 0), n.int("kv_num_heads", 0), n.flag("is_causal", false)
	scale, limit, stage := n.float("scale", 0), n.float("softcap", 0), n.int("qk_matmul_output_mode", 0)
	precise := n.dtype("softmax_precision", dtype.Invalid) == dtype.Float64 // Anything less is float32 here.
	if stage < 0 || stage > 3 {
		n.refuse("qk_matmul_output_mode %d is not supported", stage)
	}
	require(n.has(4) == n.has(5), fault.Format, "past_key and past_value must be given together")
	return func(c *call) []*value {
		q, fresh := splitHeads(c.in[0], queryHeads), splitHeads(c.in[1], keyHeads)
		// A cache of narrow floats is continued as it is stored, so that it can grow in place.
		k, v := continued(n.stored(c, 4), fresh), continued(n.stored(c, 5), splitHeads(c.in[2], keyHeads))
		keys, mask := k.Shape()[2], c.in[3]
		if n.Opset >= 24 {
			mask = extended(mask, keys)
		}
		offset := causalOffset(causal, keys, fresh.Shape()[2])
		switch lengths := c.in[6]; {
		case lengths == nil:
		case causal:
			// The queries are the last positions before the padding, which they therefore cannot see.
			offset = op.Sub.Of(along(op.As(lengths, dtype.Int64), 0, 2), q.Shape()[2])
		default:
			mask = restricted(mask, op.Less.Of(graph.Iota(lengths, keys), along(lengths, 0, 4)))
		}
		if precise {
			q = op.As(q, dtype.Float64)
		}
		factor := either[any](n.given("scale"), scale, nil)
		args := []any{q, widened(k), widened(v), optional(mask), factor, nil, offset, limit}
		out := []*value{headsLike(c.within(&op.CappedAttention, args...)[0], c.in[0]), k, v}
		if n.wants(3) {
			out = append(out, attentionStage(stage, args...))
		}
		return out
	}
}

// attentionStage returns one of the results of op.AttentionScores.
func attentionStage(stage int, args ...any) *value {
	stages := op.AttentionScores.All(args...)
	check(graph.FirstError(stages))
	return stages[stage]
}

// flexAttention lets subgraphs change the scores before and after they are normalised.
func flexAttention(n *Node) kernel {
	scale, precision := n.float("scale", 0), n.dtype("softmax_precision", dtype.Invalid)
	modifier := func(name string) func(c *call, scores *value) *value {
		if !n.given(name) {
			return func(_ *call, scores *value) *value { return scores }
		}
		b := n.body(name, 1, 1)
		return func(c *call, scores *value) *value {
			return sizedOr(b.run(c, []*value{checked(scores)})[0], "the result of "+name,
				scores.DType(), scores.Shape()...)
		}
	}
	before, after := modifier("score_mod"), modifier("prob_mod")
	return func(c *call) *value {
		for _, x := range c.in {
			ranked(x, "an operand", 4, 4)
		}
		q := c.in[0]
		scores := attentionStage(0, q, c.in[1], c.in[2], nil, either[any](n.given("scale"), scale, nil), nil, nil, 0)
		weights := after(c, op.Softmax.Of(before(c, op.As(scores, cmp.Or(precision, q.DType()))), -1))
		return op.MatMul.Of(op.As(weights, q.DType()), sharedHeads(c.in[2], q))
	}
}

// sharedHeads repeats each head of x for the heads of the query that share it.
func sharedHeads(x, q *value) *value {
	heads, groups := q.Shape()[1], x.Shape()[1]
	require(groups > 0 && heads%groups == 0,
		fault.Shape, "%d heads of queries do not divide among %d of keys or values", heads, groups)
	return repeated(x, []int{1, heads / groups, 1, 1})
}

// anglesAt returns the first columns of some tables as [batch, 1, positions, pairs]. With positions,
// which may be nil, each table has a row for any position. Without, it has those of the batch.
func anglesAt(tables []*value, positions *value, pairs int) []*value {
	return mapped(tables, func(table *value) *value {
		if positions != nil {
			table = lookUp(table, positions)
		}
		require(ranked(table, "a cache by position", 3, 3)[2] >= pairs,
			fault.Shape, "a cache %v is too narrow to rotate %d features", table.Shape(), 2*pairs)
		return checked(op.ExpandDims.Of(op.Narrow(table, 2, 0, pairs), 1))
	})
}

// rotated turns the first pairs of features of x [batch, heads, positions, features].
// A pair is adjacent if they are interleaved, and otherwise as far apart as there are pairs.
func rotated(x, cos, sin *value, pairs int, interleaved bool) *value {
	dims := x.Shape()
	require(pairs >= 0 && 2*pairs <= dims[3], fault.Shape, "cannot rotate %d of %d features", 2*pairs, dims[3])
	axis, split := either(interleaved, 4, 3), either(interleaved, [2]int{pairs, 2}, [2]int{2, pairs})
	points := reshape(op.Narrow(x, 3, 0, 2*pairs), dims[0], dims[1], dims[2], split[0], split[1])
	signs := along(op.As(constant([]float32{-1, 1}), x.DType()), axis, 5)
	turned := op.Add.Of(op.Mul.Of(points, op.ExpandDims.Of(cos, axis)),
		op.Mul.Of(op.Flip.Of(points, axis), op.Mul.Of(op.ExpandDims.Of(sin, axis), signs)))
	turned = reshape(turned, dims[0], dims[1], dims[2], 2*pairs)
	if 2*pairs == dims[3] {
		return turned
	}
	return op.Concat.Of([]*value{turned, op.Narrow(x, 3, 2*pairs, dims[3])}, 3)
}
