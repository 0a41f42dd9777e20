package graph

import "slices"

// Tape is the scope of one differentiation.
type Tape struct {
	// Leaves stand for the watched values. What is computed from them has a
	// history that leads back to them.
	Leaves []*Value
	own    *Trace // Nil if the tape is part of another trace.
}

// Watch starts a differentiation with respect to values. It joins their trace,
// or that of the others that the computation is known to use.
func Watch(values, others []*Value) (*Tape, error) {
	t, err := join(slices.Concat(values, others))
	if err != nil {
		return nil, err
	}
	tape := &Tape{Leaves: make([]*Value, len(values))}
	if t == nil {
		t = newTrace(taping)
		tape.own = t
	}
	for i, v := range values {
		v = v.As(v.DType())
		tape.Leaves[i] = tracer(v.Type())
		if t.mode == taping {
			tape.Leaves[i] = v.Detach()
		}
		t.link(Call{Op: Identity, In: []*Value{v}}, tape.Leaves[i])
	}
	return tape, nil
}

// Close ends the differentiation. Those of the given results that belong to no
// enclosing trace become plain data.
func (t *Tape) Close(results ...[]*Value) {
	if t.own == nil {
		return
	}
	var live []**Value
	for _, list := range results {
		for i, v := range list {
			if !v.trace.escaped() {
				live = append(live, &list[i])
			}
		}
	}
	t.own.Close()
	for _, p := range live {
		if v := *p; v.trace == t.own || v.trace.escaped() {
			*p = v.Detach()
		}
	}
}

// Taped enters the call as one node in the tape of its operands, if they have one.
// Its results are new data that was computed from theirs, and its op has a Pullback.
func (c *Call) Taped(results []*Value) []*Value {
	t, err := join(c.In)
	if t != nil && FirstError(results) == nil {
		err = t.capture(c.In)
		t.link(*c, results...)
	}
	if err != nil {
		return []*Value{Carry(err)}
	}
	return results
}
