package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// positionSize is the bytes of a position, which is an int64.
const positionSize = 8

// grid is the numbers first + i*row + j*col, in dense rows.
type grid struct {
	first                int64
	row, col, rows, cols int
}

// gridBuffer holds the grid that it was last asked for. It outlasts a run, so the
// columns of a mask are written once for all tiles, blocks and steps.
type gridBuffer struct {
	buffer
	held grid
}

func (b *gridBuffer) hold(g grid) unsafe.Pointer {
	top := b.held
	top.rows = min(top.rows, g.rows)
	if top == g {
		return b.ptr
	}
	b.held = g
	numbers := unsafe.Slice((*int64)(b.reserve(g.rows*g.cols*positionSize)), g.rows*g.cols)
	if g.cols == 1 {
		count(numbers, g.first, int64(g.row))
		return b.ptr
	}
	for i := range g.rows {
		count(numbers[i*g.cols:][:g.cols], g.first+int64(i)*int64(g.row), int64(g.col))
	}
	return b.ptr
}

// count fills numbers with a sequence that starts at n.
func count(numbers []int64, n, step int64) {
	for ; len(numbers) >= 4; numbers, n = numbers[4:], n+4*step {
		numbers[0], numbers[1], numbers[2], numbers[3] = n, n+step, n+2*step, n+3*step
	}
	for i := range numbers {
		numbers[i] = n + int64(i)*step
	}
}

// position writes out operand i of a tile, which is a position, for a kernel to
// load. What repeats along an axis is written once.
func (l *loop) position(w *worker, i int, base unsafe.Pointer, offset, rows, cols int) kernel.Operand {
	first, row, col := int64(offset), l.row[i], l.col[i]
	if base != nil {
		first += *(*int64)(base)
	}
	switch {
	case l.staged.Has(i):
		whole := w.perElement[i].hold(grid{first, row, col, rows, cols})
		return kernel.Operand{Ptr: whole, RowStride: cols * positionSize, ColStride: positionSize}
	case col != 0:
		return kernel.Operand{Ptr: w.perElement[i].hold(grid{first, col, 0, cols, 1}), ColStride: positionSize}
	case row != 0:
		return kernel.Operand{Ptr: w.perRow[i].hold(grid{first, row, 0, rows, 1}), RowStride: positionSize}
	default:
		return kernel.Operand{Ptr: w.perRow[i].hold(grid{first, 0, 0, 1, 1})}
	}
}
