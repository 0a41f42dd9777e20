package shape

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/fault"
)

// pythonSlice lists the positions that Python's range(n)[start:stop:step] holds.
func pythonSlice(n int, x Index) []int {
	positions := Iota(n)
	sign := 1
	if x.Step < 0 {
		slices.Reverse(positions)
		sign = -1
	}
	before := func(i, bound int) bool {
		if bound < 0 {
			bound += n
		}
		return sign*i < sign*bound
	}
	positions = slices.DeleteFunc(positions, func(i int) bool {
		return x.Start != Open && before(i, x.Start) || x.Stop != Open && !before(i, x.Stop)
	})
	var taken []int
	for i, position := range positions {
		if i%x.Step == 0 {
			taken = append(taken, position)
		}
	}
	return taken
}

func TestSpansFollowPython(t *testing.T) {
	bounds := []int{Open, -math.MaxInt, -6, -5, -4, -2, -1, 0, 1, 2, 4, 5, 6, math.MaxInt}
	for n := range 6 {
		for _, start := range bounds {
			for _, stop := range bounds {
				for _, step := range []int{math.MinInt, -3, -2, -1, 1, 2, 3, math.MaxInt} {
					x := Index{Span, start, stop, step}
					view, err := Dense([]int{n}).Slice([]Index{x})
					got, want := slices.Collect(view.Offsets()), pythonSlice(n, x)
					if err != nil || !slices.Equal(got, want) {
						t.Fatalf("range(%d)[%s]: got %v, %v, want %v", n, x, got, err, want)
					}
				}
			}
		}
	}
}

func TestSubscriptsFollowNumPy(t *testing.T) {
	at := func(i int) Index { return Index{Kind: Point, Start: i} }
	rest, none := Index{Kind: Ellipsis}, Index{Kind: NewAxis}
	for _, c := range []struct {
		at            []Index
		dims, offsets []int // Of arange(12).reshape(2, 3, 2)[at].
	}{
		{[]Index{at(1), at(-1), at(0)}, []int{}, []int{10}},
		{[]Index{at(-2)}, []int{3, 2}, []int{0, 1, 2, 3, 4, 5}},
		{[]Index{rest, at(1), none}, []int{2, 3, 1}, []int{1, 3, 5, 7, 9, 11}},
		{[]Index{none, {}, {Span, Open, Open, -2}, rest, at(0)}, []int{1, 2, 2}, []int{4, 0, 10, 6}},
		{[]Index{at(1), {Span, 2, 1, 1}}, []int{0, 2}, nil},
		{at: []Index{at(2)}},
		{at: []Index{at(-3)}},
		{at: []Index{rest, rest}},
		{at: []Index{{}, {}, {}, {}}},
		{at: []Index{{Span, 0, 1, 0}}},
	} {
		view, err := Dense([]int{2, 3, 2}).Slice(c.at)
		expect(t, c.at, view.Shape, err, c.dims, fault.Index)
		if got := slices.Collect(view.Offsets()); err == nil && !slices.Equal(got, c.offsets) {
			t.Errorf("%v selects %v, want %v", c.at, got, c.offsets)
		}
	}
}

func TestOnlyAWholeSpanKeepsASymbol(t *testing.T) {
	for x, want := range map[Index]int{
		{}: batch, {Span, 0, Open, 1}: batch, {Span, Open, Open, -1}: batch,
		{Span, 0, Open, -1}: Unknown, {Span, 1, Open, 1}: Unknown, {Span, Open, Open, 2}: Unknown,
	} {
		got, err := Slice([]int{batch}, []Index{x})
		expect(t, x, got, err, []int{want}, nil)
	}
}
