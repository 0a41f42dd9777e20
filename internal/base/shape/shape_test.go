package shape

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/fault"
)

var batch, length = Symbol(0), Symbol(1)

// expect checks a result against want, where nil stands for an error of the given kind.
func expect(t *testing.T, input any, got []int, err error, want []int, kind error) {
	t.Helper()
	if want == nil && !errors.Is(err, kind) || want != nil && (err != nil || !slices.Equal(got, want)) {
		t.Errorf("%v: got %v, %v, want %v", input, got, err, want)
	}
}

func TestBroadcastStretchesOnlySizeOne(t *testing.T) {
	for _, c := range []struct {
		shapes [][]int
		want   []int
	}{
		{nil, []int{}},
		{[][]int{{}, {2, 3}}, []int{2, 3}},
		{[][]int{{8, 1, 6, 1}, {7, 1, 5}}, []int{8, 7, 6, 5}},
		{[][]int{{2, 1, 1}, {3, 1}, {4}}, []int{2, 3, 4}},
		{[][]int{{0}, {3, 1}}, []int{3, 0}},
		{[][]int{{0}, {2}}, nil},
		{[][]int{{2, 3}, {2}}, nil},
		{[][]int{{batch, 1}, {batch, length}}, []int{batch, length}},
		{[][]int{{batch}, {length}}, []int{Unknown}},
		{[][]int{{batch}, {length}, {5}}, []int{5}},
		{[][]int{{2}, {batch}, {3}}, nil},
	} {
		for range 2 {
			got, err := Broadcast(c.shapes...)
			expect(t, c.shapes, got, err, c.want, fault.Shape)
			slices.Reverse(c.shapes)
		}
	}
}

func TestBroadcastErrorNamesTheShapesThatClash(t *testing.T) {
	_, err := Broadcast([]int{1}, []int{2, 3}, []int{4})
	want := "[2 3] with [4]: the last axis is 3 in one and 4 in the other"
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestStretchGoesOneWay(t *testing.T) {
	for _, c := range []struct {
		from, to []int
		ok       bool
	}{
		{[]int{1, 3}, []int{4, 0, 3}, true},
		{[]int{batch}, []int{3}, true},
		{[]int{3}, []int{1}, false},
		{[]int{1, 3}, []int{3}, false},
	} {
		if err := CheckStretch(c.from, c.to); (err == nil) != c.ok {
			t.Errorf("%v to %v: got %v", c.from, c.to, err)
		}
	}
}

func TestReshapeResolvesOneFreeSize(t *testing.T) {
	for _, c := range []struct{ from, to, want []int }{
		{[]int{2, 6}, []int{3, -1, 2}, []int{3, 2, 2}},
		{[]int{1, 1}, []int{}, []int{}},
		{[]int{0, 3}, []int{-1, 5}, []int{0, 5}},
		{[]int{batch, 6}, []int{-1, 2, 3}, []int{batch, 2, 3}},
		{[]int{batch, 6}, []int{-1, 3}, []int{Unknown, 3}},
		{[]int{0, 3}, []int{-1, 0}, nil},
		{[]int{6}, []int{4, -1}, nil},
		{[]int{6}, []int{-1, -1}, nil},
		{[]int{6}, []int{-2, -3}, nil},
		{[]int{6}, []int{7}, nil},
	} {
		got, err := Reshape(c.from, c.to)
		expect(t, c, got, err, c.want, fault.Shape)
	}
}

func TestAxesAreDistinctAndInRange(t *testing.T) {
	for _, c := range []struct{ axes, want []int }{
		{nil, []int{0, 1, 2}}, {[]int{}, []int{}}, {[]int{-1, -3}, []int{2, 0}},
		{[]int{3}, nil}, {[]int{-4}, nil}, {[]int{1, -2}, nil},
	} {
		got, err := Axes(c.axes, 3)
		expect(t, c.axes, got, err, c.want, fault.Shape)
	}
}

func TestLimitsHoldWhereAProductWouldOverflow(t *testing.T) {
	for _, dims := range [][]int{make([]int, MaxRank+1), {1 << 16, 1 << 16, 1 << 16, 1 << 16}, {0, MaxElements, 2}} {
		expect(t, dims, nil, Check(dims), nil, fault.Limit)
	}
}
