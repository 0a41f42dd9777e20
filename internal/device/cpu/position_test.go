package cpu

import (
	"slices"
	"testing"
	"unsafe"
)

func TestAGridIsWrittenOnlyWhenItChanges(t *testing.T) {
	var b gridBuffer
	hold := func(g grid) []int64 { return unsafe.Slice((*int64)(b.hold(g)), g.rows*g.cols) }
	expect := func(g grid, want ...int64) {
		t.Helper()
		if got := hold(g); !slices.Equal(got, want) {
			t.Errorf("%+v is %v, want %v", g, got, want)
		}
	}
	const mark = -99
	hold(grid{first: 5, row: 10, col: -1, rows: 2, cols: 2})[0] = mark
	expect(grid{first: 5, row: 10, col: -1, rows: 2, cols: 2}, mark, 4, 15, 14)
	expect(grid{first: 5, row: 10, col: -1, rows: 1, cols: 2}, mark, 4)
	expect(grid{first: 5, row: 10, col: -1, rows: 3, cols: 2}, 5, 4, 15, 14, 25, 24)
	expect(grid{first: 6, row: 10, col: -1, rows: 1, cols: 2}, 6, 5)
}
