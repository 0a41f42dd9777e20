package ops

import (
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

// activation defines a function of each element, and of two float attributes at most.
func activation(name string, since int, f func(x *value, a, b float64) *value, attributes ...floatAttribute) {
	define(name, since, "F -> F", func(n *Node) kernel {
		var values [2]float64
		for i, a := range attributes {
			values[i] = n.float(a.name, a.otherwise)
		}
		return func(c *call) *value { return f(c.in[0], values[0], values[1]) }
	})
}

type floatAttribute struct {
	name      string
	otherwise float32
}

func init() {
	alpha := func(otherwise float32) floatAttribute { return floatAttribute{"alpha", otherwise} }
	activation("Selu", 1, selu, alpha(1.6732), floatAttribute{"gamma", 1.0507})
	activation("Selu", 6, selu, alpha(seluAlpha), floatAttribute{"gamma", seluGamma})
	activation("Elu", 1, elu, alpha(1))
	activation("LeakyRelu", 1, leakyRelu, alpha(0.01))
	activation("Celu", 12, celu, alpha(1))
	activation("ThresholdedRelu", 1, thresholdedRelu, alpha(1))
	activation("Swish", 24, swish, alpha(1))
	activation("Softsign", 1, softsign)
	activation("HardSigmoid", 1, hardSigmoid, alpha(0.2), floatAttribute{"beta", 0.5})

	define("Gelu", 20, "F -> F", func(n *Node) kernel {
		gelu := either(n.choice("approximate", "none", "tanh") == "tanh", &op.GeluTanh, &op.Gelu)
		return func(c *call) *value { return gelu.Of(c.in[0]) }
	})
	define("Shrink", 9, "N -> N", func(n *Node) kernel {
		bias, limit := n.float("bias", 0), n.float("lambd", 0.5)
		return func(c *call) *value {
			x := widened(c.in[0])
			return op.Where.Of(op.Less.Of(x, -limit), op.Add.Of(x, bias),
				op.Where.Of(op.Greater.Of(x, limit), op.Sub.Of(x, bias), 0))
		}
	})
	define("PRelu", 1, "N, N -> N", func(n *Node) kernel {
		return func(c *call) *value {
			x, slope := c.in[0], c.in[1]
			if n.Opset < 7 && slope.Rank() == 1 && x.Rank() > 1 {
				slope = along(slope, 1, x.Rank()) // Before broadcasting, a vector has a slope for each channel.
			}
			return op.Where.Of(op.Less.Of(x, 0), op.Mul.Of(x, slope), x)
		}
	})
	for name, f := range map[string]func(x *value, axes []int) *value{
		"Softmax":    func(x *value, axes []int) *value { return op.Softmax.Of(x, axes) },
		"LogSoftmax": func(x *value, axes []int) *value { return op.LogSoftmax.Of(x, axes) },
		"Hardmax":    hardmax,
	} {
		// Before opset 13, these act on all the axes from the given one on.
		define(name, 1, "F -> F", func(n *Node) kernel {
			axis := n.int("axis", 1)
			return func(c *call) *value { return f(c.in[0], axesFrom(c.in[0], axis)) }
		})
		define(name, 13, "F -> F", func(n *Node) kernel {
			axis := n.int("axis", -1)
			return func(c *call) *value { return f(c.in[0], []int{axisOf(c.in[0], axis)}) }
		})
	}
}

// hardmax marks the first greatest element over adjacent axes.
func hardmax(x *value, axes []int) *value {
	dims := x.Shape()
	if shape.Size(dims) == 0 {
		return x
	}
	rows := reshape(x, shape.Size(dims[:axes[0]]), shape.Size(shape.Pick(dims, axes)), -1)
	return reshape(op.Equal.Of(along(op.Positions.Of(rows, 1), 1, 3), op.ArgMax.Of(rows, 1, true)), dims...)
}
