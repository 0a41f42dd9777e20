package weft

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Vmap returns fn for a batch. Each tensor in In has the examples along a new first axis, and so has
// each tensor in Out. What all the examples share, such as weights, fn captures.
//
// In and Out are structures of tensors, as for [Grad]. fn must be pure. In each call it is traced once,
// on tensors that have the shapes of one example and no data, and its ops then run on the whole batch.
// Only an [Op], and whatever makes a shape from data, runs in a loop. The results are new dense tensors.
//
// A [Cond] or a [While] keeps an example from the work that is not its own only through its operands, so
// pass a branch the example, and do not let it capture that.
func Vmap[In, Out any](fn func(In) Out) func(In) Out {
	return func(in In) Out {
		batch, err := flatten(in)
		if err = cmp.Or(err, required(fn != nil)); err != nil {
			return failure[Out](graph.Blame("vmap", err))
		}
		var result structure[Out]
		out, err := op.Vmap(eager, batch.leaves, func(example []*graph.Value) []*graph.Value {
			return result.leavesOf("vmap", fn(rebuild(in, example)))
		})
		if err != nil {
			return result.failed(err)
		}
		return rebuild(result.example, owned(out, slices.Repeat(batch.leaves[:1], len(out))))
	}
}

// JVP returns fn(at), and the rate at which that changes as at moves along tangent: the
// Jacobian-vector product.
//
// P and Out are structures of tensors, as for [Grad]. tangent has the structure of at, and each of
// its tensors broadcasts to its counterpart. derivative has the structure, types and shapes of out.
// If anything fails, all of both carries the error.
//
// JVP differentiates the gradient, so it needs no rules of its own, and follows a [CustomGrad].
// A [GradRule] must therefore get from its incoming gradient to its results by differentiable ops
// alone: JVP and [Jacobian] take for zero what passes through [Tensor.StopGradient] or through Go data.
// [Compile] keeps only the forward work.
func JVP[P, Out any](fn func(P) Out, at, tangent P) (out, derivative Out) {
	var result structure[Out]
	refuse := func(err error) (Out, Out) { return result.failed(err), result.failed(err) }
	params, err := flatten(at)
	if err != nil {
		return refuse(graph.Blame("jvp", err))
	}
	tangents, err := tangentsOf(params, tangent)
	if err != nil {
		return refuse(err)
	}
	tape, err := watch("jvp", params.leaves, tangents, fn == nil)
	if err != nil {
		return refuse(err)
	}
	defer tape.Close()
	outputs := result.leavesOf("jvp", fn(rebuild(at, tape.Leaves)))
	var rates []*graph.Value
	if err = checkTraced(tape, outputs); err == nil {
		rates, err = op.Pushforward(tape.Leaves, outputs, tangents)
	}
	if err != nil {
		return refuse(err)
	}
	tape.Close(outputs, rates)
	return rebuild(result.example, outputs), rebuild(result.example, owned(rates, outputs))
}

// tangentsOf returns the tensors of a structure that suits params.
func tangentsOf[P any](params tree, tangent P) ([]*graph.Value, error) {
	t, err := flatten(tangent)
	if err == nil && !slices.Equal(t.key, params.key) {
		err = fault.New(fault.Argument, "the tangent differs in structure from the point")
	}
	if err != nil {
		return nil, graph.Blame("jvp", err)
	}
	if err := graph.FirstError(slices.Concat(params.leaves, t.leaves)); err != nil {
		return nil, err
	}
	for i, x := range params.leaves {
		if err := shape.CheckStretch(t.leaves[i].Shape(), x.Shape()); err != nil && !x.Type().Unranked {
			return nil, graph.Blame("jvp", fault.New(fault.Shape, "a tangent does not fit its tensor: %w", err))
		}
	}
	return t.leaves, nil
}

// checkTraced returns what went wrong in a function that gave some outputs under a tape, if anything did.
func checkTraced(tape *graph.Tape, outputs []*graph.Value) error {
	return cmp.Or(graph.FirstError(outputs), graph.Escaped(outputs), graph.MisuseOf(tape.Leaves...).LostWrite)
}

// Jacobian returns the derivative of each element of fn(at) by each element of each tensor in at, which
// must be real. The result has the structure of at. Each tensor in it has the axes of fn's result and
// then those of its counterpart, whose type it has unless the result is complex.
//
// It works by rows or by columns, whichever are fewer, and all at once, as [Vmap] does.
func Jacobian[P any](fn func(P) *Tensor, at P) P {
	params, err := flatten(at)
	if err != nil {
		return failure[P](graph.Blame("jacobian", err))
	}
	tape, err := watch("jacobian", params.leaves, nil, fn == nil)
	if err != nil {
		return rebuild(at, failAll(params.leaves, err))
	}
	defer tape.Close()
	y := fn(rebuild(at, tape.Leaves)).value()
	if err = checkTraced(tape, []*graph.Value{y}); err != nil {
		return rebuild(at, failAll(params.leaves, err))
	}
	blocks, err := op.Jacobian(tape, y)
	if err != nil {
		return rebuild(at, failAll(params.leaves, err))
	}
	return rebuild(at, owned(blocks, params.leaves))
}

// Hessian returns the second derivatives of fn at a real tensor. The result has the axes of fn's result,
// which is usually a scalar, and then those of at twice.
func Hessian(fn func(*Tensor) *Tensor, at *Tensor) *Tensor {
	return Jacobian(func(x *Tensor) *Tensor { return Jacobian(fn, x) }, at)
}
