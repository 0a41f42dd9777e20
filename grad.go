package weft

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// GradOption is an option of [Grad].
type GradOption interface {
	// handOut returns tensors that are to leave the trace, and how to put them back.
	handOut() (leaves []*graph.Value, restore func([]*graph.Value), err error)
}

type aux[T any] struct{ structure *T }

func (a aux[T]) handOut() ([]*graph.Value, func([]*graph.Value), error) {
	if a.structure == nil {
		return nil, nil, fault.New(fault.Argument, "the pointer to the auxiliary outputs is nil")
	}
	stored, err := flatten(a.structure)
	return stored.leaves, func(leaves []*graph.Value) { *a.structure = *rebuild(a.structure, leaves) }, err
}

// Aux hands out auxiliary outputs, such as predictions or running statistics. The
// function that is differentiated stores them in *structure, a *Tensor or a struct,
// slice or map of tensors, and [Grad] leaves them usable after it has returned.
func Aux[T any](structure *T) GradOption { return aux[T]{structure} }

// Grad returns fn(at), and the gradient of its sum for each tensor in at.
//
// P is *Tensor, or a struct, slice or map of tensors, and grad has the same
// structure, types and shapes. The gradient for a tensor of integers, bools or strings is
// zero. That for a complex one holds the gradients for its two parts, so a step against it descends.
// If anything fails, value and all of grad carry the error.
//
// On plain tensors fn runs eagerly, so it may read values with [Item] and branch on
// them, and the gradients are new dense tensors. Grad nests, and works inside
// [Compile] and [NewGraph]. Only fn's result and what [Aux] names may outlive it.
func Grad[P any](fn func(P) *Tensor, at P, opts ...GradOption) (value *Tensor, grad P) {
	params, err := flatten(at)
	if err != nil {
		return failed("grad", err), grad
	}
	refuse := func(err error) (*Tensor, P) { return failure[*Tensor](err), rebuild(at, failAll(params.leaves, err)) }
	tape, err := watch("grad", params.leaves, nil, fn == nil)
	if err != nil {
		return refuse(err)
	}
	defer tape.Close()
	y := []*graph.Value{fn(rebuild(at, tape.Leaves)).value()}
	results := [][]*graph.Value{y}
	for _, o := range opts {
		if o == nil {
			continue
		}
		leaves, restore, err := o.handOut()
		if err != nil {
			return refuse(graph.Blame("grad", err))
		}
		results = append(results, leaves)
		defer restore(leaves) // Closing the tape replaces them in this list.
	}
	var grads []*graph.Value
	if err = cmp.Or(tensor(y[0]).Err(), checkTraced(tape, y)); err == nil && y[0].IsComplex() {
		err = graph.Blame("grad", fault.New(fault.DType, "the result is complex: take its Real or its Abs"))
	}
	if err == nil {
		grads, err = op.Pullback(tape.Leaves, y, []*graph.Value{nil})
	}
	if tape.Close(append(results, grads)...); err != nil {
		return refuse(err)
	}
	return tensor(y[0]), rebuild(at, owned(grads, params.leaves))
}

// VJP returns fn(at), and a function that turns a cotangent for each output into
// the gradient for each tensor in at: the vector-Jacobian product.
//
// P and Out are structures of tensors, as for [Grad]. pullback may be called any
// number of times. It repeats the ops that fn applied, though it does not call fn
// again; [Compile] computes them only once. If anything fails, all that pullback
// returns carries the error.
func VJP[P, Out any](fn func(P) Out, at P) (out Out, pullback func(cotangent Out) P) {
	params, err := flatten(at)
	if err != nil {
		err = graph.Blame("vjp", err)
		return failure[Out](err), func(Out) P { return failure[P](err) }
	}
	primals := owned(params.leaves, params.leaves) // Later writes to at must not show.
	refuse := func(err error) P { return rebuild(at, failAll(params.leaves, err)) }
	tape, err := watch("vjp", primals, nil, fn == nil)
	if err != nil {
		return failure[Out](err), func(Out) P { return refuse(err) }
	}
	defer tape.Close()
	out = fn(rebuild(at, tape.Leaves))
	outputs, err := flatten(out)
	if err != nil {
		err = graph.Blame("vjp", err)
		return failure[Out](err), func(Out) P { return refuse(err) }
	}
	var forward *graph.Graph
	var used []*graph.Value
	if err = graph.MisuseOf(tape.Leaves...).LostWrite; err != nil {
		outputs.leaves = failAll(outputs.leaves, err)
	}
	if err = cmp.Or(err, graph.FirstError(outputs.leaves), graph.Escaped(outputs.leaves)); err == nil {
		forward, used, err = graph.Extract(tape.Leaves, outputs.leaves)
	}
	tape.Close(outputs.leaves, used)
	return rebuild(out, outputs.leaves), func(cotangent Out) P {
		weights, invalid := flatten(cotangent)
		if invalid == nil && !slices.Equal(weights.key, outputs.key) {
			invalid = graph.Blame("vjp",
				fault.New(fault.Argument, "the cotangent differs in structure from what the function returns"))
		}
		if err := cmp.Or(err, invalid, graph.FirstError(weights.leaves)); err != nil {
			return refuse(err)
		}
		grads, err := op.PullbackOf(nil, forward, primals, used, weights.leaves)
		if err != nil {
			return refuse(err)
		}
		return rebuild(at, owned(grads, primals))
	}
}

func watch(name string, params, others []*graph.Value, noFunction bool) (*graph.Tape, error) {
	if err := graph.FirstError(params); err != nil {
		return nil, err
	}
	if noFunction {
		return nil, graph.Blame(name, errNilFunction)
	}
	tape, err := graph.Watch(params, others)
	if err != nil {
		return nil, graph.Blame(name, err)
	}
	return tape, nil
}

// failAll returns the error once for each of the values.
func failAll(values []*graph.Value, err error) []*graph.Value {
	return slices.Repeat([]*graph.Value{graph.Carry(err)}, len(values))
}

// failure returns a T whose tensors carry err, for when no value shows its structure. A slice or a map of
// tensors gets one.
func failure[T any](err error) (structure T) {
	fill(reflect.ValueOf(&structure).Elem(), tensor(graph.Carry(err)))
	return structure
}

// owned gives each value that is plain data dense memory of its own, on the device
// of its counterpart. A gradient may otherwise be a broadcast, or the same value as another.
func owned(values, counterparts []*graph.Value) []*graph.Value {
	copies := slices.Clone(values)
	for i, v := range values {
		if v.Traced() {
			continue
		}
		if d := counterparts[i].Device(); d != nil {
			v = v.To(d)
		}
		copies[i] = tensor(v).Clone().value()
	}
	return copies
}

// StopGradient returns a view of t through which no gradient flows.
func (t *Tensor) StopGradient() *Tensor { return apply(&op.StopGradient, t) }

// GradRule is the gradient of an op. Given the op's operands, its result and the
// gradient for that result, it returns the gradient for each operand, or nil for
// zero. A gradient may be left broadcast.
//
// A rule is written with ops, so that it can be compiled and differentiated in
// turn. It may run long after the op was applied, and must not capture tracers.
type GradRule func(in []*Tensor, out, grad *Tensor) []*Tensor

// partials applies the rule for the engine.
func (rule GradRule) partials(in []*graph.Value, y, g *graph.Value) []*graph.Value {
	return checkPartials(rule(tensors(in), tensor(y), tensor(op.As(g, y.DType()))), in, y, g)
}

// checkPartials returns the gradients that a user's rule has given for the operands of a result y.
func checkPartials(grads []*Tensor, in []*graph.Value, y, g *graph.Value) []*graph.Value {
	if err := graph.MisuseOf(y, g).LostWrite; err != nil {
		return failAll(in, err)
	}
	if len(grads) != len(in) {
		return failAll(in, fault.New(fault.Argument, "the rule gives %d gradients for %d operands",
			len(grads), len(in)))
	}
	partials := make([]*graph.Value, len(in))
	for i, grad := range grads {
		if grad != nil {
			partials[i] = grad.value()
		}
	}
	return partials
}

// CustomGrad returns a view of out, which was computed from the tensors in. Its
// gradient goes to those by the rule, and not through the ops that computed it.
func CustomGrad(out *Tensor, rule GradRule, in ...*Tensor) *Tensor {
	if rule == nil {
		return failed("custom_gradient", errNilFunction)
	}
	return apply(&graph.Op{
		Name: "custom_gradient", Params: []graph.Param{graph.Tensor("x"), graph.Tensors("operands")},
		Infer: graph.SameType, View: graph.SameView,
		Grads: func(c *graph.Call, y, g *graph.Value) []*graph.Value {
			return append([]*graph.Value{nil}, rule.partials(c.In[1:], y, g)...)
		},
	}, out, in)
}
