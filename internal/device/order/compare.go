package order

import (
	"cmp"
	"math/bits"
	"sort"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// comparing is the routines that only compare elements.
type comparing[T cmp.Ordered] struct{}

func isNaN[T cmp.Ordered](v T) bool { return v != v } //nolint:staticcheck // Only NaN differs from itself.

func (comparing[T]) Extremes(x device.Executor, l device.Lines, out []int64, in array.Array, greatest bool) error {
	ctx, src := x.Context(), array.Elements[T](in)
	if l.Inner == 1 {
		return x.For(l.Outer, 2+l.N, func(first, end int) error {
			for line := first; line < end; line++ {
				elements, at := src[line*l.N:][:l.N], 0
				err := device.InOrder(ctx, l.N, func(lo, hi int) { at = extremeOf(elements[:hi], lo, at, greatest) })
				if err != nil {
					return err
				}
				out[line] = int64(at)
			}
			return nil
		})
	}
	return l.EachBundle(x, 1, func(line, width int) error {
		start := l.Start(line)
		var held [device.BundleWidth]T
		copy(held[:width], src[start:])
		clear(out[line : line+width])
		return device.InOrder(ctx, l.N, func(lo, hi int) {
			best, at := held[:width], out[line:line+width]
			for i := max(lo, 1); i < hi; i++ {
				for j, v := range src[start+i*l.Inner:][:width] {
					if beats(v, best[j], greatest) && !isNaN(best[j]) {
						best[j], at[j] = v, int64(i)
					}
				}
			}
		})
	})
}

// beats reports whether v is beyond best, or either is NaN.
//
//nolint:staticcheck // The negations are what let NaN through.
func beats[T cmp.Ordered](v, best T, greatest bool) bool {
	if greatest {
		return !(v <= best)
	}
	return !(v >= best)
}

// extremeOf carries on a search from position lo. at is the extreme of the elements before it.
func extremeOf[T cmp.Ordered](line []T, lo, at int, greatest bool) int {
	best := line[at]
	if isNaN(best) {
		return at
	}
	for i, v := range line[lo:] {
		if beats(v, best, greatest) {
			if isNaN(v) {
				return lo + i
			}
			best, at = v, lo+i
		}
	}
	return at
}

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
