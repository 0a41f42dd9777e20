package compile

import (
	"context"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// builder makes one plan.
type builder struct {
	*shared
	values  map[*graph.Value]*value
	recipes recipes
	leaves  map[recipe]*value
	inputs  []*buffer
	steps   []*step
}

// value is a distinct result in a plan.
type value struct {
	traced *graph.Value
	node   *graph.Node // Nil for an input or a constant.
	in     []*value
	twin   *value // The next result of an op on the same first operand.
	users  *value // The first of those results.

	// sink is the value whose step will compute this one too, if all its users
	// agree on one. It is nil for a value that nothing uses.
	sink   *value
	shared bool  // The users disagree.
	stored bool  // A user needs it in memory.
	order  []int // The nesting of axes that its users prefer, or nil.

	form *form
}

func (v *value) size() int { return shape.Size(v.traced.Shape()) }

func newBuilder(s *shared) *builder {
	return &builder{shared: s, values: map[*graph.Value]*value{}, recipes: recipes{}, leaves: map[recipe]*value{}}
}

func (b *builder) addInput(tracer *graph.Value, l shape.Layout) *graph.Value {
	buf := &buffer{role: input, index: len(b.inputs), dtype: tracer.DType()}
	b.inputs = append(b.inputs, buf)
	b.values[tracer] = &value{traced: tracer, form: leaf(buf, l)}
	return tracer
}

// build returns the plan that computes the outputs from the inputs.
func (b *builder) build(ctx context.Context, outputs []*graph.Value) (*plan, error) {
	values := b.number(outputs)
	results := make([]*value, len(outputs))
	for i, v := range outputs {
		results[i] = b.valueOf(v)
		results[i].usedBy(new(value))
		results[i].order = shape.Iota(v.Rank())
	}
	for _, v := range slices.Backward(values) {
		v.inform()
	}
	for _, v := range values {
		if v.sink != nil {
			b.lower(v)
		}
	}
	buffers := make([]*buffer, len(results))
	for i, v := range results {
		buffers[i] = b.deliver(v, i)
	}
	return b.assemble(ctx, b.chain(fuseEpilogues(b.steps)), outputs, buffers)
}

func (b *builder) valueOf(v *graph.Value) *value {
	if b.values[v] == nil {
		b.values[v] = b.constant(v)
	}
	return b.values[v]
}

func (b *builder) constant(v *graph.Value) *value {
	key := b.recipes.of(v)
	if b.leaves[key] == nil {
		buf := &buffer{role: fixed, dtype: v.DType(), constant: b.constants.intern(key, v)}
		b.leaves[key] = &value{traced: v, form: leaf(buf, constantLayout(v))}
	}
	return b.leaves[key]
}

// number gives a value to each distinct result that leads to the outputs and has
// none yet. It returns those values, oldest first.
func (b *builder) number(outputs []*graph.Value) []*value {
	// Views of constants cost nothing, so only computed constants are folded.
	nodes := graph.History(outputs, func(v *graph.Value) bool {
		return b.values[v] != nil || !v.Traced() || v.Static() && v.Node().Op.View == nil
	})
	values := make([]*value, 0, len(nodes))
	for _, n := range nodes {
		if y := b.rewrite(n); y != nil {
			for _, v := range b.number([]*graph.Value{y}) {
				if values = append(values, v); !v.traced.Static() {
					v.node.Origin = n.Origin
				}
				if v.node.Op == &op.Border {
					v.order = shape.Iota(v.traced.Rank()) // The copy that pads also puts the channels last.
				}
			}
			b.values[n.Out[0]] = b.values[y]
			continue
		}
		operands := n.In
		if n.Op.View != nil {
			operands = operands[:1] // Any others are for the gradient.
		}
		v := &value{traced: n.Out[0], node: n, in: make([]*value, len(operands))}
		for i, x := range operands {
			v.in[i] = b.valueOf(x)
		}
		if b.values[v.traced] = v.equivalent(); b.values[v.traced] == v {
			values = append(values, v)
		}
	}
	return values
}

// maxTwins bounds the search for a common subexpression among the users of one
// value, which keeps planning linear.
const maxTwins = 32

// equivalent returns an earlier value that equals v, or else v.
func (v *value) equivalent() *value {
	if len(v.in) == 0 {
		return v
	}
	first := v.in[0]
	if v.passesOn() {
		return first
	}
	for w, n := first.users, 0; w != nil && n < maxTwins; w, n = w.twin, n+1 {
		if w.node.Op == v.node.Op && slices.Equal(w.in, v.in) && w.node.Signature == v.node.Signature && reflect.DeepEqual(w.node.Attrs, v.node.Attrs) {
			return w
		}
	}
	v.twin, first.users = first.users, v
	return v
}

// passesOn reports whether v is its first operand, unchanged.
func (v *value) passesOn() bool {
	x, y := v.in[0].traced, v.traced
	if x.DType() != y.DType() || !slices.Equal(x.Shape(), y.Shape()) {
		return false
	}
	if v.node.Op.View == nil {
		return v.node.Op == &op.Cast
	}
	dense := shape.Dense(x.Shape())
	l, _ := v.node.Op.View(&v.node.Call, dense, y.Shape())
	return l.Equal(dense)
}

func (v *value) usedBy(sink *value) {
	v.shared = v.shared || v.sink != nil && v.sink != sink
	v.sink = sink
}

// inform tells v's operands how it will use them. All of v's users have done so.
func (v *value) inform() {
	if v.sink == nil {
		return
	}
	o := v.node.Op
	sink := v
	if !v.shared && (o.View != nil || o.Element != nil && !v.stored) {
		sink = v.sink
	}
	for _, x := range v.in {
		x.usedBy(sink)
		switch {
		case o.View != nil:
			x.shared = x.shared || v.shared && x.size() == v.size()
			x.stored = x.stored || v.stored || x.size() < v.size()
			x.order = v.orderOfOperand()
		case o.Element != nil:
			// Work on a broadcast operand is done once, outside the larger loop.
			x.stored = x.stored || x.size() < v.size()
		case o.Fold == kernel.NoFold && o.Parts == nil:
			x.stored = true
			if o.Routine != nil {
				x.order = shape.Iota(x.traced.Rank())
			}
		}
	}
	if o == &op.With {
		src := v.in[1]
		window, _ := shape.Slice(v.traced.Shape(), v.node.Indices("at"))
		src.stored = src.stored || src.size() < shape.Size(window)
	}
}

// orderOfOperand returns the nesting that a view prefers for its operand. A
// transpose that is about to be reshaped is free if its operand is laid out for it.
func (v *value) orderOfOperand() []int {
	x := v.in[0]
	switch {
	case v.node.Op == &op.Transpose && v.order != nil:
		axes, _ := op.Permutation(&v.node.Call)
		return shape.Pick(axes, v.order)
	case v.node.Op == &op.Reshape && x.node != nil && x.node.Op == &op.Transpose:
		return shape.Iota(x.traced.Rank())
	default:
		return x.order
	}
}
