package shape

import (
	"math"
	"strconv"

	"github.com/weft/weft/internal/base/fault"
)

// IndexKind tells the entries of a subscript apart.
type IndexKind uint8

// The kinds of entry, with their spelling in Python.
const (
	Whole    IndexKind = iota // :
	Span                      // start:stop:step
	Point                     // i
	NewAxis                   // None
	Ellipsis                  // ...
)

// Open is the start or stop of a span that runs to the end of its axis.
const Open = math.MinInt

// Index is one entry of a subscript. A Point keeps its position in Start.
type Index struct {
	Kind              IndexKind
	Start, Stop, Step int
}

func (x Index) String() string {
	bound := func(i int) string {
		if i == Open {
			return ""
		}
		return strconv.Itoa(i)
	}
	switch x.Kind {
	case Span:
		if x.Step == 1 {
			return bound(x.Start) + ":" + bound(x.Stop)
		}
		return bound(x.Start) + ":" + bound(x.Stop) + ":" + strconv.Itoa(x.Step)
	case Point:
		return strconv.Itoa(x.Start)
	case NewAxis:
		return "None"
	case Ellipsis:
		return "..."
	default:
		return ":"
	}
}

// Resolve returns the first position and the length of a span on an axis of
// size n, clamping its bounds as Python does.
func (x Index) Resolve(n int) (start, count int) {
	if x.Kind == Whole {
		return 0, n
	}
	if n < 0 {
		if (x.Start == Open || x.Start == 0 && x.Step == 1) && x.Stop == Open && (x.Step == 1 || x.Step == -1) {
			return 0, n
		}
		return 0, Unknown
	}
	first, last := 0, n
	if x.Step < 0 {
		first, last = n-1, -1
	}
	clamp := func(i, open int) int {
		if i == Open {
			return open
		}
		if i < 0 {
			i += n
		}
		return min(max(i, min(first, last)), max(first, last))
	}
	start, stop := clamp(x.Start, first), clamp(x.Stop, last)
	switch {
	case x.Step > 0 && stop > start:
		return start, (stop-start-1)/x.Step + 1
	case x.Step < 0 && stop < start:
		return start, (stop-start+1)/x.Step + 1
	default:
		return 0, 0
	}
}

// Expand rewrites a subscript so that it names each of rank axes once and has
// no ellipsis.
func Expand(at []Index, rank int) ([]Index, error) { return appendExpanded(nil, at, rank) }

func appendExpanded(expanded, at []Index, rank int) ([]Index, error) {
	ellipsis, named := len(at), 0
	for i, x := range at {
		switch x.Kind {
		case NewAxis:
		case Ellipsis:
			if ellipsis < i {
				return nil, fault.New(fault.Index, "a subscript may have only one ellipsis")
			}
			ellipsis = i
		default:
			named++
		}
	}
	if named > rank {
		return nil, fault.New(fault.Index, "%d indices are too many for rank %d", named, rank)
	}
	expanded = append(append(expanded, at[:ellipsis]...), make([]Index, rank-named)...)
	return append(expanded, at[min(ellipsis+1, len(at)):]...), nil
}

// Slice returns the shape that a subscript selects from dims.
func Slice(dims []int, at []Index) ([]int, error) {
	l, err := Layout{Shape: dims, Strides: make([]int, len(dims))}.Slice(at)
	return l.Shape, err
}

// Slice returns the view that a subscript selects.
func (l Layout) Slice(at []Index) (Layout, error) {
	var room [8]Index
	at, err := appendExpanded(room[:0], at, len(l.Shape))
	if err != nil {
		return Layout{}, err
	}
	rank := len(at)
	for _, x := range at {
		if x.Kind == Point {
			rank--
		}
	}
	lists := make([]int, 2*rank)
	view := Layout{lists[:0:rank], lists[rank:rank], l.Offset}
	axis := 0
	for _, x := range at {
		if x.Kind == NewAxis {
			view.Shape, view.Strides = append(view.Shape, 1), append(view.Strides, 0)
			continue
		}
		n, stride := l.Shape[axis], l.Strides[axis]
		switch {
		case x.Kind == Point && n >= 0 && (x.Start < -n || x.Start >= n):
			return Layout{}, l.outOfRange(x.Start, axis)
		case x.Kind == Point && x.Start < 0:
			view.Offset += (n + x.Start) * stride
		case x.Kind == Point:
			view.Offset += x.Start * stride
		case x.Kind == Span && x.Step == 0:
			return Layout{}, fault.New(fault.Index, "the step on axis %d is zero", axis)
		default:
			start, count := x.Resolve(n)
			view.Offset += start * stride
			if x.Kind == Span && count > 1 {
				stride *= x.Step
			}
			view.Shape, view.Strides = append(view.Shape, count), append(view.Strides, stride)
		}
		axis++
	}
	if view.Size() == 0 {
		view.Offset = 0 // An offset past the buffer would make an invalid pointer.
	}
	return view, nil
}

// OffsetAt returns the offset of the element that has these indices, which may count from the end.
func (l Layout) OffsetAt(indices []int) (int, error) {
	if len(indices) != len(l.Shape) {
		return 0, fault.New(fault.Index, "an element of %s has %d indices, not %d",
			Format(l.Shape), len(l.Shape), len(indices))
	}
	offset := l.Offset
	for axis, i := range indices {
		n := l.Shape[axis]
		if i < -n || i >= n {
			return 0, l.outOfRange(i, axis)
		}
		if i < 0 {
			i += n
		}
		offset += i * l.Strides[axis]
	}
	return offset, nil
}

func (l Layout) outOfRange(i, axis int) error {
	return fault.New(fault.Index, "index %d is out of range for axis %d of %s", i, axis, Format(l.Shape))
}
