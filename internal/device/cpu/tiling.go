package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// axis is one level of a loop nest. Its strides count bytes, except for those of
// positions, which have no memory and count as their layouts do.
type axis = loopnest.Axis

// A task with at most so many operands and axes is planned on the stack.
const usualOperands, usualRank = 8, 6

// appendOperands appends a task's operands, in the units of an [axis].
func appendOperands(operands []loopnest.Operand, t *device.Task) []loopnest.Operand {
	positions := t.Positions()
	for j := range t.Operands {
		o := &t.Operands[j]
		operands = append(operands, loopnest.Operand{Layout: &o.Layout, Unit: unitOf(o.DType, positions.Has(j))})
	}
	return operands
}

func unitOf(t dtype.Type, position bool) int {
	if position {
		return 1
	}
	return t.Size()
}

// originsOf returns the offset of each operand's first element.
func originsOf(operands []loopnest.Operand) []int {
	offsets := make([]int, len(operands))
	for j, o := range operands {
		offsets[j] = o.Offset * o.Unit
	}
	return offsets
}

// pointers has room for the storage of each operand of a task. A tile is located
// by offsets beside these, since a position's offset is no address.
type pointers [kernel.MaxOperands]unsafe.Pointer

func (p *pointers) of(data []array.Storage) []unsafe.Pointer {
	for j := range data {
		p[j] = data[j].Ptr
	}
	return p[:len(data)]
}

// noStrides is never written.
var noStrides [kernel.MaxOperands]int

// single returns an axis of size 1, whose strides are read-only.
func single(operands int) axis { return axis{Size: 1, Stride: noStrides[:operands]} }

// takeAxis removes axis i. A negative i gives an axis of size 1.
func takeAxis(axes []axis, i, operands int) (taken axis, rest []axis) {
	if i < 0 {
		return single(operands), axes
	}
	taken = axes[i]
	copy(axes[i:], axes[i+1:])
	return taken, axes[:len(axes)-1]
}

// lastAxis returns the index of the last axis for which match holds, or -1.
func lastAxis(axes []axis, match func(axis) bool) int {
	i := len(axes) - 1
	for i >= 0 && !match(axes[i]) {
		i--
	}
	return i
}

// blocked is an axis that is walked a block at a time.
type blocked struct {
	axis
	block, count int
}

func (b *blocked) cut(block int) { b.block, b.count = block, ceilDiv(b.Size, block) }

// enter moves the offsets to block i%count. It returns that block's length,
// and i/count.
func (b *blocked) enter(at []int, i int) (length, rest int) {
	if b.count == 1 {
		return b.Size, i
	}
	first := i % b.count * b.block
	b.Advance(at, first)
	return min(b.block, b.Size-first), i / b.count
}

func abs(n int) int { return max(n, -n) }
