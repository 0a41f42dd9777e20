package optim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft/weft"
)

// Schedule gives the learning rate for the step that follows so many, from 0 on. An optimiser
// passes that count as a float scalar, which may be traced. A constant rate is just a number.
type Schedule = func(steps *weft.Tensor) *weft.Tensor

// WarmUp rises in a straight line from 0, over a number of steps, to the start of another
// rate, which then begins. That is a number, a scalar tensor or a [Schedule].
func WarmUp(length int, then any) Schedule {
	after := rateOf(then)
	return schedule("warm_up", cmp.Or(length, 1), nil, func(steps *weft.Tensor) *weft.Tensor {
		full, err := after.at(steps.Sub(length).Maximum(0))
		if err != nil {
			return failed("warm_up", err)
		}
		return weft.Where(steps.Less(length), full.Mul(steps.Div(max(length, 1))), full)
	})
}

// Cosine goes from one rate to another along half a wave, over a number of steps, and stays there.
func Cosine(from, to float64, length int) Schedule {
	return schedule("cosine", length, []float64{from, to}, func(steps *weft.Tensor) *weft.Tensor {
		// The squared sine of half the angle stays accurate where 1 + cos would cancel.
		left := steps.Neg().Add(length).Maximum(0).Div(length)
		return left.Mul(math.Pi / 2).Sin().Square().Mul(from - to).Add(to)
	})
}

// Decay starts at a rate, and multiplies it by a factor after every so many steps. With
// every set to 1, that is exponential decay.
func Decay(from, factor float64, every int) Schedule {
	return schedule("decay", every, []float64{from, factor}, func(steps *weft.Tensor) *weft.Tensor {
		times := steps.FloorDiv(every)
		// In float32, a factor as near to 1 as 0.99999 loses most of its effect's digits, and its logarithm none.
		return weft.Where(times.Equal(0), 1, times.Mul(math.Log(factor)).Exp()).Mul(from)
	})
}

// schedule returns s, or one that fails if its length or its other numbers make no sense.
func schedule(name string, length int, numbers []float64, s Schedule) Schedule {
	var err error
	if problem := below(math.Inf(1), numbers...); problem != "" {
		err = fmt.Errorf("%w: a rate or a factor %s", weft.ErrArgument, problem)
	} else if length < 1 {
		err = fmt.Errorf("%w: it cannot take %d steps", weft.ErrArgument, length)
	}
	return func(steps *weft.Tensor) *weft.Tensor {
		switch {
		case err != nil:
			return failed(name, err)
		case realType(steps.DType()) == 0:
			steps = steps.Cast(weft.Float64)
		}
		return s(steps)
	}
}

// rate is a learning rate, which is either fixed or varying.
type rate struct {
	fixed   *weft.Tensor // A Go number is kept so too: as an input, another one then needs no new trace.
	varying Schedule
	problem string
}

func rateOf(given any) rate {
	switch given := given.(type) {
	case Schedule:
		return rate{varying: given}
	case *weft.Tensor:
		return rate{fixed: given}
	}
	fixed := weft.From(given)
	x, err := weft.Item[float64](fixed.Cast(weft.Float64))
	if err != nil {
		return rate{problem: fmt.Sprintf("must be a number, a scalar tensor or a Schedule, not %T", given)}
	}
	return rate{fixed: fixed, problem: below(math.Inf(1), x)}
}

func (r rate) check() error {
	switch {
	case r.problem != "":
		return fmt.Errorf("%w: the rate %s", weft.ErrArgument, r.problem)
	case r.fixed == nil && r.varying == nil:
		return fmt.Errorf("%w: the rate is nil", weft.ErrArgument)
	}
	return nil
}

// at returns the rate after so many steps, in the type of that count.
func (r rate) at(steps *weft.Tensor) (*weft.Tensor, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	t := r.fixed
	if r.varying != nil {
		t = r.varying(steps)
	}
	switch {
	case t.Err() != nil:
		return nil, fmt.Errorf("the rate: %w", t.Err())
	case t.Rank() != 0 && !sameShape(t, steps): // A schedule may be asked for many steps at once.
		return nil, fmt.Errorf("%w: the rate must be a scalar, not %s", weft.ErrShape, t.Type())
	case isComplex(t.DType()) || t.DType() == weft.String || t.DType() == weft.Bool:
		return nil, fmt.Errorf("%w: the rate must be a real number, not %s", weft.ErrDType, t.DType())
	}
	return as(t, steps.DType()), nil
}
