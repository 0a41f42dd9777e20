package weft

import (
	"cmp"
	"context"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Tensor is an array of up to 32 axes, or the error that kept one from being
// made. Its type and shape never change, and only [Tensor.Assign] and the slices
// of [Wrap] and [View] change its elements.
type Tensor graph.Value

// Values holds tensors by name.
type Values = map[string]*Tensor

// tensor returns the engine's value as a tensor.
func tensor(v *graph.Value) *Tensor { return (*Tensor)(v) }

// raw is the inverse of [tensor].
func (t *Tensor) raw() *graph.Value { return (*graph.Value)(t) }

// value returns t for the engine. A nil tensor becomes an error.
func (t *Tensor) value() *graph.Value { return graph.Operand(t.raw()) }

// Err returns the error that the tensor carries, or nil.
func (t *Tensor) Err() error {
	v := t.value()
	if v.Err() != nil {
		return v.Err()
	}
	return cmp.Or(graph.Escaped([]*graph.Value{v}), v.Released())
}

// DType returns the type of the elements, which is the zero DType for an error.
func (t *Tensor) DType() DType { return DType(t.value().DType()) }

// Shape returns the size of each axis. While a graph is being built, a size that
// is not known yet is -1, and [Tensor.Dim] stands for it. The result is nil for an
// error, and if not even the rank is known.
func (t *Tensor) Shape() []int {
	v := t.value()
	if v.Err() != nil || v.Type().Unranked {
		return nil
	}
	dims := append([]int{}, v.Shape()...)
	for i, n := range dims {
		dims[i] = max(n, shape.Unknown)
	}
	return dims
}

// Rank returns the number of axes.
func (t *Tensor) Rank() int { return t.value().Rank() }

// Size returns the number of elements: 0 for an error, and -1 if it is not known yet.
func (t *Tensor) Size() int {
	switch v := t.value(); {
	case v.Err() != nil:
		return 0
	case v.Type().Unranked:
		return shape.Unknown
	default:
		return max(shape.Size(v.Shape()), shape.Unknown)
	}
}

// Assign overwrites t's elements with src, which is broadcast to t's shape and
// cast to its type. If the two overlap, it acts as if src had been copied first.
//
// It is an error to assign to a broadcast view, to a reshape that had to copy,
// or to a tensor that is being traced. [Tensor.With] is the pure form.
func (t *Tensor) Assign(src any) error {
	from := operand(src)
	if err := graph.FirstError([]*graph.Value{t.value(), from}); err != nil {
		return err
	}
	if err := t.value().Assign(context.Background(), from); err != nil {
		return graph.Blame("assign", err)
	}
	return nil
}

// Clone returns a dense copy of t, which shares no memory with it.
func (t *Tensor) Clone() *Tensor { return t.Cast(t.DType()) }
