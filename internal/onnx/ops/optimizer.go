package ops

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

// update returns a parameter x and its states after one step, given the
// learning rate, the number of steps so far and x's regularised gradient.
type update func(rate, steps, x, gradient *value, states []*value) []*value

// optimizer defines an operator whose inputs after the rate and the step count
// are all parameters, all their gradients, and then all of each state.
func optimizer(name string, states int, build func(n *Node) update) {
	define("ai.onnx.preview.training:"+name, 1, "G, int, F... -> F...", func(n *Node) kernels {
		step, decay, count := build(n), n.float("norm_coefficient", 0), len(n.Proto.Outputs)/(1+states)
		require(len(n.Inputs) == 2+count*(2+states) && len(n.Proto.Outputs) == count*(1+states), fault.Format,
			"%d inputs do not suit %d outputs", len(n.Inputs), len(n.Proto.Outputs))
		return func(c *call) []*value {
			out := make([]*value, len(n.Proto.Outputs))
			for i := range count {
				var own []*value
				for at := 2 + i; at < len(c.in); at += count {
					own = append(own, c.in[at])
				}
				gradient := op.Add.Of(op.Mul.Of(own[0], decay), own[1])
				for j, y := range step(scalar(c.in[0]), scalar(c.in[1]), own[0], gradient, own[2:]) {
					out[j*count+i] = y
				}
			}
			return out
		}
	})
}

func init() {
	blend := func(a *value, p any, b *value, q any) *value { return op.Add.Of(op.Mul.Of(a, p), op.Mul.Of(b, q)) }
	adapted := func(rate, x, direction, squares *value, epsilon float64) *value {
		return op.Sub.Of(x, op.Div.Of(op.Mul.Of(rate, direction), op.Add.Of(op.Sqrt.Of(squares), epsilon)))
	}
	optimizer("Adagrad", 1, func(n *Node) update {
		decay, epsilon := n.float("decay_factor", 0), n.float("epsilon", 1e-6)
		return func(rate, steps, x, gradient *value, states []*value) []*value {
			squares := op.Add.Of(states[0], op.Square.Of(gradient))
			return []*value{
				adapted(op.Div.Of(rate, op.Add.Of(op.Mul.Of(steps, decay), 1)), x, gradient, squares, epsilon), squares,
			}
		}
	})
	optimizer("Adam", 2, func(n *Node) update {
		alpha, beta := n.float("alpha", 0.9), n.float("beta", 0.999)
		epsilon, shrink := n.float("epsilon", 1e-6), n.float("norm_coefficient_post", 0)
		return func(rate, steps, x, gradient *value, states []*value) []*value {
			mean := blend(states[0], alpha, gradient, 1-alpha)
			squares := blend(states[1], beta, op.Square.Of(gradient), 1-beta)
			correction := op.Div.Of(op.Sqrt.Of(op.Sub.Of(1, op.Pow.Of(beta, steps))),
				op.Sub.Of(1, op.Pow.Of(alpha, steps)))
			rate = op.Mul.Of(rate, op.Where.Of(op.Greater.Of(steps, 0), correction, 1))
			return []*value{scaled(adapted(rate, x, mean, squares, epsilon), 1-shrink), mean, squares}
		}
	})
	optimizer("Momentum", 1, func(n *Node) update {
		n.need("alpha", "beta", "mode")
		alpha, beta := n.float("alpha", 0), n.float("beta", 0)
		nesterov := n.choice("mode", "standard", "nesterov") == "nesterov"
		return func(rate, steps, x, gradient *value, states []*value) []*value {
			velocity := blend(states[0], alpha, gradient, op.Where.Of(op.Greater.Of(steps, 0), beta, 1.0))
			direction := velocity
			if nesterov {
				direction = blend(gradient, 1, velocity, alpha)
			}
			return []*value{op.Sub.Of(x, op.Mul.Of(rate, direction)), velocity}
		}
	})
}
