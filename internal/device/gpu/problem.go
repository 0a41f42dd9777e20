package gpu

import (
	"slices"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
)

// The operands of a product. Those of its epilogue follow.
const operandC, operandA, operandB = loopnest.C, loopnest.A, loopnest.B

// problem is a [loopnest.Product] whose channels and taps form one nest, the depth:
//
//	C[row, col] = Σ A[row, depth] * B[depth, col]
//
// A coordinate along a padded axis of A moves with rows and depth just as an offset
// does, so it has a stride of its own, after those of the operands.
type problem struct {
	operands                 []operand
	outer, rows, cols, depth []axis
	// A padded axis starts at a negative coordinate, and A is zero outside its size.
	starts, sizes []int
}

// problemOf describes a convolution, or a matrix product if window is nil.
func problemOf(window *device.Window, operands []operand) *problem {
	nest := loopnest.ProductOf(window, layoutsOf(operands))
	p := &problem{operands: slices.Clone(operands)}
	for _, r := range nest.Rows {
		if r.Padded() {
			p.starts, p.sizes = append(p.starts, -r.Before), append(p.sizes, r.InputSize)
			p.operands[operandA].Offset -= r.Before * r.Stride
		}
	}
	offsets := len(operands) + len(p.sizes)
	widened := func(a axis) axis {
		wide := still(a.Size, offsets)
		copy(wide.Stride, a.Stride)
		return wide
	}
	for _, a := range nest.Outer {
		p.outer = append(p.outer, widened(a))
	}
	p.cols, p.depth = []axis{widened(nest.Cols)}, []axis{widened(nest.Channels)}
	coordinate := len(operands)
	for _, r := range nest.Rows {
		row, tap := widened(r.Output), still(r.Taps, offsets)
		row.Stride[operandA] = r.Step * r.Stride
		tap.Stride[operandA], tap.Stride[operandB] = r.Dilation*r.Stride, r.TapStride
		if r.Padded() {
			row.Stride[coordinate], tap.Stride[coordinate] = r.Step, r.Dilation
			coordinate++
		}
		p.rows, p.depth = append(p.rows, row), append(p.depth, tap)
	}
	p.outer, p.rows, p.cols = loopnest.Merge(p.outer), loopnest.Merge(p.rows), loopnest.Merge(p.cols)
	p.depth = sortedBy(p.depth, func(a axis) int { return abs(a.Stride[operandA]) })
	return p
}
