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
		func(_ *call, x *value) *value { return Mul.Of(x, Sigmoid.Of(x)) })
	activation(&Mish, definition{Name: "mish", Doc: "x * tanh(softplus(x))."},
		func(_ *call, x *value) *value { return Mul.Of(x, Tanh.Of(Softplus.Of(x))) })
	activation(&GeluTanh, definition{Name: "gelu_tanh", Doc: "The approximation of gelu by tanh."},
		func(_ *call, x *value) *value {
			// (1 + tanh(u))/2 is sigmoid(2u), which does not cancel for negative u.
			rate := 2 * math.Sqrt(2/math.Pi)
			return Mul.Of(x, Sigmoid.Of(Mul.Of(x, Add.Of(Mul.Of(Square.Of(x), 0.044715*rate), rate))))
		})
	activation(&HardSigmoid, definition{Name: "hard_sigmoid", Doc: "x/6 + 1/2, limited to the range from 0 to 1."},
		func(_ *call, x *value) *value { return Div.Of(Clip.Of(Add.Of(x, 3), 0, 6), 6) })
	activation(&HardSwish, definition{Name: "hard_swish", Doc: "x * hard_sigmoid(x)."},
		func(_ *call, x *value) *value { return Mul.Of(x, HardSigmoid.Of(x)) })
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

// activation defines a function of each element, which rounds half floats once.
func activation(o *graph.Op, d definition, f func(c *call, x *value) *value) {
	d.Params, d.Types = append(params(graph.Tensor("x")), d.Params...), dtype.Numeric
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
