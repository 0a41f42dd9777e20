package optim

import (
	"fmt"
	"math"
)

// Option is a setting of an optimiser. Each optimiser lists its options, and any other is an error.
type Option struct {
	name    string
	rules   []string // Those that take it.
	problem string   // What is wrong with its numbers, if anything.
	apply   func(*rule)
}

// Momentum makes [SGD] step along the sum of the gradients so far, in which each step
// multiplies the earlier ones by a factor from 0 up to 1, such as 0.9.
func Momentum(factor float64) Option {
	return Option{"Momentum", []string{sgd}, below(1, factor), func(r *rule) { r.momentum, r.nesterov = factor, false }}
}

// Nesterov is [Momentum] that looks a step ahead: it goes along the gradient plus the factor times that sum.
func Nesterov(factor float64) Option {
	return Option{"Nesterov", []string{sgd}, below(1, factor), func(r *rule) { r.momentum, r.nesterov = factor, true }}
}

// Betas gives the factors, from 0 up to 1, by which the mean of the gradients and that of
// their squares decay in each step. They are 0.9 and 0.999 by default.
func Betas(mean, square float64) Option {
	return Option{"Betas", []string{adam, adamW}, below(1, mean, square), func(r *rule) {
		r.momentum, r.beta2 = mean, square
	}}
}

// Epsilon is added to the root of the mean square before Adam divides by it. It is 1e-8 by default.
func Epsilon(eps float64) Option {
	return Option{"Epsilon", []string{adam, adamW}, below(math.Inf(1), eps), func(r *rule) { r.epsilon = eps }}
}

// WeightDecay pulls the parameters towards zero. [SGD] and [Adam] add this multiple of a
// parameter to its gradient, and [AdamW] shrinks the parameter itself.
func WeightDecay(decay float64) Option {
	return Option{"WeightDecay", []string{sgd, adam, adamW}, below(math.Inf(1), decay), func(r *rule) {
		r.decay = decay
	}}
}

// below says what is wrong unless all the numbers are at least 0 and less than a bound.
func below(bound float64, numbers ...float64) (problem string) {
	for _, x := range numbers {
		switch {
		case x >= 0 && x < bound:
		case math.IsInf(bound, 1):
			return fmt.Sprintf("must be finite and not negative, and is %v", x)
		default:
			return fmt.Sprintf("must be at least 0 and less than %v, and is %v", bound, x)
		}
	}
	return ""
}
