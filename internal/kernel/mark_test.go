package kernel_test

import (
	"slices"
	"testing"

	"github.com/weft/weft/internal/kernel"
)

// 255 × 128 fits an int16 with either sign, and 255 × 129 does not.
func TestSumsAreFlushedOnlyWhenTheyCouldOverflow(t *testing.T) {
	const next, flush, split = kernel.Continue, kernel.Flush, kernel.Split
	rows := []struct {
		pairs [4]int8
		want  kernel.Mark
	}{
		{[4]int8{60, -60, 1, 1}, next},
		{[4]int8{68, -68, 0, 0}, next},
		{[4]int8{0, 0, 100, 26}, next},
		{[4]int8{0, -1, 0, 0}, flush},
		{[4]int8{-127, 127, 64, 64}, next},
		{[4]int8{0, 0, 0, 1}, flush},
		{[4]int8{0, 0, 65, 64}, split},
		{[4]int8{0, 0, 0, 0}, flush},
		{[4]int8{-128, -1, 0, 0}, split},
		{[4]int8{-128, 127, 0, 0}, flush},
	}
	var panel []byte
	var want []kernel.Mark
	for _, row := range rows {
		panel, want = append(panel, make([]byte, 12)...), append(want, row.want)
		for _, weight := range row.pairs {
			panel = append(panel, byte(weight))
		}
	}
	got := make([]kernel.Mark, len(rows))
	if kernel.MarkRows(got, panel); !slices.Equal(got, want) {
		t.Errorf("the marks are %v, want %v", got, want)
	}
}
