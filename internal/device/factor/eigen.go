package factor

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

// realEigen is LAPACK's, which gives real eigenvalues and conjugate pairs exactly, and in NumPy's order.
func realEigen(w *work, a matrix[float64], parts []matrix[complex128]) {
	a.requireFinite()
	n, job := a.rows, lapack.RightEVNone
	clone, re, im := newMatrix[float64](w, n, n), scratch[float64](w, n), scratch[float64](w, n)
	copy(clone.data, a.data)
	var vectors []float64
	if len(parts) > 1 {
		job, vectors = lapack.RightEVCompute, scratch[float64](w, n*n)
	}
	solve := func(room []float64, length int) (unsolved int) {
		return gonum.Implementation{}.Dgeev(lapack.LeftEVNone, job, n, clone.data, n,
			re, im, nil, 1, vectors, n, room, length)
	}
	var needed [1]float64
	solve(needed[:], -1)
	room, unsolved := scratch[float64](w, int(needed[0])), make(chan int, 1)
	// It cannot be stopped, so a long one works on memory of its own, and is left to finish by itself.
	if run := func() { unsolved <- solve(room, len(room)) }; n > 4*leaf {
		go run()
	} else {
		run()
	}
	select {
	case <-w.x.Context().Done():
		check(w.x.Context().Err())
	case count := <-unsolved:
		if count > 0 {
			check(unconverged)
		}
	}
	for j := range n {
		parts[0].set(j, 0, complex(re[j], im[j]))
		// The two columns of a conjugate pair hold the parts of the first one's vector.
		for i := 0; vectors != nil && i < n; i++ {
			switch row := vectors[i*n:]; {
			case im[j] > 0:
				parts[1].set(i, j, complex(row[j], row[j+1]))
			case im[j] < 0:
				parts[1].set(i, j, complex(row[j-1], -row[j]))
			default:
				parts[1].set(i, j, complex(row[j], 0))
			}
		}
	}
}

// complexEigen goes by the Schur form a = Z·T·Zᴴ, where T is upper triangular.
func complexEigen(w *work, a matrix[complex128], parts []matrix[complex128]) {
	a.requireFinite()
	n, t := a.rows, newMatrix[complex128](w, a.rows, a.rows)
	t.assign(w, a)
	scales := balance(w, t)
	z := newColumns[complex128](w, n*(len(parts)-1), n) // It has no rows unless vectors are wanted.
	z.setIdentity()
	toHessenberg(w, t, z)
	toSchur(w, t, z)
	for j := range n {
		parts[0].set(j, 0, t.at(j, j))
	}
	if len(parts) == 1 {
		return
	}
	vectors := parts[1]
	multiply(w, vectors, z, triangularEigenvectors(w, t))
	for i, scale := range scales {
		vectors.transposed().column(i).scale(complex(scale, 0))
	}
	for j := range n {
		vectors.column(j).scale(complex(1/vectors.column(j).norm(), 0))
	}
}

// balance makes a similar matrix whose rows are about as long as its columns, so that small eigenvalues
// keep their accuracy. It returns the powers of two by which it has divided the rows.
func balance(w *work, a matrix[complex128]) []float64 {
	scales := slices.Repeat([]float64{1}, a.rows)
	for changed := true; changed; {
		changed = false
		for i := range a.rows {
			w.spend(4 * a.rows)
			column, row := a.column(i), a.transposed().column(i)
			c, r := column.norm(), row.norm()
			scale := math.Exp2(math.Round(math.Log2(r/c) / 2))
			if c*scale+r/scale < 0.95*(c+r) && math.Abs(math.Log2(scales[i]*scale)) < 500 {
				column.scale(complex(scale, 0))
				row.scale(complex(1/scale, 0))
				scales[i], changed = scales[i]*scale, true
			}
		}
	}
	return scales
}

// toHessenberg clears a below its first subdiagonal by reflections, which it also applies to z from the right.
func toHessenberg(w *work, a, z matrix[complex128]) {
	vector, shares := newMatrix[complex128](w, a.rows, 1), newMatrix[complex128](w, a.rows, 1)
	for j := range a.rows - 2 {
		x, v := a.from(j+1, j).column(0), vector.from(j+1, 0)
		v.assign(w, x)
		tau, first := reflector(v)
		x.setIdentity()
		x.scale(complex(first, 0))
		// To reflect the adjoint from the right is to reflect the matrix from the left.
		for _, m := range []matrix[complex128]{a.from(j+1, j+1).adjoint(), a.from(0, j+1), z.from(0, j+1)} {
			s := shares.part(0, 0, m.rows, 1)
			multiply(w, s, m, v)
			s.scale(tau)
			subtract(w, m, s, v.adjoint())
		}
	}
}

// toSchur makes a Hessenberg matrix triangular by shifted QR sweeps, whose rotations it also applies to z.
func toSchur(w *work, a, z matrix[complex128]) {
	for bottom, sweeps := a.rows-1, 0; bottom > 0; sweeps++ {
		top := bottom
		for top > 0 && !decoupled(a.from(top-1, top-1)) {
			top--
		}
		if top > 0 {
			a.set(top, top-1, 0)
		}
		if top == bottom {
			bottom, sweeps = bottom-1, 0
			continue
		}
		if sweeps > sweepsPerRow*max(a.rows, 10) {
			check(unconverged)
		}
		w.spend(8 * a.rows * (bottom - top))
		shift := nearerEigenvalue(a.from(bottom-1, bottom-1))
		if sweeps%10 == 9 { // An odd shift now and then breaks a cycle.
			shift = a.at(bottom, bottom) + complex(0.75*size(a.at(bottom, bottom-1)), 0)
		}
		x, bulge := a.at(top, top)-shift, a.at(top+1, top)
		for i := top; i < bottom; i++ {
			if i > top {
				x, bulge = a.at(i, i-1), a.at(i+1, i-1)
			}
			if bulge == 0 {
				break
			}
			length := complex(math.Hypot(cmplx.Abs(x), cmplx.Abs(bulge)), 0)
			c, s := x/length, bulge/length
			turnColumns(a.from(i, max(i-1, top)).transposed(), cmplx.Conj(c), cmplx.Conj(s))
			turnColumns(a.part(0, i, min(i+2, bottom)+1, 2), c, s)
			turnColumns(z.from(0, i), c, s)
			if i > top {
				a.set(i+1, i-1, 0)
			}
		}
	}
}

// decoupled says whether the element below the first may be taken for zero. The second test is Ahues and Tisseur's,
// which keeps the small eigenvalues of a graded matrix.
func decoupled(a matrix[complex128]) bool {
	const tiny = 0x1p-1022 / roundoff
	below, above, last := size(a.at(1, 0)), size(a.at(0, 1)), size(a.at(1, 1))
	if below <= 0x1p-1022 {
		return true
	}
	if below > 2*roundoff*(size(a.at(0, 0))+last) {
		return false
	}
	gap := size(a.at(0, 0) - a.at(1, 1))
	scale := max(below, above) + max(last, gap)
	coupling, separation := min(below, above)*(max(below, above)/scale), min(last, gap)*(max(last, gap)/scale)
	return coupling <= max(tiny, 2*roundoff*separation)
}

// turnColumns multiplies the first two columns of m by the unitary matrix whose first column is (c, s).
func turnColumns(m matrix[complex128], c, s complex128) {
	for i := range m.rows {
		x, y := m.cell(i, 0), m.cell(i, 1)
		*x, *y = *x*c+*y*s, *y*cmplx.Conj(c)-*x*cmplx.Conj(s)
	}
}

// nearerEigenvalue returns that of the first two rows and columns which is nearer to their last element.
func nearerEigenvalue(a matrix[complex128]) complex128 {
	coupling := cmplx.Sqrt(a.at(0, 1)) * cmplx.Sqrt(a.at(1, 0))
	if coupling == 0 {
		return a.at(1, 1)
	}
	gap := (a.at(0, 0) - a.at(1, 1)) / 2
	scale := complex(max(size(gap), size(coupling)), 0)
	root := scale * cmplx.Sqrt((gap/scale)*(gap/scale)+(coupling/scale)*(coupling/scale))
	if cmplx.Abs(gap-root) > cmplx.Abs(gap+root) {
		root = -root
	}
	return a.at(1, 1) - coupling*(coupling/(gap+root))
}

// triangularEigenvectors returns those of an upper triangle, by back substitution.
func triangularEigenvectors(w *work, t matrix[complex128]) matrix[complex128] {
	vectors := newMatrix[complex128](w, t.rows, t.rows) // One in each row.
	for j := range t.rows {
		w.spend(j * j)
		x, value := vectors.row(j)[:j+1], t.at(j, j)
		x[j] = 1
		for i := j - 1; i >= 0; i-- {
			var sum complex128
			for k, element := range t.row(i)[i+1 : j+1] {
				sum += element * x[i+1+k]
			}
			// Where an eigenvalue repeats, its neighbour within rounding stands in, and the vector grows fast.
			gap := value - t.at(i, i)
			if least := max(2*roundoff*size(value), 0x1p-500*size(sum), 0x1p-1022); size(gap) < least {
				gap = complex(least, 0)
			}
			x[i] = sum / gap
			if grown := size(x[i]); grown > 0x1p100 {
				dense(x, len(x), 1).scale(complex(1/grown, 0))
			}
		}
	}
	return vectors.transposed()
}
