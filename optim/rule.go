package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft"
)

// SGD returns gradient descent: each step subtracts the rate times the gradient. It takes
// [Momentum] or [Nesterov], and [WeightDecay]. The package's comment says what a rate may be.
func SGD[P any](rate any, opts ...Option) Optimizer[P] {
	return Optimizer[P]{rule{name: sgd}.with(rate, opts)}
}

// Adam returns the optimiser of Kingma and Ba, which divides the decaying mean of each
// gradient by the root of its decaying mean square. It takes [Betas], [Epsilon] and [WeightDecay].
func Adam[P any](rate any, opts ...Option) Optimizer[P] {
	return Optimizer[P]{adamRule(adam, 0).with(rate, opts)}
}

// AdamW is [Adam] whose [WeightDecay], 0.01 by default, does not pass through the means:
// each step shrinks the parameters by the rate times the decay.
func AdamW[P any](rate any, opts ...Option) Optimizer[P] {
	return Optimizer[P]{adamRule(adamW, 0.01).with(rate, opts)}
}

// The names of the rules, as errors give them.
const sgd, adam, adamW = "sgd", "adam", "adamw"

// rule is an optimiser, whatever its parameters. It has only plain fields, a tensor and a
// function, so an optimiser may be an input of a compiled function.
type rule struct {
	name     string
	rate     rate
	momentum float64 // Also the first beta of Adam.
	beta2    float64
	epsilon  float64
	decay    float64
	nesterov bool
	problem  string // What is wrong with the options, if anything.
}

func adamRule(name string, decay float64) rule {
	return rule{name: name, momentum: 0.9, beta2: 0.999, epsilon: 1e-8, decay: decay}
}

func (r rule) with(rate any, opts []Option) rule {
	r.rate = rateOf(rate)
	for _, o := range opts {
		switch {
		case o.apply == nil:
		case !slices.Contains(o.rules, r.name):
			r.problem = fmt.Sprintf("the option %s does not apply", o.name)
		case o.problem != "":
			r.problem = o.name + " " + o.problem
		default:
			o.apply(&r)
		}
	}
	return r
}

func (r rule) check() error {
	switch {
	case r.name == "":
		return fmt.Errorf("%w: an optimiser must come from SGD, Adam or AdamW", weft.ErrArgument)
	case r.problem != "":
		return fmt.Errorf("%w: %s", weft.ErrArgument, r.problem)
	}
	return r.rate.check()
}

func (r rule) adaptive() bool { return r.name != sgd }

func (r rule) hasMomentum() bool { return r.adaptive() || r.momentum != 0 }

// factors are the scalars that all parameters share in one step.
type factors struct {
	rate *weft.Tensor
	// The means of Adam start at zero, so after few steps they are only this share of the truth.
	meanShare, squareShare *weft.Tensor
}

// factorsAt returns the factors for the step that follows so many, in the type of that count.
func (r rule) factorsAt(steps *weft.Tensor) (factors, error) {
	rate, err := r.rate.at(steps)
	if err != nil || !r.adaptive() {
		return factors{rate: rate}, err
	}
	// Written as 1 - β^t, this would lose four digits to β = 0.999.
	share := func(beta float64) *weft.Tensor { return steps.Add(1).Mul(math.Log(beta)).Expm1().Neg() }
	return factors{rate, share(r.momentum), share(r.beta2)}, nil
}

func (f factors) as(d weft.DType) factors {
	if f.meanShare == nil {
		return factors{rate: as(f.rate, d)}
	}
	return factors{as(f.rate, d), as(f.meanShare, d), as(f.squareShare, d)}
}

// moving is a parameter in its working type, with those parts of the state that the rule has.
type moving struct{ value, momentum, square *weft.Tensor }

func (r rule) update(x moving, grad *weft.Tensor, f factors) moving {
	switch {
	case r.decay == 0:
	case r.name == adamW:
		x.value = x.value.Sub(x.value.Mul(f.rate.Mul(r.decay)))
	default:
		grad = grad.Add(x.value.Mul(r.decay))
	}
	direction := grad
	switch {
	case r.adaptive():
		x.momentum = x.momentum.Mul(r.momentum).Add(grad.Mul(1 - r.momentum))
		x.square = x.square.Mul(r.beta2).Add(squaredMagnitude(grad).Mul(1 - r.beta2))
		direction = x.momentum.Div(x.square.Div(f.squareShare).Sqrt().Add(r.epsilon).Mul(f.meanShare))
	case r.hasMomentum():
		x.momentum = x.momentum.Mul(r.momentum).Add(grad)
		direction = x.momentum
		if r.nesterov {
			direction = grad.Add(x.momentum.Mul(r.momentum))
		}
	}
	x.value = x.value.Sub(direction.Mul(f.rate))
	return x
}

func squaredMagnitude(t *weft.Tensor) *weft.Tensor {
	if isComplex(t.DType()) {
		return t.Real().Square().Add(t.Imag().Square())
	}
	return t.Square()
}
