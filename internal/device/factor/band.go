package factor

import (
	"cmp"
	"math"
	"slices"
)

// The implicit QR iterations, which make a band diagonal. Each sweep chases a bulge down an unreduced
// block, and the element at its end converges to zero.

const (
	roundoff = 0x1p-53
	// sweepsPerRow bounds the iterations. Two or three are usual.
	sweepsPerRow = 60
)

// iterate calls sweep for the last unreduced block, from row top to row bottom, until there is none.
func (b band) iterate(w *work, sweep func(top, bottom int)) {
	d, e := b.diagonal, b.beside
	floor := max(roundoff*roundoff*b.largest(0, len(d)-1), 0x1p-1022)
	negligible := func(i int) bool {
		return math.Abs(e[i]) <= max(floor, roundoff*math.Abs(d[i])+roundoff*math.Abs(d[i+1]))
	}
	left := sweepsPerRow * len(d)
	for bottom := len(d) - 1; bottom > 0; {
		top := bottom
		for top > 0 && !negligible(top-1) {
			top--
		}
		if top > 0 {
			e[top-1] = 0
		}
		if top == bottom {
			bottom--
			continue
		}
		if left == 0 {
			check(unconverged)
		}
		left--
		w.spend(8 * (bottom - top))
		sweep(top, bottom)
	}
}

// largest returns the greatest magnitude in a block.
func (b band) largest(top, bottom int) float64 {
	greatest := math.Abs(b.diagonal[bottom])
	for i := top; i < bottom; i++ {
		greatest = max(greatest, math.Abs(b.diagonal[i]), math.Abs(b.beside[i]))
	}
	return greatest
}

// diagonalizeSymmetric leaves the eigenvalues on the diagonal, and turns the rows of z into their vectors.
func (b band) diagonalizeSymmetric(w *work, z *basis) {
	d, e := b.diagonal, b.beside
	b.iterate(w, func(top, bottom int) {
		// Wilkinson's shift is the eigenvalue of the last two rows that is nearer to their last element.
		gap := (d[bottom-1]/2 - d[bottom]/2) / e[bottom-1]
		shift := d[bottom] - e[bottom-1]/(gap+math.Copysign(math.Hypot(gap, 1), gap))
		x, bulge := d[top]-shift, e[top]
		for i := top; i < bottom; i++ {
			r, length := givens(i, x, bulge)
			if i > top {
				e[i-1] = length
			}
			upperLeft, lowerLeft := r.turn(d[i], e[i])
			upperRight, lowerRight := r.turn(e[i], d[i+1])
			d[i], e[i] = r.turn(upperLeft, upperRight)
			_, d[i+1] = r.turn(lowerLeft, lowerRight)
			if i+1 < bottom {
				x = e[i]
				bulge, e[i+1] = r.turn(0, e[i+1])
			}
			z.rotate(r)
		}
	})
}

// diagonalizeUpper leaves the singular values on the diagonal, with either sign, and turns the rows of u
// and v into their left and right vectors.
func (b band) diagonalizeUpper(w *work, u, v *basis) {
	d, e := b.diagonal, b.beside
	b.iterate(w, func(top, bottom int) {
		// The shift is the lesser singular value of the last two rows.
		f, g, h := math.Abs(d[bottom-1]), e[bottom-1], math.Abs(d[bottom])
		shift := f / (math.Hypot(f/2+h/2, g/2) + math.Hypot(f/2-h/2, g/2)) * h
		// A shifted sweep cannot pass a diagonal element that is zero, or as good as.
		tiny := roundoff * b.largest(top, bottom)
		if slices.ContainsFunc(d[top:bottom+1], func(x float64) bool { return math.Abs(x) <= tiny }) {
			b.sweepUnshifted(top, bottom, u, v)
			return
		}
		x, bulge := (math.Abs(d[top])-shift)*(math.Copysign(1, d[top])+shift/d[top]), e[top]
		for i := top; i < bottom; i++ {
			right, length := givens(i, x, bulge)
			if i > top {
				e[i-1] = length
			}
			x, e[i] = right.turn(d[i], e[i])
			bulge, d[i+1] = right.turn(0, d[i+1])
			left, length := givens(i, x, bulge)
			d[i] = length
			e[i], d[i+1] = left.turn(e[i], d[i+1])
			if i+1 < bottom {
				x = e[i]
				bulge, e[i+1] = left.turn(0, e[i+1])
			}
			v.rotate(right)
			u.rotate(left)
		}
	})
}

// sweepUnshifted is Demmel and Kahan's sweep, which subtracts nothing, and takes a tiny singular value to the end.
func (b band) sweepUnshifted(top, bottom int, u, v *basis) {
	d, e := b.diagonal, b.beside
	right, left := rotation{cos: 1}, rotation{cos: 1}
	for i := top; i < bottom; i++ {
		var length float64
		right, length = givens(i, d[i]*right.cos, e[i])
		if i > top {
			e[i-1] = left.sin * length
		}
		left, d[i] = givens(i, left.cos*length, d[i+1]*right.sin)
		v.rotate(right)
		u.rotate(left)
	}
	last := d[bottom] * right.cos
	d[bottom], e[bottom-1] = last*left.cos, last*left.sin
}

// order returns the rows by a key of their diagonal elements, rising.
func (b band) order(w *work, key func(float64) float64) []int {
	rows := scratch[int](w, len(b.diagonal))
	for i := range rows {
		rows[i] = i
	}
	slices.SortStableFunc(rows, func(i, j int) int { return cmp.Compare(key(b.diagonal[i]), key(b.diagonal[j])) })
	return rows
}
