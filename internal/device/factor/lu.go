package factor

import (
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// LU factorises each square matrix of a with partial pivoting. A result has one more row than its matrix:
// it holds U, below that L without its diagonal of ones, and last the row that each row was exchanged with.
func LU(x device.Executor, out, a array.Array) error {
	return byType(a.DType, factorAll[float32], factorAll[float64], factorAll[complex128])(x, out, a)
}

func factorAll[T scalar](x device.Executor, out, a array.Array) error {
	batch, steps := batchOf(a)
	results, matrices := stackOf[T](out, batch), stackOf[T](a, batch)
	return eachMatrix(x, batch, steps/3, func(w *work, i int) {
		packed, n := results.elements(i), matrices.cols
		if n <= small {
			copy(packed, matrices.elements(i))
			eliminateSmall(packed, n)
			return
		}
		dense(packed, n, n).assign(w, matrices.at(i))
		eliminate(w, dense(packed, n, n), packed[n*n:])
	})
}

// small is the order up to which the textbook's loops are the fastest.
const small = 2 * leaf

func eliminateSmall[T scalar](a []T, n int) {
	for j := range n {
		at, greatest := j, size(a[j*n+j])
		for i := j + 1; i < n; i++ {
			if s := size(a[i*n+j]); s > greatest {
				at, greatest = i, s
			}
		}
		a[n*n+j] = number[T](float64(at), 0)
		swap(a[j*n:][:n], a[at*n:])
		top := a[j*n+j:][:n-j]
		for i := j + 1; i < n && greatest != 0; i++ {
			row := a[i*n+j:][:len(top)]
			multiple := row[0] / top[0]
			for k, x := range top {
				row[k] -= multiple * x
			}
			row[0] = multiple
		}
	}
}

// blockWidth is how many columns are eliminated together. From 96 to 192 it makes little difference.
const blockWidth = 128

// eliminate looks ahead to keep the threads busy: one eliminates the next block of columns, which is
// mostly serial work, while the others still take the last block from the columns beyond.
func eliminate[T scalar](w *work, a matrix[T], exchanges []T) {
	n, panel := a.rows, scratch[T](w, a.rows*leaf)
	finish := func(w *work, first int) {
		e := elimination[T]{w, a.part(first, first, n-first, min(blockWidth, n-first)), first, exchanges[first:], panel}
		e.columns(0, e.a.cols)
	}
	finish(w, 0)
	for first, next := 0, blockWidth; next < n; first, next = next, next+blockWidth {
		inOrder(w, (n-next-1)/blockWidth+1, float64(n-next)*blockWidth*blockWidth, func(w *work, i int) {
			left := next + i*blockWidth
			columns := a.part(0, left, n, min(blockWidth, n-left))
			exchangeRows(columns, exchanges, first, next)
			upper, lower := columns.from(first, 0).splitRows(blockWidth)
			substituteByHalves(w, a.part(first, first, blockWidth, blockWidth), upper, Triangle{Unit: true})
			subtract(w, lower, a.part(next, first, n-next, blockWidth), upper)
			if i == 0 {
				finish(w, next)
			}
		})
	}
	// Each block still lacks the exchanges that came after it.
	inOrder(w, (n-1)/blockWidth, float64(n)*blockWidth*8, func(_ *work, i int) {
		exchangeRows(a.part(0, i*blockWidth, n, blockWidth), exchanges, (i+1)*blockWidth, n)
	})
}

// exchangeRows makes the exchanges of the rows from first up to end.
func exchangeRows[T scalar](a matrix[T], exchanges []T, first, end int) {
	for i := first; i < end; i++ {
		if other := int(realOf(exchanges[i])); other != i {
			swap(a.row(i), a.row(other))
		}
	}
}

// elimination is Gaussian elimination in a block of columns, by Toledo's recursion. Its rows are exchanged whole.
type elimination[T scalar] struct {
	*work
	a         matrix[T]
	top       int // Its first row in the whole matrix, by which exchanges count.
	exchanges []T
	panel     []T // Room for the columns of a leaf.
}

// columns eliminates below the diagonal of n columns, which the earlier ones have been taken from.
func (e *elimination[T]) columns(first, n int) {
	if n <= leaf {
		e.inPanel(first, n)
		return
	}
	a, k := e.a.from(first, first), half(n)
	e.columns(first, k)
	substitute(e.work, a.part(0, 0, k, k), a.part(0, k, k, n-k), Triangle{Unit: true})
	subtract(e.work, a.part(k, k, a.rows-k, n-k), a.part(k, 0, a.rows-k, k), a.part(0, k, k, n-k))
	e.columns(first+k, n-k)
}

// swap exchanges a with as many elements of b.
func swap[T scalar](a, b []T) {
	b = b[:len(a)]
	for i, x := range a {
		a[i], b[i] = b[i], x
	}
}

// largest returns the position of the first greatest element.
func largest[T scalar](elements []T) (at int) {
	switch reals := any(elements).(type) {
	case []float32:
		return largestReal(reals)
	case []float64:
		return largestReal(reals)
	}
	for i, x := range elements {
		if size(x) > size(elements[at]) {
			at = i
		}
	}
	return at
}

func largestReal[F float32 | float64](elements []F) (at int) {
	greatest := math.Abs(float64(elements[0]))
	for i, x := range elements {
		if s := math.Abs(float64(x)); s > greatest {
			at, greatest = i, s
		}
	}
	return at
}

// inPanel eliminates in a copy of a few columns, where the elements of each are adjacent.
func (e *elimination[T]) inPanel(first, n int) {
	height := e.a.rows - first
	columns, home := dense(e.panel, n, height), e.a.part(first, first, height, n).transposed()
	e.spend(height * n * n)
	columns.assign(e.work, home)
	for j := range n {
		column := columns.row(j)
		for k := range j {
			for i := k + 1; i < j; i++ {
				column[i] -= columns.row(k)[i] * column[k]
			}
		}
		subtractCombination(column[j:], columns.part(0, j, j, height-j), column[:j])
		at := j + largest(column[j:])
		e.exchanges[first+j] = number[T](float64(e.top+first+at), 0)
		if at != j {
			swap(e.a.row(first+j), e.a.row(first+at))
		}
		for k := range n {
			row := columns.row(k)
			row[j], row[at] = row[at], row[j]
		}
		divide(column[j+1:], column[j])
	}
	home.assign(e.work, columns)
}

// subtractCombination takes from y each row of a matrix times its weight.
func subtractCombination[T scalar](y []T, rows matrix[T], weights []T) {
	k := 0
	for ; k+3 <= len(weights); k += 3 {
		a, b, c := rows.row(k)[:len(y)], rows.row(k + 1)[:len(y)], rows.row(k + 2)[:len(y)]
		u, v, w := weights[k], weights[k+1], weights[k+2]
		for i := range y {
			y[i] -= a[i]*u + b[i]*v + c[i]*w
		}
	}
	for ; k < len(weights); k++ {
		a, u := rows.row(k)[:len(y)], weights[k]
		for i := range y {
			y[i] -= a[i] * u
		}
	}
}

// divide divides by a pivot, unless that is zero, as the elements then are too.
func divide[T scalar](elements []T, pivot T) {
	inverse := 1 / pivot
	switch {
	case pivot == 0:
	case inverse-inverse != 0: // It has overflowed.
		for i := range elements {
			elements[i] /= pivot
		}
	default:
		for i := range elements {
			elements[i] *= inverse
		}
	}
}

// System says how [SolveLU] reads its factors.
type System struct {
	Adjoint bool // They are those of the adjoint of the matrix.
	Lenient bool // A singular matrix is no error, and gives what division by its pivots does.
}

// SolveLU fills out with the x for which a·x = b, given the result of [LU] for a. The batches broadcast.
func SolveLU(x device.Executor, out, lu, b array.Array, s System) error {
	return byType(b.DType, solveAll[float32], solveAll[float64], solveAll[complex128])(x, out, lu, b, s)
}

func solveAll[T scalar](x device.Executor, out, factors, b array.Array, s System) error {
	if !s.Lenient {
		if err := eachOf(x, factors, requireRegular[T]); err != nil {
			return err
		}
	}
	return eachSystem(x, out, factors, b, func(w *work, packed, sides []T, n, width int) {
		exchange := func(i int) { swap(sides[i*width:][:width], sides[int(realOf(packed[n*n+i]))*width:]) }
		if s.Adjoint {
			lu, b := dense(packed, n, n).adjoint(), dense(sides, n, width)
			substitute(w, lu, b, Triangle{})
			substitute(w, lu, b, Triangle{Upper: true, Unit: true})
			for i := n - 1; i >= 0; i-- {
				exchange(i)
			}
			return
		}
		for i := range n {
			exchange(i)
		}
		if n*n*width <= 16*leastTask && width <= small { // The halves would hardly make a task.
			solveSmall(packed, sides, n, width)
			return
		}
		substitute(w, dense(packed, n, n), dense(sides, n, width), Triangle{Unit: true})
		substitute(w, dense(packed, n, n), dense(sides, n, width), Triangle{Upper: true})
	})
}

func solveSmall[T scalar](lu, b []T, n, width int) {
	for j := range width {
		for i := range n {
			x := b[i*width+j]
			for k, l := range lu[i*n:][:i] {
				x -= l * b[k*width+j]
			}
			b[i*width+j] = x
		}
		for i := n - 1; i >= 0; i-- {
			x := b[i*width+j]
			for k := i + 1; k < n; k++ {
				x -= lu[i*n+k] * b[k*width+j]
			}
			b[i*width+j] = x / lu[i*n+i]
		}
	}
}

// requireRegular refuses factors with a pivot that is zero, or no greater than the rounding of the terms that
// cancelled in it. A solution would have no correct digit. Scaling rows or columns makes no pivot such a one.
func requireRegular[T scalar](lu []T, n int) {
	greatest, rounding := 0.0, epsilon[T]()
	for i := range n {
		if pivot := size(lu[i*n+i]); pivot > greatest {
			greatest = pivot
		}
	}
	for i := range n {
		pivot, terms := size(lu[i*n+i]), 0.0
		if pivot*pivot > rounding*greatest*greatest {
			continue // Only a small pivot is worth the walk down its column.
		}
		for k, l := range lu[i*n:][:i] {
			terms += size(l) * size(lu[k*n+i])
		}
		if pivot <= rounding*terms && !math.IsInf(terms, 0) {
			check(singular)
		}
	}
}
