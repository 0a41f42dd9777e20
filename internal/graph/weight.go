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

	mu sync.Mutex
	// The plain elements are in Go's memory or in a block, or in neither once they can be restored.
	plain   unsafe.Pointer
	block   *array.Block
	pinned  bool               // A plan reads the block, so it stays.
	recent  weak.Pointer[byte] // The plain elements, for as long as someone uses them.
	sources []source
	forms   map[any]any
}

// Range is adjacent elements of a weight.
type Range struct{ First, End int }

// source restores a range of a weight.
type source struct {
	device.Reversible
	Range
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
	return (&Weight{typ: v.Type(), device: v.device, plain: a.At(a.Offset)}).static()
}

// HoldBlock is [Hold] for dense numbers in a block, of which it takes over one use.
func HoldBlock(t Type, block *array.Block) *Value { return (&Weight{typ: t, block: block}).static() }

func (w *Weight) static() *Value {
	y := tracer(w.typ)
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

// value returns the elements as frozen data, which must be in Go's memory. Unless they are
// wanted just once, they move there from a block.
func (w *Weight) value(once bool) *Value {
	w.mu.Lock()
	defer w.mu.Unlock()
	data, err := w.elements()
	if err != nil {
		return Carry(err)
	}
	if w.block != nil && !once {
		w.plain = data.Ptr
		w.releaseBlock()
	}
	v := Frozen(array.Array{DType: w.typ.DType, Layout: shape.Dense(w.typ.Shape), Storage: data})
	v.device = w.device
	return v
}

func (w *Weight) releaseBlock() {
	if w.block != nil && !w.pinned {
		w.block.Release()
		w.block = nil
	}
}

// elements returns the plain elements in Go's memory.
func (w *Weight) elements() (array.Storage, error) {
	if p := cmp.Or(w.plain, unsafe.Pointer(w.recent.Value())); p != nil {
		return array.Storage{Ptr: p}, nil
	}
	data, err := OrDefault(w.device).Alloc(w.typ.DType, shape.Size(w.typ.Shape))
	switch {
	case err != nil:
		return data, err
	case w.block != nil:
		w.block.CopyTo(data)
	default:
		for _, s := range w.sources {
			s.Restore(data)
		}
	}
	w.recent = weak.Make((*byte)(data.Ptr))
	return data, nil
}

// Pin returns the plain elements for a plan on the host, if they are in a block. That lasts as
// long as the weight does, which the plan must keep alive.
func (w *Weight) Pin() (array.Storage, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.block == nil {
		return array.Storage{}, false
	}
	w.pinned = true
	return w.block.Storage(), true
}

// Derive is [device.Constant.Derive], where derive reads every element of a range, which may be
// empty. Once there are reversible results for all elements, those stand in for them.
func (w *Weight) Derive(key any, read Range, derive func(array.Storage) (any, error)) (form any, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if form, ok := w.forms[key]; ok {
		return form, nil
	}
	var data array.Storage
	if w.block != nil {
		data = w.block.Storage()
	} else if data, err = w.elements(); err != nil {
		return nil, err
	}
	if form, err = derive(data); err != nil {
		return nil, err
	}
	if w.forms == nil {
		w.forms = map[any]any{}
	}
	w.forms[key] = form
	if reversible, ok := form.(device.Reversible); ok && read.First < read.End {
		w.addSource(source{reversible, read})
	}
	return form, nil
}

func (w *Weight) addSource(added source) {
	covered := added.End - added.First
	for _, s := range w.sources {
		if s.First < added.End && added.First < s.End {
			return
		}
		covered += s.End - s.First
	}
	if w.sources = append(w.sources, added); covered < shape.Size(w.typ.Shape) {
		return
	}
	if w.plain != nil {
		w.recent, w.plain = weak.Make((*byte)(w.plain)), nil
	}
	w.releaseBlock()
}
