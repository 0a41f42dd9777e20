package cpu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// boxes cuts a problem's rows into boxes whose rows are consecutive: one axis is
// cut, those inside it are whole, and those outside it have one position.
type boxes struct {
	space        []loopnest.Window
	cut          int // The axis that is cut.
	block, along int // The positions on it in a box, and the boxes along it.
	inner        int // The rows for one of those positions.
	count        int
	// strides has A's distances in bytes between positions: in place, or in a staged box.
	strides []int
}

// cutBoxes makes boxes of about limit rows. unit is the height of a tile.
func cutBoxes(space []loopnest.Window, limit, unit int) boxes {
	b := boxes{space: space, cut: len(space) - 1, inner: 1}
	for b.cut > 0 && b.inner*space[b.cut].Size <= limit {
		b.inner *= space[b.cut].Size
		b.cut--
	}
	if b.inner > 1 {
		unit = 1
	}
	b.block = evenBlock(space[b.cut].Size, roundUp(ceilDiv(limit, b.inner), unit), unit)
	b.along = ceilDiv(space[b.cut].Size, b.block)
	b.count = b.along
	for _, e := range space[:b.cut] {
		b.count *= e.Size
	}
	return b
}

// sizeOn returns the size of a whole box on an axis.
func (b *boxes) sizeOn(i int) int {
	switch {
	case i < b.cut:
		return 1
	case i == b.cut:
		return b.block
	default:
		return b.space[i].Size
	}
}

// inPlace makes the boxes read A where it is.
func (b *boxes) inPlace() {
	for _, e := range b.space {
		b.strides = append(b.strides, e.Stride)
	}
}

// staged makes the boxes read a dense copy with pitch bytes for each position,
// and returns the size of that copy.
func (b *boxes) staged(pitch int) int {
	b.strides = make([]int, len(b.space))
	for i, e := range slices.Backward(b.space) {
		b.strides[i] = pitch
		pitch *= e.Reach(b.sizeOn(i))
	}
	return pitch
}

// offsets returns the offset of each row of a whole box from its first.
func (b *boxes) offsets() []int {
	offsets := make([]int, 1, b.block*b.inner)
	for i := len(b.space) - 1; i >= b.cut; i-- {
		offsets = repeated(offsets, b.sizeOn(i), b.strides[i]*b.space[i].Step)
	}
	return offsets
}

// box is one of the boxes.
type box struct {
	start          [shape.MaxRank]int // The first position on each axis.
	length         int                // The positions on the cut axis.
	firstRow, rows int
}

func (b *boxes) locate(i int, into *box) {
	i, along := divide(i, b.along)
	clear(into.start[:len(b.space)])
	into.start[b.cut] = along * b.block
	into.length = min(b.block, b.space[b.cut].Size-into.start[b.cut])
	into.firstRow, into.rows = (i*b.space[b.cut].Size+into.start[b.cut])*b.inner, into.length*b.inner
	for axis := b.cut - 1; axis >= 0; axis-- {
		into.start[axis], i = i%b.space[axis].Size, i/b.space[axis].Size
	}
}

// origin returns the offset in A of a box that is read in place.
func (b *boxes) origin(x *box) (offset int) {
	for i, e := range b.space[:b.cut+1] {
		offset += x.start[i] * e.Step * e.Stride
	}
	return offset
}

// stager copies the part of A that a box reads, with its padding of zeros.
type stager struct {
	*boxes
	kernels        *kernels
	worker         *worker
	widening       *loop // Nil if the elements keep their type.
	box            *box
	size           int // Of an element.
	count, spacing int // The elements to copy from each position, and their stride in A.
}

func (s *stager) stage(axis int, dst, src unsafe.Pointer) {
	e, pitch := &s.space[axis], s.strides[axis]
	n := s.sizeOn(axis)
	if axis == s.cut {
		n = s.box.length
	}
	first, reach := s.box.start[axis]*e.Step-e.Before, e.Reach(n)
	lo := min(max(-first, 0), reach)
	hi := max(min(e.InputSize-first, reach), lo)
	clear(bytesAt(dst, lo*pitch))
	if hi < reach {
		clear(bytesAt(unsafe.Add(dst, hi*pitch), (reach-hi)*pitch))
	}
	if axis < len(s.space)-1 {
		for i := lo; i < hi; i++ {
			s.stage(axis+1, unsafe.Add(dst, i*pitch), unsafe.Add(src, (first+i)*e.Stride))
		}
	} else if lo < hi && s.widening != nil {
		bases, at := [...]unsafe.Pointer{dst, src}, [...]int{lo * pitch, (first + lo) * e.Stride}
		_ = s.widening.cover(s.worker, bases[:], at[:], hi-lo, s.count) // A cast cannot fail.
	} else if lo < hi {
		to := kernel.Operand{Ptr: unsafe.Add(dst, lo*pitch), RowStride: pitch, ColStride: s.size}
		from := kernel.Operand{Ptr: unsafe.Add(src, (first+lo)*e.Stride), RowStride: e.Stride, ColStride: s.spacing}
		s.kernels.move(s.worker.frame, s.size, to, from, hi-lo, s.count)
	}
}
