package array

import (
	"cmp"
	"slices"
)

// Overlaps reports whether two arrays may share memory.
func (a Array) Overlaps(b Array) bool {
	if a.Size() == 0 || b.Size() == 0 || a.Remote != b.Remote {
		return false
	}
	aLow, aHigh := a.Span()
	bLow, bHigh := b.Span()
	return aLow < bHigh && bLow < aHigh
}

// Span returns the addresses between which the elements lie, of which there are some.
func (a Array) Span() (low, high uintptr) {
	first, last := a.Extent()
	return uintptr(a.Ptr) + uintptr(first*a.DType.Size()), uintptr(a.Ptr) + uintptr((last+1)*a.DType.Size())
}

// Shares reports whether two arrays do share memory. Two columns of a matrix overlap,
// and share none.
func (a Array) Shares(b Array) bool {
	if !a.Overlaps(b) {
		return false
	}
	// Counting up from a's first byte and down from b's last, they meet if some steps
	// along the axes of both add up to the distance between those.
	var moves []move
	for _, x := range [...]Array{a, b} {
		moves = append(moves, move{1, x.DType.Size() - 1})
		for axis, n := range x.Shape {
			if stride := max(x.Strides[axis], -x.Strides[axis]); stride > 0 {
				moves = append(moves, move{stride * x.DType.Size(), n - 1})
			}
		}
	}
	slices.SortFunc(moves, func(p, q move) int { return cmp.Compare(q.bytes, p.bytes) })
	merged, reach := moves[:0], 0
	for _, m := range moves {
		reach += m.bytes * m.times
		if last := len(merged) - 1; last >= 0 && merged[last].bytes == m.bytes {
			merged[last].times += m.times
		} else {
			merged = append(merged, m)
		}
	}
	low, _ := a.Span()
	_, high := b.Span()
	return addsUp(merged, reach, int(high-1-low))
}

// move is a step of so many bytes that can be taken up to so many times.
type move struct{ bytes, times int }

// addsUp reports whether some of the moves, which are longest first and go as far as
// reach together, go exactly a distance.
func addsUp(moves []move, reach, distance int) bool {
	if len(moves) == 0 {
		return distance == 0
	}
	m := moves[0]
	reach -= m.bytes * m.times
	for n := min(m.times, distance/m.bytes); n >= 0 && distance-n*m.bytes <= reach; n-- {
		if addsUp(moves[1:], reach, distance-n*m.bytes) {
			return true
		}
	}
	return false
}
