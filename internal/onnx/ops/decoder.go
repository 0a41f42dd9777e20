package ops

import (
	"math"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// These are the layers of decoders that carry a state of fixed size in place of a cache.
func init() {
	define("CausalConvWithState", 27, "F, F, F?, F? -> F, F?", func(n *Node) kernels {
		gated := n.choice("activation", "none", "silu", "swish") != "none"
		return func(c *call) []*value {
			dims, kept := ranked(c.in[0], "the input", 3, 3), ranked(c.in[1], "the weight", 3, 3)[2]-1
			x := continued(sizedOr(c.in[3], "past_state", c.in[0].DType(), dims[0], dims[1], kept), c.in[0])
			y := op.Conv.Of(x, c.in[1], optional(c.in[2]), 1, 0, 1, dims[1])
			if gated {
				y = op.Silu.Of(y)
			}
			return []*value{y, op.Narrow(x, 2, dims[2], dims[2]+kept)}
		}
	})
	define("LinearAttention", 27, "F, F, F, G?, F?, F? -> F, _?", linearAttention)
}

// usualScale returns the factor that keeps the variance of scores independent of the features.
func usualScale(q *value) float64 { return 1 / math.Sqrt(float64(max(q.Shape()[3], 1))) }

func linearAttention(n *Node) kernels {
	n.ignore("chunk_size") // It is a hint for speed.
	heads, groups, scale := n.int("q_num_heads", 0), n.int("kv_num_heads", 0), n.float("scale", 0)
	rule := n.choice("update_rule", "gated_delta", "linear", "gated", "delta")
	require(heads > 0 && groups > 0 && heads%groups == 0,
		fault.Format, "q_num_heads must be a positive multiple of kv_num_heads")
	require(n.has(4) == strings.Contains(rule, "gated") && n.has(5) == strings.Contains(rule, "delta"),
		fault.Format, "a gated rule takes decay and a delta rule takes beta, and the rule is %q", rule)
	n.gives(1, n.inputType(either(n.has(3), 3, 0)))
	return func(c *call) []*value {
		dims := ranked(c.in[0], "the query", 3, 3)
		q, k, v := splitHeads(c.in[0], heads), splitHeads(c.in[1], groups), splitHeads(c.in[2], groups)
		batch, steps, features, values := dims[0], dims[1], q.Shape()[3], v.Shape()[3]
		q = scaled(q, either(scale != 0, scale, usualScale(q)))
		q = transpose(reshape(q, batch, groups, heads/groups, steps, features), 3, 0, 1, 2, 4)
		// Each step takes a row of every head.
		rows := func(x *value) *value { return op.ExpandDims.Of(transpose(x, 2, 0, 1, 3), 3) }
		past := sizedOr(c.in[3], "past_state", q.DType(), batch, groups, features, values)
		past = op.As(past, must(graph.Promote(q, past)))
		sweep := op.Sweep{Carry: []*value{past}, Sliced: []*value{q, rows(k), rows(v)}}
		if n.has(4) {
			sweep.Sliced = append(sweep.Sliced, rows(splitHeads(c.in[4], groups)))
		}
		if n.has(5) {
			sweep.Sliced = append(sweep.Sliced, rows(splitHeads(c.in[5], ranked(c.in[5], "beta", 3, 3)[2])))
		}
		out := must(op.Scan(c.outer.Env, sweep, func(in []*value) []*value {
			memory, query, key, written := in[0], in[1], in[2], in[3]
			if n.has(4) {
				decay := in[4]
				memory = op.Mul.Of(memory, op.MatrixTranspose.Of(op.Exp.Of(decay)))
			}
			if n.has(5) {
				rate := in[len(in)-1]
				written = op.Mul.Of(op.Sub.Of(written, op.MatMul.Of(key, memory)), rate)
			}
			memory = op.Add.Of(memory, op.Mul.Of(op.MatrixTranspose.Of(key), written))
			return []*value{memory, op.MatMul.Of(query, memory)}
		}))
		return []*value{transpose(reshape(out[1], steps, batch, heads*values), 1, 0, 2), out[0]}
	}
}
