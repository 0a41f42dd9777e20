package op

import (
	"cmp"
	"iter"
	"slices"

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

// rows returns how the axis is cut so that each part of the windows is a rectangle: into rows of one step.
func (s sliding) rows() (rows, width int) {
	width = min(s.step, s.length)
	if s.count == 1 {
		width = s.length
	}
	return (s.length + width - 1) / width, width
}

// inRows returns x with its axis cut into [sliding.rows].
func (s sliding) inRows(x *value) *value {
	rows, width := s.rows()
	if rows*width > s.length {
		x = padAxis(x, s.axis, 0, rows*width-s.length, 0)
	}
	return Reshape.Of(x, spliced(x.Shape(), s.axis, 1, rows, width))
}

// spread is [sliding.overlapAdd] for terms that follow from each window's results: it adds each term to
// the cell of the tensor that it stands for. For each part, term gets the results of the window that has that part
// in each of [sliding.rows], or zeros, with an axis of size 1 for the cells of the row.
func (s sliding) spread(term func(results []*value) *value, results ...*value) *value {
	rows, width := s.rows()
	lead := (s.size - 1) * s.dilation / width
	padded := slices.Clone(results)
	for i, y := range results {
		if rows > s.count {
			padded[i] = padAxis(y, s.axis, lead, rows-s.count, 0)
		}
		padded[i] = ExpandDims.Of(padded[i], s.axis+1)
	}
	total := s.fold(&Add, func(t taps) *value {
		row, column, shifted := t.first*s.dilation/width, t.first*s.dilation%width, slices.Clone(padded)
		for i, y := range padded {
			shifted[i] = Narrow(y, s.axis, lead-row, lead-row+rows)
		}
		part := term(shifted)
		if t.n == width || part.Err() != nil {
			return part
		}
		within := padAxis(BroadcastTo.Of(true, []int{t.n}), 0, column, width-column-t.n, false)
		return Where.Of(ExpandDims.Of(within, axesFrom(1, part.Rank()-2-s.axis)), part, 0)
	})
	if total.Err() != nil {
		return total
	}
	total = BroadcastTo.Of(total, spliced(total.Shape(), s.axis+1, 1, width))
	return Narrow(Flatten.Of(total, s.axis, s.axis+1), s.axis, 0, s.length)
}

// overlapAdd is the adjoint of [sliding.of]: it adds each element of some windows to the cell that it stands for.
func (s sliding) overlapAdd(windows *value) *value {
	rows, width := s.rows()
	total := s.fold(&Add, func(t taps) *value {
		part := MoveAxis.Of(Narrow(windows, windows.Rank()-1, t.first, t.first+t.n), -1, s.axis+1)
		if part.Err() != nil || rows == s.count && width == t.n {
			return part
		}
		row, column, none := t.first*s.dilation/width, t.first*s.dilation%width, make([]int, part.Rank())
		before := spliced(none, s.axis, 2, row, column)
		return Border.Of(part, 0, before, spliced(none, s.axis, 2, rows-row-s.count, width-column-t.n))
	})
	return Narrow(Flatten.Of(total, s.axis, s.axis+1), s.axis, 0, s.length)
}
