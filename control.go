package weft

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Scan runs step over the slices of xs along their first axis, and passes carry
// from each step to the next. It returns the last carry, and the steps' other
// results stacked along a new first axis.
//
// C, X and Y are *Tensor, or structs, slices and maps of tensors, as for [Grad].
// The carried tensors keep their types and shapes. For a number of steps, pass an
// [Arange] as xs. A step with nothing to stack returns a nil *Tensor.
//
// On plain tensors Scan is a Go loop. Inside [Compile] and [NewGraph] it is one node
// however many steps there are, and step, which must be pure, is called only to
// trace it. It may use tensors from outside, and gradients reach those too. As with any
// op, a Scan that depends on no input of the traced function runs at once, as a Go loop.
func Scan[C, X, Y any](step func(carry C, x X) (C, Y), carry C, xs X) (C, Y) {
	first, err := flatten(carry)
	sliced, invalid := flatten(xs)
	if err = cmp.Or(err, invalid, required(step != nil)); err != nil {
		err = graph.Blame("scan", err)
		return failure[C](err), failure[Y](err)
	}
	var stacked structure[struct{ y Y }] // As a field, the result may be nil.
	carried := len(first.leaves)
	sweep := op.Sweep{Carry: first.leaves, Sliced: sliced.leaves}
	out, err := op.Scan(nil, sweep, func(in []*graph.Value) []*graph.Value {
		next, y := step(rebuild(carry, in[:carried]), rebuild(xs, in[carried:]))
		return slices.Concat(leavesLike("scan", first, next), stacked.leavesOf("scan", struct{ y Y }{y}))
	})
	if err != nil {
		y := stacked.failed(err).y
		if stacked.tree == nil {
			y = failure[Y](err)
		}
		return rebuild(carry, failAll(first.leaves, err)), y
	}
	return rebuild(carry, out[:carried]), rebuild(stacked.example, out[carried:]).y
}

// While applies step to carry as long as cond gives true, and returns the last
// carry. C is as for [Scan], and cond gives a bool of one element.
//
// On plain tensors While is a Go loop. Inside [Compile] and [NewGraph] it is one node,
// and the functions, which must be pure, are called only to trace them. A gradient
// through it is computed op by op, so prefer [Scan] where the steps can be counted.
func While[C any](cond func(carry C) *Tensor, step func(carry C) C, carry C) C {
	first, err := flatten(carry)
	if err = cmp.Or(err, required(cond != nil && step != nil)); err != nil {
		return failure[C](graph.Blame("while", err))
	}
	out, err := op.While(nil, cond(carry).value(), first.leaves, nil, func(in []*graph.Value) []*graph.Value {
		next := step(rebuild(carry, in))
		leaves := leavesLike("while", first, next)
		if graph.FirstError(leaves) != nil {
			return leaves
		}
		return append([]*graph.Value{cond(next).value()}, leaves...)
	})
	if err != nil {
		out = failAll(first.leaves, err)
	}
	return rebuild(carry, out)
}

// Cond returns then(in) if holds, a bool of one element, is true, and else
// otherwise(in). In and Out are structures of tensors, as for [Grad].
//
// If holds is traced, both functions are traced, and must give the same structure,
// types and shapes. Only the chosen one runs, and only it has a gradient. That goes
// for what they compute from in; what they compute from other tensors alone is
// computed either way.
func Cond[In, Out any](holds *Tensor, then, otherwise func(In) Out, in In) Out {
	operands, err := flatten(in)
	if err = cmp.Or(err, required(then != nil && otherwise != nil)); err != nil {
		return failure[Out](graph.Blame("cond", err))
	}
	var result structure[Out]
	branch := func(fn func(In) Out) graph.Body {
		return func(leaves []*graph.Value) []*graph.Value { return result.leavesOf("cond", fn(rebuild(in, leaves))) }
	}
	out, err := op.Cond(holds.value(), operands.leaves, branch(then), branch(otherwise))
	if err != nil {
		return result.failed(err)
	}
	return rebuild(result.example, out)
}

// required returns an error unless the functions have been given.
func required(given bool) error {
	if !given {
		return errNilFunction
	}
	return nil
}

// structure is what all the results of a function have in common, once there is one.
type structure[T any] struct {
	example T
	tree    *tree
}

// leavesOf returns the tensors of a result, or an error if it differs from the first.
func (s *structure[T]) leavesOf(name string, result T) []*graph.Value {
	if s.tree == nil {
		t, err := flatten(result)
		if err != nil {
			return []*graph.Value{graph.Failed(name, err)}
		}
		s.example, s.tree = result, &t
	}
	return leavesLike(name, *s.tree, result)
}

// failed returns a result in which every tensor carries the error.
func (s *structure[T]) failed(err error) T {
	if s.tree == nil {
		return failure[T](err)
	}
	return rebuild(s.example, failAll(s.tree.leaves, err))
}

// leavesLike returns the tensors of a value, or an error if its structure is not like's.
func leavesLike[T any](name string, like tree, value T) []*graph.Value {
	t, err := flatten(value)
	if err == nil && !slices.Equal(t.key, like.key) {
		err = fault.New(fault.Argument, "the results differ in structure, or in a field that is not a tensor")
	}
	if err != nil {
		return []*graph.Value{graph.Failed(name, err)}
	}
	return t.leaves
}
