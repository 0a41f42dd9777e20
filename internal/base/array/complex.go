package array

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
)

// Pairs returns the memory of a complex array as floats, with a new last axis for the
// real and the imaginary part.
func (a Array) Pairs() Array {
	dims := append(slices.Clip(a.Shape), 2)
	l := shape.Layout{Shape: dims, Strides: make([]int, len(dims)), Offset: 2 * a.Offset}
	for axis, stride := range a.Strides {
		l.Strides[axis] = 2 * stride
	}
	l.Strides[len(a.Shape)] = 1
	return Array{a.DType.Real(), l, a.Storage}
}

// Part returns the real parts of a complex array if k is 0, and the imaginary ones if it is 1.
func (a Array) Part(k int) Array {
	p, rank := a.Pairs(), len(a.Shape)
	return p.View(shape.Layout{Shape: a.Shape, Strides: p.Strides[:rank], Offset: p.Offset + k})
}

// Complex is the inverse of [Array.Pairs]. It reports whether the pairs lie as complex
// numbers do, which dense ones at an even offset always do.
func (a Array) Complex() (Array, bool) {
	rank := len(a.Shape) - 1
	l := shape.Layout{Shape: a.Shape[:rank:rank], Strides: make([]int, rank), Offset: a.Offset / 2}
	aligned := a.Offset%2 == 0 && a.Strides[rank] == 1
	for axis, stride := range a.Strides[:rank] {
		l.Strides[axis] = stride / 2
		aligned = aligned && (stride%2 == 0 || a.Shape[axis] == 1)
	}
	return Array{a.DType.Complex(), l, a.Storage}, aligned || a.Size() == 0
}
