package weft

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// Index selects along one axis, as an entry of a subscript does in Python.
// Positions count from the end if they are negative. The zero Index is [All].
type Index struct {
	plain shape.Index
	entry any // What op.Subscript takes in its place, if the index involves tensors.
}

// End stands for the bound of a [Range] that Python leaves out.
const End = shape.Open

// At selects position i and drops the axis: x[i].
func At(i int) Index { return Index{plain: shape.Index{Kind: shape.Point, Start: i}} }

// Range selects from start up to but not including stop: x[start:stop]. Bounds
// beyond the axis are clamped.
func Range(start, stop int) Index {
	return Index{plain: shape.Index{Kind: shape.Span, Start: start, Stop: stop, Step: 1}}
}

// Between is [Range] with bounds that are each an int, [End] or an integer scalar
// tensor, such as [Tensor.Dim] gives.
//
// The bounds decide the shape of the result. If they come from the elements of an
// input rather than from sizes, a compiled function plans again for each shape that
// they give: [Window] avoids that.
func Between(start, stop any) Index {
	return Index{entry: op.Between{Start: bound(start), Stop: bound(stop)}}
}

// bound returns a bound of a [Between] as an operand, or nil if it is left out.
func bound(x any) *graph.Value {
	if n, ok := x.(int); ok && n == End {
		return nil
	}
	return operand(x)
}

// Window selects n positions from start, which is an int or an integer scalar
// tensor, and keeps the axis where it is. The shape does not depend on start, so one
// plan of a compiled function serves every position.
//
// A window is not clamped and does not wrap round: a position outside the axis is [ErrIndex].
func Window(start any, n int) Index { return Index{entry: op.Window{Start: operand(start), Size: n}} }

// All selects a whole axis: x[:].
func All() Index { return Index{} }

// NewAxis inserts an axis of size 1: x[None].
func NewAxis() Index { return Index{plain: shape.Index{Kind: shape.NewAxis}} }

// Ellipsis stands for all the axes that a subscript does not name: x[...].
func Ellipsis() Index { return Index{plain: shape.Index{Kind: shape.Ellipsis}} }

// Pick selects by a tensor, or by anything that [From] takes: x[indices]. Integers
// are positions along one axis. Bools are a mask over as many axes as they have.
//
// The rules are NumPy's. The Picks of a subscript broadcast together, and their
// shape takes the place of the axes that they index; it comes first instead if
// another index but [At] stands between them.
func Pick(indices any) Index { return Index{entry: operand(indices)} }

// Step gives a [Range], a [Between] or [All] a step, which may be negative:
// x[start:stop:step]. It has no effect on any other index.
func (i Index) Step(step int) Index {
	switch entry := i.entry.(type) {
	case nil:
		if i.plain.Kind == shape.Whole {
			i = Range(End, End)
		}
		i.plain.Step = step
		return i
	case op.Between:
		entry.Step = operand(step)
		return Index{entry: entry}
	default:
		return i
	}
}

// copies reports whether what the index selects cannot be a view.
func (i Index) copies() bool {
	switch i.entry.(type) {
	case *graph.Value, op.Window:
		return true
	default:
		return false
	}
}

func subscript(at []Index) []any {
	entries := make([]any, len(at))
	for i, index := range at {
		entries[i] = index.entry
		if index.entry == nil {
			entries[i] = index.plain
		}
	}
	return entries
}

// sliced is [graph.Value.Sliced], which makes loops over rows and elements quick.
func sliced(v *graph.Value, at []Index) *graph.Value {
	plain := make([]shape.Index, 0, 8)
	for _, index := range at {
		if index.entry != nil {
			return nil
		}
		plain = append(plain, index.plain)
	}
	return v.Sliced(plain)
}

// Slice returns the view that the indices select, or a copy if one of them is a
// [Pick] or a [Window]. The copy cannot be assigned to, since t would not change:
// use [Tensor.With]. Axes after the last index stay whole.
func (t *Tensor) Slice(at ...Index) *Tensor {
	if v := sliced(t.value(), at); v != nil {
		return tensor(v)
	}
	v := op.Subscript(t.value(), subscript(at))
	if slices.ContainsFunc(at, Index.copies) {
		v = v.ReadOnly()
	}
	return tensor(v)
}

// With returns a copy of t whose cells at the indices hold src, broadcast and
// cast. It is [Tensor.Assign] as a pure op: its gradient is zero for the cells
// that it replaces, and passes to src. A cell that is picked twice keeps the later value.
func (t *Tensor) With(src any, at ...Index) *Tensor {
	return tensor(op.SubscriptWith(t.value(), operand(src), subscript(at)))
}

// Take returns a copy of the slices of t along an axis at indices, whose shape
// takes the place of that axis.
func (t *Tensor) Take(indices any, axis int) *Tensor { return apply(&op.Take, t, indices, axis) }

// TakeAlongAxis returns a copy of the elements that each line of indices names in
// the same line of t along an axis. indices has t's rank, as that of [Tensor.ArgSort] does.
func (t *Tensor) TakeAlongAxis(indices any, axis int) *Tensor {
	return apply(&op.TakeAlongAxis, t, indices, axis)
}

// PutAlongAxis returns a copy of t with src, broadcast and cast, in the cells that
// [Tensor.TakeAlongAxis] reads.
func (t *Tensor) PutAlongAxis(indices, src any, axis int) *Tensor {
	return apply(&op.PutAlongAxis, t, indices, src, axis)
}
