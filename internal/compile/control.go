package compile

import (
	"cmp"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// control is a loop or a branch in a draft. Its bodies are drafts of their own.
//
// The operands of its step are an empty one, those that it writes, and those that it
// reads. A loop writes its carried values, a spare for each, and its stacks; it reads
// its sliced and its fixed operands. A While carries its bool first. A branch writes
// its results, and reads its bool and its operands.
type control struct {
	kind            graph.ControlKind
	bodies          []*draft
	written         int // The operands before those that it reads.
	carried, sliced int
	reverse         bool
	paired          bool // It runs beside another, and so on one thread.

	// Once it is prepared, it has a plan for each body, or else is one kernel.
	plans []*plan
	fused device.FusedLoop
}

// lowerControl emits the step for a loop or a branch, and gives forms to its results.
func (b *builder) lowerControl(v *value) {
	if v.results == nil {
		return // It is one of the results.
	}
	spec := v.node.Op.Control
	c := &control{kind: spec.Kind, carried: spec.Carried, sliced: spec.Sliced, reverse: spec.Reverse}
	results, leading := v.results, 1
	switch spec.Kind {
	case graph.Scan:
		leading = c.carried + c.sliced
	case graph.While:
		c.carried++
		leading, results = c.carried, append([]*value{{}}, results...)
	}
	forms := make([]*form, 1+2*c.carried)
	forms[0] = temporaryOf(dtype.Uint8, shape.Dense([]int{0}))
	for i, x := range v.in[:c.carried] {
		l := shape.Dense(x.traced.Shape())
		results[i].form = b.copyOf(x, l)
		forms[1+i], forms[1+c.carried+i] = results[i].form, temporaryOf(x.traced.DType(), l)
	}
	wanted := shape.Iota(c.carried)
	for i, y := range results[c.carried:] {
		if y.sink != nil {
			y.form = temporaryOf(y.traced.DType(), shape.Dense(y.traced.Shape()))
			forms, wanted = append(forms, y.form), append(wanted, c.carried+i)
		}
	}
	c.written = len(forms)
	for i, x := range v.in[c.carried:] {
		if c.carried+i < leading || !v.node.In[c.carried+i].Constant() {
			forms = append(forms, b.store(x))
		}
	}
	for _, g := range spec.Bodies {
		body, err := b.lowerBody(c, g, v.node, leading, forms, wanted)
		c.bodies, b.err = append(c.bodies, body), cmp.Or(b.err, err)
	}
	task, buffers := &device.Task{Kind: device.Routine}, make([]*buffer, len(forms))
	for i, f := range forms {
		task.Operands, buffers[i] = append(task.Operands, operand(f)), f.buffer
	}
	b.emit(task, buffers, v.origin()).control = c
}

// lowerBody returns the draft for the wanted outputs of a body. Its inputs are the
// carried values and what the step reads, apart from a branch's bool. After the
// leading operands of the node, constants reach it as they are, to be folded and packed.
func (b *builder) lowerBody(c *control, g *graph.Graph, n *graph.Node, leading int,
	forms []*form, wanted []int) (*draft, error) {
	inner := newBuilder(b.ctx, b.device, b.trace, b.folder)
	inner.winograd = b.winograd
	var in []*graph.Value
	add := func(t dtype.Type, l shape.Layout, g gift) {
		l.Offset = 0 // It goes into the address.
		in = append(in, inner.addInput(graph.Type{DType: t, Shape: l.Shape}, l, g))
	}
	for i, f := range forms[1 : 1+c.carried] {
		add(f.buffer.dtype, f.layout, gift{donated: true})
		inner.inputs[i].heir = i
	}
	read := forms[c.written:]
	for _, f := range read[:c.sliced] {
		add(f.buffer.dtype, shape.Layout{Shape: f.layout.Shape[1:], Strides: f.layout.Strides[1:]}, gift{})
	}
	read = read[leading-c.carried:]
	for _, x := range n.In[leading:] {
		if x.Constant() {
			in = append(in, x)
		} else {
			add(read[0].buffer.dtype, read[0].layout, gift{})
			read = read[1:]
		}
	}
	if c.kind == graph.While {
		in = in[1:]
	}
	for i, port := range g.Inputs {
		if port.Value.IsComplex() && !in[i].IsComplex() {
			in[i] = op.AsComplex.Of(in[i])
		}
	}
	b.trace.Expanding(n.Origin)
	out, err := g.Call(&graph.Env{Context: b.ctx}, in)
	if err != nil {
		return nil, err
	}
	return inner.build(inPairs(shape.Pick(out, wanted)))
}

// prepare returns the runner for the step's task.
func (c *control) prepare(a *assembler, task *device.Task) (_ device.Runner, err error) {
	if c.plans == nil && c.fused == nil {
		if c.fused, err = c.fuse(a); err != nil {
			return nil, err
		}
	}
	if c.fused != nil {
		return c.fused.Runner(c.walks(task.Operands)), nil
	}
	for _, body := range c.bodies[len(c.plans):] {
		inner := a.assembler(a.ctx, a.folder)
		if c.paired {
			inner.preparer = a.device.(device.Host).Serial()
		}
		if err := inner.assemble(body.chained(a.device)); err != nil {
			return nil, err
		}
		c.plans = append(c.plans, inner.plan)
	}
	for _, p := range c.plans {
		a.plan.incidental += p.incidental
	}
	r := nested{a.Shared, a.device, c, task.Operands}
	if c.kind == graph.Cond {
		return branch(r), nil
	}
	walks, steps := c.walks(task.Operands)
	return &loop{r, walks, steps}, nil
}

func (c *control) overhead() (bytes int) {
	if c.fused != nil {
		return c.fused.Bytes() + len(c.bodies[0].steps)*stepOverhead
	}
	for _, p := range c.plans {
		bytes += 2 * p.overhead // The draft stays too.
	}
	return bytes
}
