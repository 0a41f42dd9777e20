package factor

import (
	"cmp"
	"math"
)

// panel is how many reflections are gathered before they are applied together, as a product.
const panel = 32

// reflector finds the H = I - tau·v·vᴴ whose adjoint takes a column x to a real multiple of the first unit
// vector, as LAPACK chooses it. It leaves v, whose first element is 1, in place of x.
func reflector[T scalar](x matrix[T]) (tau T, multiple float64) {
	first, rest := x.at(0, 0), x.from(1, 0)
	length := rest.norm()
	x.set(0, 0, 1)
	if length == 0 && imagOf(first) == 0 {
		return 0, realOf(first)
	}
	multiple = -math.Copysign(math.Hypot(math.Hypot(realOf(first), imagOf(first)), length), realOf(first))
	beta := number[T](multiple, 0)
	for i := range rest.rows {
		rest.set(i, 0, rest.at(i, 0)/(first-beta))
	}
	return (beta - first) / beta, multiple
}

// reflections is a product of them, from left to right. Column j of the matrix has the v of
// reflection j from its diagonal down.
type reflections[T scalar] struct {
	vectors matrix[T]
	taus    []T
}

// apply multiplies c from the left by the product, or by its adjoint.
func (r reflections[T]) apply(w *work, c matrix[T], adjoint bool) {
	n := len(r.taus)
	width := min(panel, n)
	vectors, square := newColumns[T](w, c.rows, width), newMatrix[T](w, width, width)
	shares := newMatrix[T](w, width, c.cols)
	for done := 0; done < n; done += width {
		first := done
		if !adjoint {
			first = (n-1)/width*width - done
		}
		k := min(width, n-first)
		v, inverse := vectors.part(0, 0, c.rows-first, k), square.part(0, 0, k, k)
		s, rows := shares.part(0, 0, k, c.cols), c.from(first, 0)
		v.assign(w, r.vectors.part(first, first, v.rows, k))
		for j, tau := range r.taus[first:][:k] {
			for i := range j {
				v.set(i, j, 0)
			}
			v.set(j, j, 1)
			if tau == 0 {
				v.set(j, j, 0) // It reflects nothing.
			}
		}
		// Together they are I - V·T·Vᴴ, where the inverse of T is the upper triangle of VᴴV with 1/tau on its diagonal.
		multiply(w, inverse, v.adjoint(), v)
		for j, tau := range r.taus[first:][:k] {
			inverse.set(j, j, 1/cmp.Or(tau, 1))
		}
		if adjoint {
			inverse = inverse.adjoint()
		}
		multiply(w, s, v.adjoint(), rows)
		substitute(w, inverse, s, Triangle{Upper: !adjoint})
		subtract(w, rows, v, s)
	}
}

// triangularize makes a = Q·R, and leaves R on and above the diagonal of a. The columns of a are adjacent elements.
func triangularize[T scalar](w *work, a matrix[T]) reflections[T] {
	q := reflections[T]{a, scratch[T](w, min(a.rows, a.cols))}
	if len(q.taus) == 0 {
		return q
	}
	shares := newMatrix[T](w, 1, leaf)
	var columns func(first, n int)
	columns = func(first, n int) {
		a, k := a.part(first, first, a.rows-first, n), min(half(n), panel, len(q.taus)-first)
		if n > leaf {
			columns(first, k)
			reflections[T]{a, q.taus[first:][:k]}.apply(w, a.from(0, k), true)
			if first+k < len(q.taus) {
				columns(first+k, n-k)
			}
			return
		}
		for j := range min(n, a.rows) {
			v, rest, s := a.from(j, j).column(0), a.from(j, j+1), shares.part(0, 0, 1, n-j-1)
			tau, diagonal := reflector(v)
			multiply(w, s, v.adjoint(), rest)
			s.transposed().scale(conjugate(tau))
			subtract(w, rest, v, s)
			q.taus[first+j], *v.cell(0, 0) = tau, number[T](diagonal, 0)
		}
	}
	columns(0, a.cols)
	return q
}
