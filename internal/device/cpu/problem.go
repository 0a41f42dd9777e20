package cpu

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
)

// The operands of a product.
const (
	operandC = iota
	operandA
	operandB
)

// problem is a matrix product or a convolution in one form. For each position
// on the outer axes, each row of the output sums over taps and channels:
//
//	C[row, col] = Σ A[row shifted by tap, channel] * B[tap, channel, col]
//
// A matrix product has one tap. In a depthwise convolution there is one channel,
// and A moves along with the columns instead.
type problem struct {
	element   dtype.Type
	origins   strides
	outer     []axis   // Batches that have their own B, or groups.
	space     []extent // The axes of the rows, as A has them.
	rows      []axis   // The same, merged, as C and the epilogue's operands have them.
	cols      axis
	channels  axis
	depthwise bool
}

// extent is an axis of a problem's rows. Position i of the output reads the
// positions i*step - before + j*dilation of A, for each j in the window.
type extent struct {
	size, inputSize                int
	stride, tapStride              int // In bytes, of A and of B.
	step, before, window, dilation int
}

// reach returns how many positions of A are spanned by n of the output.
func (e *extent) reach(n int) int { return (n-1)*e.step + (e.window-1)*e.dilation + 1 }

func (e *extent) padded() bool { return e.before > 0 || e.reach(e.size) > e.inputSize }

func byteStride(a array.Array, axis int) int {
	if a.Size() == 0 {
		return 0 // A convolution may read only padding, and must not step out of the empty buffer.
	}
	return a.Strides[axis] * a.DType.Size()
}

// outputAxis returns an axis of the output, with the strides of C and of the
// epilogue's operands.
func outputAxis(t *device.Task, i int) axis {
	a := axis{size: t.Operands[operandC].Shape[i]}
	for j, operand := range t.Operands {
		if j != operandA && j != operandB {
			a.stride[j] = byteStride(operand, i)
		}
	}
	return a
}

// addRows adds an axis of rows that has no window.
func (p *problem) addRows(t *device.Task, i int) {
	a := outputAxis(t, i)
	p.addExtent(a, extent{inputSize: a.size, stride: byteStride(t.Operands[operandA], i), step: 1, window: 1, dilation: 1})
}

func (p *problem) addExtent(a axis, e extent) {
	if a.size > 1 {
		p.rows = append(p.rows, a)
	}
	e.size = a.size
	if e.window == 1 && !e.padded() {
		// Without a window, a step is only a longer stride, and neighbours may merge.
		e.stride, e.step, e.inputSize = e.stride*e.step, 1, e.size
		if e.size == 1 {
			return
		}
		if last := len(p.space) - 1; last >= 0 && p.space[last].window == 1 && !p.space[last].padded() && p.space[last].stride == e.stride*e.size {
			e.size *= p.space[last].size
			e.inputSize, p.space = e.size, p.space[:last]
		}
	}
	p.space = append(p.space, e)
}

func problemOf(t *device.Task) *problem {
	p := &problem{element: t.Operands[operandA].DType, origins: origins(t.Operands)}
	if t.Kind == device.Conv {
		p.fromConv(t)
	} else {
		p.fromMatMul(t)
	}
	if p.rows = mergeAxes(p.rows, len(t.Operands)); len(p.rows) == 0 {
		p.rows = []axis{{size: 1}}
	}
	if len(p.space) == 0 {
		p.space = []extent{{size: 1, inputSize: 1, step: 1, window: 1, dilation: 1}}
	}
	return p
}

func (p *problem) fromMatMul(t *device.Task) {
	a, b := t.Operands[operandA], t.Operands[operandB]
	m := len(a.Shape) - 2
	for i, n := range a.Shape[:m] {
		if n == 1 || b.Strides[i] == 0 {
			p.addRows(t, i)
			continue
		}
		batch := outputAxis(t, i)
		batch.stride[operandA], batch.stride[operandB] = byteStride(a, i), byteStride(b, i)
		p.outer = append(p.outer, batch)
	}
	p.addRows(t, m)
	p.cols = outputAxis(t, m+1)
	p.cols.stride[operandB] = byteStride(b, m+1)
	p.channels = axis{size: a.Shape[m+1], stride: strides{operandA: byteStride(a, m+1), operandB: byteStride(b, m)}}
}

func (p *problem) fromConv(t *device.Task) {
	a, b, w := t.Operands[operandA], t.Operands[operandB], t.Window
	p.addRows(t, 0)
	for i := range w.Strides {
		p.addExtent(outputAxis(t, 2+i), extent{
			inputSize: a.Shape[2+i], stride: byteStride(a, 2+i), tapStride: byteStride(b, 2+i),
			step: w.Strides[i], before: w.Before[i], window: b.Shape[2+i], dilation: w.Dilations[i],
		})
	}
	p.cols = outputAxis(t, 1)
	p.cols.size /= w.Groups
	p.cols.stride[operandB] = byteStride(b, 0)
	p.channels = axis{size: b.Shape[1], stride: strides{operandA: byteStride(a, 1), operandB: byteStride(b, 1)}}
	if w.Groups == 1 {
		return
	}
	groups := axis{size: w.Groups}
	for j, stride := range p.cols.stride {
		groups.stride[j] = stride * p.cols.size
	}
	groups.stride[operandA] = byteStride(a, 1) * p.channels.size
	if p.depthwise = p.channels.size == 1 && w.Groups > p.cols.size; p.depthwise {
		groups, p.cols = p.cols, groups // The filters of one channel are the outer axis.
	}
	p.outer = []axis{groups}
}

// taps returns the offset of each tap, in row-major order of the window, where
// one position of the window along axis i is stride(i) away.
func (p *problem) taps(stride func(i int) int) []int {
	offsets := []int{0}
	for i, e := range slices.Backward(p.space) {
		inner := len(offsets)
		for j := 1; j < e.window; j++ {
			for _, offset := range offsets[:inner] {
				offsets = append(offsets, offset+j*stride(i))
			}
		}
	}
	return offsets
}
