package nn

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// HeNormal returns new normal weights with mean 0 and variance 2/fanIn, which keeps the
// scale of activations through layers with Relu. It is also called Kaiming's.
//
// The shape is [outputs, inputs, window...], as for [Linear] and [Conv]. fanIn is the inputs
// times the size of the window, and fanOut is the outputs times that. The result is a pure
// function of the seed, as that of [weft.RandomUniform] is, so give each weight its own.
func HeNormal(seed any, d weft.DType, dims ...int) *weft.Tensor {
	return initial("he_normal", he, normalOf, seed, d, dims)
}

// HeUniform is [HeNormal] with a uniform distribution of the same variance.
func HeUniform(seed any, d weft.DType, dims ...int) *weft.Tensor {
	return initial("he_uniform", he, uniformOf, seed, d, dims)
}

// GlorotNormal is [HeNormal] with variance 2/(fanIn+fanOut), which suits layers with
// Tanh or with no activation. It is also called Xavier's.
func GlorotNormal(seed any, d weft.DType, dims ...int) *weft.Tensor {
	return initial("glorot_normal", glorot, normalOf, seed, d, dims)
}

// GlorotUniform is [GlorotNormal] with a uniform distribution of the same variance.
func GlorotUniform(seed any, d weft.DType, dims ...int) *weft.Tensor {
	return initial("glorot_uniform", glorot, uniformOf, seed, d, dims)
}

// scheme gives the variance of weights with a window of one element.
type scheme func(outputs, inputs float64) float64

func he(_, inputs float64) float64 { return 2 / inputs }

func glorot(outputs, inputs float64) float64 { return 2 / (inputs + outputs) }

// distribution draws numbers with mean 0.
type distribution func(variance float64, seed any, d weft.DType, dims []int) *weft.Tensor

func normalOf(variance float64, seed any, d weft.DType, dims []int) *weft.Tensor {
	return weft.RandomNormal(seed, d, dims...).Mul(math.Sqrt(variance))
}

func uniformOf(variance float64, seed any, d weft.DType, dims []int) *weft.Tensor {
	return weft.RandomUniform(seed, d, dims...).Sub(0.5).Mul(math.Sqrt(12 * variance))
}

func initial(name string, s scheme, draw distribution, seed any, d weft.DType, dims []int) *weft.Tensor {
	if len(dims) < 2 {
		return bridge.Tensor(graph.Failed(name,
			fault.New(fault.Shape, "the shape must be [outputs, inputs, window...], not %v", dims)))
	}
	variance := s(float64(dims[0]), float64(dims[1]))
	for _, size := range dims[2:] {
		variance /= float64(size)
	}
	if dtype.Type(d).IsNarrowFloat() {
		// Drawn in so few bits, uniform numbers would have a mean well below 0.
		return draw(variance, seed, weft.Float32, dims).Cast(d)
	}
	return draw(variance, seed, d, dims)
}
