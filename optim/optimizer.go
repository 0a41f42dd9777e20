package optim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft"
)

// Optimizer is a rule for updating parameters of type P. It never changes, and is safe for
// concurrent use. [SGD], [Adam] and [AdamW] make one.
type Optimizer[P any] struct{ rule rule }

// State is what an optimiser carries from step to step. Its maps have the names that
// [weft.Flatten] gives the parameters, and only those that the optimiser needs.
type State struct {
	// Steps counts the steps that have been taken, in an int64 scalar.
	Steps *weft.Tensor
	// Momentum is the decaying sum of the gradients in SGD, and their decaying mean in Adam.
	Momentum weft.Values
	// Square is the decaying mean of the gradients' squared magnitudes in Adam.
	Square weft.Values
	// Remainder is what rounding has taken from each float of fewer than 32 bits.
	Remainder weft.Values
}

// slot is one of the maps of a state.
type slot struct {
	name    string
	tensors weft.Values
	// typeFor gives the type of the tensor for a parameter's type, or 0 if there is none.
	typeFor func(weft.DType) weft.DType
}

func (r rule) slots(s State) []slot {
	when := func(needed bool, d weft.DType) weft.DType {
		if needed {
			return d
		}
		return 0
	}
	return []slot{
		{"Momentum", s.Momentum, func(d weft.DType) weft.DType { return when(r.hasMomentum(), workingType(d)) }},
		{"Square", s.Square, func(d weft.DType) weft.DType { return when(r.adaptive(), realType(d)) }},
		{"Remainder", s.Remainder, func(d weft.DType) weft.DType { return when(isNarrow(d), weft.Float32) }},
	}
}

func newState(steps *weft.Tensor) State {
	return State{Steps: steps, Momentum: weft.Values{}, Square: weft.Values{}, Remainder: weft.Values{}}
}

// Init returns the state before the first step: new zeros, on the devices of their parameters.
func (o Optimizer[P]) Init(params P) State {
	named, err := weft.Flatten(params)
	state := newState(weft.Zeros(weft.Int64))
	if err = cmp.Or(err, o.rule.check(), carried(named)); err != nil {
		state.Steps = failed(o.rule.name, err)
	}
	for _, s := range o.rule.slots(state) {
		for name, p := range named {
			d := s.typeFor(p.DType())
			if d == 0 {
				continue
			}
			if isComplex(p.DType()) && !isComplex(d) {
				p = p.Real()
			}
			s.tensors[name] = weft.ZerosLike(as(p, d))
		}
	}
	return state
}

// Step returns the parameters and the state after one step against the gradients. It writes
// to none of its arguments, and shares the parameters that it does not update.
//
// Each parameter that is updated needs a gradient of its shape, in any type of float. To
// keep some tensors fixed, or to give them other settings, keep them in another structure.
func (o Optimizer[P]) Step(params, grads P, state State) (P, State) {
	named, err := weft.Flatten(params)
	slopes, invalid := weft.Flatten(grads)
	if err = cmp.Or(err, invalid); err == nil {
		var next State
		if next, err = o.rule.step(named, slopes, state); err == nil {
			updated, _ := weft.Unflatten(params, named) // The names are those of params.
			return updated, next
		}
	}
	failure := failed(o.rule.name, err)
	state.Steps = failure
	return allFailed(failure, params), allFailed(failure, state)
}

// step replaces the parameters in their map, and returns the next state.
func (r rule) step(params, grads weft.Values, state State) (State, error) {
	if err := cmp.Or(r.check(), carried(params), carried(grads), state.check()); err != nil {
		return state, err
	}
	if err := cmp.Or(checkGradients(params, grads), r.checkSlots(params, state)); err != nil {
		return state, err
	}
	// Not every device has float64, so only parameters that have it bring it in.
	precision := weft.Float32
	for _, p := range params {
		if realType(p.DType()) == weft.Float64 {
			precision = weft.Float64
		}
	}
	shared, err := r.factorsAt(state.Steps.Cast(precision))
	if err != nil {
		return state, err
	}
	next := newState(state.Steps.Add(1))
	for _, name := range slices.Sorted(maps.Keys(params)) {
		d := params[name].DType()
		if workingType(d) == 0 {
			continue
		}
		x := moving{params[name], state.Momentum[name], state.Square[name]}
		if isNarrow(d) {
			x.value = state.Remainder[name].Add(x.value.Cast(weft.Float32))
		}
		x = r.update(x, as(grads[name], workingType(d)), shared.as(realType(d)))
		params[name] = as(x.value, d)
		if isNarrow(d) {
			rounded := params[name].Cast(weft.Float32)
			next.Remainder[name] = weft.Where(rounded.IsFinite(), x.value.Sub(rounded), 0)
		}
		if r.hasMomentum() {
			next.Momentum[name] = x.momentum
		}
		if r.adaptive() {
			next.Square[name] = x.square
		}
	}
	return next, carried(params)
}
