package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// fusedAttention is the attributes that ONNX Runtime's attention operators share.
type fusedAttention struct {
	heads          int
	causal         bool
	scale, penalty float64
}

func readFusedAttention(n *Node) fusedAttention {
	n.need("num_heads")
	for _, name := range []string{"do_rotary", "past_present_share_buffer"} {
		if n.flag(name, false) {
			n.refuse("%s is not supported", name)
		}
	}
	n.ignore("rotary_embedding_dim")
	return fusedAttention{
		n.int("num_heads", 0), n.flag("unidirectional", false),
		n.float("scale", 0), n.float("mask_filter_value", -10000),
	}
}

// arguments returns those of op.CappedAttention, for operands with their heads apart, of which
// the keys include past ones.
func (a fusedAttention) arguments(q, k, v, mask, added *value, past int) []any {
	batch, queries, keys := q.Shape()[0], q.Shape()[2], k.Shape()[2]
	if mask != nil {
		penalties := op.Where.Of(visibleKeys(mask, batch, keys), zeros(q.DType()), a.penalty)
		if added == nil {
			added = penalties
		} else {
			added = op.Add.Of(added, penalties)
		}
	}
	scale, offset := either[any](a.scale != 0, a.scale, nil), causalOffset(a.causal && queries > 1, keys, keys-past)
	return []any{q, k, v, optional(added), scale, nil, offset, 0}
}

// visibleKeys reads a mask, which has a flag for each key or for each query and
// key, or else where each sequence ends and perhaps then where each starts. After the
// ends there may instead be two lists of offsets, which are for packed batches on a GPU.
func visibleKeys(mask *value, batch, keys int) *value {
	dims := ranked(mask, "the mask", 1, 3)
	if len(dims) > 1 {
		return op.ExpandDims.Of(op.Greater.Of(mask, 0), either(len(dims) == 2, []int{1, 2}, []int{1}))
	}
	require(dims[0] == batch || dims[0] == 2*batch || dims[0] == 3*batch+2,
		fault.Shape, "a mask of lengths must have %d or %d entries, not %d", batch, 2*batch, dims[0])
	bound := func(i int) *value { return along(op.Narrow(mask, 0, i*batch, (i+1)*batch), 0, 4) }
	visible := op.Less.Of(graph.Iota(mask, keys), bound(0))
	if dims[0] != 2*batch {
		return visible
	}
	return op.And.Of(visible, op.GreaterEqual.Of(graph.Iota(mask, keys), bound(1)))
}

// thirds cuts the last axis into queries, keys and values, of the given widths or else of equal ones.
func thirds(x *value, widths []int) (parts [3]*value) {
	last, start := checked(x).Rank()-1, 0
	if len(widths) == 0 {
		widths = slices.Repeat([]int{x.Shape()[last] / 3}, 3)
	}
	require(len(widths) == 3 && slices.Min(widths) >= 0 && widths[0]+widths[1]+widths[2] == x.Shape()[last],
		fault.Shape, "the last axis of %v does not divide into queries, keys and values of %v", x.Shape(), widths)
	for i, width := range widths {
		parts[i], start = op.Narrow(x, last, start, start+width), start+width
	}
	return parts
}

// packed attends within projected inputs. The caches hold the keys and then the values.
func (a fusedAttention) packed(n *Node, c *call, projected *value, widths []int, mask, past, added *value) []*value {
	ranked(projected, "the input", 3, 3)
	parts := thirds(projected, widths)
	q, k, v := splitHeads(parts[0], a.heads), splitHeads(parts[1], a.heads), splitHeads(parts[2], a.heads)
	if past != nil {
		k, v = continued(pick(past, 0, 0), k), continued(pick(past, 0, 1), v)
	}
	args := a.arguments(q, k, v, mask, added, k.Shape()[2]-q.Shape()[2])
	out := []*value{joinHeads(c.within(&op.CappedAttention, args...)[0])}
	if n.wants(1) {
		out = append(out, stacked([]*value{k, v}, 0))
	}
	return out
}

func init() {
	define(microsoft+"Attention", 1, "F, F, F?, int?, F?, F?, int? -> F, F?", func(n *Node) kernels {
		a, widths := readFusedAttention(n), n.ints("qkv_hidden_sizes")
		return func(c *call) []*value {
			return a.packed(n, c, plus(op.MatMul.Of(c.in[0], c.in[1]), c.in[2]), widths, c.in[3], c.in[4], c.in[5])
		}
	})
	define(microsoft+"QAttention", 1, "I, J, F, F, F, int?, I?, J?, F? -> F, F?", func(n *Node) kernels {
		a := readFusedAttention(n)
		return func(c *call) []*value {
			projected := plus(scaledProduct(c.in[0], c.in[3], c.in[6], c.in[1], c.in[4], c.in[7]), c.in[2])
			return a.packed(n, c, projected, nil, c.in[5], c.in[8], nil)
		}
	})
	define(microsoft+"MultiHeadAttention", 1, "F, F?, F?, F?, int?, F?, F?, F?, int?, int? -> F, F?, F?, F?", multiHead)
}

// multiHeadOperands returns the queries, keys and values of MultiHeadAttention, with their biases and
// their heads apart. All three, or the last two, may be packed as [batch, positions, heads, parts, features].
func multiHeadOperands(c *call, heads int) (qkv [3]*value) {
	copy(qkv[:], c.in)
	first := slices.IndexFunc(c.in[:2], func(x *value) bool { return x != nil && x.Rank() == 5 })
	for i := first; first >= 0 && i < len(qkv); i++ {
		dims := c.in[first].Shape()
		require(dims[2] == heads && dims[3] == len(qkv)-first && (i == first || c.in[i] == nil), fault.Shape,
			"a packed operand %v must have %d heads and %d parts, and be the last", dims, heads, len(qkv)-first)
		qkv[i] = reshape(pick(c.in[first], 3, i-first), dims[0], dims[1], dims[2]*dims[4])
	}
	width := ranked(qkv[0], "the query", 3, 3)[2]
	for i, x := range qkv {
		require(x != nil, fault.Format, "input %d is missing, and is not packed with another", i)
		// Keys and values that come with their heads apart have their biases already.
		if c.in[3] != nil && x.Rank() == 3 {
			x = plus(x, op.Narrow(c.in[3], 0, i*width, i*width+x.Shape()[2]))
		}
		qkv[i] = splitHeads(x, heads)
	}
	return qkv
}

func multiHead(n *Node) kernels {
	a := readFusedAttention(n)
	require(n.has(6) == n.has(7), fault.Format, "past_key and past_value must be given together")
	require(n.has(8) || !n.has(9), fault.Format, "cache_indirection needs past_sequence_length")
	return func(c *call) []*value {
		qkv := multiHeadOperands(c, a.heads)
		present, past := [2]*value{continued(c.in[6], qkv[1]), continued(c.in[7], qkv[2])}, 0
		seen := present
		switch fresh := qkv[1].Shape()[2]; {
		case n.has(6) && n.has(8):
			// The caches keep their size, and only their first rows count.
			past = intOr(c.in[8], 0)
			for i, cache := range c.in[6:8] {
				require(past >= 0 && past <= ranked(cache, "a cache", 4, 4)[2]-fresh, fault.Index,
					"a cache %v has no room for %d positions after %d", cache.Shape(), fresh, past)
				present[i] = checked(op.With.Of(cache, qkv[1+i], op.Along(2, shape.Index{
					Kind: shape.Span, Start: past, Stop: past + fresh, Step: 1,
				})))
				seen[i] = continued(ofBeams(op.Narrow(cache, 2, 0, past), c.in[9]), qkv[1+i])
			}
		case n.has(6):
			past = c.in[6].Shape()[2]
		}
		args := a.arguments(qkv[0], seen[0], seen[1], c.in[4], c.in[5], past)
		out := []*value{joinHeads(c.within(&op.CappedAttention, args...)[0]), present[0], present[1]}
		if n.wants(3) {
			out = append(out, attentionStage(2, args...))
		}
		return out
	}
}

// ofBeams returns, for each beam and position of a cache, the row of the beam that it came from.
// Origins is [batch, beams, positions], or nil if each beam has its own.
func ofBeams(cache, origins *value) *value {
	if origins == nil {
		return cache
	}
	dims, beams := cache.Shape(), ranked(origins, "cache_indirection", 3, 3)
	from := op.ExpandDims.Of(fromStart(op.Narrow(origins, 2, 0, dims[2]), beams[1]), []int{2, 4})
	return reshape(op.TakeAlongAxis.Of(reshape(cache, beams[0], beams[1], dims[1], dims[2], dims[3]), from, 1), dims...)
}
