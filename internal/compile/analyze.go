package compile

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/weights"
)

// builder makes one draft.
type builder struct {
	winograd bool // Convolutions may be transformed.
	ctx      context.Context
	device   device.Device
	trace    *graph.Trace
	folder   *weights.Folder

	values    map[*graph.Value]*value
	constants map[string]*buffer // By their contents, or by how they are made.
	leaves    map[*buffer][]*value
	nothing   value // It stands for the first operand of an op that has none, as that of positions does.
	inputs    []*buffer
	steps     []*step
	err       error // The first that came up.

	uses func() map[*graph.Value]int // As [countUses] finds them, before any rewrite.
}

// value is a distinct result in a plan.
type value struct {
	traced *graph.Value
	node   *graph.Node // Nil for an input or a constant.
	in     []*value
	// The values that have this one as their first operand form a list, in which
	// common subexpressions are found.
	firstUser, nextUser *value
	// A loop or a branch is one value, on which each of its results is another.
	results []*value

	// sink is the value whose step will compute this one too, if all its users
	// agree on one. It is nil for a value that nothing uses.
	sink      *value
	shared    bool  // The users disagree.
	stored    bool  // A user needs it in memory.
	stretched bool  // A user reads each element several times.
	output    bool  // The plan delivers it.
	order     []int // The nesting of axes that its users prefer, or nil.

	form *form
}

func (v *value) size() int { return shape.Size(v.traced.Shape()) }

func newBuilder(ctx context.Context, d device.Device, trace *graph.Trace, folder *weights.Folder) *builder {
	return &builder{
		ctx: ctx, device: d, trace: trace, folder: folder,
		values: map[*graph.Value]*value{}, constants: map[string]*buffer{}, leaves: map[*buffer][]*value{},
	}
}

// addInput returns the tracer for the next input.
func (b *builder) addInput(t graph.Type, l shape.Layout, g gift) *graph.Value {
	if t.DType.IsComplex() {
		pairs := array.Array{DType: t.DType, Layout: l}.Pairs()
		return op.AsComplex.Of(b.addInput(pairsType(t), pairs.Layout, gift{}))
	}
	tracer := b.trace.Placeholder(t)
	buf := &buffer{role: input, index: len(b.inputs), dtype: t.DType, size: l.Size(), gift: g, heir: anyOutput}
	if g.capacity > 0 {
		buf.size = roomFor(l.Shape, g.axis, g.capacity)
	}
	b.inputs = append(b.inputs, buf)
	b.values[tracer] = &value{traced: tracer, form: leaf(buf, l)}
	return tracer
}

// build returns the draft that computes the outputs from the inputs.
func (b *builder) build(outputs []*graph.Value) (*draft, error) {
	delivered := inPairs(outputs)
	b.uses = sync.OnceValue(func() map[*graph.Value]int { return countUses(delivered) })
	values := b.number(delivered)
	if err := cmp.Or(graph.FirstError(delivered), b.err); err != nil {
		return nil, err
	}
	results := make([]*value, len(outputs))
	for i, v := range delivered {
		results[i] = b.valueOf(v)
		results[i].usedBy(new(value))
		results[i].order, results[i].output = shape.Iota(v.Rank()), true
	}
	for _, v := range slices.Backward(values) {
		v.markOperands()
	}
	for _, v := range values {
		if v.sink != nil && b.err == nil {
			b.lower(v)
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	d := &draft{inputs: b.inputs}
	for i, v := range results {
		d.outputs = append(d.outputs, b.deliver(v, i))
		d.outputs[i].complex = outputs[i].IsComplex()
	}
	d.steps = writeInPlace(fuseEpilogues(b.steps))
	if _, host := b.device.(device.Host); host && b.err == nil {
		pairScans(d.steps)
	}
	return d, b.err
}

func (b *builder) valueOf(v *graph.Value) *value {
	if b.values[v] == nil {
		b.values[v] = b.constant(v)
	}
	return b.values[v]
}

// maxLiteral is the most elements that a plan keeps for itself, and not in the store.
const maxLiteral = 64

// constant returns the value for a static value or for data.
func (b *builder) constant(v *graph.Value) *value {
	if v.IsComplex() {
		if _, ok := v.Data(); ok {
			v = v.Detach()
		}
		v = op.AsPairs.Of(v)
	}
	if v.Err() != nil {
		b.err = cmp.Or(b.err, v.Err())
		return &value{traced: v}
	}
	buf := &buffer{role: fixed, dtype: v.DType()}
	var key string
	var l shape.Layout
	var err error
	_, host := b.device.(device.Host)
	if a, ok := v.Data(); ok && host && a.Remote == nil && a.DType != dtype.String && a.Compact().Size() <= maxLiteral {
		buf.literal, err = device.Dense(b.device, a.View(a.Compact()))
		l = shape.Dense(buf.literal.Shape).BroadcastTo(a.Shape)
		if err == nil {
			key = string(append([]byte{0, byte(a.DType)}, buf.literal.Bytes()...))
		}
	} else if buf.constant, l, err = b.folder.Constant(v); err == nil {
		key = "\x01" + string(buf.constant.Key[:])
	}
	b.err = cmp.Or(b.err, err)
	if b.constants[key] == nil {
		b.constants[key] = buf
	}
	buf = b.constants[key]
	// The latest layouts are the likely ones, and a bound keeps the search short.
	seen := b.leaves[buf]
	for _, earlier := range seen[max(0, len(seen)-maxSearched):] {
		if earlier.form.layout.Equal(l) {
			return earlier
		}
	}
	made := &value{traced: v, form: leaf(buf, l)}
	b.leaves[buf] = append(seen, made)
	return made
}

// number gives a value to each distinct result that leads to the outputs and has
// none yet. It returns those values, oldest first.
func (b *builder) number(outputs []*graph.Value) []*value {
	// Views of constants cost nothing, so only computed constants are folded.
	nodes := graph.History(outputs, func(v *graph.Value) bool {
		_, data := v.Data()
		return b.values[v] != nil || data || v.Static() && v.Node().Op.View == nil
	})
	values := make([]*value, 0, len(nodes))
	for _, n := range nodes {
		if y := b.rewrite(n); y != nil {
			for _, v := range b.number([]*graph.Value{y}) {
				values = append(values, v)
				if !v.traced.Static() {
					v.node.Origin = n.Origin
				}
				if v.node.Op == &op.Border {
					v.order = shape.Iota(v.traced.Rank()) // The copy that pads also puts the channels last.
				}
			}
			b.values[n.Out[0]] = b.valueOf(y)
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
		same := b.equivalent(v)
		if same == v {
			values = append(values, v)
		}
		if n.Op.Control == nil {
			b.values[v.traced] = same
			continue
		}
		for i, y := range n.Out {
			if same == v {
				traced := b.trace.Placeholder(pairsType(y.Type()))
				v.results = append(v.results, &value{traced: traced, node: n, in: []*value{v}})
				values = append(values, v.results[i])
			}
			b.values[y] = same.results[i]
		}
	}
	return values
}

// maxSearched bounds the search for a common subexpression among the users of one
// value, which keeps planning linear.
const maxSearched = 32

// equivalent returns an earlier value that equals v, or else v.
func (b *builder) equivalent(v *value) *value {
	first := &b.nothing
	switch {
	case v.node.Op == &op.Afresh:
		return v
	case len(v.in) == 0:
	case passesOn(&v.node.Call, v.in[0].traced, v.traced):
		return v.in[0]
	default:
		first = v.in[0]
	}
	for w, n := first.firstUser, 0; w != nil && n < maxSearched; w, n = w.nextUser, n+1 {
		if slices.Equal(w.in, v.in) && sameWork(w.node, v.node) {
			return w
		}
	}
	v.nextUser, first.firstUser = first.firstUser, v
	return v
}

func sameWork(a, b *graph.Node) bool {
	if a.Op.Control != nil && b.Op.Control != nil {
		return a.Op.Control.Meaning != nil && a.Op.Control.Meaning == b.Op.Control.Meaning && len(a.Out) == len(b.Out)
	}
	return a.Op == b.Op && a.Signature == b.Signature && reflect.DeepEqual(a.Attrs, b.Attrs)
}

// passesOn reports whether the result y of a call is its first operand x, unchanged.
func passesOn(c *graph.Call, x, y *graph.Value) bool {
	if x.DType() != y.DType() || !slices.Equal(x.Shape(), y.Shape()) {
		return false
	}
	if c.Op.View == nil {
		return c.Op == &op.Cast
	}
	dense := shape.Dense(x.Shape())
	l, _ := c.Op.View(c, dense, y.Shape())
	return l.Equal(dense)
}

func (v *value) usedBy(sink *value) {
	v.shared = v.shared || v.sink != nil && v.sink != sink
	v.sink = sink
}

// markOperands notes in v's operands how it will use them. All of v's users have done so.
func (v *value) markOperands() {
	if v.sink == nil {
		return
	}
	o := v.node.Op
	sink := v
	if !v.shared && (o.View != nil || o.Element != nil && !v.stored && !v.stretched) {
		sink = v.sink
	}
	for _, x := range v.in {
		x.usedBy(sink)
		switch {
		case o.View != nil:
			x.shared = x.shared || v.shared && x.size() == v.size()
			x.stored = x.stored || v.stored
			x.stretched = x.stretched || v.stretched || x.size() < v.size()
			x.order = v.orderOfOperand()
		case o.Element != nil:
			x.stretched = x.stretched || x.size() < v.size()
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
		src.stretched = src.stretched || src.size() < shape.Size(window)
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
