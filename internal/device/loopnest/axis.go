// Package loopnest describes a task as nested loops, each of which moves every
// operand by a fixed stride. Devices reorder, merge and cut those loops to suit
// their hardware.
package loopnest

import "github.com/weft/weft/internal/base/shape"

// Operand is a layout, with the measure in which a device counts its strides.
type Operand struct {
	*shape.Layout
	Unit int // What a stride of 1 becomes: an element's bytes, or 1.
}

// Axis is one level of a loop nest. Copies of it share their strides.
type Axis struct {
	Size   int
	Stride []int // For each operand.
}

// Append appends the axes of dims, without those of size 1. An operand that has
// size 1 on an axis stays in place along it.
func Append(axes []Axis, dims []int, operands []Operand) []Axis {
	count, n := 0, len(operands)
	for _, size := range dims {
		if size != 1 {
			count++
		}
	}
	strides := make([]int, count*n)
	for i, size := range dims {
		if size == 1 {
			continue
		}
		for j, o := range operands {
			if o.Shape[i] != 1 {
				strides[j] = o.Strides[i] * o.Unit
			}
		}
		axes, strides = append(axes, Axis{size, strides[:n:n]}), strides[n:]
	}
	return axes
}

// Sort puts the axes in descending order of a key, keeping ties in order.
func Sort(axes []Axis, key func(Axis) int) {
	for i := 1; i < len(axes); i++ {
		for j := i; j > 0 && key(axes[j-1]) < key(axes[j]); j-- {
			axes[j-1], axes[j] = axes[j], axes[j-1]
		}
	}
}

// OutputStep is the key that sorts axes as the output, operand 0, lies in memory.
func OutputStep(a Axis) int { return max(a.Stride[0], -a.Stride[0]) }

// Merge drops the axes of size 1, and joins neighbours that every operand steps
// through as one axis. It works in place.
func Merge(axes []Axis) []Axis {
	n := 0
	for _, a := range axes {
		switch {
		case a.Size == 1:
		case n > 0 && axes[n-1].continues(a):
			axes[n-1] = Axis{axes[n-1].Size * a.Size, a.Stride}
		default:
			axes[n] = a
			n++
		}
	}
	return axes[:n]
}

// continues reports whether a step along a goes on where the inner axis ends.
func (a Axis) continues(inner Axis) bool {
	for j, stride := range a.Stride {
		if stride != inner.Stride[j]*inner.Size {
			return false
		}
	}
	return true
}

// MovesOutput reports whether the output moves along the axis. A reduction keeps
// such an axis, and folds any other.
func (a Axis) MovesOutput() bool { return a.Stride[0] != 0 }

// Partition returns the axes that move the output, and those that do not.
func Partition(axes []Axis) (moving, still []Axis) {
	for _, a := range axes {
		if a.MovesOutput() {
			moving = append(moving, a)
		} else {
			still = append(still, a)
		}
	}
	return moving, still
}

// Count returns the number of points in a nest.
func Count(axes []Axis) int {
	n := 1
	for _, a := range axes {
		n *= a.Size
	}
	return n
}

// Advance moves each operand's offset by n steps along the axis.
func (a Axis) Advance(offsets []int, n int) {
	for j := range offsets {
		offsets[j] += n * a.Stride[j]
	}
}

// Seek moves each operand's offset to point i, in row-major order, of the axes.
func Seek(axes []Axis, offsets []int, i int) {
	for k := len(axes) - 1; i > 0; k-- {
		axes[k].Advance(offsets, i%axes[k].Size)
		i /= axes[k].Size
	}
}
