package weft

import "github.com/weft/weft/internal/op"

// MatMul returns the matrix product over the last two axes, broadcasting the
// others. A vector counts as a row on the left and as a column on the right.
func (t *Tensor) MatMul(x any) *Tensor { return apply(&op.MatMul, t, x) }

// Einsum returns the product of the operands, summed over the axes whose labels the
// output lacks. The subscripts are NumPy's, such as "bij,bjk->bik", "ii" or
// "...i,...i". The result shares no memory with an operand.
func Einsum(subscripts string, operands ...any) *Tensor {
	return apply(&op.Einsum, subscripts, operands)
}

// TensorDot returns the product of t and x, summed over pairs of their axes. The
// result has the other axes of t, and then those of x.
func (t *Tensor) TensorDot(x any, axesOfT, axesOfX []int) *Tensor {
	return apply(&op.TensorDot, t, x, [][]int{axesOfT, axesOfX})
}

// VecDot returns the dot product along an axis of t and x, broadcasting the others.
func (t *Tensor) VecDot(x any, axis int) *Tensor { return apply(&op.VecDot, t, x, axis) }

// Outer returns the matrix of the products of each element of t with each element of x.
func (t *Tensor) Outer(x any) *Tensor { return apply(&op.Outer, t, x) }

// Kron returns the Kronecker product: a block for each element of t, which holds x times that element.
func (t *Tensor) Kron(x any) *Tensor { return apply(&op.Kron, t, x) }

// Trace returns the sum of the diagonal of the last two axes.
func (t *Tensor) Trace() *Tensor { return apply(&op.Trace, t) }
