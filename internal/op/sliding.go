package op

import (
	"cmp"
	"iter"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// sliding is count windows along one axis of a length. All their elements together
// can be many times the tensor, so work that must be stored is done a part at a time.
type sliding struct{ axis, length, count, size, step, dilation int }

// taps is n consecutive elements of every window, from the first on.
type taps struct {
	sliding
	first, n int
}

// parts divides the windows into taps that do not overlap, and so are no larger than the tensor.
func (s sliding) parts() iter.Seq[taps] {
	return func(yield func(taps) bool) {
		width := s.partWidth()
		for first := 0; first < s.size; first += width {
			if !yield(taps{s, first, min(width, s.size-first)}) {
				return
			}
		}
	}
}

func (s sliding) partWidth() int {
	switch {
	case s.dilation > 1:
		return 1
	case s.count == 1:
		return s.size
	default:
		return s.step
	}
}

// of returns the windows of x as a view, with their elements on a new last axis.
func (s sliding) of(x *value) *value { return Windows.Of(x, s.size, s.axis, s.step, s.dilation) }

// of is [sliding.of] for only these elements.
func (t taps) of(x *value) *value {
	start := t.first * t.dilation
	return Windows.Of(Narrow(x, t.axis, start, start+(t.count-1)*t.step+t.n), t.n, t.axis, t.step)
}

// fold combines what term makes of each part, with an elementwise op. Many parts are
// combined in runs, so that a sum of them stays accurate.
func (s sliding) fold(combine *graph.Op, term func(taps) *value) *value {
	join := func(a, b *value) *value {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return combine.Of(a, b)
	}
	var total, run *value
	count := 0
	for t := range s.parts() {
		run = join(run, term(t))
		count++
		if count%device.MaxChain == 0 {
			total, run = join(total, run), nil
		}
	}
	return join(total, run)
}

// spread is the adjoint of [taps.of] for all the parts: it adds each element of each
// term to the cell of the tensor that it stands for.
func (s sliding) spread(term func(taps) *value) *value {
	// With the axis cut into rows of one step, each part is a rectangle.
	width := min(s.step, s.length)
	if s.count == 1 {
		width = s.length
	}
	rows := (s.length + width - 1) / width
	total := s.fold(&Add, func(t taps) *value {
		part := MoveAxis.Of(term(t), -1, s.axis+1)
		if part.Err() != nil || rows == s.count && width == t.n {
			return part
		}
		row, column, none := t.first*s.dilation/width, t.first*s.dilation%width, make([]int, part.Rank())
		before := spliced(none, s.axis, 2, row, column)
		return Border.Of(part, 0, before, spliced(none, s.axis, 2, rows-row-s.count, width-column-t.n))
	})
	return Narrow(Flatten.Of(total, s.axis, s.axis+1), s.axis, 0, s.length)
}
