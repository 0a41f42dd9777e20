package op

import (
	"slices"

	"github.com/weft/weft/internal/graph"
)

// Where examples go different ways, each branch or step runs on the whole batch. An example that
// does not take it lends its place to one that does, so that it can neither fail there, as with an
// index out of range, nor bring NaN to a gradient.

func (c mappedCall) control() ([]*value, error) {
	switch control := c.example.Op.Control; control.Kind {
	case graph.Scan:
		return c.scan(control)
	case graph.While:
		return c.while(control)
	default:
		return c.cond(control)
	}
}

// body returns a graph as a body on the whole batch.
func (b batch) body(g *graph.Graph, mapped []bool) graph.Body {
	return func(in []*value) []*value { return orFailed(b.call(g, in, mapped)) }
}

// scan keeps as one what all the examples share at every step, such as a weight that it carries.
func (c mappedCall) scan(control *graph.Control) ([]*value, error) {
	g, carried, fixed := control.Bodies[0], control.Carried, control.Carried+control.Sliced
	mapped := slices.Clone(c.mapped)
	var slots []bool
	for spreading := true; spreading; {
		slots, spreading = mappedSlots(g, mapped), false
		for i, slot := range g.Results[:carried] {
			if slots[slot] && !mapped[i] {
				mapped[i], spreading = true, true
			}
		}
	}
	s := Sweep{Fixed: c.in[fixed:], Reverse: control.Reverse}
	for i, x := range c.in[:fixed] {
		switch {
		case i < carried:
			s.Carry = append(s.Carry, c.spread(x, c.mapped[i] == mapped[i]))
		case mapped[i]:
			s.Sliced = append(s.Sliced, MoveAxis.Of(x, 0, 1))
		default:
			s.Sliced = append(s.Sliced, x)
		}
	}
	out, err := Scan(c.env, s, func(in []*value) []*value {
		next, err := c.replay(g, in, slots)
		for i := 0; i < carried && err == nil; i++ {
			next[i] = c.spread(next[i], slots[g.Results[i]] == mapped[i])
		}
		return orFailed(next, err)
	})
	for i, y := range out {
		switch {
		case i < carried:
			out[i] = c.spread(y, mapped[i])
		case slots[g.Results[i]]:
			out[i] = MoveAxis.Of(y, 1, 0)
		default:
			out[i] = c.spread(y, false)
		}
	}
	return out, err
}

func (c mappedCall) while(control *graph.Control) ([]*value, error) {
	var state []*value
	mapped := slices.Clone(c.mapped)
	for i := range 1 + control.Carried {
		state, mapped[i] = append(state, c.full(i)), true
	}
	body := c.body(control.Bodies[0], mapped[1:])
	out, err := While(c.env, Any.Of(state[0]), state, c.in[len(state):], func(in []*value) []*value {
		going := in[0]
		next := body(standingIn(going, in[1:], mapped[1:]))
		if graph.FirstError(next) != nil {
			return next
		}
		next = choosing(going, next, in[:len(state)])
		return append([]*value{Any.Of(next[0])}, next...)
	})
	if err != nil {
		return nil, err
	}
	return out[1:], nil
}

func (c mappedCall) cond(control *graph.Control) ([]*value, error) {
	holds, operands, mapped := c.in[0], c.in[1:], c.mapped[1:]
	if !c.mapped[0] {
		return Cond(holds, operands, c.body(control.Bodies[0], mapped), c.body(control.Bodies[1], mapped))
	}
	skip := func([]*value) (out []*value) {
		for _, y := range c.example.Out {
			out = append(out, ZerosOf(y.DType(), append([]int{c.size}, y.Shape()...)))
		}
		return out
	}
	var sides [2][]*value
	for i, taking := range []*value{holds, Not.Of(holds)} {
		take := func(in []*value) []*value {
			return c.body(control.Bodies[i], mapped)(standingIn(in[0], in[1:], mapped))
		}
		var err error
		if sides[i], err = Cond(Any.Of(taking), append([]*value{taking}, operands...), take, skip); err != nil {
			return nil, err
		}
	}
	return choosing(holds, sides[0], sides[1]), nil
}

// standingIn returns values in which the first example that is active replaces those that are not.
func standingIn(active *value, values []*value, mapped []bool) []*value {
	values, sources := slices.Clone(values), Where.Of(active, Positions.Of(active, 0), ArgMax.Of(active))
	for i, v := range values {
		if mapped[i] {
			values[i] = Take.Of(v, sources, 0)
		}
	}
	return values
}

// choosing takes each example from the first list if it is active, and else from the second.
func choosing(active *value, first, second []*value) []*value {
	chosen := make([]*value, len(first))
	for i, v := range first {
		chosen[i] = Where.Of(beforeExamples(active, v.Rank()-1), v, second[i])
	}
	return chosen
}
