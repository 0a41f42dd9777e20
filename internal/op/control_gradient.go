package op

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// scanPullback is a scan the other way. It carries the gradients of the carried
// floats, and the sums of those of the fixed operands. Each step does its forward
// work again, from the values that were carried into it.
func scanPullback(c *call, results, grads []*value, wanted []bool) []*value {
	control := c.Op.Control
	carried, fixed := control.Carried, control.Carried+control.Sliced
	// The operands are differentiated in the order of the backward results.
	var floats, sums, stacks []int
	for i, x := range c.In {
		switch {
		case i < carried && x.DType().IsInexact():
			floats = append(floats, i)
		case wanted[i] && i >= fixed:
			sums = append(sums, i)
		case wanted[i]:
			stacks = append(stacks, i)
		}
	}
	wrt := slices.Concat(floats, sums, stacks)
	history := results[len(results)-carried:]
	back := Sweep{Sliced: slices.Concat(history, c.In[carried:fixed]), Fixed: c.In[fixed:], Reverse: !control.Reverse}
	for _, i := range floats {
		back.Carry = append(back.Carry, ZerosOf(c.In[i].DType(), c.In[i].Shape()))
	}
	for _, i := range sums {
		back.Carry = append(back.Carry, ZerosOf(c.In[i].DType().Wide(), c.In[i].Shape()))
	}
	weighted := slices.Clone(floats) // The body's outputs that have a gradient.
	for i, g := range grads {
		switch {
		case g == nil:
		case i < carried:
			back.Carry[slices.Index(floats, i)] = As(g, c.In[i].DType())
		default:
			weighted, back.Sliced = append(weighted, i), append(back.Sliced, g)
		}
	}
	out, err := Scan(nil, back, func(in []*value) []*value {
		state, in := in[:len(back.Carry)], in[len(back.Carry):]
		slice, rest := in[:len(back.Sliced)], in[len(back.Sliced):]
		cotangents := slices.Concat(state[:len(floats)], slice[fixed:])
		partials := pullbackThrough(control.Bodies[0], slices.Concat(slice[:fixed], rest), wrt, weighted, cotangents)
		for i := len(floats); i < len(state) && graph.FirstError(partials) == nil; i++ {
			partials[i] = Add.Of(state[i], partials[i])
		}
		return partials
	})
	return spread(out, err, wrt, len(c.In))
}

// condPullback branches in the same way, between the gradients of the branches.
func condPullback(c *call, _, grads []*value, wanted []bool) []*value {
	operands := c.In[1:]
	var wrt, weighted []int
	for i := range operands {
		if wanted[1+i] {
			wrt = append(wrt, i)
		}
	}
	all := slices.Clone(operands)
	for i, g := range grads {
		if g != nil {
			weighted, all = append(weighted, i), append(all, g)
		}
	}
	branch := func(g *graph.Graph) graph.Body {
		return func(in []*value) []*value {
			return pullbackThrough(g, in[:len(operands)], wrt, weighted, in[len(operands):])
		}
	}
	out, err := Cond(c.In[0], all, branch(c.Op.Control.Bodies[0]), branch(c.Op.Control.Bodies[1]))
	if err != nil {
		return failed(err)
	}
	return append([]*value{nil}, spread(out, nil, wrt, len(operands))...)
}

// pullbackThrough applies a graph, and returns the gradients for its inputs at the
// positions wrt, given a cotangent for each of its outputs at the positions weighted.
func pullbackThrough(g *graph.Graph, in []*value, wrt, weighted []int, cotangents []*value) []*value {
	tape, err := graph.Watch(shape.Pick(in, wrt), slices.Concat(in, cotangents))
	if err != nil {
		return failed(err)
	}
	in = slices.Clone(in)
	for i, at := range wrt {
		in[at] = tape.Leaves[i]
	}
	out, err := g.Call(nil, in)
	if err == nil {
		out, err = Pullback(tape.Leaves, shape.Pick(out, weighted), cotangents)
	}
	tape.Close(out)
	if err != nil {
		return failed(err)
	}
	return out
}

// spread returns n gradients, of which those at the given positions are not nil.
func spread(grads []*value, err error, at []int, n int) []*value {
	if err != nil {
		return failed(err)
	}
	all := make([]*value, n)
	for i, g := range grads {
		all[at[i]] = g
	}
	return all
}
