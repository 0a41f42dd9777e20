package shape

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// offsets lists a layout's offsets in row-major order, by recursion.
func offsets(l Layout) []int {
	if len(l.Shape) == 0 {
		return []int{l.Offset}
	}
	var all []int
	for i := range l.Shape[0] {
		all = append(all, offsets(Layout{l.Shape[1:], l.Strides[1:], l.Offset + i*l.Strides[0]})...)
	}
	return all
}

// randomLayout returns a layout with elements, whose axes may merge, skip, run backward or repeat.
func randomLayout(r *rand.Rand) Layout {
	rank := r.IntN(5)
	l := Layout{make([]int, rank), make([]int, rank), r.IntN(9)}
	for axis, stride := rank-1, 1; axis >= 0; axis-- {
		if r.IntN(3) == 0 {
			stride = r.IntN(13) - 4
		}
		l.Shape[axis], l.Strides[axis] = []int{1, 2, 3, 4, 6}[r.IntN(5)], stride
		stride *= l.Shape[axis]
	}
	return l
}

func randomFactors(r *rand.Rand, size int) []int {
	var dims []int
	for size > 1 || r.IntN(4) == 0 {
		if n := 1 + r.IntN(min(size, 12)); size%n == 0 {
			dims, size = append(dims, n), size/n
		}
	}
	return dims
}

func TestReshapeIsAViewWheneverOneExists(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		l := randomLayout(r)
		want := offsets(l)
		dims := randomFactors(r, len(want))
		// One step along each axis shows the only strides that could work.
		only := Layout{dims, make([]int, len(dims)), l.Offset}
		for axis, step := range Dense(dims).Strides {
			only.Strides[axis] = want[step%len(want)] - want[0]
		}
		view, ok := l.Reshape(dims)
		if ok != slices.Equal(offsets(only), want) || ok && !slices.Equal(offsets(view), want) {
			t.Fatalf("%v to %v: got %v, %v, and the only candidate is %v", l, dims, view, ok, only)
		}
	}
}

func TestQueriesAgreeWithTheOffsets(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		l := randomLayout(r)
		want := offsets(l)
		if got := slices.Collect(l.Offsets()); !slices.Equal(got, want) {
			t.Fatalf("%v: offsets %v, want %v", l, got, want)
		}
		dense := true
		for i, offset := range want {
			dense = dense && offset == l.Offset+i
			if got := l.OffsetOf(i); got != offset {
				t.Fatalf("%v: element %d is at %d, want %d", l, i, got, offset)
			}
		}
		if low, high := l.Extent(); low != slices.Min(want) || high != slices.Max(want) || l.IsDense() != dense {
			t.Fatalf("%v: extent %d to %d, dense %v", l, low, high, l.IsDense())
		}
		compact := l.Compact()
		if compact.Stretched() || l.Stretched() != (compact.Size() < len(want)) ||
			!slices.Equal(offsets(compact.BroadcastTo(l.Shape)), want) {
			t.Fatalf("%v compacts to %v", l, compact)
		}
	}
}

func TestAComposedLayoutHasTheElementsOfBoth(t *testing.T) {
	r, composed := rand.New(rand.NewPCG(5, 6)), 0
	for range 20_000 {
		outer, inner := randomLayout(r), randomLayout(r)
		want, all := offsets(outer), offsets(inner)
		if slices.Min(want) < 0 || slices.Max(want) >= len(all) {
			continue
		}
		for i, at := range want {
			want[i] = all[at]
		}
		if l, ok := outer.Compose(inner); ok {
			if composed++; !slices.Equal(offsets(l), want) {
				t.Fatalf("%v of %v is %v, want the offsets %v", outer, inner, l, want)
			}
		}
	}
	if composed < 1000 {
		t.Errorf("only %d layouts compose", composed)
	}
}
