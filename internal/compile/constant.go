package compile

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"weak"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// constant is data that plans share, in the forms that they need it in. It does
// not keep the result of folding, so a weight that is only used packed takes
// memory only in that form.
type constant struct {
	value   *graph.Value // Static, or plain data.
	mu      sync.Mutex
	derived map[any]any
}

// constantLayout returns the layout of a constant in its buffer.
func constantLayout(v *graph.Value) shape.Layout {
	if a, ok := v.Data(); ok {
		return shape.Dense(a.Compact().Shape).BroadcastTo(a.Shape)
	}
	return shape.Dense(v.Shape())
}

// load computes the constant's buffer on the host.
func (c *constant) load() (array.Array, error) {
	a, err := c.value.Array()
	if err != nil {
		return a, err
	}
	if !c.value.Static() {
		a.Layout = a.Compact()
	}
	if a, err = device.Dense(graph.OrDefault(nil), a); err == nil {
		a.Ptr, a.Offset = a.At(a.Offset), 0
	}
	return a, err
}

// Derive implements [device.Constant].
func (c *constant) Derive(key any, derive func(array.Storage) (any, error)) (any, error) {
	folded := 0
	form, err := c.memo(key, func(a array.Array) (any, error) {
		folded = a.Size() * a.DType.Size()
		return derive(a.Storage)
	})
	if c.value.Static() {
		memory.Discard(2 * folded) // The result, and about as much on the way to it.
	}
	return form, err
}

func (c *constant) memo(key any, derive func(array.Array) (any, error)) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if form, ok := c.derived[key]; ok {
		return form, nil
	}
	a, err := c.load()
	if err != nil {
		return nil, err
	}
	form, err := derive(a)
	if err == nil {
		if c.derived == nil {
			c.derived = map[any]any{}
		}
		c.derived[key] = form
	}
	return form, err
}

// storage returns the constant's buffer on a device.
func (c *constant) storage(d device.Device) (array.Storage, error) {
	form, err := c.memo(d, func(a array.Array) (any, error) {
		a, err := graph.FromArray(a).ArrayOn(d)
		return a.Storage, err
	})
	storage, _ := form.(array.Storage)
	return storage, err
}

// recipe identifies a constant by how it is made.
type recipe [sha256.Size]byte

// constants finds the constants that a program's plans hold.
type constants struct {
	mu      sync.Mutex
	byKey   map[recipe]weak.Pointer[constant]
	sweepAt int
}

func (cs *constants) intern(key recipe, v *graph.Value) *constant {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byKey[key].Value(); c != nil {
		return c
	}
	if cs.byKey == nil {
		cs.byKey = map[recipe]weak.Pointer[constant]{}
	}
	if len(cs.byKey) >= cs.sweepAt {
		maps.DeleteFunc(cs.byKey, func(_ recipe, c weak.Pointer[constant]) bool { return c.Value() == nil })
		cs.sweepAt = 2*len(cs.byKey) + 64
	}
	c := &constant{value: v}
	cs.byKey[key] = weak.Make(c)
	return c
}

// smallData is the size in bytes up to which data is identified by its contents.
const smallData = 512

// recipes remembers the recipes of values.
type recipes map[*graph.Value]recipe

// of returns the recipe of a static value or of plain data. An address can stand
// in a recipe because the constant keeps that memory alive.
func (r recipes) of(v *graph.Value) recipe {
	if key, ok := r[v]; ok {
		return key
	}
	var text []byte
	a, plain := v.Data()
	switch {
	case !plain:
		text = fmt.Appendf(text, "%p %#v", v.Node().Op, v.Node().Attrs)
		for _, x := range v.Node().In {
			key := r.of(x)
			text = append(text, key[:]...)
		}
	case a.Remote == nil && a.DType != dtype.String && a.IsDense() && a.Size()*a.DType.Size() <= smallData:
		text = append(AppendSignature([]byte{0}, []*graph.Value{v}), a.Bytes()...)
	default:
		text = fmt.Appendf(text, "\x01%p %p %v %v", a.Ptr, a.Remote, a.DType, a.Layout)
	}
	r[v] = sha256.Sum256(text)
	return r[v]
}
