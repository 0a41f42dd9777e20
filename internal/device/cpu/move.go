package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// move copies a block of numbers of the given size between any two layouts. It
// leaves the frame's tile as it was.
func (k *kernels) move(f *kernel.Frame, size int, dst, src kernel.Operand, rows, cols int) {
	if dst.ColStride != size && dst.RowStride == size {
		dst, src, rows, cols = transposed(dst), transposed(src), cols, rows
	}
	m := k.movers[size]()
	switch {
	case dst.ColStride != size || m.transpose == nil:
		moveElements(size, dst, src, rows, cols)
	case src.ColStride == size && cols*size >= 32 && rows > 1:
		runOn(f, m.copy, dst, src, rows, cols)
	case src.RowStride == size && rows >= m.side && cols >= m.side:
		// Squares that would cross an edge are moved back to overlap the others.
		height, width := rows/m.side*m.side, cols/m.side*m.side
		square := func(row, col, rows, cols int) {
			runOn(f, m.transpose, shifted(dst, row, col), shifted(src, row, col), rows, cols)
		}
		square(0, 0, height, width)
		if width < cols {
			square(0, cols-m.side, height, m.side)
		}
		if height < rows {
			square(rows-m.side, 0, m.side, width)
			square(rows-m.side, cols-m.side, m.side, m.side)
		}
	default:
		if !k.shuffle(f, size, m.side, dst, src, rows, cols) {
			moveElements(size, dst, src, rows, cols)
		}
	}
}

// isNear reports whether elements of a size that lie at a stride are close enough to be shuffled.
func isNear(stride, size int) bool {
	return stride != 0 && stride%size == 0 && abs(stride) <= kernel.MaxStep*size
}

// shuffle is move for rows that are short or have a small stride, into adjacent
// elements. It reports whether it applies.
func (k *kernels) shuffle(f *kernel.Frame, size, lanes int, dst, src kernel.Operand, rows, cols int) bool {
	spec, height, width := kernel.Shuffle{Size: size, Step: src.ColStride / size, Parts: 1}, rows, cols
	short := cols <= kernel.MaxParts && dst.RowStride == cols*size && isNear(src.RowStride, size) && rows >= lanes
	if short {
		spec.Step, spec.Parts, spec.Repeat, height, width = src.RowStride/size, cols, src.ColStride == 0, 1, rows
	} else if !isNear(src.ColStride, size) || cols < lanes {
		return false
	}
	made, _ := k.shuffles.GetOrMake(spec, func() (kernel.Kernel, error) { return k.Shuffle(spec), nil })
	if made == nil {
		return false
	}
	runOn(f, made, dst, src, height, width/lanes*lanes)
	// What is left over overlaps the last whole vector.
	if back := width - lanes; width%lanes != 0 && short {
		runOn(f, made, shifted(dst, back, 0), shifted(src, back, 0), height, lanes)
	} else if width%lanes != 0 {
		runOn(f, made, shifted(dst, 0, back), shifted(src, 0, back), height, lanes)
	}
	return true
}

func runOn(f *kernel.Frame, k kernel.Kernel, dst, src kernel.Operand, rows, cols int) {
	saved, savedRows, savedCols := [2]kernel.Operand(f.Operands[:2]), f.Rows, f.Cols
	f.Operands[0], f.Operands[1], f.Rows, f.Cols = dst, src, rows, cols
	_ = k.Run(f) // A copy cannot fail.
	f.Operands[0], f.Operands[1], f.Rows, f.Cols = saved[0], saved[1], savedRows, savedCols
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
			copy(bytesAt(unsafe.Add(dst.Ptr, row*dst.RowStride), cols*size),
				bytesAt(unsafe.Add(src.Ptr, row*src.RowStride), cols*size))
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
