package portable

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// Butterfly returns a kernel in plain Go, which takes rows of any length. It is fast for a radix up to 4.
func Butterfly(spec kernel.Butterfly) kernel.Kernel {
	if spec.Size == 4 {
		return newButterfly[complex64](spec)
	}
	return newButterfly[complex128](spec)
}

type butterfly[C complex64 | complex128] struct {
	kernel.Butterfly
	roots []C
}

func newButterfly[C complex64 | complex128](spec kernel.Butterfly) *butterfly[C] {
	b := &butterfly[C]{Butterfly: spec}
	for k := range spec.Radix {
		b.roots = append(b.roots, C(kernel.Root(k, spec.Radix)))
	}
	return b
}

// Run implements [kernel.Kernel].
func (b *butterfly[C]) Run(f *kernel.Frame) error {
	var room [2][kernel.MaxRadix]C
	x, y := room[0][:b.Radix], room[1][:b.Radix]
	dst, src, twiddles := f.Operands[0], f.Operands[1], f.Operands[2]
	at := func(o kernel.Operand, row, col, leg int) *C {
		return (*C)(unsafe.Add(o.Ptr, row*o.RowStride+col*2*b.Size+leg*o.ColStride))
	}
	for row := range f.Rows {
		for col := range f.Cols {
			for k := range x {
				x[k] = *at(src, row, col, k)
			}
			b.transform(y, x)
			for k, z := range y {
				if b.Twiddles == kernel.OwnTwiddles {
					z *= *at(twiddles, row, col, k)
				} else if b.Twiddles == kernel.RowTwiddles && k > 0 {
					z *= *at(twiddles, row, k-1, 0)
				}
				*at(dst, row, col, k) = z
			}
		}
	}
	return nil
}

func (b *butterfly[C]) transform(y, x []C) {
	if len(x) == 4 {
		evenSum, evenDifference, oddSum, oddDifference := x[0]+x[2], x[0]-x[2], x[1]+x[3], (x[1]-x[3])*b.roots[1]
		y[0], y[2] = evenSum+oddSum, evenSum-oddSum
		y[1], y[3] = evenDifference+oddDifference, evenDifference-oddDifference
		return
	}
	for j := range y {
		sum, turn := x[0], 0
		for _, term := range x[1:] {
			turn += j
			if turn >= len(x) {
				turn -= len(x)
			}
			sum += term * b.roots[turn]
		}
		y[j] = sum
	}
}
