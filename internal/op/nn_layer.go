package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The simple layers, and the activations that are written with other ops.
var (
	Linear, Dropout                                              graph.Op
	Silu, Mish, GeluTanh, HardSigmoid, HardSwish, LeakyRelu, Elu graph.Op
)

func init() {
	define(&Linear, definition{
		Name: "linear", Doc: "x @ weight.T + bias, for weight [outputs, inputs].",
		Params: params(graph.Tensor("x"), graph.Tensor("weight"), graph.Tensor("bias").Or(nil)),
		Types:  dtype.Numeric, Compose: linear,
	})
	defineSized(&Dropout, definition{
		Name: "dropout",
		Doc: "x with each element zeroed at a rate, as an integer seed decides, " +
			"and the others scaled to keep the mean.",
		Params: params(graph.Tensor("x"), graph.Float("rate"), graph.Tensor("seed")),
		Types:  dtype.Numeric, Infer: dropoutType,
	}, dropout)
	activation(&Silu, definition{Name: "silu", Synonyms: synonyms("swish"), Doc: "x * sigmoid(x)."},
		func(_ *call, x *value) *value { return steered(siluRule, Mul.Of(x, Sigmoid.Of(x)), x) })
	activation(&Mish, definition{Name: "mish", Doc: "x * tanh(softplus(x))."},
		func(_ *call, x *value) *value { return steered(mishRule, Mul.Of(x, Tanh.Of(Softplus.Of(x))), x) })
	activation(&GeluTanh, definition{Name: "gelu_tanh", Doc: "The approximation of gelu by tanh."},
		func(_ *call, x *value) *value {
			return steered(geluTanhRule, Mul.Of(x, Sigmoid.Of(geluCubic(x, 1))), x)
		})
	activation(&HardSigmoid, definition{Name: "hard_sigmoid", Doc: "x/6 + 1/2, limited to the range from 0 to 1."},
		func(_ *call, x *value) *value { return Div.Of(Clip.Of(Add.Of(x, 3), 0, 6), 6) })
	activation(&HardSwish, definition{Name: "hard_swish", Doc: "x * hard_sigmoid(x)."},
		func(_ *call, x *value) *value { return steered(hardSwishRule, Mul.Of(x, HardSigmoid.Of(x)), x) })
	activation(&LeakyRelu, definition{
		Name:   "leaky_relu",
		Doc:    "x where it is positive, and otherwise slope * x.",
		Params: params(graph.Float("slope").Or(0.01)),
	},
		func(c *call, x *value) *value { return Where.Of(Greater.Of(x, 0), x, Mul.Of(x, c.Float("slope"))) })
	activation(&Elu, definition{
		Name:   "elu",
		Doc:    "x where it is positive, and otherwise alpha * (exp(x) - 1).",
		Params: params(graph.Float("alpha").Or(1)),
	},
		func(c *call, x *value) *value {
			// The branch that is not taken must not overflow, or its gradient is NaN.
			positive := Greater.Of(x, 0)
			return Where.Of(positive, x, Mul.Of(Expm1.Of(Where.Of(positive, 0, x)), c.Float("alpha")))
		})
}

// geluCubic returns the u for which gelu_tanh is x * sigmoid(u), with its cubic term taken
// so many times. Unlike (1 + tanh(u/2))/2, the sigmoid does not cancel for negative u.
func geluCubic(x *value, times float64) *value {
	const rate = 2 * math.Sqrt2 / math.SqrtPi
	return Mul.Of(x, Add.Of(Mul.Of(Square.Of(x), times*0.044715*rate), rate))
}

// The gradients of the gated activations. Op by op they would multiply g by x, which may overflow.
var (
	siluRule = elementRule("silu", func(x, g *value) *value {
		x = saturated(x)
		return timesGateSlope(g, x, x)
	})
	geluTanhRule = elementRule("gelu_tanh", func(x, g *value) *value {
		x = saturated(x)
		return timesGateSlope(g, geluCubic(x, 1), geluCubic(x, 3))
	})
	hardSwishRule = elementRule("hard_swish", func(x, g *value) *value {
		return Mul.Of(g, Where.Of(Less.Of(x, -3), 0, Where.Of(Greater.Of(x, 3), 1, Add.Of(Div.Of(x, 3), 0.5))))
	})
	mishRule = elementRule("mish", func(x, g *value) *value {
		// With e = exp(x), the slope is e·p/q². From 20 on it is 1 in every type.
		x = Minimum.Of(saturated(x), 20)
		h := Exp.Of(Mul.Of(x, 0.5))
		e, negative := Square.Of(h), Less.Of(x, 0)
		linear := Mul.Of(Add.Of(x, 1), 4)
		p := Add.Of(linear, Mul.Of(e, Add.Of(Add.Of(linear, 2), Mul.Of(e, Add.Of(e, 4)))))
		q := Add.Of(Mul.Of(e, Add.Of(e, 2)), 2)
		return Mul.Of(Mul.Of(g, Where.Of(negative, h, 1)), Mul.Of(Where.Of(negative, h, e), Div.Of(p, Square.Of(q))))
	})
)

// timesGateSlope returns g times the slope of x * sigmoid(u), where growth is x * du/dx.
func timesGateSlope(g, u, growth *value) *value {
	s := logisticOf(u)
	closed := Div.Of(Where.Of(s.negative, 1, Square.Of(s.decay)), s.total)
	return s.times(g, Add.Of(Mul.Of(growth, closed), 1))
}

// activation defines a function of each element, which rounds half floats once.
func activation(o *graph.Op, d definition, f func(c *call, x *value) *value) {
	d.Params, d.Types, d.Fused = append(params(graph.Tensor("x")), d.Params...), dtype.Numeric, true
	d.Compose = func(c *call) *value { return As(f(c, widened(c.In[0])), c.In[0].DType().Partner()) }
	define(o, d)
}

func linear(c *call) *value {
	x, weight, bias := c.In[0], c.In[1], c.Tensor("bias")
	if x.Rank() == 0 || weight.Rank() != 2 {
		return graph.Carry(weightFault(c, fault.Shape, "the input needs an axis and the weight two"))
	}
	if _, ok := shape.Unify(x.Shape()[x.Rank()-1], weight.Shape()[1]); !ok {
		return graph.Carry(weightFault(c, fault.Shape, "their last axes differ"))
	}
	y := MatMul.Of(x, Transpose.Of(weight))
	if bias == nil {
		return y
	}
	if err := checkChannels("bias", bias, []int{1, weight.Shape()[0]}); err != nil {
		return graph.Carry(err)
	}
	return Add.Of(y, bias)
}

func dropoutType(c *call) (graph.Type, error) {
	x, seed, rate := c.In[0], c.In[1], c.Float("rate")
	switch {
	case !(rate >= 0 && rate <= 1):
		return graph.Type{}, fault.New(fault.Argument, "the rate must be from 0 to 1, not %v", rate)
	case seed.Rank() != 0 || !seed.DType().IsInteger():
		return graph.Type{}, fault.New(fault.Argument, "the seed must be one integer, not %s%s",
			seed.DType(), shape.Format(seed.Shape()))
	}
	return graph.Type{DType: x.DType().Partner(), Shape: x.Shape()}, nil
}

// dropout takes its seed as an operand, so one compiled program draws a new mask
// at each step.
func dropout(c *call, result graph.Type) *value {
	rate, scale := c.Float("rate"), 0.0
	if rate < 1 {
		scale = 1 / (1 - rate)
	}
	dropped := Less.Of(RandomUniform.Of(c.In[1], result.Shape, dtype.Float32), rate)
	return Where.Of(dropped, 0, Mul.Of(As(c.In[0], result.DType), scale))
}
