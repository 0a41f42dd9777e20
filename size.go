package weft

import (
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Dim returns the size of an axis, which counts from the end if it is negative, as
// an int64 scalar.
//
// Unlike [Tensor.Shape] it also serves in a graph whose sizes are symbolic, where
// it stands for the size of each run. [Tensor.ReshapeTo], [Arange], [Between] and,
// by way of [Stack], [Tensor.BroadcastToShape] take such sizes.
func (t *Tensor) Dim(axis int) *Tensor {
	if t.Err() != nil {
		return tensor(graph.Carry(t.Err()))
	}
	return tensor(op.Dim(t.value(), axis))
}

// ReshapeTo is [Tensor.Reshape] with sizes that are each an int or an integer
// scalar tensor, such as [Tensor.Dim] gives, or that are all in one vector. One of
// them may be -1.
func (t *Tensor) ReshapeTo(sizes ...any) *Tensor {
	given := make([]any, len(sizes))
	for i, size := range sizes {
		v := operand(size)
		if v.Err() != nil {
			return tensor(v)
		}
		given[i] = v
	}
	if len(given) == 1 {
		return apply(&op.Reshape, t, given[0])
	}
	return apply(&op.Reshape, t, given)
}
