package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// Cholesky returns the lower triangular l for which l·lᴴ = a, or with [Upper] its adjoint. It reads only
// that triangle of a, so the gradient for the other is zero.
func Cholesky(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.Cholesky, opts, a) }

// QR returns q with orthonormal columns and the upper triangular r for which q·r = a. Unless it is [Full],
// q has no more columns than a. The signs are LAPACK's.
func QR(a *weft.Tensor, opts ...Option) (q, r *weft.Tensor) {
	parts := applyAll(&op.QR, 2, opts, a)
	return parts[0], parts[1]
}

// SVD returns the singular values s in falling order, and the vectors for which u·diag(s)·vh = a. Unless it
// is [Full], there is one column of u and one row of vh for each value. The greatest element of each row of vh
// is real and positive. Where two values are equal, the gradient through the vectors is not finite.
func SVD(a *weft.Tensor, opts ...Option) (u, s, vh *weft.Tensor) {
	parts := applyAll(&op.SVD, 3, append([]Option{option("", "full_matrices", false)}, opts...), a)
	return parts[0], parts[1], parts[2]
}

// SVDVals returns the values of [SVD] alone, which is faster.
func SVDVals(a *weft.Tensor) *weft.Tensor { return apply(&op.SVDVals, nil, a) }

// Eigh returns the eigenvalues of a symmetric or Hermitian matrix in rising order, and their orthonormal
// vectors as columns. It reads only the lower triangle, or the [Upper], so the gradient for the other is zero.
// The greatest element of each vector is real and positive. Where two values are equal, the gradient
// through the vectors is not finite.
func Eigh(a *weft.Tensor, opts ...Option) (values, vectors *weft.Tensor) {
	parts := applyAll(&op.Eigh, 2, opts, a)
	return parts[0], parts[1]
}

// EigValsH returns the values of [Eigh] alone, which is faster.
func EigValsH(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.EigValsH, opts, a) }

// Eig returns the eigenvalues of any square matrix, in no order, and their right vectors as columns.
// Both are always complex. Each vector has length 1, and its greatest element is real and positive.
func Eig(a *weft.Tensor) (values, vectors *weft.Tensor) {
	parts := applyAll(&op.Eig, 2, nil, a)
	return parts[0], parts[1]
}

// EigVals returns the values of [Eig] alone, which is faster.
func EigVals(a *weft.Tensor) *weft.Tensor { return apply(&op.EigVals, nil, a) }
