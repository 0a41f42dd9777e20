package cpu

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
)

const (
	// cachedTotals is the number of totals that a block of columns aims at.
	cachedTotals = 1 << 19
	// A block reads whole cache lines, however many totals that takes, and leaves other blocks to other threads.
	narrowestBlock, widestBlock = 16, 128
)

// scatterSum is a planned [device.Scatter] for which [device.Task.NeedsTotals] holds.
//
// It takes one block of the output's columns at a time through all the updates.
// The cells that they hit get float64 totals, which are stored once at the end.
// Totals are found by slots: one for each index if the columns share their indices, and
// otherwise one for each cell. So their memory is in proportion to the lesser of the
// output and the updates.
type scatterSum struct {
	element      dtype.Type
	outer        []axis
	cols         blocked
	updates      []axis // The axes along which updates may meet, but for the inner one.
	inner        axis
	origins      []int
	size, stride int // Of the indexed axis, the stride in bytes.
	slots        int
	hashed       bool // There are fewer slots than keys.
	perSlot      int  // The totals of a slot.
	// counts says that the hits are counted first. A row with just one, as most of an embedding's are, needs no totals.
	counts bool
	busy   int // The most slots that need totals.
}

func planScatterSum(t *device.Task) step {
	element := t.Operands[0].DType
	operands := appendOperands(make([]loopnest.Operand, 0, usualOperands), t)
	s := &scatterSum{
		element: element, origins: originsOf(operands),
		size: t.Indexed.Size, stride: t.Indexed.Stride * element.Size(),
	}
	lines, updates := loopnest.Partition(loopnest.Append(nil, t.Operands[0].Shape, operands))
	// A table that is at most half full has short searches.
	s.slots, s.busy = min(s.size, 2*loopnest.Count(updates)), min(s.size, loopnest.Count(updates))
	s.hashed = s.slots < s.size
	loopnest.Sort(lines, loopnest.OutputStep)
	lines, updates = loopnest.Merge(lines), loopnest.Merge(updates)
	s.cols.axis, s.outer = takeAxis(lines, len(lines)-1, len(operands))
	s.inner, s.updates = takeAxis(updates, len(updates)-1, len(operands))
	s.counts = s.cols.Stride[2] == 0 && s.cols.Size >= narrowestBlock && !element.IsNarrowFloat()
	if s.counts {
		s.busy = min(s.busy, loopnest.Count(s.updates)*s.inner.Size/2)
	}
	s.cols.cut(evenBlock(s.cols.Size, min(max(cachedTotals/max(s.busy, 1), narrowestBlock), widestBlock), 16))
	s.perSlot = s.cols.block
	if s.cols.Stride[2] != 0 {
		s.slots, s.busy, s.perSlot = s.slots*s.cols.block, s.busy*s.cols.block, 1
	}
	if element == dtype.Float64 {
		s.perSlot *= 2 // Each total is followed by what rounding has taken from it.
	}
	return s
}

// tally is the memory of one thread.
type tally struct {
	*scatterSum
	table  []slot
	totals []float64 // Those in use.
}

type slot struct {
	key int // It is 0 if the slot is free, and otherwise the key plus 1.
	end int // Of its totals among those in use, or 0 if it has none yet, or hitOnce.
}

const hitOnce = -1

func (s *scatterSum) run(x executor, data []array.Storage) error {
	cost := float64(loopnest.Count(s.updates)*s.inner.Size) * float64(4+s.cols.block)
	return x.split(loopnest.Count(s.outer)*s.cols.count, cost, func(lo, hi int) error {
		w := takeWorker()
		defer w.release(0)
		const wordsInSlot = 2
		words := wordsInSlot*s.slots + s.busy*s.perSlot
		memory, err := w.scratch[0].afford(x, words, 8)
		if err != nil {
			return err
		}
		pace := device.NewPace(x.ctx)
		totals := unsafe.Slice((*float64)(memory), words)[wordsInSlot*s.slots:]
		for i := lo; i < hi; i++ {
			offsets := [3]int(s.origins)
			n, rest := s.cols.enter(offsets[:], i)
			loopnest.Seek(s.outer, offsets[:], rest)
			t := tally{s, unsafe.Slice((*slot)(memory), s.slots), totals[:0]}
			if err := t.addBlock(pace, data, offsets, n); err != nil {
				return err
			}
		}
		return nil
	})
}

// addBlock applies all the updates for n columns, which start at the offsets.
func (t *tally) addBlock(pace *device.Pace, data []array.Storage, offsets [3]int, n int) error {
	groups, width := 1, n // Of columns that share their indices.
	if t.cols.Stride[2] != 0 {
		groups, width = n, 1
	}
	step := [3]int(t.cols.Stride)
	cells := func(index, group int) unsafe.Pointer {
		return unsafe.Add(data[0].Ptr, offsets[0]+index*t.stride+group*step[0])
	}
	count := func(index, _ int, _ unsafe.Pointer) {
		s, fresh := t.find(index)
		s.end = 0
		if fresh {
			s.end = hitOnce
		}
	}
	add := func(index, group int, updates unsafe.Pointer) {
		s, _ := t.find(index*groups + group)
		t.hit(s, cells(index, group), updates, width)
	}
	clear(t.table)
	if t.counts {
		if err := t.eachUpdate(pace, data, offsets, groups, count); err != nil {
			return err
		}
	}
	if err := t.eachUpdate(pace, data, offsets, groups, add); err != nil {
		return err
	}
	for _, s := range t.table {
		if s.end > 0 {
			t.store(t.totals[s.end-t.perSlot:], cells((s.key-1)/groups, (s.key-1)%groups), step[0], width)
		}
	}
	return nil
}

// eachUpdate visits the updates of a block in order, for each of its groups of columns.
func (t *tally) eachUpdate(pace *device.Pace, data []array.Storage, offsets [3]int, groups int,
	visit func(index, group int, updates unsafe.Pointer)) error {
	step := [3]int(t.cols.Stride)
	for i := range loopnest.Count(t.updates) {
		at := offsets
		loopnest.Seek(t.updates, at[:], i)
		for range t.inner.Size {
			for group := range groups {
				given := unsafe.Add(data[2].Ptr, at[2]+group*step[2])
				index := resolve(given, uint64(t.size))
				if index >= uint64(t.size) {
					return device.IndexError(*(*int64)(given), t.size)
				}
				visit(int(index), group, unsafe.Add(data[1].Ptr, at[1]+group*step[1]))
			}
			at[1] += t.inner.Stride[1]
			at[2] += t.inner.Stride[2]
			if err := pace.Step(t.cols.block); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the slot for a key, and whether it is new.
func (t *tally) find(key int) (s *slot, fresh bool) {
	at := key
	if t.hashed {
		const golden = 0x9e3779b97f4a7c15
		high, _ := bits.Mul64(uint64(key)*golden, uint64(t.slots))
		at = int(high)
		for t.table[at].key != 0 && t.table[at].key != key+1 {
			_, at = divide(at+1, t.slots)
		}
	}
	s = &t.table[at]
	fresh, s.key = s.key == 0, key+1
	return s, fresh
}

// hit adds n updates to the cells of a slot.
func (t *tally) hit(s *slot, cells, updates unsafe.Pointer, n int) {
	to, from := t.cols.Stride[0], t.cols.Stride[1]
	switch {
	case s.end == hitOnce && t.element == dtype.Float32:
		addInPlace[float32](cells, updates, to, from, n)
		return
	case s.end == hitOnce:
		addInPlace[float64](cells, updates, to, from, n)
		return
	case s.end == 0:
		s.end = len(t.totals) + t.perSlot
		t.totals = t.totals[:s.end]
		t.load(t.totals[s.end-t.perSlot:], cells, to, n)
	}
	t.add(t.totals[s.end-t.perSlot:], updates, from, n)
}

func addInPlace[T float32 | float64](cells, updates unsafe.Pointer, to, from, n int) {
	for i := range n {
		*(*T)(unsafe.Add(cells, i*to)) += *(*T)(unsafe.Add(updates, i*from))
	}
}

// load starts totals from n elements that are stride bytes apart.
func (t *tally) load(totals []float64, from unsafe.Pointer, stride, n int) {
	for i := range totals {
		totals[i] = math.Copysign(0, -1) // Adding to it changes nothing, not even a sign.
	}
	t.add(totals, from, stride, n)
}

func (t *tally) add(totals []float64, from unsafe.Pointer, stride, n int) {
	switch t.element {
	case dtype.Float32:
		for i := range totals[:n] {
			totals[i] += float64(*(*float32)(unsafe.Add(from, i*stride)))
		}
	case dtype.Float64:
		for i := range n {
			old, term := totals[2*i], *(*float64)(unsafe.Add(from, i*stride))
			sum := old + term
			added := sum - old
			totals[2*i] = sum
			totals[2*i+1] += (old - (sum - added)) + (term - added)
		}
	default:
		for i := range totals[:n] {
			totals[i] += t.at(from, i*stride).Float(0)
		}
	}
}

func (t *tally) store(totals []float64, to unsafe.Pointer, stride, n int) {
	switch t.element {
	case dtype.Float32:
		for i, total := range totals[:n] {
			*(*float32)(unsafe.Add(to, i*stride)) = float32(total)
		}
	case dtype.Float64:
		for i := range n {
			total := totals[2*i]
			if lost := totals[2*i+1]; math.Abs(lost) > 0 { // It is NaN once the total is infinite.
				total += lost
			}
			*(*float64)(unsafe.Add(to, i*stride)) = total
		}
	default:
		for i, total := range totals[:n] {
			t.at(to, i*stride).Set(0, total)
		}
	}
}

// at returns the element so many bytes from an address.
func (t *tally) at(p unsafe.Pointer, bytes int) array.Array {
	return array.Array{DType: t.element, Storage: array.Storage{Ptr: unsafe.Add(p, bytes)}}
}
