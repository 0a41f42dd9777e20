package ops

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("BatchNormalization", 1, "F, G, G, N, N -> F, N?, N?, N?, N?", batchNormalization)
	// ONNX Runtime's optimiser writes this operator into models of any opset.
	define("LayerNormalization", 1, "F, G, G? -> F, _?, _?", func(n *Node) kernels {
		axis, epsilon, stash := n.int("axis", -1), n.float("epsilon", 1e-5), stashType(n)
		n.gives(1, stash)
		n.gives(2, stash)
		return func(c *call) []*value {
			x := stashed(c.in[0], stash)
			axes := axesFrom(x, axis)
			out := []*value{op.LayerNorm.Of(x, c.in[1], optional(c.in[2]), axes, epsilon)}
			if n.wants(1) || n.wants(2) {
				out = append(out, op.Mean.Of(x, axes, true), op.Rsqrt.Of(op.Add.Of(op.Var.Of(x, axes, true), epsilon)))
			}
			return out
		}
	})
	define("RMSNormalization", 23, "F, G -> G", func(n *Node) kernel {
		axis, epsilon, stash := n.int("axis", -1), n.float("epsilon", 1e-5), stashType(n)
		return func(c *call) *value {
			return op.RMSNorm.Of(stashed(c.in[0], stash), c.in[1], nil, axesFrom(c.in[0], axis), epsilon)
		}
	})
	define("InstanceNormalization", 1, "F, F, F -> F", func(n *Node) kernel {
		epsilon := n.float("epsilon", 1e-5)
		return func(c *call) *value {
			return op.GroupNorm.Of(c.in[0], max(channels(c.in[0]), 1), c.in[1], c.in[2], epsilon)
		}
	})
	define("GroupNormalization", 18, "F, F, F -> F", func(n *Node) kernel {
		groups, epsilon, stash := n.int("num_groups", 0), n.float("epsilon", 1e-5), stashType(n)
		require(groups > 0, fault.Format, `attribute "num_groups" must be given and positive`)
		return func(c *call) *value {
			x, scale, bias := stashed(c.in[0], stash), c.in[1], c.in[2]
			if n.Opset < 21 { // There is a scale and a bias for each group, not each channel.
				scale, bias = op.Repeat.Of(scale, channels(x)/groups), op.Repeat.Of(bias, channels(x)/groups)
			}
			return op.GroupNorm.Of(x, groups, scale, bias, epsilon)
		}
	})
	define("MeanVarianceNormalization", 9, "F -> F", func(n *Node) kernel {
		axes := either(n.given("axes"), n.ints("axes"), []int{0, 2, 3})
		return func(c *call) *value {
			x := c.in[0]
			return op.Div.Of(op.Sub.Of(x, op.Mean.Of(x, axes, true)), op.Add.Of(op.Std.Of(x, axes, true), 1e-9))
		}
	})
	define("LpNormalization", 1, "F -> F", func(n *Node) kernel {
		axis, order := n.int("axis", -1), n.int("p", 2)
		if order != 1 && order != 2 {
			n.refuse("p = %d is not supported", order)
		}
		return func(c *call) *value { return op.DivNoNaN.Of(c.in[0], op.VectorNorm.Of(c.in[0], axis, true, order)) }
	})
	define("LRN", 1, "F -> F", func(n *Node) kernel {
		size, alpha, beta, bias := n.int("size", 0), n.float("alpha", 1e-4), n.float("beta", 0.75), n.float("bias", 1)
		require(size > 0, fault.Format, `attribute "size" must be given and positive`)
		return func(c *call) *value {
			x := c.in[0]
			squares := pad(checked(op.Square.Of(x)), []int{(size - 1) / 2, size / 2}, []int{1}, "constant", nil)
			energy := op.Sum.Of(op.Windows.Of(squares, size, 1), -1)
			return op.Div.Of(x, op.Pow.Of(op.Add.Of(op.Mul.Of(energy, alpha/float64(size)), bias), beta))
		}
	})
}

func channels(x *value) int { return ranked(x, "the input", 2, shape.MaxRank)[1] }

func batchNormalization(n *Node) kernels {
	epsilon, momentum, perChannel := n.float("epsilon", 1e-5), n.float("momentum", 0.9), n.flag("spatial", true)
	// Before opset 14, it is the outputs that ask for training.
	outputs, test := len(trimmed(n.Proto.Outputs)), n.flag("is_test", false)
	training := n.flag("training_mode", n.Opset < 14 && outputs > 1 && !test)
	if outputs > 1 && !training {
		n.refuse("%d outputs are not supported: the statistics exist only in training", outputs)
	}
	return func(c *call) []*value {
		x, dims := c.in[0], c.in[0].Shape()
		vectors := c.in[1:]
		if x.Rank() == 1 || x.Rank() > 1 && !perChannel {
			x = reshape(x, dims[0], shape.Size(dims[1:]))
			vectors = mapped(vectors, func(v *value) *value { return reshape(v, -1) })
		}
		scale, bias, moments := vectors[0], vectors[1], vectors[2:]
		out := make([]*value, 1)
		if training {
			moments = graph.Results(op.BatchMoments.All(x), 2)
			for i, running := range vectors[2:] {
				out = append(out, op.Add.Of(op.Mul.Of(widened(running), momentum), op.Mul.Of(moments[i], 1-momentum)))
			}
			// What the specification calls the saved variance is, in PyTorch and ONNX Runtime, the inverse deviation.
			out = append(out, moments[0], op.Rsqrt.Of(op.Add.Of(moments[1], epsilon)))
		}
		out[0] = checked(op.BatchNorm.Of(x, moments[0], moments[1], scale, bias, epsilon))
		if x != c.in[0] {
			out[0] = reshape(out[0], dims...)
			for i := 1; i < len(out); i++ {
				out[i] = reshape(out[i], c.in[3].Shape()...)
			}
		}
		return out
	}
}
