package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// Solve returns the x for which a·x = b. If b has one axis it is a vector, and otherwise matrices.
//
// A matrix is singular if elimination meets a pivot that is zero, or that is only what rounding has
// left of the terms that cancelled in it.
func Solve(a, b *weft.Tensor) *weft.Tensor { return apply(&op.Solve, nil, a, b) }

// SolveTriangular is [Solve] for the lower triangle of a, or with [Upper] for the upper one.
func SolveTriangular(a, b *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.SolveTriangular, append([]Option{option("", "lower", true)}, opts...), a, b)
}

// Inv returns the inverse. To multiply by it, [Solve] is faster and more accurate.
func Inv(a *weft.Tensor) *weft.Tensor { return apply(&op.Inv, nil, a) }

// PInv returns the pseudo-inverse. It takes a [Tolerance].
func PInv(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.PInv, opts, a) }

// LstSq returns the shortest x that brings a·x nearest to b, which is as for [Solve]. It also returns the
// sum of the squared errors for each column of b, and a's int32 rank and singular values. It takes a [Tolerance].
func LstSq(a, b *weft.Tensor, opts ...Option) (x, residuals, rank, singularValues *weft.Tensor) {
	r := applyAll(&op.LstSq, 4, opts, a, b)
	return r[0], r[1], r[2], r[3]
}

// Det returns the determinant. At a singular matrix its gradient is right, but not its second derivatives.
func Det(a *weft.Tensor) *weft.Tensor { return apply(&op.Det, nil, a) }

// SLogDet returns the sign of the determinant and the logarithm of its magnitude, which does not
// overflow. Those of a singular matrix are 0 and -Inf.
func SLogDet(a *weft.Tensor) (sign, logMagnitude *weft.Tensor) {
	r := applyAll(&op.SLogDet, 2, nil, a)
	return r[0], r[1]
}

// MatrixPower returns the product of n matrices a, or of -n inverses. Integers stay so unless n is negative.
func MatrixPower(a *weft.Tensor, n int) *weft.Tensor { return apply(&op.MatrixPower, nil, a, n) }

// Cross returns the cross product of the vectors of 3 along an axis of each operand, which has no matrices.
func Cross(a, b *weft.Tensor, axis int) *weft.Tensor { return apply(&op.Cross, nil, a, b, axis) }
