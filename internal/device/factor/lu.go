package factor

import (
	"math"
	"slices"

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
		lu, exchanges := unpack(results.at(i))
		lu.assign(w, matrices.at(i))
		e := elimination[T]{w, lu, exchanges, nil}
		if lu.rows > 2*leaf {
			e.panel = scratch[T](w, lu.rows*leaf)
		}
		e.columns(0, lu.cols)
	})
}

func unpack[T scalar](packed matrix[T]) (lu matrix[T], exchanges []T) {
	return packed.part(0, 0, packed.cols, packed.cols), packed.row(packed.cols)
}

// elimination is Gaussian elimination, by Toledo's recursion over the columns. Rows are exchanged whole.
type elimination[T scalar] struct {
	*work
	a         matrix[T]
	exchanges []T
	panel     []T // Room for a leaf's columns, unless the matrix is too small to gain from that.
}

// columns eliminates below the diagonal of n columns, which the earlier ones have been taken from.
func (e *elimination[T]) columns(first, n int) {
	a := e.a.from(first, first)
	switch {
	case e.panel == nil:
		e.inPlace()
	case n <= leaf:
		e.inPanel(first, n)
	default:
		k := half(n)
		e.columns(first, k)
		substitute(e.work, a.part(0, 0, k, k), a.part(0, k, k, n-k), Triangle{Unit: true})
		subtract(e.work, a.part(k, k, a.rows-k, n-k), a.part(k, 0, a.rows-k, k), a.part(0, k, k, n-k))
		e.columns(first+k, n-k)
	}
}

func (e *elimination[T]) exchange(i, j int) {
	e.exchanges[i] = number[T](float64(j), 0)
	if i != j {
		swap(e.a.row(i), e.a.row(j))
	}
}

func swap[T scalar](a, b []T) {
	b = b[:len(a)]
	for i, x := range a {
		a[i], b[i] = b[i], x
	}
}

// inPlace eliminates in the whole of a small matrix.
func (e *elimination[T]) inPlace() {
	a, n := e.a.data, e.a.rows
	for j := range n {
		e.exchange(j, j+largest(a[j*n+j:n*n], n))
		top := a[j*n+j:][:n-j]
		for i := j + 1; i < n && top[0] != 0; i++ {
			row := a[i*n+j:][:len(top)]
			row[0] /= top[0]
			for k := 1; k < len(top); k++ {
				row[k] -= row[0] * top[k]
			}
		}
	}
}

// largest returns the position of the first greatest among elements that lie a stride apart.
func largest[T scalar](elements []T, stride int) int {
	at, greatest := 0, size(elements[0])
	for i := stride; i < len(elements); i += stride {
		if s := size(elements[i]); s > greatest {
			at, greatest = i, s
		}
	}
	return at / stride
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
		at := j + largest(column[j:], 1)
		e.exchange(first+j, first+at)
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
	for i := 0; i < len(elements) && pivot != 0; i++ {
		elements[i] /= pivot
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
	return eachSystem(x, out, factors, b, func(w *work, packed, b matrix[T]) {
		lu, exchanges := unpack(packed)
		if s.Adjoint {
			substitute(w, lu.adjoint(), b, Triangle{})
			substitute(w, lu.adjoint(), b, Triangle{Upper: true, Unit: true})
			for i, j := range slices.Backward(exchanges) {
				swap(b.row(i), b.row(int(realOf(j))))
			}
			return
		}
		for i, j := range exchanges {
			swap(b.row(i), b.row(int(realOf(j))))
		}
		substitute(w, lu, b, Triangle{Unit: true})
		substitute(w, lu, b, Triangle{Upper: true})
	})
}

// requireRegular refuses factors with a pivot that is zero, or no greater than the rounding of the terms that
// cancelled in it. A solution would have no correct digit. Scaling rows or columns makes no pivot such a one.
func requireRegular[T scalar](_ *work, packed matrix[T]) {
	lu, _ := unpack(packed)
	greatest := 0.0
	for i := range lu.rows {
		greatest = max(greatest, size(*lu.cell(i, i)))
	}
	for i := range lu.rows {
		pivot, terms := size(*lu.cell(i, i)), 0.0
		// Only a small pivot is worth the walk down its column.
		for k := 0; k < i && pivot*pivot <= epsilon[T]()*greatest*greatest; k++ {
			terms += size(*lu.cell(i, k)) * size(*lu.cell(k, i))
		}
		if pivot <= epsilon[T]()*terms && !math.IsInf(terms, 0) {
			check(singular)
		}
	}
}
