package graph

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// Target says what the reader of a plan can make of it.
type Target struct {
	Loops Looping
	// Lazy says that it computes positions itself, and with them all that follows
	// from the sizes of the inputs, such as masks. Otherwise those become constants.
	Lazy bool
}

// Looping is what becomes of loops and branches in a plan.
type Looping uint8

// The ways of looping. In the last two, whatever depends on data fails with [ErrNeedsData].
const (
	KeepLoops   Looping = iota // They are nodes.
	UnrollShort                // A long loop also fails, to run between two plans.
	UnrollAll
)

// planner is the state that a planning trace shares with the bodies inside it.
type planner struct {
	Target
	origin *Node // The node of a graph that is being expanded.
	known  map[*Value]*Value
	log    *Log
}

// Plan starts a trace that expands ops into primitives. One goroutine uses it.
func Plan(target Target) *Trace {
	t := newTrace(planning)
	t.plan = &planner{Target: target}
	return t
}

// Placeholder returns a tracer of a known type that no node made.
func (t *Trace) Placeholder(typ Type) *Value {
	v := tracer(typ)
	v.trace = t
	return v
}

// Expanding notes the node of a graph that the ops which follow stand for.
func (t *Trace) Expanding(n *Node) { t.plan.origin = n }

// Differentiating notes that the ops which follow, until done is called, stand for
// the gradient of a node. That matters only in a plan.
func (n *Node) Differentiating() (done func()) {
	t := n.Out[0].trace
	if t.plan == nil || n.Origin == nil || n.Origin == t.plan.origin {
		return func() {}
	}
	outer := t.plan.origin
	name := "gradient of " + n.Origin.Op.Name
	t.Expanding(&Node{Call: Call{Op: &Op{Name: name}}, Label: n.Origin.Label, site: n.Origin.site})
	return func() { t.Expanding(outer) }
}

func (t *Trace) lazy() bool { return t != nil && t.plan != nil && t.plan.Lazy }

// Staged reports whether v belongs to a graph or a plan, and not to eager code.
func (v *Value) Staged() bool { return v.trace != nil && v.trace.mode != taping }

// stage adds a primitive to a plan, or to the constants that are put off.
//
// In a lazy plan, arithmetic on a few sizes computes at once, so that ops can read
// it. Anything larger that follows from sizes is left to the run, unless an op
// asks for its data.
func (t *Trace) stage(c *Call, typ Type, sig Signature) (*Value, error) {
	known, computable, elements := t.lazy(), true, 0
	y := tracer(typ)
	for _, v := range c.In {
		known = known && v.Constant()
		computable = computable && v.flags&hasData != 0
		elements += v.arr.Size()
		if v.Incidental() {
			y.flags |= incidental
		}
	}
	if known && computable && y.arr.Size() <= min(elements, smallConstant) {
		var err error
		if y, err = c.compute(typ, sig); err != nil {
			return nil, err
		}
		y.flags |= readOnly | frozen
		t.plan.log.computed(c, y)
	} else if known {
		y.flags |= foreseen
	}
	t.link(*c, y).Signature = sig
	return y, nil
}

// Constant reports whether v's elements are known before a run.
func (v *Value) Constant() bool { return v.flags&(hasData|foreseen) != 0 || v.Static() }

// Foreseen reports whether v is a tracer whose elements follow from constants and
// sizes alone. They can be read, but a plan computes them as it runs.
func (v *Value) Foreseen() bool { return v.flags&foreseen != 0 }

// FromSizes reports whether v is a constant that follows from the sizes of a plan's inputs.
func (v *Value) FromSizes() bool { return v.trace.lazy() && v.Constant() }

// Sized returns a constant as one that follows from the sizes of the inputs, so
// that what is computed from it joins the plan instead of being stored with it.
func (t *Trace) Sized(v *Value) *Value {
	y := tracer(v.Type())
	switch {
	case v.Static() && v.node.Op.View == nil:
		// Real work on weights, such as resizing a table, is still done only once.
		y.flags |= incidental
		deferred.link(v.node.Call, y).Signature = v.node.Signature
		return y
	case v.Static() || v.arr.Size() > smallConstant || v.arr.Stretched():
		y.flags |= foreseen
	default:
		y = v.Detach()
		y.flags |= readOnly | frozen
		t.plan.log.computed(&Call{Op: Identity}, y)
	}
	t.link(Call{Op: Identity, In: []*Value{v}}, y)
	return y
}

// markSized applies [Trace.Sized] to the constants that a step has made of a plan's
// values. It can have used only their sizes, or the data of those that are sizes.
func (t *Trace) markSized(results []*Value, readSizes bool) {
	for i, v := range results {
		plain := v.trace == nil && v.flags&(hasData|bare) == hasData
		if plain || readSizes && v.Static() && v.Weight() == nil {
			results[i] = t.Sized(v)
		}
	}
}

// Counting is the op of [Iota] where that is put off.
var Counting = &Op{Name: "iota", Params: []Param{Int("n")}}

func init() { Counting.Compose = func(c *Call) *Value { return Iota(nil, c.Int("n")) } }

// Iota returns the int64 vector 0, 1, ..., n-1. If like, which may be nil, is part
// of a lazy plan or static, then so is the result, and it takes no memory.
func Iota(like *Value, n int) *Value {
	if like != nil && (like.trace.lazy() || like.Static()) {
		return like.trace.iota(n)
	}
	if err := Admit(dtype.Int64, []int{n}); err != nil {
		return Carry(err)
	}
	a, err := device.New(OrDefault(nil), dtype.Int64, []int{n})
	if err != nil {
		return Carry(err)
	}
	positions := array.Elements[int64](a)
	for i := range positions {
		positions[i] = int64(i)
	}
	return FromArray(a)
}

// Leading returns a value whose trace an op on all the values would join. Of no values, that is a constant.
func Leading(values []*Value) *Value {
	if len(values) == 0 {
		return From(0)
	}
	t, _ := join(values) // The op reports any error.
	return values[max(0, slices.IndexFunc(values, func(v *Value) bool { return v.trace == t }))]
}

func (t *Trace) iota(n int) *Value {
	if err := shape.Check([]int{n}); err != nil {
		return Carry(err)
	}
	y := tracer(Type{DType: dtype.Int64, Shape: []int{n}})
	if t != deferred {
		y.flags |= foreseen
	}
	t.link(Call{Op: Counting, Attrs: []any{n}}, y)
	return y
}
