package factor

import (
	"math"
	"slices"
)

// rotation turns two adjacent rows: the first becomes cos·first + sin·second, and the second cos·second - sin·first.
type rotation struct {
	row      int
	cos, sin float64
}

// givens returns the rotation that takes (x, y) to (length, 0).
func givens(row int, x, y float64) (r rotation, length float64) {
	if y == 0 {
		return rotation{row, 1, 0}, x
	}
	if length = math.Sqrt(x*x + y*y); !(length > 0x1p-500 && length < 0x1p500) {
		length = math.Hypot(x, y)
	}
	return rotation{row, x / length, y / length}, length
}

func (r rotation) turn(x, y float64) (first, second float64) {
	return r.cos*x + r.sin*y, r.cos*y - r.sin*x
}

func (r rotation) turnAll(first, second []float64) {
	second = second[:len(first)]
	for i, x := range first {
		first[i], second[i] = r.turn(x, second[i])
	}
}

// wave is how many sweeps of rotations are gathered, and how many rows each advances in one product.
const wave = 32

// basis is an orthogonal matrix, whose rows are turned by sweeps of rotations that run downwards.
// Its methods do nothing if it is nil, as it is when only values are wanted.
//
// A rotation depends only on those one row further down in the sweep before. So the rotations of several
// sweeps can be cut into slanted blocks, each of which touches few rows, and is applied as one product.
type basis struct {
	*work
	rows           matrix[float64]
	blocks         [][]rotation // Nil if the matrix is too small for them to pay.
	sweeps, last   int          // The sweeps that the blocks have, and the row of the last rotation.
	turns, product matrix[float64]
}

func newBasis(w *work, n int) *basis {
	b := &basis{work: w, rows: newMatrix[float64](w, n, n), last: -1}
	b.rows.setIdentity()
	if n > 3*wave {
		b.blocks = scratch[[]rotation](w, n/wave+2)
		b.turns, b.product = newMatrix[float64](w, 2*wave, 2*wave), newMatrix[float64](w, 2*wave, n)
	}
	return b
}

func (b *basis) rotate(r rotation) {
	switch {
	case b == nil:
	case b.blocks == nil:
		r.turnAll(b.rows.row(r.row), b.rows.row(r.row+1))
	default:
		if r.row <= b.last {
			b.sweeps++
		}
		if b.sweeps == wave {
			b.flush()
		}
		block := &b.blocks[(r.row+b.sweeps)/wave]
		*block, b.last = append(*block, r), r.row
	}
}

// flush applies the rotations that have been gathered.
func (b *basis) flush() {
	for i, block := range b.blocks {
		if len(block) == 0 {
			continue
		}
		byRow := func(r, s rotation) int { return r.row - s.row }
		top := slices.MinFunc(block, byRow).row
		n := slices.MaxFunc(block, byRow).row + 2 - top
		turns, rows := b.turns.part(0, 0, n, n), b.rows.part(top, 0, n, b.rows.cols)
		turns.setIdentity()
		for _, r := range block {
			r.turnAll(turns.row(r.row-top), turns.row(r.row-top+1))
		}
		multiply(b.work, b.product.part(0, 0, n, rows.cols), turns, rows)
		rows.assign(b.work, b.product.part(0, 0, n, rows.cols))
		b.blocks[i] = block[:0]
	}
	b.sweeps = 0
}

// columnsInto makes dst the identity, but with some rows of the basis, each times a sign, as its first columns.
func columnsInto[T scalar](dst matrix[T], b *basis, order []int, sign func(row int) float64) {
	b.flush()
	dst.setIdentity()
	for j, row := range order {
		by := sign(row)
		for i, x := range b.rows.row(row) {
			*dst.cell(i, j) = number[T](x*by, 0)
		}
	}
}
