package order

import (
	"cmp"
	"math/bits"
	"sort"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// comparing is the routines that only compare elements, and so serve strings too.
type comparing[T cmp.Ordered] struct{}

func isNaN[T cmp.Ordered](v T) bool { return v != v } //nolint:staticcheck // Only NaN differs from itself.

// searchedAtOnce is how many values go down the levels of a binary search together. No branch
// depends on a comparison, so their waits for memory overlap.
const searchedAtOnce = 64

func (comparing[T]) Search(x device.Executor, out []int64, sorted, values array.Array, right bool) error {
	table, all := array.Elements[T](sorted), array.Elements[T](values)
	forNaN := len(table)
	if !right {
		forNaN = sort.Search(len(table), func(i int) bool { return isNaN(table[i]) })
	}
	return x.For(len(out), 1+bits.Len(uint(len(table))), func(lo, hi int) error {
		for ; lo < hi; lo += searchedAtOnce {
			end := min(lo+searchedAtOnce, hi)
			places, wanted := out[lo:end], all[lo:end]
			clear(places)
			// So many places are still possible for each value.
			for possible := len(table) + 1; possible > 1; possible -= possible / 2 {
				passOver(places, wanted, table[possible/2-1:], int64(possible/2), right)
			}
			for i, v := range wanted {
				if isNaN(v) {
					places[i] = int64(forNaN)
				}
			}
		}
		return nil
	})
}

// passOver moves each place on by a step if the table's element there belongs before the value.
// Inlined, its loops would not have enough registers.
//
//go:noinline
func passOver[T cmp.Ordered](places []int64, wanted, table []T, step int64, right bool) {
	wanted = wanted[:len(places)]
	if right {
		for i, at := range places {
			if table[at] <= wanted[i] {
				at += step
			}
			places[i] = at
		}
		return
	}
	for i, at := range places {
		if table[at] < wanted[i] {
			at += step
		}
		places[i] = at
	}
}
