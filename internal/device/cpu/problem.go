package cpu

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
)

// The operands of a product.
const operandC, operandA, operandB = loopnest.C, loopnest.A, loopnest.B

// problem is a [loopnest.Product] whose rows are merged twice over, since A and the
// output are walked apart. In a depthwise convolution there is one channel, and A
// moves along with the columns instead.
type problem struct {
	element   dtype.Type // Of A.
	depthwise bool
	origins   []int
	outer     []axis
	space     []loopnest.Window // The axes of the rows, as A has them.
	rows      []axis            // The same, as C and the epilogue's operands have them.
	cols      axis
	channels  axis
}

func problemOf(t *device.Task) problem {
	operands := appendOperands(make([]loopnest.Operand, 0, usualOperands), t)[:t.Plain()]
	nest := loopnest.ProductOf(t.Window, operands)
	p := problem{
		element: t.Operands[operandA].DType, origins: originsOf(operands),
		outer: nest.Outer, cols: nest.Cols, channels: nest.Channels,
		rows: make([]axis, 0, len(nest.Rows)),
	}
	for _, row := range nest.Rows {
		p.rows = append(p.rows, row.Output)
		p.addWindow(row.Window)
	}
	p.rows = loopnest.Merge(p.rows)
	if len(p.rows) == 0 {
		p.rows = append(p.rows, single(len(operands)))
	}
	if len(p.space) == 0 {
		p.space = []loopnest.Window{loopnest.Plain(1, 0)}
	}
	b := t.Operands[operandB].DType
	inLanes := b == dtype.Int16 || b == b.Wide() // The kernel needs no coding.
	p.depthwise = t.Kind == device.Conv && p.channels.Size == 1 && t.Window.Groups > p.cols.Size && inLanes
	if p.depthwise {
		p.outer[0], p.cols = p.cols, p.outer[0] // The filters of one channel are the outer axis.
	}
	return p
}

func isPlain(w *loopnest.Window) bool { return w.Taps == 1 && !w.Padded() }

func (p *problem) addWindow(w loopnest.Window) {
	if isPlain(&w) {
		if w.Size == 1 {
			return
		}
		// With one tap, a step is only a longer stride, and neighbours may merge.
		w = loopnest.Plain(w.Size, w.Stride*w.Step)
		if last := len(p.space) - 1; last >= 0 && isPlain(&p.space[last]) && p.space[last].Stride == w.Stride*w.Size {
			w, p.space = loopnest.Plain(w.Size*p.space[last].Size, w.Stride), p.space[:last]
		}
	}
	p.space = append(p.space, w)
}

// taps returns the offset of each tap, in row-major order of the window, where
// one position of the window along axis i is stride(i) away.
func (p *problem) taps(stride func(i int) int) []int {
	offsets := noStrides[:1:1]
	for i, w := range slices.Backward(p.space) {
		offsets = repeated(offsets, w.Taps, stride(i))
	}
	return offsets
}

// repeated extends offsets by an outer axis of this size and stride.
func repeated(offsets []int, size, stride int) []int {
	inner := len(offsets)
	for j := 1; j < size; j++ {
		for _, offset := range offsets[:inner] {
			offsets = append(offsets, offset+j*stride)
		}
	}
	return offsets
}
