package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// move copies a block of numbers of the given size between any two layouts.
func (k *kernels) move(f *kernel.Frame, size int, dst, src kernel.Operand, rows, cols int) {
	switch {
	case dst.ColStride == size && src.RowStride == size:
	case dst.RowStride == size && src.ColStride == size:
		dst, src, rows, cols = transposed(dst), transposed(src), cols, rows
	default:
		moveElements(size, dst, src, rows, cols)
		return
	}
	// Generated code transposes whole squares, and the edges are left over.
	t := k.transposer(size)
	if t == nil || rows < t.Side || cols < t.Side {
		moveElements(size, dst, src, rows, cols)
		return
	}
	height, width := rows/t.Side*t.Side, cols/t.Side*t.Side
	t.Run(f, dst, src, height, width)
	if width < cols {
		moveElements(size, shifted(dst, 0, width), shifted(src, 0, width), height, cols-width)
	}
	if height < rows {
		moveElements(size, shifted(dst, height, 0), shifted(src, height, 0), rows-height, cols)
	}
}

func transposed(o kernel.Operand) kernel.Operand {
	return kernel.Operand{Ptr: o.Ptr, RowStride: o.ColStride, ColStride: o.RowStride}
}

func shifted(o kernel.Operand, rows, cols int) kernel.Operand {
	o.Ptr = unsafe.Add(o.Ptr, rows*o.RowStride+cols*o.ColStride)
	return o
}

func moveElements(size int, dst, src kernel.Operand, rows, cols int) {
	if dst.ColStride == size && src.ColStride == size && cols*size >= 32 {
		for row := range rows {
			copy(bytesAt(unsafe.Add(dst.Ptr, row*dst.RowStride), cols*size), bytesAt(unsafe.Add(src.Ptr, row*src.RowStride), cols*size))
		}
		return
	}
	if cols < 8 && rows > cols {
		dst, src, rows, cols = transposed(dst), transposed(src), cols, rows
	}
	switch size {
	case 1:
		moveAs[uint8](dst, src, rows, cols)
	case 2:
		moveAs[uint16](dst, src, rows, cols)
	case 4:
		moveAs[uint32](dst, src, rows, cols)
	default:
		moveAs[uint64](dst, src, rows, cols)
	}
}

func moveAs[T any](dst, src kernel.Operand, rows, cols int) {
	to, from := dst.ColStride, src.ColStride
	for row := range rows {
		d, s := unsafe.Add(dst.Ptr, row*dst.RowStride), unsafe.Add(src.Ptr, row*src.RowStride)
		col := 0
		for ; col+4 <= cols; col += 4 {
			d, s := unsafe.Add(d, col*to), unsafe.Add(s, col*from)
			*(*T)(d) = *(*T)(s)
			*(*T)(unsafe.Add(d, to)) = *(*T)(unsafe.Add(s, from))
			*(*T)(unsafe.Add(d, 2*to)) = *(*T)(unsafe.Add(s, 2*from))
			*(*T)(unsafe.Add(d, 3*to)) = *(*T)(unsafe.Add(s, 3*from))
		}
		for ; col < cols; col++ {
			*(*T)(unsafe.Add(d, col*to)) = *(*T)(unsafe.Add(s, col*from))
		}
	}
}
