package loopnest

import "github.com/weft/weft/internal/device"

// The operands of a product. Those of its epilogue follow.
const (
	C = iota
	A
	B
)

// Product is a matrix product or a convolution in one form. For each point on the
// outer axes, each row of the output sums over taps and channels:
//
//	C[row, col] = Σ A[row shifted by tap, channel] * B[tap, channel, col]
//
// A matrix product has one tap. No axes are merged, and some may have size 1.
type Product struct {
	Outer          []Axis // Batches that have their own B, or groups.
	Rows           []Row
	Cols, Channels Axis
}

// Row is an axis of a product's rows.
type Row struct {
	Output Axis // How C and the epilogue's operands move. A and B stay in place.
	Window
}

// Window is how an axis of rows reads A. Point i of the output reads the points
// i*Step - Before + j*Dilation, for each tap j. A is zero outside InputSize.
type Window struct {
	Size, InputSize              int
	Stride, TapStride            int // Of A and of B.
	Step, Before, Taps, Dilation int
}

// Plain returns the window of an axis along which each row reads one point of A.
func Plain(size, stride int) Window {
	return Window{Size: size, InputSize: size, Stride: stride, Step: 1, Taps: 1, Dilation: 1}
}

// Reach returns how many points of A are spanned by n of the output.
func (w *Window) Reach(n int) int { return (n-1)*w.Step + (w.Taps-1)*w.Dilation + 1 }

// Padded reports whether any row reads outside A.
func (w *Window) Padded() bool { return w.Before > 0 || w.Reach(w.Size) > w.InputSize }

// ProductOf returns the loops of a convolution, or of a matrix product if w is nil.
func ProductOf(w *device.Window, operands []Operand) Product {
	axes := len(operands[C].Shape) + 2 // With channels and groups.
	b := productBuilder{operands, make([]int, axes*len(operands))}
	if w == nil {
		return b.matMul()
	}
	return b.convolution(w)
}

type productBuilder struct {
	operands []Operand
	strides  []int // For the axes that are yet to be made.
}

func (p *productBuilder) stride(operand, axis int) int {
	o := p.operands[operand]
	if o.Size() == 0 {
		return 0 // A convolution may read only padding, and must not step out of the empty buffer.
	}
	return o.Strides[axis] * o.Unit
}

// inner returns an axis along which only A and B move.
func (p *productBuilder) inner(size, a, b int) Axis {
	n := len(p.operands)
	x := Axis{size, p.strides[:n:n]}
	p.strides = p.strides[n:]
	x.Stride[A], x.Stride[B] = a, b
	return x
}

// output returns axis i of the output, with the given strides for A and B.
func (p *productBuilder) output(i, a, b int) Axis {
	x := p.inner(p.operands[C].Shape[i], a, b)
	for j, o := range p.operands {
		if j != A && j != B {
			x.Stride[j] = o.Strides[i] * o.Unit
		}
	}
	return x
}

func (p *productBuilder) plainRow(i int) Row {
	return Row{p.output(i, 0, 0), Plain(p.operands[C].Shape[i], p.stride(A, i))}
}

func (p *productBuilder) matMul() Product {
	a, b := p.operands[A], p.operands[B]
	m := len(a.Shape) - 2
	product := Product{Rows: make([]Row, 0, m+1)}
	for i, size := range a.Shape[:m] {
		if size == 1 || b.Strides[i] == 0 {
			product.Rows = append(product.Rows, p.plainRow(i))
		} else {
			product.Outer = append(product.Outer, p.output(i, p.stride(A, i), p.stride(B, i)))
		}
	}
	product.Rows = append(product.Rows, p.plainRow(m))
	product.Cols = p.output(m+1, 0, p.stride(B, m+1))
	product.Channels = p.inner(a.Shape[m+1], p.stride(A, m+1), p.stride(B, m))
	return product
}

func (p *productBuilder) convolution(w *device.Window) Product {
	c, a, b := p.operands[C], p.operands[A], p.operands[B]
	product := Product{Rows: []Row{p.plainRow(0)}}
	for i, step := range w.Strides {
		axis := 2 + i
		product.Rows = append(product.Rows, Row{p.output(axis, 0, 0), Window{
			Size: c.Shape[axis], InputSize: a.Shape[axis], Stride: p.stride(A, axis), TapStride: p.stride(B, axis),
			Step: step, Before: w.Before[i], Taps: b.Shape[axis], Dilation: w.Dilations[i],
		}})
	}
	product.Cols = p.output(1, 0, p.stride(B, 0))
	product.Cols.Size /= w.Groups
	product.Channels = p.inner(b.Shape[1], p.stride(A, 1), p.stride(B, 1))
	if w.Groups > 1 {
		groups := p.inner(w.Groups, product.Channels.Size*p.stride(A, 1), 0)
		product.Cols.Advance(groups.Stride, product.Cols.Size)
		product.Outer = []Axis{groups}
	}
	return product
}
