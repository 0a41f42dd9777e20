package shape

import (
	"cmp"
	"iter"
	"slices"
)

// Layout places the elements of a view in a buffer. Strides and the offset
// count elements. Layouts share their slices, so nothing may write to them.
type Layout struct {
	Shape   []int
	Strides []int
	Offset  int
}

// Dense returns the row-major layout of a known shape.
func Dense(dims []int) Layout { return DenseIn(nil, dims) }

// DenseIn is [Dense] with the strides in an empty buffer, if it has room.
func DenseIn(buffer, dims []int) Layout {
	strides := zeros(buffer, len(dims))
	stride := 1
	for i := len(dims) - 1; i >= 0; i-- {
		strides[i] = stride
		stride *= max(dims[i], 1)
	}
	return Layout{Shape: dims, Strides: strides}
}

func zeros(buffer []int, n int) []int {
	if n > cap(buffer) {
		return make([]int, n)
	}
	clear(buffer[:n])
	return buffer[:n:n]
}

// DenseInOrder returns the gapless layout whose axes nest in the given order,
// outermost first.
func DenseInOrder(dims, order []int) Layout {
	strides := make([]int, len(dims))
	stride := 1
	for _, axis := range slices.Backward(order) {
		strides[axis] = stride
		stride *= max(dims[axis], 1)
	}
	return Layout{Shape: dims, Strides: strides}
}

// Size returns the number of elements.
func (l Layout) Size() int { return Size(l.Shape) }

// IsDense reports whether the elements are adjacent and in row-major order.
func (l Layout) IsDense() bool {
	stride := 1
	for i := len(l.Shape) - 1; i >= 0; i-- {
		if l.Shape[i] != 1 && l.Strides[i] != stride {
			return l.Size() == 0
		}
		stride *= l.Shape[i]
	}
	return true
}

// Stretched reports whether an axis repeats one element.
func (l Layout) Stretched() bool {
	for i, n := range l.Shape {
		if n > 1 && l.Strides[i] == 0 {
			return l.Size() > 0
		}
	}
	return false
}

// MayRepeat reports whether two indices may have one offset, as they do in a
// broadcast and in windows that overlap. It is false if each axis steps over all
// those with lesser strides.
func (l Layout) MayRepeat() bool {
	for i, n := range l.Shape {
		stride, reach := max(l.Strides[i], -l.Strides[i]), 0
		for j, other := range l.Strides {
			other = max(other, -other)
			if j != i && other <= stride {
				reach += (l.Shape[j] - 1) * other
			}
		}
		if n > 1 && reach >= stride {
			return l.Size() > 0
		}
	}
	return false
}

// Compact undoes broadcasting: each axis that repeats an element gets size 1.
func (l Layout) Compact() Layout {
	dims := slices.Clone(l.Shape)
	for i, stride := range l.Strides {
		if stride == 0 {
			dims[i] = min(dims[i], 1)
		}
	}
	return Layout{dims, l.Strides, l.Offset}
}

// Equal reports whether both layouts place every index at the same offset.
func (l Layout) Equal(m Layout) bool {
	if l.Offset != m.Offset || !slices.Equal(l.Shape, m.Shape) {
		return false
	}
	for i, n := range l.Shape {
		if n > 1 && l.Strides[i] != m.Strides[i] {
			return false
		}
	}
	return true
}

// Extent returns the lowest and the highest offset of a layout with elements.
func (l Layout) Extent() (low, high int) {
	low, high = l.Offset, l.Offset
	for i, n := range l.Shape {
		reach := (n - 1) * l.Strides[i]
		low, high = low+min(reach, 0), high+max(reach, 0)
	}
	return low, high
}

// Order returns the axes from the greatest stride to the least.
func (l Layout) Order() []int {
	order := Iota(len(l.Shape))
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(max(l.Strides[b], -l.Strides[b]), max(l.Strides[a], -l.Strides[a]))
	})
	return order
}

// Permute returns the view whose axis i is the layout's axis axes[i].
func (l Layout) Permute(axes []int) Layout {
	return Layout{Pick(l.Shape, axes), Pick(l.Strides, axes), l.Offset}
}

// Narrow returns the view of n positions along an axis, from start.
func (l Layout) Narrow(axis, start, n int) Layout {
	dims := slices.Clone(l.Shape)
	dims[axis] = n
	return Layout{dims, l.Strides, l.Offset + start*l.Strides[axis]}
}

// BroadcastTo stretches the view to dims, which [CheckStretch] has accepted.
func (l Layout) BroadcastTo(dims []int) Layout { return l.BroadcastIn(nil, dims) }

// BroadcastIn is [Layout.BroadcastTo] with the strides in an empty buffer, if it has room.
func (l Layout) BroadcastIn(buffer, dims []int) Layout {
	if slices.Equal(l.Shape, dims) {
		return l
	}
	strides := zeros(buffer, len(dims))
	lead := len(dims) - len(l.Shape)
	for i, n := range l.Shape {
		if n != 1 {
			strides[lead+i] = l.Strides[i]
		}
	}
	return Layout{dims, strides, l.Offset}
}

// Reshape returns a view of the same elements in row-major order with another
// shape of equal size, if strides can express it.
func (l Layout) Reshape(dims []int) (Layout, bool) {
	if l.Size() == 0 {
		return Dense(dims), true
	}
	strides := make([]int, len(dims))
	// From the back, each new axis takes its share of a run of old axes that
	// step through memory as one.
	old, run, stride := len(l.Shape)-1, 1, 1
	for i := len(dims) - 1; i >= 0; i-- {
		for ; run%dims[i] != 0; old-- {
			switch {
			case l.Shape[old] == 1:
			case run == 1:
				run, stride = l.Shape[old], l.Strides[old]
			case l.Strides[old] == run*stride:
				run *= l.Shape[old]
			default:
				return Layout{}, false
			}
		}
		strides[i] = stride
		run, stride = run/dims[i], stride*dims[i]
	}
	return Layout{dims, strides, l.Offset}, true
}

// OffsetOf returns the offset of the i-th element in row-major order.
func (l Layout) OffsetOf(i int) int {
	offset := l.Offset
	for axis := len(l.Shape) - 1; axis >= 0 && i > 0; axis-- {
		offset += i % l.Shape[axis] * l.Strides[axis]
		i /= l.Shape[axis]
	}
	return offset
}

// Offsets yields the offset of every element, in row-major order.
func (l Layout) Offsets() iter.Seq[int] {
	return func(yield func(int) bool) {
		var at [MaxRank]int
		offset := l.Offset
		for range l.Size() {
			if !yield(offset) {
				return
			}
			for axis := len(l.Shape) - 1; axis >= 0; axis-- {
				at[axis]++
				offset += l.Strides[axis]
				if at[axis] < l.Shape[axis] {
					break
				}
				offset -= at[axis] * l.Strides[axis]
				at[axis] = 0
			}
		}
	}
}
