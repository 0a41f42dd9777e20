package factor

import (
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// Cholesky fills out with the lower triangular L for which L·Lᴴ is the Hermitian matrix that has a's lower triangle.
func Cholesky(x device.Executor, out, a array.Array) error {
	return byType(a.DType, choleskyAll[float32], choleskyAll[float64], choleskyAll[complex128])(x, out, a)
}

func choleskyAll[T scalar](x device.Executor, out, a array.Array) error {
	batch, steps := batchOf(a)
	results, matrices := stackOf[T](out, batch), stackOf[T](a, batch)
	return eachMatrix(x, batch, steps/6, func(w *work, i int) {
		l, n := results.at(i), results.rows
		if n <= small {
			copyLower(l.data, matrices.elements(i), n, 0, n)
			choleskyInGo(&l)
			return
		}
		check(w.x.For(n, n, func(first, end int) error {
			copyLower(results.elements(i), matrices.elements(i), n, first, end)
			return nil
		}))
		cholesky(w, l)
		for row := range l.rows {
			clear(l.row(row)[row+1 : min(row+spoiled, l.cols)])
		}
	})
}

// copyLower sets some rows of a matrix of order n to those of another's lower triangle.
func copyLower[T scalar](dst, src []T, n, first, end int) {
	for i := first; i < end; i++ {
		row := dst[i*n:][:n]
		clear(row[copy(row, src[i*n:][:i+1]):])
	}
}

// spoiled is the order of the squares on the diagonal that are updated whole, with their upper triangles.
const spoiled = 128

// cholesky works in place.
func cholesky[T scalar](w *work, a matrix[T]) {
	n := a.rows
	if n <= small {
		choleskyInGo(&a)
		return
	}
	k := half(n)
	corner, side := a.part(0, 0, k, k), a.part(k, 0, n-k, k)
	cholesky(w, corner)
	// side·cornerᴴ is known, and its transpose is a system for the transposed side.
	substitute(w, corner.adjoint().transposed(), side.transposed(), Triangle{})
	subtractLower(w, a.from(k, k), side)
	cholesky(w, a.from(k, k))
}

func choleskyInGo[T scalar](a *matrix[T]) {
	for i := range a.rows {
		row := a.row(i)
		for j := range i + 1 {
			x, above := row[j], a.row(j)
			for k, l := range above[:j] {
				x -= row[k] * conjugate(l)
			}
			switch {
			case j < i:
				row[j] = x / above[j]
			case realOf(x) > 0:
				row[j] = number[T](math.Sqrt(realOf(x)), 0)
			default:
				check(indefinite)
			}
		}
	}
}

// subtractLower takes f·fᴴ from the lower triangle of c, and from as little of the upper one as pays.
func subtractLower[T scalar](w *work, c, f matrix[T]) {
	if c.rows <= spoiled {
		subtract(w, c, f, f.adjoint())
		return
	}
	k := half(c.rows)
	upper, lower := f.splitRows(k)
	subtractLower(w, c.part(0, 0, k, k), upper)
	subtract(w, c.part(k, 0, lower.rows, k), lower, upper.adjoint())
	subtractLower(w, c.from(k, k), lower)
}
