package graph

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// compute runs a primitive on operands that have data. Unless the result is a
// view, it is dense.
func (c *Call) compute(typ Type, sig Signature) (*Value, error) {
	placed, err := DeviceOf(c.In)
	if err != nil {
		return nil, err
	}
	if c.Op.View != nil {
		return c.view(typ)
	}
	if c.Op.Reinterpret != nil {
		return c.reinterpret()
	}
	d := OrDefault(placed)
	y, err := newResult(d, typ)
	if err != nil {
		return nil, err
	}
	y.device = placed
	if c.Op.Element != nil {
		return y, c.mapElements(d, &y.arr, sig)
	}
	in := make([]array.Array, len(c.In))
	for i, v := range c.In {
		if in[i], err = v.ArrayOn(d); err == nil && c.Op.Routine != nil {
			in[i], err = device.Dense(d, in[i])
		}
		if err != nil {
			return nil, err
		}
	}
	for _, task := range c.Tasks(y.arr, in) {
		if err := d.Do(c.Context(), task); err != nil {
			return nil, err
		}
	}
	return y, nil
}

// smallRank is the rank up to which an eager op needs no allocation for strides.
const smallRank = 4

// newResult returns a dense value whose elements are yet to be written.
func newResult(d device.Device, typ Type) (*Value, error) {
	y := new(struct {
		Value
		strides [smallRank]int
	})
	size := shape.Size(typ.Shape)
	storage, err := d.Alloc(typ.DType, size)
	array.Churn(size * typ.DType.Size())
	y.arr = array.Array{DType: typ.DType, Layout: shape.DenseIn(y.strides[:0], typ.Shape), Storage: storage}
	y.flags = hasData
	return &y.Value, err
}

// mapTask is the memory in which an eager elementwise op describes its task.
type mapTask struct {
	device.Task
	operands [4]array.Array
	strides  [3][smallRank]int
}

var mapTasks = sync.Pool{New: func() any { return new(mapTask) }}

func (c *Call) mapElements(d device.Device, out *array.Array, sig Signature) (err error) {
	m := mapTasks.Get().(*mapTask)
	m.Program, m.Operands, m.operands[0] = c.Program(sig), m.operands[:1+len(c.In)], *out
	for i := 0; i < len(c.In) && err == nil; i++ {
		in := &m.operands[1+i]
		*in = c.In[i].arr
		if in.Remote != nil || out.Remote != nil {
			*in, err = c.In[i].ArrayOn(d)
		}
		in.Layout = in.BroadcastIn(m.strides[i][:0], out.Shape)
	}
	if err == nil {
		err = d.Do(c.Context(), &m.Task)
	}
	clear(m.Operands)
	mapTasks.Put(m)
	return err
}

func (c *Call) view(typ Type) (*Value, error) {
	x := c.In[0]
	if err := x.Released(); err != nil {
		return nil, err
	}
	if l, ok := c.Op.View(c, x.arr.Layout, typ.Shape); ok {
		return x.view(l), nil
	}
	dense, err := device.Clone(OrDefault(x.device), x.arr)
	if err != nil {
		return nil, err
	}
	l, _ := c.Op.View(c, dense.Layout, typ.Shape)
	return &Value{arr: dense.View(l), flags: x.flags | readOnly, device: x.device}, nil
}

// reinterpret gives a value with no base, whose layout would count other elements.
func (c *Call) reinterpret() (*Value, error) {
	x := c.In[0]
	if err := x.Released(); err != nil {
		return nil, err
	}
	y := &Value{flags: x.flags, device: x.device}
	var shared bool
	if y.arr, shared = c.Op.Reinterpret(c, x.arr); shared {
		return y, nil
	}
	dense, err := device.Clone(OrDefault(x.device), x.arr)
	if err != nil {
		return nil, err
	}
	y.arr, _ = c.Op.Reinterpret(c, dense)
	y.flags = hasData
	return y, nil
}

func (v *Value) view(l shape.Layout) *Value {
	y := &Value{arr: v.arr.View(l), flags: v.flags, device: v.device, base: v.root()}
	// A part of a view with repeated cells no longer shows that they repeat.
	if v.arr.Stretched() || l.MayRepeat() {
		y.flags |= readOnly
	}
	return y
}

// Sliced returns the view of plain host data that a subscript selects, without the work of an
// op. It returns nil for any other value, and for a faulty subscript.
func (v *Value) Sliced(at []shape.Index) *Value {
	if v.flags&(hasData|bare) != hasData || v.trace != nil || v.arr.Remote != nil {
		return nil
	}
	l, err := v.arr.Slice(at)
	if err != nil || len(l.Shape) > shape.MaxRank {
		return nil
	}
	return v.view(l)
}

type programKey struct {
	element *Element
	from    [3]dtype.Type
	sig     Signature
}

var programs = cache.New[programKey, *kernel.Program](4096)

// Program returns the kernel of an elementwise call.
func (c *Call) Program(sig Signature) *kernel.Program {
	key := programKey{element: c.Op.Element, sig: sig}
	for i, v := range c.In {
		key.from[i] = v.DType()
	}
	program, _ := programs.GetOrMake(key, func() (*kernel.Program, error) {
		var b kernel.Builder
		x := make([]kernel.Value, len(c.In))
		for i := range x {
			x[i] = b.Input(key.from[i]).Cast(key.from[i], sig.Operands[i])
		}
		y := key.element.Lower(sig.Operands[len(x)-1], x)
		if y != x[0] {
			y = y.Narrow(sig.Result)
		}
		return b.Finish(y, sig.Result), nil
	})
	return program
}

// Tasks returns the work of a primitive that is neither elementwise nor a view.
// A task that only copies or folds an operand has it as its single input.
func (c *Call) Tasks(out array.Array, in []array.Array) []*device.Task {
	switch o := c.Op; {
	case out.Size() == 0:
		return nil
	case o.Fold != kernel.NoFold:
		kept, _ := c.Folded(true) // The shape rule has accepted the axes.
		l, _ := out.Reshape(kept)
		return []*device.Task{{
			Kind: device.Reduce, Fold: o.Fold,
			Program:  kernel.Copy(in[0].DType, device.Accumulator(out.DType)),
			Operands: []array.Array{out.View(l), in[0]},
		}}
	case o.Parts != nil:
		var tasks []*device.Task
		for _, part := range o.Parts(c, out.Layout) {
			if part.Window.Size() > 0 {
				tasks = append(tasks, device.Copy(out.View(part.Window), in[part.In]))
			}
		}
		return tasks
	case o.Tasks != nil:
		return o.Tasks(c, out, in)
	default:
		operands := append([]array.Array{out}, in...)
		return []*device.Task{{Kind: device.Routine, Routine: o.routine(c.Attrs), Operands: operands}}
	}
}

// Planned is a task whose operands have no storage yet.
type Planned struct {
	*device.Task
	// Sources tells whose storage each operand is to have: 0 for the result's, and
	// i+1 for that of the call's operand i.
	Sources []int
}

// PlanTasks is [Call.Tasks] for arrays that have no storage.
func (c *Call) PlanTasks(out array.Array, in []array.Array) []Planned {
	// An op only hands storage on, so any distinct addresses show where each goes.
	marks := make([]byte, 1+len(in))
	arrays := append([]array.Array{out}, in...)
	for i := range arrays {
		arrays[i].Ptr = unsafe.Pointer(&marks[i])
	}
	var planned []Planned
	for _, t := range c.Tasks(arrays[0], arrays[1:]) {
		p := Planned{t, make([]int, len(t.Operands))}
		for i := range t.Operands {
			p.Sources[i] = int(uintptr(t.Operands[i].Ptr) - uintptr(arrays[0].Ptr))
			t.Operands[i].Storage = array.Storage{}
		}
		planned = append(planned, p)
	}
	return planned
}

// routine returns the op's Routine for operands of any sizes. It holds on to
// nothing of the call that it was planned for.
func (o *Op) routine(attrs []any) func(device.Executor, []array.Array) error {
	return func(x device.Executor, operands []array.Array) error {
		c := &Call{Op: o, Attrs: attrs, In: make([]*Value, len(operands)-1)}
		for i, a := range operands[1:] {
			c.In[i] = FromArray(a)
		}
		return o.Routine(c, x, operands[0], operands[1:])
	}
}

// Folded returns the shape of operand 0 after a reduction over the parameter "axis".
func (c *Call) Folded(keepDims bool) ([]int, error) {
	axes, err := shape.Axes(c.Ints("axis"), c.In[0].Rank())
	dims := make([]int, 0, c.In[0].Rank())
	for axis, n := range c.In[0].Shape() {
		if !slices.Contains(axes, axis) {
			dims = append(dims, n)
		} else if keepDims {
			dims = append(dims, 1)
		}
	}
	return dims, err
}
