package cpu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/kernel"
)

// strides has a distance in bytes for each operand of a task.
type strides [kernel.MaxOperands]int

// pointers has an address for each operand of a task.
type pointers [kernel.MaxOperands]unsafe.Pointer

// axis is one level of a loop nest.
type axis struct {
	size   int
	stride strides
}

func abs(n int) int { return max(n, -n) }

// appendAxes appends the axes of dims, without those of size 1. An operand that
// has size 1 on an axis stays in place along it.
func appendAxes(axes []axis, dims []int, operands []array.Array) []axis {
	for i, n := range dims {
		if n == 1 {
			continue
		}
		axes = append(axes, axis{size: n})
		stride := &axes[len(axes)-1].stride
		for j := range operands {
			if o := &operands[j]; o.Shape[i] != 1 {
				stride[j] = o.Strides[i] * o.DType.Size()
			}
		}
	}
	return axes
}

// sortAxes puts the axes in descending order of a key, keeping ties in order.
func sortAxes(axes []axis, key func(*axis) int) {
	for i := 1; i < len(axes); i++ {
		for j := i; j > 0 && key(&axes[j-1]) < key(&axes[j]); j-- {
			axes[j-1], axes[j] = axes[j], axes[j-1]
		}
	}
}

// mergeAxes joins neighbours that every operand steps through as one axis.
func mergeAxes(axes []axis, operands int) []axis {
	for i := len(axes) - 1; i > 0; i-- {
		outer, inner := &axes[i-1], &axes[i]
		joins := true
		for j := range operands {
			joins = joins && outer.stride[j] == inner.stride[j]*inner.size
		}
		if joins {
			inner.size *= outer.size
			axes = slices.Delete(axes, i-1, i)
		}
	}
	return axes
}

// takeAxis removes axis i. A negative i gives an axis of size 1.
func takeAxis(axes *[]axis, i int, into *axis) {
	if i < 0 {
		*into = axis{size: 1}
		return
	}
	*into = (*axes)[i]
	*axes = append((*axes)[:i], (*axes)[i+1:]...)
}

// lastAxis returns the position of the last axis for which match holds, or -1.
func lastAxis(axes []axis, match func(*axis) bool) int {
	i := len(axes) - 1
	for i >= 0 && !match(&axes[i]) {
		i--
	}
	return i
}

func countOf(axes []axis) int {
	n := 1
	for i := range axes {
		n *= axes[i].size
	}
	return n
}

// advance moves each address by n steps along the axis.
func (a *axis) advance(at []unsafe.Pointer, n int) {
	for j := range at {
		at[j] = unsafe.Add(at[j], n*a.stride[j])
	}
}

// seek moves each address to position i, in row-major order, of the axes.
func seek(axes []axis, at []unsafe.Pointer, i int) {
	for k := len(axes) - 1; i > 0; k-- {
		axes[k].advance(at, i%axes[k].size)
		i /= axes[k].size
	}
}

// blocked is an axis that is walked a block at a time.
type blocked struct {
	axis
	block, count int
}

func (b *blocked) cut(block int) { b.block, b.count = block, ceilDiv(b.size, block) }

// enter moves the addresses to block i%count. It returns that block's length,
// and i/count.
func (b *blocked) enter(at []unsafe.Pointer, i int) (length, rest int) {
	if b.count == 1 {
		return b.size, i
	}
	first := i % b.count * b.block
	b.advance(at, first)
	return min(b.block, b.size-first), i / b.count
}

// origins returns the byte offset of each operand's first element.
func origins(operands []array.Array) (offsets strides) {
	for i := range operands {
		offsets[i] = operands[i].Offset * operands[i].DType.Size()
	}
	return offsets
}

func (p *pointers) start(data []array.Storage, offsets *strides) {
	for i := range data {
		p[i] = unsafe.Add(data[i].Ptr, offsets[i])
	}
}

// offsetAt returns how far position i, in row-major order of the axes, moves one operand.
func offsetAt(axes []axis, operand, i int) (offset int) {
	for k := len(axes) - 1; i > 0; k-- {
		offset += i % axes[k].size * axes[k].stride[operand]
		i /= axes[k].size
	}
	return offset
}
