package shape

import "slices"

// Compose takes a layout whose offsets count the elements of another in row-major order,
// and returns the layout of the same elements in that other's buffer, if strides can express it.
func (l Layout) Compose(inner Layout) (Layout, bool) {
	switch {
	case l.Size() == 0:
		return Dense(l.Shape), true
	case inner.IsDense():
		return Layout{l.Shape, l.Strides, l.Offset + inner.Offset}, true
	}
	// Each distance is a number whose digits are steps along the inner axes. It is then
	// enough that no sum of distances carries from one digit to the next.
	composed, unit := Layout{l.Shape, make([]int, len(l.Shape)), inner.Offset}, 1
	for size, stride := range inner.runs {
		first := l.Offset / unit % size
		low, high := first, first
		for i, n := range l.Shape {
			if n > 1 {
				digit := l.Strides[i] / unit % size
				composed.Strides[i] += digit * stride
				low, high = low+min(digit, 0)*(n-1), high+max(digit, 0)*(n-1)
			}
		}
		if low < 0 || high >= size {
			return Layout{}, false
		}
		composed.Offset, unit = composed.Offset+first*stride, unit*size
	}
	return composed, true
}

// runs yields the size and the stride of each group of axes that step through memory as
// one, from the innermost.
func (l Layout) runs(yield func(size, stride int) bool) {
	size, stride := 1, 0
	for i, n := range slices.Backward(l.Shape) {
		switch {
		case n == 1:
		case size > 1 && l.Strides[i] == size*stride:
			size *= n
		case size > 1 && !yield(size, stride):
			return
		default:
			size, stride = n, l.Strides[i]
		}
	}
	yield(size, stride)
}

// Split returns the view that has, in place of an axis, one for its whole groups of
// a size and then one for the positions in a group.
func (l Layout) Split(axis, size int) Layout {
	return Layout{
		slices.Concat(l.Shape[:axis], []int{l.Shape[axis] / size, size}, l.Shape[axis+1:]),
		slices.Insert(slices.Clone(l.Strides), axis, size*l.Strides[axis]),
		l.Offset,
	}
}

// Repeats reports whether the view has the same elements all along each of the axes.
func (l Layout) Repeats(axes ...int) bool {
	return !slices.ContainsFunc(axes, func(axis int) bool { return l.Shape[axis] > 1 && l.Strides[axis] != 0 })
}
