package optim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft"
)

// failed returns a tensor that carries an error, as the result of an op that refuses to run.
func failed(name string, err error) *weft.Tensor {
	return weft.Op{
		Name:  cmp.Or(name, "optim"),
		Infer: func([]weft.Type) (weft.Type, error) { return weft.Type{}, err },
		Run:   func(context.Context, []*weft.Tensor) (*weft.Tensor, error) { return nil, err },
	}.Apply(0)
}

// allFailed returns a structure with a failure in place of each of its tensors.
func allFailed[T any](failure *weft.Tensor, structure T) T {
	return weft.Map(func(*weft.Tensor) *weft.Tensor { return failure }, structure)
}

// carried returns the first error that one of the tensors carries. It wraps the error, which
// [failed] would otherwise move from its own op and line to the optimiser's.
func carried(tensors weft.Values) error {
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if err := tensors[name].Err(); err != nil {
			return fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	return nil
}

func checkGradients(params, grads weft.Values) error {
	for _, name := range slices.Sorted(maps.Keys(grads)) {
		if params[name] == nil {
			return fmt.Errorf("%w: there is a gradient for %q, and no such parameter", weft.ErrArgument, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		p, g := params[name], grads[name]
		var kind error
		switch {
		case workingType(p.DType()) == 0:
			continue
		case g == nil:
			return fmt.Errorf("%w: the parameter %q has no gradient", weft.ErrArgument, name)
		case workingType(g.DType()) == 0, isComplex(g.DType()) && !isComplex(p.DType()):
			kind = weft.ErrDType
		case !sameShape(p, g):
			kind = weft.ErrShape
		default:
			continue
		}
		return fmt.Errorf("%w: the parameter %q is %s, and its gradient is %s", kind, name, p.Type(), g.Type())
	}
	return nil
}

func (s State) check() error {
	if s.Steps == nil {
		return fmt.Errorf("%w: the state has no count of steps; get one from Init", weft.ErrArgument)
	}
	err := cmp.Or(s.Steps.Err(), carried(s.Momentum), carried(s.Square), carried(s.Remainder))
	if err == nil && (s.Steps.DType() != weft.Int64 || s.Steps.Rank() != 0) {
		err = fmt.Errorf("%w: the count of steps must be an int64 scalar, not %s", weft.ErrArgument, s.Steps.Type())
	}
	return err
}

// checkSlots refuses the state of another optimiser or of other parameters.
func (r rule) checkSlots(params weft.Values, state State) error {
	for _, s := range r.slots(state) {
		both := maps.Clone(params)
		maps.Copy(both, s.tensors)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			p, t := params[name], s.tensors[name]
			if t.DType() != s.typeFor(p.DType()) || t != nil && !sameShape(p, t) {
				return fmt.Errorf("%w: the state is for another optimiser or other parameters: its %s differs at %q",
					weft.ErrArgument, s.name, name)
			}
		}
	}
	return nil
}

// sameShape takes a size that is not known yet to agree with any.
func sameShape(a, b *weft.Tensor) bool {
	return slices.EqualFunc(a.Type().Shape(), b.Type().Shape(), func(m, n int) bool { return m == n || m < 0 || n < 0 })
}
