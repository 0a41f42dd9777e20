package factor

import (
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// Kind is a decomposition with several parts.
type Kind uint8

// The kinds, with their parts. For a matrix of m by n, k is the lesser of those.
const (
	QR   Kind = iota // R and Q.
	SVD              // The singular values in falling order, U and Vᴴ.
	Eigh             // The rising eigenvalues of the Hermitian matrix that has this lower triangle, and their vectors.
	Eig              // The eigenvalues and the right vectors, of length 1. Both are complex.
)

// Extent says how much of a decomposition is wanted.
type Extent uint8

// The extents.
const (
	First Extent = iota // Only the first part.
	Thin                // Q and U have k columns, and Vᴴ has k rows.
	Full                // Those are square.
)

// Decomposition is a kind with its extent.
type Decomposition struct {
	Kind
	Extent
}

// Shapes returns those of the parts for one matrix of m by n.
func (d Decomposition) Shapes(m, n int) [][]int {
	k := shape.Unknown
	if m == n || min(m, n) >= 0 {
		k = min(m, n)
	}
	left, right := k, k
	if d.Extent == Full {
		left, right = m, n
	}
	shapes := [][]int{{n}, {n, n}}
	switch d.Kind {
	case QR:
		shapes = [][]int{{left, n}, {m, left}}
	case SVD:
		shapes = [][]int{{k}, {m, left}, {right, n}}
	}
	if d.Extent == First {
		return shapes[:1]
	}
	return shapes
}

// Of decomposes each matrix of a, which is float64 or complex128. Each row of out gets the parts for one of
// them, one after another.
func (d Decomposition) Of(x device.Executor, out, a array.Array) error {
	switch {
	case d.Kind == Eig && !a.DType.IsComplex():
		return decomposeAll(x, d, out, a, realEigen)
	case d.Kind == Eig:
		return decomposeAll(x, d, out, a, complexEigen)
	case a.DType.IsComplex():
		return decomposeAll(x, d, out, a, algorithmOf[complex128](d.Kind))
	default:
		return decomposeAll(x, d, out, a, algorithmOf[float64](d.Kind))
	}
}

// algorithm fills the parts of a decomposition. A vector among those is a column.
type algorithm[T, R scalar] func(w *work, a matrix[T], parts []matrix[R])

func algorithmOf[T scalar](k Kind) algorithm[T, T] {
	return [...]algorithm[T, T]{QR: qr[T], SVD: svd[T], Eigh: hermitianEigen[T]}[k]
}

func decomposeAll[T, R scalar](x device.Executor, d Decomposition, out, a array.Array, do algorithm[T, R]) error {
	batch, steps := batchOf(a)
	matrices, results := stackOf[T](a, batch), array.Elements[R](out)
	shapes, each := d.Shapes(matrices.rows, matrices.cols), out.Shape[len(batch)]
	return eachMatrix(x, batch, 1000+10*steps, func(w *work, i int) {
		parts, rest := make([]matrix[R], len(shapes)), results[i*each:]
		for p, dims := range shapes {
			parts[p], rest = dense(rest[:shape.Size(dims)], dims[0], shape.Size(dims[1:])), rest[shape.Size(dims):]
		}
		if a := matrices.at(i); len(a.data) > 0 {
			do(w, a, parts)
			return
		}
		for _, part := range parts {
			part.setIdentity() // A full basis of a matrix without elements.
		}
	})
}

// columnsOf returns a copy in which the elements of each column are adjacent.
func columnsOf[T scalar](w *work, a matrix[T]) matrix[T] {
	clone := newColumns[T](w, a.rows, a.cols)
	clone.assign(w, a)
	return clone
}

// upperInto sets r to the upper triangle of a.
func upperInto[T scalar](w *work, r, a matrix[T]) {
	r.assign(w, a.part(0, 0, r.rows, r.cols))
	for i := range r.rows {
		for j := range min(i, r.cols) {
			*r.cell(i, j) = 0
		}
	}
}

func qr[T scalar](w *work, a matrix[T], parts []matrix[T]) {
	a = columnsOf(w, a)
	q := triangularize(w, a)
	upperInto(w, parts[0], a)
	if len(parts) > 1 {
		parts[1].setIdentity()
		q.apply(w, parts[1], false)
	}
}

func svd[T scalar](w *work, a matrix[T], parts []matrix[T]) {
	a.requireFinite()
	var u, v matrix[T] // They stay empty unless they are wanted.
	if len(parts) > 1 {
		u, v = parts[1], parts[2].transposed()
	}
	// The transpose of U·S·Vᴴ is a decomposition too, so the matrix can be taken for tall, and v for conjugated.
	if a.rows < a.cols {
		a, u, v = a.transposed(), v, u
	}
	tallSVD(w, columnsOf(w, a), parts[0], u, v)
	for i := 0; isComplex[T]() && i < len(v.data); i++ {
		v.data[i] = conjugate(v.data[i])
	}
}

// tallSVD makes a = u·s·vᴴ, and spoils a.
func tallSVD[T scalar](w *work, a, s, u, v matrix[T]) {
	n := a.cols
	if a.rows >= 2*n && n > leaf { // Its triangle is quicker to reduce, since QR is all products.
		q, r := triangularize(w, a), newColumns[T](w, n, n)
		upperInto(w, r, a)
		u.setIdentity()
		tallSVD(w, r, s, u.part(0, 0, min(n, u.rows), min(n, u.cols)), v)
		if u.rows > 0 {
			q.apply(w, u, false)
		}
		return
	}
	q, b, p := bidiagonalize(w, a)
	var left, right *basis
	if u.rows > 0 {
		left, right = newBasis(w, n), newBasis(w, n)
	}
	b.diagonalizeUpper(w, left, right)
	order := b.order(w, func(x float64) float64 { return -math.Abs(x) })
	for i, row := range order {
		s.set(i, 0, number[T](math.Abs(b.diagonal[row]), 0))
	}
	if u.rows > 0 {
		columnsInto(u, left, order, func(row int) float64 { return math.Copysign(1, b.diagonal[row]) })
		columnsInto(v, right, order, positive)
		q.apply(w, u, false)
		p.apply(w, v.from(1, 0), false)
	}
}

func positive(int) float64 { return 1 }

func hermitianEigen[T scalar](w *work, a matrix[T], parts []matrix[T]) {
	n, whole := a.rows, columnsOf(w, a)
	for j := range n {
		whole.set(j, j, number[T](realOf(a.at(j, j)), 0))
		for i := range j {
			whole.set(i, j, conjugate(a.at(j, i)))
		}
	}
	whole.transposed().requireFinite()
	q, b := tridiagonalize(w, whole)
	var z *basis
	if len(parts) > 1 {
		z = newBasis(w, n)
	}
	b.diagonalizeSymmetric(w, z)
	order := b.order(w, func(x float64) float64 { return x })
	for i, row := range order {
		parts[0].set(i, 0, number[T](b.diagonal[row], 0))
	}
	if z != nil {
		columnsInto(parts[1], z, order, positive)
		q.apply(w, parts[1].from(1, 0), false)
	}
}
