package graph

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// capture replaces each operand that is plain data with a frozen copy, so that
// a later write to the tensor cannot change what was traced.
func (t *Trace) capture(operands []*Value) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, v := range operands {
		switch {
		case v.trace != nil || v.flags&(hasData|frozen) != hasData:
		case t.snapshots != nil:
			v, err = t.snapshots.of(v)
		default:
			v, err = t.captureOnTape(v)
		}
		if err != nil {
			return err
		}
		operands[i] = v
	}
	return nil
}

func (t *Trace) captureOnTape(v *Value) (*Value, error) {
	if held := t.captured[v]; held != nil && sameType(held, v) && sameElements(held.arr, v.arr) {
		return held, nil
	}
	held, err := v.freeze()
	if err != nil {
		return nil, err
	}
	if t.captured == nil {
		t.captured = map[*Value]*Value{}
	}
	t.captured[v] = held
	return held, nil
}

func sameType(a, b *Value) bool { return a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape()) }

// freeze returns a copy of v's data that nobody else can write to.
func (v *Value) freeze() (*Value, error) {
	if v.flags&frozen != 0 {
		return v.Detach(), nil
	}
	a, err := device.Clone(OrDefault(v.device), v.arr.View(v.arr.Compact()))
	return &Value{arr: a.View(a.BroadcastTo(v.Shape())), flags: hasData | readOnly | frozen, device: v.device}, err
}

// sameElements reports whether two arrays are equal, where that is cheap to tell.
func sameElements(a, b array.Array) bool {
	switch {
	case b.Remote != nil || !a.IsDense() || !b.IsDense():
		return false
	case a.DType == dtype.String:
		return slices.Equal(array.Elements[string](a), array.Elements[string](b))
	default:
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
}

// Captures is the tensors that a function has captured in any of its recordings.
// A tensor keeps the value that it had when it was first captured, and equal
// tensors are held once. The zero value is ready, and is safe for concurrent use.
type Captures struct {
	mu         sync.Mutex
	byTensor   map[tensorID]*snapshot
	byContents map[uint64]weak.Pointer[Value]
	sweepAt    int // The size of byContents at which it is rid of dead entries.
	recordings int
}

// tensorID is equal for views of the same elements, however often they are made.
type tensorID struct {
	root weak.Pointer[Value]
	// whole is the type and the layout of the root, which change if it is replaced.
	whole, layout string
}

func describeRoot(root *Value) string { return fmt.Sprint(root.arr.DType, root.arr.Layout) }

type snapshot struct {
	layout    shape.Layout
	held      *Value
	recording int  // The one that took it.
	reused    bool // By another recording.
	// scratch says that the function itself writes to the tensor, so that what it
	// holds at each use is what counts.
	scratch bool
}

// probation is for how many recordings a tensor that only one of them has used is remembered,
// unless that was the first. Most are tables of one run's own, which the collector may never
// be able to free: to ask for a weak pointer's value while it is marking keeps that value alive.
const probation = 16

// snapshots is one recording's view of the captures.
type snapshots struct {
	*Captures
	recording int
	atStart   map[tensorID]uint64 // The checksum of each tensor before the function could write to it.
}

// Record is [Record] for another run of the function.
func (c *Captures) Record() *Trace {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byTensor == nil {
		c.byTensor, c.byContents = map[tensorID]*snapshot{}, map[uint64]weak.Pointer[Value]{}
	}
	t := newTrace(recording)
	t.snapshots = &snapshots{Captures: c, recording: c.recordings, atStart: map[tensorID]uint64{}}
	c.recordings++
	if len(c.byContents) >= c.sweepAt {
		maps.DeleteFunc(c.byContents, func(_ uint64, held weak.Pointer[Value]) bool { return held.Value() == nil })
		c.sweepAt = 2*len(c.byContents) + 64
	}
	for id, s := range c.byTensor {
		if s.recording > 0 && !s.reused && c.recordings-s.recording > probation {
			delete(c.byTensor, id)
			continue
		}
		root := id.root.Value()
		if root == nil || describeRoot(root) != id.whole {
			delete(c.byTensor, id)
		} else if sum, _, err := checksum(OnDevice(root.arr.View(s.layout), root.device)); err == nil {
			t.snapshots.atStart[id] = sum // One that cannot be read fails where it is used.
		}
	}
	return t
}

var checksumSeed = maphash.MakeSeed()

// checksum returns a hash of v's type and elements, and those elements on the
// host, without any that are repeated.
func checksum(v *Value) (uint64, array.Array, error) {
	a, err := OnDevice(v.arr.View(v.arr.Compact()), v.device).Dense()
	if err != nil {
		return 0, a, err
	}
	var h maphash.Hash
	h.SetSeed(checksumSeed)
	fmt.Fprint(&h, a.DType, a.Shape, v.Shape())
	if a.DType != dtype.String {
		_, _ = h.Write(a.Bytes()) // It cannot fail.
		return h.Sum64(), a, nil
	}
	for _, text := range array.Elements[string](a) {
		maphash.WriteComparable(&h, text)
	}
	return h.Sum64(), a, nil
}

// of returns the constant that stands for plain data.
func (s *snapshots) of(v *Value) (*Value, error) {
	sum, elements, err := checksum(v)
	if err != nil {
		return nil, err
	}
	root := v.owner()
	id := tensorID{weak.Make(root), describeRoot(root), fmt.Sprint(v.arr.Layout)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.atStart[id]; !ok {
		s.atStart[id] = sum
	}
	known := s.byTensor[id]
	if known != nil {
		known.scratch = known.scratch || sum != s.atStart[id]
		known.reused = known.reused || known.recording != s.recording
	}
	if known != nil && !known.scratch {
		if w := known.held.Weight(); w != nil && known.recording != s.recording {
			w.incidental.Store(false)
		}
		return known.held, nil
	}
	held, err := s.intern(v, sum, elements)
	if err == nil && known == nil {
		layout := v.arr.Layout
		layout.Strides = slices.Clone(layout.Strides) // They may lie inside the tensor, and would keep it alive.
		s.byTensor[id] = &snapshot{layout: layout, held: held, recording: s.recording}
	}
	return held, err
}

// intern returns a constant that equals v, which is new unless there is one.
func (s *snapshots) intern(v *Value, sum uint64, elements array.Array) (*Value, error) {
	if held := s.byContents[sum].Value(); held != nil {
		data := held.Evaluate()
		if data.device == v.device && slices.Equal(data.Shape(), v.Shape()) {
			if _, theirs, err := checksum(data); err == nil && sameElements(theirs, elements) {
				return held, nil
			}
		}
	}
	held, err := v.freeze()
	if err != nil {
		return nil, err
	}
	held = Hold(held)
	// A function's weights turn up in its first run. What is new in a later one is
	// taken for a table of that run's own, until another run uses it too.
	if w := held.Weight(); w != nil {
		w.incidental.Store(s.recording > 0)
	}
	s.byContents[sum] = weak.Make(held)
	return held, nil
}
