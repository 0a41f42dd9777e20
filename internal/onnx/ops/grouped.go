package ops

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define(microsoft+"RotaryEmbedding", 1, "F, int, F, F -> F", func(n *Node) kernel {
		n.ignore("scale", "is_packed_batching") // ONNX Runtime computes the same whatever they are.
		heads, width := n.int("num_heads", 0), n.int("rotary_embedding_dim", 0)
		interleaved := n.flag("interleaved", false)
		return func(c *call) *value {
			x, positions, pairs := c.in[0], c.in[1], ranked(c.in[2], "cos_cache", 2, 2)[1]
			if x.Rank() == 3 {
				x = splitHeads(x, cmp.Or(heads, x.Shape()[2]/max(2*pairs, 1)))
			}
			length := ranked(x, "the input", 4, 4)[2]
			if shape.Size(positions.Shape()) == 1 && (positions.Rank() < 2 || length > 1) {
				positions = op.Add.Of(reshape(positions, 1, 1), graph.Iota(positions, length))
			}
			angles := anglesAt(c.in[2:4], positions, cmp.Or(width/2, pairs))
			return headsLike(rotated(x, angles[0], angles[1], angles[0].Shape()[3], interleaved), c.in[0])
		}
	})
	define(microsoft+"GroupQueryAttention", 1,
		"F, F?, F?, _?, _?, int, int, F?, F?, int?, F?, F?, _?, _?, F?, F?, int? -> F, F?, F?, F?", groupQueryAttention)
}

// The inputs of GroupQueryAttention after the queries, keys and values.
const (
	pastKeys = iota + 3
	pastValues
	lastPositions
	longestLength
	cosines
	sines
	givenPositions
	attentionBias
	headSinks
	keyScale
	valueScale
	queryGain
	keyGain
	queryLengths
)

// grouped is the attributes of GroupQueryAttention.
type grouped struct {
	heads, groups, window               int
	causal, rotary, interleaved, smooth bool
	scale, softcap                      float64
	epsilons                            [2]float64 // For the norms of queries and of keys.
}

func groupQueryAttention(n *Node) kernels {
	n.need("num_heads", "kv_num_heads")
	epsilon := float32(n.float("qk_norm_epsilon", 1e-6))
	g := grouped{
		heads: n.int("num_heads", 0), groups: n.int("kv_num_heads", 0), window: n.int("local_window_size", -1),
		causal: n.flag("causal", true), rotary: n.flag("do_rotary", false),
		interleaved: n.flag("rotary_interleaved", false), smooth: n.int("smooth_softmax", 0) == 1,
		scale: n.float("scale", 0), softcap: n.float("softcap", 0),
		epsilons: [2]float64{n.float("q_norm_epsilon", epsilon), n.float("k_norm_epsilon", epsilon)},
	}
	stage := n.int("qk_output", 0)
	n.choice("k_quant_type", "NONE")
	n.choice("v_quant_type", "NONE")
	n.ignore("kv_cache_bit_width") // It is for a quantised cache.
	if n.has(keyScale) || n.has(valueScale) || n.has(queryLengths) || n.flag("sliding_window_cache", false) {
		n.refuse("a quantised cache, a cache that holds only a window, and query_seqlens are not supported")
	}
	require(g.heads > 0 && g.groups > 0 && g.heads%g.groups == 0,
		fault.Format, "num_heads must be a positive multiple of kv_num_heads")
	require(n.has(1) == n.has(2) && n.has(pastKeys) == n.has(pastValues),
		fault.Format, "keys and values must be given together")
	require(!g.rotary || n.has(cosines) && n.has(sines), fault.Format, "do_rotary needs cos_cache and sin_cache")
	require(n.wants(3) == (stage == 1 || stage == 2),
		fault.Format, "qk_output must be 1 or 2 if there is such an output")
	return func(c *call) []*value {
		q, fresh := g.operands(c)
		batch, length, total := q.Shape()[0], q.Shape()[2], intOr(c.in[longestLength], 0)
		require(total >= length,
			fault.Argument, "the total length is %d, and there are %d new positions", total, length)
		// Each sequence has its own end, and its new positions come just before that. A first
		// prompt is the exception: it starts at 0, and has its padding behind.
		ends := op.Add.Of(reshape(op.As(c.in[lastPositions], dtype.Int64), batch, 1), 1)
		starts := either(total == length, graph.Operand(0), op.Sub.Of(ends, length))
		positions := op.Add.Of(starts, reshape(graph.Iota(q, length), 1, length))
		if g.rotary {
			q, fresh[0] = g.rotate(c, q, fresh[0], positions, total == length)
		}
		var present, seen [2]*value
		for i := range present {
			present[i] = cached(c.in[pastKeys+i], fresh[i], starts, positions, total)
			seen[i] = op.Narrow(present[i], 2, 0, total)
		}
		y, scores := g.attend(c, q, seen, starts, ends, stage)
		return []*value{joinHeads(y), present[0], present[1], scores}
	}
}

// operands returns the queries and the new keys and values, with their heads apart.
func (g grouped) operands(c *call) (q *value, fresh [2]*value) {
	ranked(c.in[0], "the query", 3, 3)
	if c.in[1] == nil {
		all := splitHeads(c.in[0], g.heads+2*g.groups)
		q, fresh[0] = op.Narrow(all, 1, 0, g.heads), op.Narrow(all, 1, g.heads, g.heads+g.groups)
		fresh[1] = op.Narrow(all, 1, g.heads+g.groups, g.heads+2*g.groups)
	} else {
		q, fresh = splitHeads(c.in[0], g.heads), [2]*value{splitHeads(c.in[1], g.groups), splitHeads(c.in[2], g.groups)}
	}
	for i, x := range []**value{&q, &fresh[0]} {
		if gain := c.in[queryGain+i]; gain != nil {
			*x = checked(op.RMSNorm.Of(*x, gain, nil, -1, g.epsilons[i]))
		}
	}
	return q, fresh
}

// rotate turns the queries and the keys, by the positions that the node is given or else by their own.
func (g grouped) rotate(c *call, q, k, positions *value, first bool) (_, _ *value) {
	switch given := c.in[givenPositions]; {
	case given != nil && first:
		positions = op.Add.Of(positions, op.Narrow(reshape(given, -1), 0, 0, 1))
	case given != nil:
		positions = given
	}
	pairs := ranked(c.in[cosines], "cos_cache", 2, 2)[1]
	angles := anglesAt(c.in[cosines:sines+1], positions, pairs)
	if k.Shape()[2] > 0 {
		k = rotated(k, angles[0], angles[1], pairs, g.interleaved)
	}
	return rotated(q, angles[0], angles[1], pairs, g.interleaved), k
}

// cached returns a cache, which may be nil, with new rows at their positions and zeros behind
// those. It grows to the total length, unless it has that much room already.
func cached(past, fresh, starts, positions *value, total int) *value {
	dims, length := fresh.Shape(), fresh.Shape()[2]
	if past == nil {
		past = zeros(fresh.DType(), dims[0], dims[1], 0, dims[3])
	}
	held := ranked(past, "a cache", 4, 4)[2]
	past = sizedOr(past, "a cache", past.DType(), dims[0], dims[1], held, dims[3])
	require(past.DType().IsFloat(), fault.DType, "a cache is %s, and must be of floats", past.DType())
	fresh = op.As(fresh, past.DType())
	switch length {
	case 0:
		require(held >= total, fault.Shape, "there are no new keys, and the cache has %d of %d", held, total)
		return past
	case total:
		if held == 0 {
			return continued(past, fresh) // That gives a donated cache room to grow.
		}
		return checked(pad(fresh, []int{0, max(held-total, 0)}, []int{2}, "constant", nil))
	}
	require(held >= total-length, fault.Shape, "the cache has %d positions, and %d come before the new ones",
		held, total-length)
	earlier := op.Less.Of(along(graph.Iota(starts, held), 2, 4), along(starts, 0, 4))
	kept := pad(checked(op.Where.Of(earlier, past, 0)), []int{0, max(total-held, 0)}, []int{2}, "constant", nil)
	rows := op.ExpandDims.Of(fromStart(positions, max(total, held)), []int{1, 3})
	present := checked(op.PutAlongAxis.Of(kept, rows, fresh, 2))
	if held+length == total {
		return checked(op.NoteSplice(present, past, fresh, starts))
	}
	return present
}

// attend returns the result, and the scores before (stage 1) or after (2) they are normalised, if those are wanted.
func (g grouped) attend(c *call, q *value, seen [2]*value, starts, ends *value, stage int) (y, scores *value) {
	length, total := q.Shape()[2], seen[0].Shape()[2]
	keys, mask := graph.Iota(q, total), c.in[attentionBias]
	if mask != nil {
		ranked(mask, "attention_bias", 4, 4)
		mask = op.Narrow(op.Narrow(mask, 3, 0, total), 2, 0, min(length, mask.Shape()[2]))
	}
	var offset any
	if g.causal {
		offset = starts
	}
	if !g.causal || length == total {
		mask = restricted(mask, op.Less.Of(keys, along(ends, 0, 4)))
	}
	if g.window > 0 {
		own := op.Add.Of(along(op.As(starts, dtype.Int64), 0, 4), along(graph.Iota(q, length), 2, 4))
		mask = restricted(mask, op.Greater.Of(keys, op.Sub.Of(own, g.window)))
	}
	args := []any{q, seen[0], seen[1], optional(mask), either[any](g.scale != 0, g.scale, nil), nil, offset, g.softcap}
	sinks := c.in[headSinks]
	if sinks == nil && !g.smooth && stage == 0 {
		return c.within(&op.CappedAttention, args...)[0], nil
	}
	// A sink is one more score in each row, which has no value.
	scores = attentionStage(2, args...)
	sink := op.As(graph.Operand(either(g.smooth, 0, never)), scores.DType())
	if sinks != nil {
		sink = along(sizedOr(sinks, "head_sink", sinks.DType(), g.heads), 1, 4)
	}
	greatest := op.Maximum.Of(op.Maximum.Of(op.Max.Of(scores, -1, true), sink), -math.MaxFloat32)
	terms := op.Exp.Of(op.Sub.Of(scores, greatest))
	all := op.Add.Of(op.Sum.Of(terms, -1, true), op.Exp.Of(op.Sub.Of(sink, greatest)))
	weights := op.Div.Of(terms, op.Maximum.Of(all, 1)) // A row that sees anything has a term of 1.
	batch := q.Shape()[0]
	y = op.MatMul.Of(reshape(weights, batch, g.groups, g.heads/g.groups*length, total), seen[1])
	y = reshape(y, batch, g.heads, length, seen[1].Shape()[3])
	if stage == 1 {
		return y, op.Where.Of(op.Equal.Of(scores, never), 0, scores)
	}
	return y, weights
}
