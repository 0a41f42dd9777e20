package weft

import (
	"cmp"
	"context"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Tensor is an array of up to 32 axes, or the error that kept one from being
// made. Its type and shape never change, and only [Tensor.Assign] and the slices
// of [Wrap] and [View] change its elements. Unmarshalling into a Tensor replaces
// it with another, as assigning to a variable does.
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

// Shape returns the size of each axis, or nil for an error.
//
// A tracer's size is -1 if it is symbolic or depends on data, and the result is nil
// if its rank does. Compute with [Tensor.Dim] instead: see [Compile] and [NewGraph]
// for what they do once Shape, Rank or Size has had no answer. To ask what is known
// without that effect, use [Tensor.Type].
func (t *Tensor) Shape() []int {
	v := t.value()
	if v.Err() != nil {
		return nil
	}
	if v.Type().Unranked || !shape.Known(v.Shape()) {
		v.NoteUnknownShape()
	}
	return publicType(v.Type(), nil).Shape()
}

// Rank returns the number of axes, or 0 if it is not known: see [Tensor.Shape].
func (t *Tensor) Rank() int {
	v := t.value()
	if v.Type().Unranked {
		v.NoteUnknownShape()
	}
	return v.Rank()
}

// Size returns the number of elements: 0 for an error, and -1 if it is not known
// yet: see [Tensor.Shape]. As a tensor, the number is t.Reshape(-1).Dim(0).
func (t *Tensor) Size() int {
	v := t.value()
	if v.Err() != nil {
		return 0
	}
	size := shape.Size(v.Shape())
	if v.Type().Unranked || size < 0 {
		v.NoteUnknownSize()
		return shape.Unknown
	}
	return size
}

// Assign overwrites t's elements with src, which is broadcast to t's shape and
// cast to its type. If the two overlap, it acts as if src had been copied first.
//
// It is an error to assign to a broadcast view or to a reshape that had to copy. So
// it is if either tensor is being traced, and then the call that traces it fails
// too. [Tensor.With] is the pure form.
func (t *Tensor) Assign(src any) error {
	from := operand(src)
	if to := t.value(); to.IsComplex() && !from.IsComplex() {
		from = op.As(from, to.DType())
	}
	err := cmp.Or(t.value().Err(), from.Err())
	if err == nil {
		if err = t.value().Assign(context.Background(), from); err == nil {
			return nil
		}
		err = graph.Blame("assign", err)
	}
	graph.NoteLostWrite(err, t.value(), from)
	return err
}

// Clone returns a dense copy of t, which shares no memory with it.
func (t *Tensor) Clone() *Tensor { return t.Cast(t.DType()) }
