package compile

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// emit adds a step for a task whose operands lie in the given buffers.
func (b *builder) emit(t *device.Task, buffers []*buffer, origins ...*graph.Node) *step {
	s := &step{task: t, buffers: buffers, origins: origins}
	b.steps = append(b.steps, s)
	return s
}

// operand returns a form in memory as an operand of a task.
func operand(f *form) array.Array { return array.Array{DType: f.buffer.dtype, Layout: f.layout} }

func temporaryOf(t dtype.Type, l shape.Layout) *form {
	return leaf(&buffer{dtype: t, size: l.Size()}, l)
}

// emitFused emits a Map or a Reduce into a buffer, with a form in place of its one input.
func (b *builder) emitFused(t *device.Task, out *buffer, f *form, origin *graph.Node) {
	dims, buffers := t.Operands[1].Shape, []*buffer{out}
	t.Operands = t.Operands[:1]
	for _, read := range f.reads {
		a := operand(read)
		t.Operands, buffers = append(t.Operands, a.View(a.BroadcastTo(dims))), append(buffers, read.buffer)
	}
	var origins []*graph.Node
	if f.buffer == nil {
		t.Program, origins = f.fuse(t.Program.Output)
	}
	b.emit(t, buffers, append(origins, origin)...)
}

func (v *value) origin() *graph.Node {
	if v.node == nil {
		return nil
	}
	return v.node.Origin
}

// copyOf returns a form in new memory with v's elements, in a layout.
func (b *builder) copyOf(v *value, l shape.Layout) *form {
	f := temporaryOf(v.traced.DType(), l)
	if l.Size() > 0 {
		b.emitFused(device.Copy(operand(f), operand(f)), f.buffer, v.form, v.origin())
	}
	return f
}

// store puts v in memory, if it is not there, and returns that form.
func (b *builder) store(v *value) *form {
	if v.form.buffer == nil {
		v.form = b.copyOf(v, shape.DenseInOrder(v.traced.Shape(), v.nesting(v.traced.Shape(), v.form)))
	}
	return v.form
}

// dense returns v in memory, in row-major order.
func (b *builder) dense(v *value) *form {
	switch {
	case v.form.buffer != nil && v.form.layout.IsDense():
	case v.traced.Static() && !v.form.layout.MayRepeat(): // Repeats are not worth keeping.
		return b.constant(v.traced).form
	case v.form.buffer != nil:
		return b.copyOf(v, shape.Dense(v.traced.Shape()))
	default:
		v.form = b.copyOf(v, shape.Dense(v.traced.Shape()))
	}
	return v.form
}

// nesting chooses the order of axes for v: the one that its users prefer, or
// else that of the largest memory it is made from, whose shape is dims. This
// keeps the channels of a convolution innermost across the layers between.
func (v *value) nesting(dims []int, from *form) []int {
	if v.order != nil && len(v.order) == len(dims) {
		return v.order
	}
	l := from.largest().layout
	order := shape.Iota(len(dims))
	if len(l.Shape) != len(dims) {
		return order
	}
	// An axis that is stretched, or has size 1, stays just inside the one before it.
	reach := make([]int, len(dims))
	outer := math.MaxInt
	for axis, stride := range l.Strides {
		if stride != 0 && l.Shape[axis] != 1 {
			outer = max(stride, -stride)
		}
		reach[axis] = outer
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(reach[b], reach[a]) })
	return order
}

// lower gives v its form, and emits the steps that it needs.
func (b *builder) lower(v *value) {
	switch o := v.node.Op; {
	case o.Control != nil:
		b.lowerControl(v)
	case v.size() == 0:
		v.form = temporaryOf(v.traced.DType(), shape.Dense(v.traced.Shape()))
	case o == graph.Counting:
		counter := leaf(&buffer{role: positions, dtype: dtype.Int64}, shape.Dense(v.traced.Shape()))
		v.form = compute(kernel.Copy(dtype.Int64, dtype.Int64), v.origin(), []*form{counter})
	case o.Element != nil:
		b.lowerElement(v)
	case o.View != nil:
		b.lowerView(v)
	case o.Fold != kernel.NoFold || o.Parts != nil:
		b.lowerFusing(v)
	default:
		b.lowerTasks(v)
	}
}

func (b *builder) lowerElement(v *value) {
	program := v.node.Program(v.node.Signature)
	for {
		args := make([]*form, len(v.in))
		for i, x := range v.in {
			args[i] = x.form
		}
		v.form = compute(program, v.origin(), args)
		if v.form.fits() {
			break
		}
		b.store(slices.MaxFunc(v.in, func(x, y *value) int { return x.form.weight() - y.form.weight() }))
	}
	// Work on a broadcast operand is done once, outside the larger loop.
	reused := v.stretched || v.shared && !v.form.worthRepeating(v.size())
	if v.stored || reused && !v.form.isMask(v.size()) {
		b.store(v)
	}
}

// isMask reports whether the form spreads a little work on short vectors over a
// large result. Its users repeat that work, since storing it would take memory
// quadratic in the vectors' length.
func (f *form) isMask(size int) bool {
	const large, cheap, spread = 1 << 14, 24, 32
	return size >= large && f.cost <= cheap && f.largest().extent() <= size/spread
}

// weight orders forms by how much of a kernel they take up.
func (f *form) weight() int { return f.cost + (len(f.reads)-1)*maxCost/kernel.MaxStreams }

// worthRepeating reports whether computing the form in each of its users costs
// no more than loading it would.
func (f *form) worthRepeating(size int) bool {
	large := 0
	for _, read := range f.reads {
		if read.buffer.product {
			return false // As an epilogue it is free.
		}
		if read.extent() == size {
			large++
		}
	}
	return f.cost <= 2 && large <= 1
}

func (b *builder) lowerView(v *value) {
	x := v.in[0]
	if v.node.Op == &op.Afresh && x.form.buffer != nil && x.form.buffer.constant != nil {
		x = &value{traced: x.traced, form: b.copyOf(x, shape.Dense(x.traced.Shape()))}
	}
	view := func(l shape.Layout) (shape.Layout, bool) { return v.node.Op.View(&v.node.Call, l, v.traced.Shape()) }
	f, ok := x.form.viewed(x.traced.Shape(), view)
	if dims := x.traced.Shape(); !ok && !x.traced.Static() {
		// The copy keeps the order of its source if the view allows that.
		l := shape.DenseInOrder(dims, x.nesting(dims, x.form))
		if _, allowed := view(l); allowed && !l.IsDense() && v.order == nil {
			f, ok = b.copyOf(x, l).viewed(dims, view)
		}
	}
	if !ok {
		f, _ = b.dense(x).viewed(x.traced.Shape(), view)
	}
	v.form = f
}

// lowerFusing lowers a primitive whose tasks copy or fold one operand each, and
// so can compute that operand as they go.
func (b *builder) lowerFusing(v *value) {
	dims := v.traced.Shape()
	source := slices.MaxFunc(v.in, func(x, y *value) int {
		return x.form.largest().extent() - y.form.largest().extent()
	})
	l := shape.DenseInOrder(dims, v.nesting(dims, source.form))
	if v.node.Op.Fold != kernel.NoFold && v.order == nil {
		kept, _ := v.node.Folded(true)
		l, _ = shape.DenseInOrder(kept, v.nesting(kept, source.form)).Reshape(dims)
	}
	v.form = temporaryOf(v.traced.DType(), l)
	inPlace := b.append(v)
	in := make([]array.Array, len(v.in))
	for i, x := range v.in {
		in[i] = array.Array{DType: x.traced.DType(), Layout: shape.Dense(x.traced.Shape())}
	}
	for _, t := range v.node.PlanTasks(operand(v.form), in) {
		if from := t.Sources[1] - 1; from > 0 || !inPlace {
			b.emitFused(t.Task, v.form.buffer, v.in[from].form, v.origin())
		}
	}
	if v.node.Op == &op.Splice {
		b.realign(v)
	}
}

// realign emits the step that completes a splice.
func (b *builder) realign(v *value) {
	out, starts, held := operand(v.form), b.store(v.in[2]), v.in[0].traced.Shape()[op.SpliceAxis]
	fresh := out.View(out.Narrow(op.SpliceAxis, held, out.Shape[op.SpliceAxis]-held))
	t := &device.Task{Kind: device.Routine, Routine: op.Realign, Operands: []array.Array{fresh, out, operand(starts)}}
	s := b.emit(t, []*buffer{v.form.buffer, v.form.buffer, starts.buffer}, v.origin())
	s.routine = &graph.Call{Op: &op.Splice}
}

func (b *builder) lowerTasks(v *value) {
	o, dims := v.node.Op, v.traced.Shape()
	in, sources := make([]array.Array, len(v.in)), make([]*buffer, 1+len(v.in))
	for i, x := range v.in {
		inMemory, coded := b.store, o == &op.CodedProduct && i > 0
		if o.Routine != nil || coded && isOfRuns(v, i) {
			inMemory, coded = b.dense, false
		}
		f := inMemory(x)
		if coded && x.traced.Static() && f.buffer.role == temporary {
			f = b.constant(x.traced).form // Weights are packed, even those that only repeat others.
		}
		in[i], sources[1+i] = operand(f), f.buffer
	}
	order := shape.Iota(len(dims))
	switch last := len(dims) - 1; {
	case o == &op.Correlate || o == &op.CodedProduct && v.node.Attr("how").(op.Coded).Window.Groups > 0:
		order = channelsLast(len(dims))
	case o == &op.BatchProduct || o == &op.CodedProduct:
		if v.order != nil && v.order[last] == last {
			order = v.order
		}
	case o == &op.Gather:
		order = v.nesting(dims, v.in[0].form)
	}
	v.form = temporaryOf(v.traced.DType(), shape.DenseInOrder(dims, order))
	sources[0] = v.form.buffer
	_, host := b.device.(device.Host)
	for _, t := range v.node.PlanTasks(operand(v.form), in) {
		buffers := make([]*buffer, len(t.Sources))
		for i, source := range t.Sources {
			buffers[i] = sources[source]
		}
		s := b.emit(t.Task, buffers, v.origin())
		switch t.Kind {
		case device.MatMul, device.Conv:
			v.form.buffer.product = true
			s.packed = host && (buffers[2].constant != nil || t.Coding != nil && buffers[2].role == fixed)
		case device.Routine:
			s.routine = &graph.Call{Op: o, Attrs: v.node.Attrs}
		}
	}
}

// isOfRuns reports whether operand i of a coded product is the scales or the sums of int8 in its first.
func isOfRuns(product *value, i int) bool {
	return product.in[0].traced.DType() == dtype.Int8 && i >= len(product.in)-2
}

// deliver returns output i, which is v in row-major order, unless v has been given room to grow.
func (b *builder) deliver(v *value, i int) result {
	f := v.form
	whole := f.buffer != nil && f.buffer.role == temporary
	if whole && f.buffer.capacity > 0 {
		whole = f.layout.Equal(roomy(v.traced.Shape(), f.buffer.axis, f.buffer.capacity)) && v.joinedAxis() >= 0
	} else if whole {
		whole = f.buffer.size == v.size() && f.layout.IsDense()
	}
	if !whole {
		f = b.copyOf(v, shape.Dense(v.traced.Shape()))
	}
	f.buffer.role, f.buffer.index = output, i
	l := shape.Dense(v.traced.Shape())
	if f.buffer.capacity > 0 {
		l = f.layout
	}
	return result{buffer: f.buffer, layout: l, origin: v.origin()}
}
