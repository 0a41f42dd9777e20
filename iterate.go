package weft

import (
	"iter"

	"github.com/weft/weft/internal/base/fault"
)

// Elements returns an iterator over t's elements, in row-major order. T must be their
// type. It reads each from t's own memory when it gets there, or from one copy if t is
// on a GPU. After an error it yields nothing.
func Elements[T Element | complex64 | complex128](t *Tensor) (iter.Seq[T], error) {
	a, err := read[T]("elements", t)
	if err != nil {
		return func(func(T) bool) {}, err
	}
	return func(yield func(T) bool) {
		for offset := range a.Offsets() {
			if !yield(*(*T)(a.At(offset))) {
				return
			}
		}
	}, nil
}

// Rows returns an iterator over the positions of t's first axis and the views of t there.
// If t carries an error or has no axes, it yields one tensor, which carries the error.
//
// Inside [Compile] and [NewGraph] the loop is unrolled, and asks for the size of the axis
// as [Tensor.Shape] does. [Scan] does neither.
func (t *Tensor) Rows() iter.Seq2[int, *Tensor] { return t.eachRow }

// eachRow is not a closure, which inlining would name after the caller, so that errors gave this file's line.
func (t *Tensor) eachRow(yield func(int, *Tensor) bool) {
	switch v := t.value(); {
	case v.Err() != nil:
		yield(0, tensor(v))
	case v.Type().Unranked || v.Rank() > 0 && v.Shape()[0] < 0:
		v.NoteUnknownShape()
		yield(0, failed("rows", fault.New(fault.Trace, "the first size of %s is not known yet: use Scan", t.Type())))
	case v.Rank() == 0:
		yield(0, failed("rows", fault.New(fault.Shape, "%s has no axis to go along", t.Type())))
	default:
		for i := range v.Shape()[0] {
			if !yield(i, t.Slice(At(i))) {
				return
			}
		}
	}
}
