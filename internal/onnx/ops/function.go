package ops

import (
	"math"
	"strings"

	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// parametric is a function of each element, with a default for each parameter that it uses.
type parametric struct {
	apply    func(x *value, alpha, beta float64) *value
	defaults []float32
}

func fixed(o *graph.Op) parametric {
	return parametric{apply: func(x *value, _, _ float64) *value { return o.Of(x) }}
}

// namedFunctions are the activations that an attribute can name, in lower case.
var namedFunctions = map[string]parametric{
	"relu": fixed(&op.Relu), "tanh": fixed(&op.Tanh), "sigmoid": fixed(&op.Sigmoid), "softplus": fixed(&op.Softplus),
	"softsign":        {softsign, nil},
	"elu":             {elu, []float32{1}},
	"celu":            {celu, []float32{1}},
	"selu":            {selu, []float32{seluAlpha, seluGamma}},
	"leakyrelu":       {leakyRelu, []float32{0.01}},
	"thresholdedrelu": {thresholdedRelu, []float32{1}},
	"hardsigmoid":     {hardSigmoid, []float32{0.2, 0.5}},
	"affine":          {affine, []float32{1, 0}},
	"scaledtanh": {
		func(x *value, a, b float64) *value { return scaled(op.Tanh.Of(scaled(x, b)), a) }, []float32{1, 1},
	},
	"parametricsoftplus": {
		func(x *value, a, b float64) *value { return scaled(op.Softplus.Of(scaled(x, b)), a) }, []float32{1, 1},
	},
	"clip": {
		func(x *value, a, b float64) *value { return op.Clip.Of(x, a, b) },
		[]float32{-math.MaxFloat32, math.MaxFloat32},
	},
}

func softsign(x *value, _, _ float64) *value { return op.Div.Of(x, op.Add.Of(op.Abs.Of(x), 1)) }

func elu(x *value, alpha, _ float64) *value { return op.Elu.Of(x, alpha) }

func celu(x *value, alpha, _ float64) *value {
	return op.Add.Of(op.Relu.Of(x), op.Mul.Of(op.Expm1.Of(op.Div.Of(op.Minimum.Of(x, 0), alpha)), alpha))
}

const seluAlpha, seluGamma = 1.67326319217681884765625, 1.05070102214813232421875

func selu(x *value, alpha, gamma float64) *value { return op.Mul.Of(op.Elu.Of(x, alpha), gamma) }

func leakyRelu(x *value, alpha, _ float64) *value { return op.LeakyRelu.Of(x, alpha) }

func thresholdedRelu(x *value, alpha, _ float64) *value {
	return op.Where.Of(op.Greater.Of(x, alpha), x, 0)
}

func swish(x *value, alpha, _ float64) *value { return op.Mul.Of(x, op.Sigmoid.Of(scaled(x, alpha))) }

func affine(x *value, alpha, beta float64) *value { return op.Add.Of(op.Mul.Of(x, alpha), beta) }

func hardSigmoid(x *value, alpha, beta float64) *value {
	return op.Clip.Of(affine(x, alpha, beta), 0, 1)
}

// namedFunction returns an activation with the given parameters, and defaults for the rest.
// No name means no activation.
func namedFunction(n *Node, name string, given []float32) func(*value) *value {
	f, known := namedFunctions[strings.ToLower(name)]
	if !known {
		if name != "" {
			n.refuse("activation %q is not supported", name)
		}
		return func(x *value) *value { return x }
	}
	var parameters [2]float32
	copy(parameters[:], f.defaults)
	copy(parameters[:], given)
	return func(x *value) *value { return f.apply(x, float64(parameters[0]), float64(parameters[1])) }
}
