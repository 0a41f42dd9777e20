package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// Norm is NumPy's norm: that of vectors along one of the [Axes], or of matrices along two. Without axes it
// takes all of x's, and without an [Order] it is the length of the elements.
func Norm(x *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.Norm, opts, x) }

// MatrixNorm returns the norm of each matrix, which is [Frobenius] unless there is another [Order].
func MatrixNorm(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.MatrixNorm, opts, a) }

// Cond returns the condition number, in the norm of an [Order] or else of order 2. That of a singular
// matrix is infinite, or as large as rounding allows.
func Cond(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.Condition, opts, a) }

// MatrixRank returns the number of singular values that are not zero within a [Tolerance], as an int64.
func MatrixRank(a *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.MatrixRank, opts, a) }
