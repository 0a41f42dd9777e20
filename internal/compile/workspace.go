package compile

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// workspace is the memory of one run, which later runs use again.
type workspace struct {
	arena
	table, args []array.Storage
	taken       atomic.Bool
}

// workspaces has as many as there have lately been runs at one time.
type workspaces struct {
	idle sync.Pool // It may also list some that have been taken by way of all.
	mu   sync.Mutex
	all  []weak.Pointer[workspace]
}

func (s *workspaces) take() *workspace {
	for item := s.idle.Get(); item != nil; item = s.idle.Get() {
		if w := item.(*workspace); w.taken.CompareAndSwap(false, true) {
			return w
		}
	}
	// A pool hides one item for each processor from the others. A single caller that
	// moves between processors would leave an arena on each.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(p weak.Pointer[workspace]) bool { return p.Value() == nil })
	for _, p := range s.all {
		if w := p.Value(); w != nil && w.taken.CompareAndSwap(false, true) {
			return w
		}
	}
	w := new(workspace)
	w.taken.Store(true)
	s.all = append(s.all, weak.Make(w))
	return w
}

// open returns a workspace with the plan's constants in its table.
func (p *plan) open(from *workspaces) *workspace {
	w := from.take()
	w.table = append(w.table[:0], p.table...)
	for _, l := range p.literals {
		w.table[l.entry] = l.Storage
	}
	return w
}

// close hands a workspace on, which must not keep users' memory alive.
func (p *plan) close(to *workspaces, w *workspace) {
	w.release(p.separate) // Those that a failure has left.
	clear(w.table)
	clear(w.args)
	w.taken.Store(false)
	to.idle.Put(w)
}

func (w *workspace) bind(placements []placement) {
	for _, at := range placements {
		w.table[at.entry].Ptr = unsafe.Add(w.base, at.offset)
	}
}

func (w *workspace) allocate(d device.Device, list []allocation) (err error) {
	for _, a := range list {
		if w.table[a.entry], err = d.Alloc(a.dtype, a.size); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) release(list []allocation) {
	for _, a := range list {
		device.Release(w.table[a.entry])
		w.table[a.entry] = array.Storage{}
	}
}

// gather returns entries of the table, in a list that lasts until the next call.
func (w *workspace) gather(entries []int) []array.Storage {
	if len(w.args) < len(entries) {
		w.args = make([]array.Storage, len(entries))
	}
	table, args := w.table, w.args[:len(entries)]
	for i, entry := range entries {
		args[i] = table[entry]
	}
	return args
}
