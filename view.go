package weft

import "github.com/weft/weft/internal/op"

// Reshape returns t's elements in row-major order under another shape, of which
// one size may be -1. It is a view if strides allow, and otherwise a copy that
// cannot be assigned to. For symbolic sizes, see [Tensor.ReshapeTo].
func (t *Tensor) Reshape(dims ...int) *Tensor { return apply(&op.Reshape, t, dims) }

// Transpose returns the view whose axis i is t's axis axes[i]. Without arguments
// it reverses the axes.
func (t *Tensor) Transpose(axes ...int) *Tensor { return apply(&op.Transpose, t, orAll(axes)) }

// orAll returns the axes as the argument of an op, which is absent if there are none.
func orAll(axes []int) any {
	if len(axes) == 0 {
		return nil
	}
	return axes
}

// MatrixTranspose returns the view with the last two axes exchanged.
func (t *Tensor) MatrixTranspose() *Tensor { return apply(&op.MatrixTranspose, t) }

// BroadcastTo returns a view of t stretched to a shape.
func (t *Tensor) BroadcastTo(dims ...int) *Tensor { return apply(&op.BroadcastTo, t, dims) }

// BroadcastToShape is [Tensor.BroadcastTo] with the sizes in an integer tensor of rank 0 or 1.
// [Stack] makes one from sizes such as [Tensor.Dim] gives.
func (t *Tensor) BroadcastToShape(shape *Tensor) *Tensor { return apply(&op.BroadcastTo, t, shape) }

// BroadcastArrays returns views of the tensors, each stretched to their common shape.
func BroadcastArrays(ts ...*Tensor) []*Tensor { return applyAll(&op.BroadcastArrays, len(ts), ts) }

// Meshgrid returns views of the vectors, with vector i running along axis i of a
// grid and stretched along the others. This is NumPy's indexing "ij".
func Meshgrid(vectors ...*Tensor) []*Tensor {
	return applyAll(&op.Meshgrid, len(vectors), vectors, "ij")
}

// Flatten is [Tensor.Reshape] with the axes from first to last, both included,
// merged into one. It needs no sizes, so it suits graphs where those come later.
func (t *Tensor) Flatten(first, last int) *Tensor { return apply(&op.Flatten, t, first, last) }

// ExpandDims returns the view with axes of size 1 at the given positions of the result.
func (t *Tensor) ExpandDims(axes ...int) *Tensor { return apply(&op.ExpandDims, t, axes) }

// Squeeze returns the view without the given axes, which have size 1. Without
// arguments it drops every such axis.
func (t *Tensor) Squeeze(axes ...int) *Tensor { return apply(&op.Squeeze, t, orAll(axes)) }

// MoveAxis returns the view with an axis moved to another position.
func (t *Tensor) MoveAxis(from, to int) *Tensor { return apply(&op.MoveAxis, t, from, to) }

// SwapAxes returns the view with two axes exchanged.
func (t *Tensor) SwapAxes(a, b int) *Tensor { return apply(&op.SwapAxes, t, a, b) }

// Flip returns the view that runs backwards along the given axes, or without
// arguments along all.
func (t *Tensor) Flip(axes ...int) *Tensor { return apply(&op.Flip, t, orAll(axes)) }

// SlidingWindow returns the view of the windows of a size along an axis, step
// apart. That axis counts the windows, and a new last axis runs through each.
func (t *Tensor) SlidingWindow(size, step, axis int) *Tensor {
	return apply(&op.Windows, t, size, axis, step)
}

// Split returns views of n equal parts along an axis. On failure each of them
// carries the error; if n itself is at fault there is just one.
func (t *Tensor) Split(n, axis int) []*Tensor {
	results := n
	if n < 1 || n > op.MaxResults {
		results = 1
	}
	return applyAll(&op.Split, results, t, n, axis)
}

// Unstack returns the view at each position along an axis, or one tensor that
// carries an error.
func (t *Tensor) Unstack(axis int) []*Tensor { return applyAll(&op.Unstack, 1, t, axis) }
