package nn_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// fusedSize is enough elements for an eager composite to run as one program.
const fusedSize = 1<<16 + 3

func TestLargeCompositesOnATapeHaveTheDerivativesOfTheirFormulas(t *testing.T) {
	r := seeded()
	x, target, weights := random(r, fusedSize), random(r, fusedSize), random(r, fusedSize)
	for name, c := range map[string]struct {
		f       func(x tensor) tensor
		formula func(x, target float64) (y, slope, curvature float64)
	}{
		"silu": {nn.Silu, func(x, _ float64) (_, _, _ float64) {
			s := 1 / (1 + math.Exp(-x))
			return x * s, s + x*s*(1-s), s * (1 - s) * (2 + x*(1-2*s))
		}},
		"elu": {func(x tensor) tensor { return nn.Elu(x, 0.5) }, func(x, _ float64) (_, _, _ float64) {
			if x > 0 {
				return x, 1, 0
			}
			return math.Expm1(x) / 2, math.Exp(x) / 2, math.Exp(x) / 2
		}},
		"error of the second operand": {
			func(x tensor) tensor { return nn.MeanSquaredError(target.tensor(), x, nn.PerExample()) },
			func(x, target float64) (_, _, _ float64) { return (x - target) * (x - target), 2 * (x - target), 2 },
		},
		"entropy of one tensor as both operands": {
			func(x tensor) tensor { return nn.BinaryCrossEntropy(x, x, nn.PerExample()) },
			func(x, _ float64) (_, _, _ float64) {
				s := 1 / (1 + math.Exp(-x))
				return math.Log1p(math.Exp(x)) - x*x, s - 2*x, s*(1-s) - 2
			},
		},
	} {
		y, slopes, curvatures := zeros(fusedSize), zeros(fusedSize), zeros(fusedSize)
		for i, weight := range weights.data {
			value, slope, curvature := c.formula(x.data[i], target.data[i])
			y.data[i], slopes.data[i], curvatures.data[i] = value, weight*slope, weight*curvature
		}
		out, pullback := weft.VJP(c.f, x.tensor())
		near(t, name, out, y, 1e-12)
		near(t, name+", pulled back", pullback(weights.tensor()), slopes, 1e-12)
		first, pullback := weft.VJP(func(x tensor) tensor {
			_, g := weft.Grad(func(x tensor) tensor { return c.f(x).Mul(weights.tensor()) }, x)
			return g
		}, x.tensor())
		near(t, name+", first order", first, slopes, 1e-12)
		near(t, name+", second order", pullback(weft.OnesLike(first)), curvatures, 1e-12)
	}
}

func TestOneResultOfALargeCompositeHasItsOwnGradient(t *testing.T) {
	x, want := random(seeded(), fusedSize, 1), zeros(fusedSize, 1)
	centre := mean(x, fusedSize).data[0]
	for i, v := range x.data {
		want.data[i] = 2 * (v - centre)
	}
	_, got := weft.Grad(func(x tensor) tensor {
		_, variance := nn.BatchMoments(x)
		return variance.Mul(fusedSize)
	}, x.tensor())
	near(t, "slopes of the variance", got, want, 1e-12)
}

func TestTheGradientOfALargeHalfFloatIsNotRoundedBetweenComposites(t *testing.T) {
	// The gradient for the inner result is 2^-30, which is zero as a float16.
	_, got := weft.Grad(func(x tensor) tensor {
		return nn.LeakyRelu(nn.LeakyRelu(x, 0x1p15), 0x1p-15).Mul(0x1p-15)
	}, weft.From(-1).Cast(weft.Float16).BroadcastTo(fusedSize))
	want := zeros(fusedSize)
	for i := range want.data {
		want.data[i] = 0x1p-15
	}
	near(t, "slopes", got, want, 0)
}
