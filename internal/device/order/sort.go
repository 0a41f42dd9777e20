package order

import (
	"cmp"
	"slices"
	"sort"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Sort sorts the keys alone, and makes the numbers of them again.
func (numbers[T, E]) Sort(x device.Executor, out, in array.Array, descending bool) error {
	keys, sortByKeys := keyingOf(in.DType, descending), sortAs[uint32]
	if in.DType.Size() == 8 {
		sortByKeys = sortAs[uint64]
	}
	if err := sortByKeys(x, keys, out, in); err != nil || !in.DType.IsFloat() {
		return err
	}
	if lost, err := foldAll(x, kernel.Greatest, losing[in.DType](), in); err != nil || lost == 0 {
		return err
	}
	dst, src, n := array.Elements[T](out), array.Elements[T](in), in.Shape[1]
	return x.For(in.Shape[0], 2*n, func(lo, hi int) (err error) {
		for row := lo; row < hi && err == nil; row++ {
			err = restore(x, dst[row*n:][:n], src[row*n:][:n], directionOf(descending))
		}
		return err
	})
}

func sortAs[W word](x device.Executor, keys *keying, out, in array.Array) error {
	return eachBatch(x, in.Shape, func(b *batch[W]) error {
		if err := apply(x, keys.key, b.matrix(), b.rowsOf(in)); err != nil {
			return err
		}
		if err := b.sortRows(); err != nil {
			return err
		}
		return apply(x, keys.number, b.rowsOf(out), b.matrix())
	})
}

// restore gives the zeros and the NaNs of a sorted row their own bits, in the order of the row as it was.
func restore[T cmp.Ordered](x device.Executor, sorted, row []T, d direction) error {
	var zero T
	zeros, _ := slices.BinarySearchFunc(sorted, zero, func(a, b T) int { return compare(d, a, b) })
	nans := 0
	if d > 0 {
		nans = sort.Search(len(sorted), func(i int) bool { return isNaN(sorted[i]) })
	}
	return device.InOrder(x.Context(), len(row), func(lo, hi int) {
		for _, v := range row[lo:hi] {
			switch {
			case v == zero:
				sorted[zeros] = v
				zeros++
			case isNaN(v):
				sorted[nans] = v
				nans++
			}
		}
	})
}
