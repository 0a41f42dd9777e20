package compile

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// A donated input's memory is the run's to write to and to hand out. An update then
// skips its copy of the input, and a concatenation appends to it.

// anyOutput is the heir of an input that any output may take over.
const anyOutput = -1

// giftsOf returns what may be done with each input, or nil if that is nothing. Memory
// that another input also reads stays as it is. given is the inputs as the caller knows them.
func giftsOf(in, given []*graph.Value, opts Options) (gifts []gift) {
	if slices.ContainsFunc(in, isSequence) {
		return nil
	}
	named := func(v *graph.Value) bool { return opts.Donated != nil && opts.Donated(v) }
	// The start of an earlier output grows over the rest of it, so the caller must have given that up too.
	owners := slices.Clone(in)
	for i, v := range in {
		if whole := v.CutFrom(); whole != nil && named(whole) {
			owners[i] = whole
		}
	}
	shared := overlapping(owners)
	for i, v := range in {
		if shared[i] || !opts.DonatesAll && !named(given[i]) || v.Writable() != nil {
			continue
		}
		g := gift{donated: true}
		if room := owners[i].TakeRoom(); room != nil {
			g.axis, g.capacity = room.Axis, room.Capacity
		} else if a, _ := v.Data(); !a.IsDense() || a.Remote != nil && a.Offset != 0 {
			continue
		}
		if gifts == nil {
			gifts = make([]gift, len(in))
		}
		gifts[i] = g
	}
	return gifts
}

// overlapping reports for each value whether it may share memory with another.
func overlapping(values []*graph.Value) []bool {
	type region struct {
		remote    any
		low, high uintptr
	}
	regions, shared := make([]region, len(values)), make([]bool, len(values))
	for i, v := range values {
		a, _ := v.Data()
		if a.Size() == 0 {
			continue
		}
		r := region{remote: a.Remote}
		r.low, r.high = a.Span()
		for j, earlier := range regions[:i] {
			if r.low < earlier.high && earlier.low < r.high && r.remote == earlier.remote {
				shared[i], shared[j] = true, true
			}
		}
		regions[i] = r
	}
	return shared
}

// roomy returns the row-major layout of dims in a block that has a capacity on one axis.
func roomy(dims []int, axis, capacity int) shape.Layout {
	block := slices.Clone(dims)
	block[axis] = capacity
	return shape.Layout{Shape: dims, Strides: shape.Dense(block).Strides}
}

// roomFor returns the number of elements in that block.
func roomFor(dims []int, axis, capacity int) int {
	return shape.Size(dims[:axis]) * capacity * shape.Size(dims[axis+1:])
}

// joinedAxis returns the axis along which v continues its first operand, or -1.
func (v *value) joinedAxis() int {
	switch v.node.Op {
	case &op.Concat:
		axis, _ := shape.Axis(v.node.Int("axis"), v.traced.Rank())
		return axis
	case &op.Splice:
		return op.SpliceAxis
	default:
		return -1
	}
}

// append gives room to grow to an output that continues a donated input. It reports
// whether the input had that room already, so that its elements are in place.
func (b *builder) append(v *value) bool {
	past, axis := v.in[0], v.joinedAxis()
	_, host := b.device.(device.Host)
	if axis < 0 || !host || !v.output || past.node != nil || past.form.buffer.role != input {
		return false
	}
	if v.node.Op == &op.Splice && past.shared {
		return false // It may write over rows that another step reads.
	}
	from, dims := past.form.buffer, v.traced.Shape()
	if !from.donated || from.heir != anyOutput || from.dtype != v.traced.DType() {
		return false
	}
	from.donated = false // It is given once.
	to := &buffer{dtype: from.dtype, gift: gift{axis: axis, capacity: from.capacity}}
	if from.axis == axis && from.capacity >= dims[axis] {
		to.within = from
	} else {
		to.capacity = grown(dims[axis], roomFor(dims, axis, 1)*from.dtype.Size())
	}
	to.size = roomFor(dims, axis, to.capacity)
	v.form = leaf(to, roomy(dims, axis, to.capacity))
	return to.within != nil
}

// grown returns the capacity for a size: a power of two, so that few plans serve all
// sizes, and one with room to spare, so that copies take constant time on average. Each
// capacity needs plans of its own, which cost a decoder as much as dozens of tokens, so the
// first is generous where a position takes few bytes.
func grown(size, bytesEach int) int {
	const few, many, spareBytes = 16, 512, 2 << 20
	least := max(few, min(many, 1<<bits.Len(uint(spareBytes/bytesEach))/2))
	return max(least, 1<<bits.Len(uint(size+size/4)))
}

// writeInPlace drops each copy of a whole donated input that nothing reads afterwards,
// and has the later steps work in the input's memory. It drops such a copy of a temporary too,
// and has the earlier steps work in the memory that it would have gone to.
func writeInPlace(steps []*step) []*step {
	firstUse, lastUse := map[*buffer]int{}, map[*buffer]int{}
	for i, s := range slices.Backward(steps) {
		for _, buf := range s.buffers {
			firstUse[buf], lastUse[buf] = i, max(lastUse[buf], i)
		}
	}
	kept, moved := steps[:0], map[*buffer]*buffer{}
	for i, s := range steps {
		if s.copiesWhole() {
			to, from := s.buffers[0], s.buffers[1]
			home := from.home()
			free := from.role != output && lastUse[from] == i && firstUse[to] == i
			if free && home.role == temporary {
				moved[from] = to
				continue
			}
			if free && home.donated && (to.role != output || home.heir == anyOutput || home.heir == to.index) {
				to.within = home
				continue
			}
		}
		for j, buf := range s.buffers {
			s.buffers[j] = buf.home()
		}
		kept = append(kept, s)
	}
	// Going backwards, the end of each chain of moves is known by the time that it is needed.
	for _, s := range slices.Backward(kept) {
		for j, buf := range s.buffers {
			for moved[s.buffers[j]] != nil {
				s.buffers[j] = moved[s.buffers[j]]
			}
			if s.buffers[j] != buf {
				moved[buf] = s.buffers[j]
			}
		}
	}
	return kept
}

// home returns the buffer that has buf's memory.
func (buf *buffer) home() *buffer { return cmp.Or(buf.within, buf) }

// copiesWhole reports whether the step only copies one whole buffer to another.
func (s *step) copiesWhole() bool {
	t := s.task
	if t.Kind != device.Map || len(t.Operands) != 2 {
		return false
	}
	to, from := t.Operands[0], t.Operands[1]
	return t.Program.IsCopy() && to.Equal(from.Layout) && to.Offset == 0 &&
		to.Size() == s.buffers[0].size && to.Size() == s.buffers[1].size && s.buffers[0].capacity == 0
}

// suits reports whether the plan can run into the destinations. One that works in an
// input's memory can, if that memory is its own destination and no other's.
func (p *plan) suits(in, into []*graph.Value) bool {
	if into == nil {
		return true
	}
	for i, out := range p.outputs {
		if out.within < 0 {
			continue
		}
		from, _ := in[out.within].Data()
		for j, dst := range into {
			var to array.Array
			if dst != nil {
				to, _ = dst.Data()
			}
			same := dst != nil && address(to) == address(from) && to.IsDense() && slices.Equal(to.Shape, from.Shape)
			if i == j && (!same || out.capacity > 0) || i != j && dst != nil && to.Overlaps(from) {
				return false
			}
		}
	}
	return true
}
