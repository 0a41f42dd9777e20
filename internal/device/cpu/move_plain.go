package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// longestShort is the most bytes in a row that [moveShort] takes.
const longestShort = 64

// moveShort copies rows of a few bytes, each as two words that may overlap.
func moveShort(dst, src kernel.Operand, rows, bytes int) {
	switch {
	case bytes > 32:
		moveShort(dst, src, rows, 32)
		dst.Ptr, src.Ptr = unsafe.Add(dst.Ptr, bytes-32), unsafe.Add(src.Ptr, bytes-32)
		moveShort(dst, src, rows, 32)
	case bytes >= 16:
		moveEnds[[16]byte](dst, src, rows, bytes)
	case bytes >= 8:
		moveEnds[uint64](dst, src, rows, bytes)
	case bytes >= 4:
		moveEnds[uint32](dst, src, rows, bytes)
	case bytes >= 2:
		moveEnds[uint16](dst, src, rows, bytes)
	default:
		moveEnds[uint8](dst, src, rows, bytes)
	}
}

func moveEnds[Word any](dst, src kernel.Operand, rows, bytes int) {
	last := bytes - int(unsafe.Sizeof(*new(Word)))
	for row := range rows {
		d, s := unsafe.Add(dst.Ptr, row*dst.RowStride), unsafe.Add(src.Ptr, row*src.RowStride)
		*(*Word)(d) = *(*Word)(s)
		*(*Word)(unsafe.Add(d, last)) = *(*Word)(unsafe.Add(s, last))
	}
}

func moveElements(size int, dst, src kernel.Operand, rows, cols int) {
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
