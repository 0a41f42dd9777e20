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

// role says where a buffer's memory comes from.
type role uint8

const (
	temporary role = iota
	input
	output
	fixed
)

// buffer is a block of memory in a plan.
type buffer struct {
	role     role
	dtype    dtype.Type
	size     int       // In elements, of a temporary or an output.
	index    int       // Of an input or an output.
	constant *constant // Of a fixed buffer.
	product  bool      // A matrix product or a convolution fills it.
}

// step is a task whose operands have buffers in place of storage, or a chain of such.
type step struct {
	task    *device.Task
	buffers []*buffer
	origins []*graph.Node
	chain   *chain
}

func (b *builder) emit(t *device.Task, origins ...*graph.Node) {
	s := &step{task: t, origins: origins, buffers: make([]*buffer, len(t.Operands))}
	for i := range t.Operands {
		s.buffers[i], t.Operands[i].Storage = t.Operands[i].Remote.(*buffer), array.Storage{}
	}
	b.steps = append(b.steps, s)
}

// operand returns an array that names a buffer, for [builder.emit].
func operand(f *form) array.Array {
	return array.Array{DType: f.buffer.dtype, Layout: f.layout, Storage: array.Storage{Remote: f.buffer}}
}

func temporaryOf(t dtype.Type, l shape.Layout) *form {
	return leaf(&buffer{dtype: t, size: l.Size()}, l)
}

// emitFused emits a Map or a Reduce whose one input is replaced by a form.
func (b *builder) emitFused(t *device.Task, f *form, origin *graph.Node) {
	dims := t.Operands[1].Shape
	t.Operands = t.Operands[:1]
	for _, read := range f.reads {
		a := operand(read)
		t.Operands = append(t.Operands, a.View(a.BroadcastTo(dims)))
	}
	var origins []*graph.Node
	if f.buffer == nil {
		t.Program, origins = f.fuse(t.Program.Output)
	}
	b.emit(t, append(origins, origin)...)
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
		b.emitFused(device.Copy(operand(f), operand(f)), v.form, v.origin())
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
	case v.traced.Static():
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
	case v.size() == 0:
		v.form = temporaryOf(v.traced.DType(), shape.Dense(v.traced.Shape()))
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
		if v.form = compute(program, v.origin(), args); v.form.fits() {
			break
		}
		b.store(slices.MaxFunc(v.in, func(x, y *value) int { return x.form.weight() - y.form.weight() }))
	}
	if v.stored || v.shared && !v.form.worthRepeating(v.size()) {
		b.store(v)
	}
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
	source := slices.MaxFunc(v.in, func(x, y *value) int { return x.form.largest().extent() - y.form.largest().extent() })
	l := shape.DenseInOrder(dims, v.nesting(dims, source.form))
	if v.node.Op.Fold != kernel.NoFold && v.order == nil {
		kept, _ := v.node.Folded(true)
		l, _ = shape.DenseInOrder(kept, v.nesting(kept, source.form)).Reshape(dims)
	}
	v.form = temporaryOf(v.traced.DType(), l)
	in := make([]array.Array, len(v.in))
	for i, x := range v.in {
		in[i] = array.Array{DType: x.traced.DType(), Layout: shape.Dense(x.traced.Shape()), Storage: array.Storage{Remote: x}}
	}
	for _, t := range v.node.Tasks(operand(v.form), in) {
		b.emitFused(t, t.Operands[1].Remote.(*value).form, v.origin())
	}
}

func (b *builder) lowerTasks(v *value) {
	o, dims := v.node.Op, v.traced.Shape()
	in := make([]array.Array, len(v.in))
	for i, x := range v.in {
		if o.Routine != nil {
			in[i] = operand(b.dense(x))
		} else {
			in[i] = operand(b.store(x))
		}
	}
	order := shape.Iota(len(dims))
	switch last := len(dims) - 1; {
	case o == &op.Correlate:
		order = append(slices.Delete(order, 1, 2), 1)
	case o == &op.BatchProduct:
		if v.order != nil && v.order[last] == last {
			order = v.order
		}
	case o == &op.Gather:
		order = v.nesting(dims, v.in[0].form)
	}
	v.form = temporaryOf(v.traced.DType(), shape.DenseInOrder(dims, order))
	for _, t := range v.node.Tasks(operand(v.form), in) {
		if t.Kind == device.MatMul || t.Kind == device.Conv {
			v.form.buffer.product = true
			if c := t.Operands[2].Remote.(*buffer).constant; c != nil {
				t.Weights = c
			}
		}
		b.emit(t, v.origin())
	}
}

// deliver returns the buffer for output i, which holds v in row-major order.
func (b *builder) deliver(v *value, i int) *buffer {
	f := v.form
	if f.buffer == nil || f.buffer.role != temporary || f.buffer.size != v.size() || !f.layout.IsDense() {
		f = b.copyOf(v, shape.Dense(v.traced.Shape()))
	}
	f.buffer.role, f.buffer.index = output, i
	return f.buffer
}
