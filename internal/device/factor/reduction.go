package factor

// reduction is a matrix that reflections are being applied to: a less p·q. Keeping a panel of such
// corrections aside halves the passes over a.
type reduction[T scalar] struct {
	*work
	a, p, q matrix[T]
	rank    *int // Of the corrections so far.
	shares  matrix[T]
}

func newReduction[T scalar](w *work, a matrix[T]) reduction[T] {
	room := min(panel, 2*min(a.rows, a.cols))
	return reduction[T]{
		w, a, newColumns[T](w, a.rows, room), newMatrix[T](w, room, a.cols), new(int), newMatrix[T](w, room, 1),
	}
}

func (r reduction[T]) adjoint() reduction[T] {
	r.a, r.p, r.q = r.a.adjoint(), r.q.adjoint(), r.p.adjoint()
	return r
}

// pending returns the corrections to the elements from a row and a column on.
func (r reduction[T]) pending(top, left int) (p, q matrix[T]) {
	return r.p.part(top, 0, r.a.rows-top, *r.rank), r.q.part(0, left, *r.rank, r.a.cols-left)
}

// column brings part of a column up to date and returns it. No later step may read it.
func (r reduction[T]) column(top, j int) matrix[T] {
	x := r.a.from(top, j).column(0)
	p, q := r.pending(top, j)
	subtract(r.work, x, p, q.column(0))
	return x
}

// times sets y to the elements from a row and a column on, times a column v.
func (r reduction[T]) times(y matrix[T], top, left int, v matrix[T]) {
	p, q := r.pending(top, left)
	shares := r.shares.part(0, 0, *r.rank, 1)
	multiply(r.work, y, r.a.from(top, left), v)
	multiply(r.work, shares, q, v)
	subtract(r.work, y, p, shares)
}

// next returns the columns u and v for one more correction u·vᴴ, to the elements from a row and a column on.
func (r reduction[T]) next(top, left, ahead int) (u, v matrix[T]) {
	return r.p.from(top, *r.rank+ahead).column(0), r.q.adjoint().from(left, *r.rank+ahead).column(0)
}

// added counts so many more corrections, and applies them all once there is no room for others.
func (r reduction[T]) added(n, top, left int) {
	*r.rank += n
	if *r.rank == r.p.cols {
		p, q := r.pending(top, left)
		subtract(r.work, r.a.from(top, left), p, q)
		*r.rank = 0
	}
}

// clearBelow reflects from the left, such that column j ends in a real number at row top, which it returns.
func (r reduction[T]) clearBelow(top, j int) (tau T, last float64) {
	x := r.column(top, j)
	tau, last = reflector(x)
	u, v := r.next(top, j+1, 0)
	u.assign(r.work, x)
	r.adjoint().times(v, j+1, top, u)
	v.scale(tau)
	r.added(1, top, j+1)
	return tau, last
}

// band is a real matrix with a diagonal, and a shorter one beside it.
type band struct{ diagonal, beside []float64 }

func newBand(w *work, n int) band { return band{scratch[float64](w, n), scratch[float64](w, n-1)} }

// bidiagonalize makes a = Q·B·Pᴴ, where a is not wide and B is upper bidiagonal. P leaves the first row alone.
func bidiagonalize[T scalar](w *work, a matrix[T]) (q reflections[T], b band, p reflections[T]) {
	n, r := a.cols, newReduction(w, a)
	q, b = reflections[T]{a, scratch[T](w, n)}, newBand(w, n)
	p = reflections[T]{a.adjoint().from(1, 0), scratch[T](w, n-1)}
	for j := range n {
		q.taus[j], b.diagonal[j] = r.clearBelow(j, j)
		if j+1 < n {
			p.taus[j], b.beside[j] = r.adjoint().clearBelow(j+1, j)
		}
	}
	return q, b, p
}

// tridiagonalize makes a Hermitian a = Q·B·Qᴴ, where B is symmetric. Q leaves the first row alone.
func tridiagonalize[T scalar](w *work, a matrix[T]) (q reflections[T], b band) {
	n, r, dot := a.rows, newReduction(w, a), newMatrix[T](w, 1, 1)
	q, b = reflections[T]{a.from(1, 0), scratch[T](w, n-1)}, newBand(w, n)
	for j := range n {
		x := r.column(j, j)
		b.diagonal[j] = realOf(x.at(0, 0))
		if j+1 == n {
			break
		}
		x = x.from(1, 0)
		q.taus[j], b.beside[j] = reflector(x)
		// Reflecting on both sides takes away v·yᴴ + y·vᴴ, where y is tau·A·v less a share of v.
		v, yRight := r.next(j+1, j+1, 0)
		y, vRight := r.next(j+1, j+1, 1)
		v.assign(w, x)
		r.times(y, j+1, j+1, v)
		y.scale(q.taus[j])
		multiply(w, dot, y.adjoint(), v)
		dot.scale(q.taus[j] / 2)
		subtract(w, y, v, dot)
		yRight.assign(w, y)
		vRight.assign(w, v)
		r.added(2, j+1, j+1)
	}
	return q, b
}
