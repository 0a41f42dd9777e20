package graph

import (
	"cmp"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// Weight is a large constant of a graph. Its elements are held once: as they were
// given until a device has packed them, and from then on in the packed form,
// from which they are restored for whoever needs them plain. It is safe for
// concurrent use.
type Weight struct {
	typ        Type
	device     device.Device
	incidental atomic.Bool

	mu     sync.Mutex
	plain  unsafe.Pointer     // Nil once the elements can be restored.
	recent weak.Pointer[byte] // The plain elements, for as long as someone uses them.
	source device.Reversible
	forms  map[any]any
}

// holding is the op of a static value that is a [Weight].
var holding = &Op{Name: "weight"}

// Hold returns a static value for frozen data in Go's own memory that is worth
// keeping as a [Weight], and any other value as it is.
func Hold(v *Value) *Value {
	a := v.arr
	worthwhile := a.Size() > smallConstant && a.IsDense() && a.Remote == nil && a.DType != dtype.String
	if v.flags&frozen == 0 || v.trace != nil || !worthwhile {
		return v
	}
	w, y := &Weight{typ: v.Type(), device: v.device, plain: a.At(a.Offset)}, tracer(v.Type())
	deferred.link(Call{Op: holding, Attrs: []any{w}}, y)
	return y
}

// Weight returns the weight that v is, or nil.
func (v *Value) Weight() *Weight {
	if v.node == nil || v.node.Op != holding {
		return nil
	}
	return v.node.Attrs[0].(*Weight)
}

// value returns the elements as frozen data.
func (w *Weight) value() *Value {
	w.mu.Lock()
	defer w.mu.Unlock()
	data, err := w.elements()
	if err != nil {
		return Carry(err)
	}
	v := Frozen(array.Array{DType: w.typ.DType, Layout: shape.Dense(w.typ.Shape), Storage: data})
	v.device = w.device
	return v
}

func (w *Weight) elements() (array.Storage, error) {
	if p := cmp.Or(w.plain, unsafe.Pointer(w.recent.Value())); p != nil {
		return array.Storage{Ptr: p}, nil
	}
	data, err := OrDefault(w.device).Alloc(w.typ.DType, shape.Size(w.typ.Shape))
	if err == nil {
		w.source.Restore(data)
		w.recent = weak.Make((*byte)(data.Ptr))
	}
	return data, err
}

// Derive is [device.Constant.Derive]. whole says that derive reads every element,
// so that its result, if it is reversible, can stand in for them.
func (w *Weight) Derive(key any, whole bool, derive func(array.Storage) (any, error)) (any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if form, ok := w.forms[key]; ok {
		return form, nil
	}
	data, err := w.elements()
	if err != nil {
		return nil, err
	}
	form, err := derive(data)
	if err != nil {
		return nil, err
	}
	if w.forms == nil {
		w.forms = map[any]any{}
	}
	w.forms[key] = form
	if source, ok := form.(device.Reversible); ok && whole && w.source == nil {
		w.source, w.recent, w.plain = source, weak.Make((*byte)(w.plain)), nil
	}
	return form, nil
}
