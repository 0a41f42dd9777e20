package weights

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

const (
	// A folder remembers results of up to rememberedSize bytes, rememberedTotal in all.
	rememberedSize  = 256 << 10
	rememberedTotal = 4 << 20
)

// Folder finds and computes the constants of one plan. It remembers small results
// and its last one, so that constants which build on one another fold in linear
// time. One goroutine uses it.
type Folder struct {
	store            *Store
	recipes          map[*graph.Value]recipe
	small            *cache.Map[*graph.Value, *graph.Value]
	last, lastResult *graph.Value
}

// Folder returns a folder for the next plan.
func (s *Store) Folder() *Folder {
	const overhead = 256 // Of a value and its entry.
	bytes := func(v *graph.Value) int { return overhead + v.Bytes() }
	return &Folder{
		store: s, recipes: map[*graph.Value]recipe{}, small: cache.Sized[*graph.Value](rememberedTotal, bytes),
	}
}

// Constant returns the constant behind a static value or plain data, and the
// value's layout in it.
func (f *Folder) Constant(v *graph.Value) (*Constant, shape.Layout, error) {
	l := shape.Dense(v.Shape())
	if a, plain := v.Data(); plain {
		v = graph.OnDevice(a.View(a.Compact()), v.Device())
		l = shape.Dense(v.Shape()).BroadcastTo(a.Shape)
	}
	r, err := f.recipeOf(v)
	if err != nil {
		return nil, l, err
	}
	return f.store.intern(r, v), l, nil
}

// Storage returns a constant's buffer on a device.
func (f *Folder) Storage(c *Constant, d device.Device) (array.Storage, error) {
	var place any // All host devices share one buffer.
	if _, remote := d.(device.Remote); remote {
		place = d
	} else if w := c.value.Weight(); w != nil {
		if storage, ok := w.Pin(); ok {
			return storage, nil
		}
	}
	form, err := c.derive(f, place, func(a array.Array) (any, error) {
		a, err := graph.FromArray(a).ArrayOn(d)
		return a.Storage, err
	})
	storage, _ := form.(array.Storage)
	return storage, err
}

// InOrder makes the buffers of constants in the order in which they were defined, so
// that each finds those that it builds on remembered, whichever a plan reads first.
// It reorders the list, and leaves any error for [Folder.Storage] to report.
func (f *Folder) InOrder(ctx context.Context, constants []*Constant, d device.Device) {
	given := func(c *Constant) bool { return !c.value.Static() || c.value.Weight() != nil }
	byAge := func(a, b *Constant) int { return cmp.Compare(a.value.Node().Serial, b.value.Node().Serial) }
	computed := slices.DeleteFunc(constants, given)
	slices.SortFunc(computed, byAge)
	for _, c := range computed {
		if _, err := f.Storage(c, d); err != nil || ctx.Err() != nil {
			return
		}
	}
}

// Packable returns a constant for a task that reads it in a layout, which counts so
// many numbers for each of the constant's elements.
func (f *Folder) Packable(c *Constant, l shape.Layout, perElement int) device.Constant {
	p := packable{folder: f, constant: c}
	if l = l.Compact(); l.Size() > 0 && !l.MayRepeat() {
		low, high := l.Extent()
		if high+1-low == l.Size() && low%perElement == 0 && l.Size()%perElement == 0 {
			p.read = graph.Range{First: low / perElement, End: (high + 1) / perElement}
		}
	}
	return p
}

type packable struct {
	folder   *Folder
	constant *Constant
	read     graph.Range // Empty unless the task reads a range without gaps.
}

func (p packable) Derive(key any, derive func(array.Storage) (any, error)) (any, error) {
	if w := p.constant.value.Weight(); w != nil {
		return w.Derive(key, p.read, derive)
	}
	return p.constant.derive(p.folder, key, func(a array.Array) (any, error) { return derive(a.Storage) })
}

// fold computes a constant as a dense host array without an offset.
func (f *Folder) fold(v *graph.Value) (array.Array, error) {
	result := v.EvaluateWith((*memo)(f))
	if v.Weight() == nil {
		f.last, f.lastResult = v, result
	}
	a, err := result.Dense()
	if err == nil {
		a.Ptr, a.Offset = a.At(a.Offset), 0
	}
	return a, err
}

// memo is a folder as a [graph.Memo].
type memo Folder

func (m *memo) Get(v *graph.Value) (*graph.Value, bool) {
	if v == m.last {
		return m.lastResult, true
	}
	return m.small.Get(v)
}

func (m *memo) Put(v, result *graph.Value) {
	if result.Bytes() <= rememberedSize {
		m.small.Add(v, result)
	}
}
