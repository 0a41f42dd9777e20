package order

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// direction is 1 for an ascending order, and -1 for a descending one.
type direction int

func directionOf(descending bool) direction {
	if descending {
		return -1
	}
	return 1
}

// compare is [cmp.Compare] in a direction, with NaN as the greatest.
func compare[T cmp.Ordered](d direction, a, b T) int {
	switch {
	case a < b || isNaN(b) && !isNaN(a):
		return -int(d)
	case a > b || isNaN(a) && !isNaN(b):
		return int(d)
	default:
		return 0
	}
}

// candidate is an element of a row.
type candidate[T cmp.Ordered] struct {
	value T
	at    int
}

func (c candidate[T]) compare(d direction, other candidate[T]) int {
	if sign := compare(d, c.value, other.value); sign != 0 {
		return sign
	}
	return c.at - other.at
}

// rankByComparing ranks the first k of each row in one pass. It keeps those that
// are first so far in a heap, and passes over whatever does not beat the last of them.
func rankByComparing[T cmp.Ordered](x device.Executor, out, in array.Array, descending bool) error {
	dst, src, d := array.Elements[int64](out), array.Elements[T](in), directionOf(descending)
	n, k := in.Shape[1], out.Shape[1]
	return x.For(in.Shape[0], n+100*k, func(lo, hi int) error {
		best, err := device.Scratch[candidate[T]](x, k)
		for row := lo; row < hi && err == nil; row++ {
			if err = selectFirst(x, best, src[row*n:][:n], d); err == nil {
				err = device.Sort(x.Context(), best, func(a, b candidate[T]) int { return a.compare(d, b) })
			}
			for i, c := range best {
				dst[row*k+i] = int64(c.at)
			}
		}
		return err
	})
}

// selectFirst fills best with the first elements of a row, in any order.
func selectFirst[T cmp.Ordered](x device.Executor, best []candidate[T], row []T, d direction) error {
	for i := range best {
		best[i] = candidate[T]{row[i], i}
	}
	rest := row[len(best):]
	if len(rest) == 0 {
		return nil
	}
	for i := range slices.Backward(best[:len(best)/2]) {
		sink(best, i, d)
	}
	return device.InOrder(x.Context(), len(rest), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if i += passedOver(rest[i:hi], best[0].value, d); i < hi && compare(d, rest[i], best[0].value) < 0 {
				best[0] = candidate[T]{rest[i], len(best) + i}
				sink(best, 0, d)
			}
		}
	})
}

// passedOver returns how many elements come before the first that [beats] a bound. Inlined, its
// loops would not have enough registers.
//
//go:noinline
func passedOver[T cmp.Ordered](elements []T, bound T, d direction) (n int) {
	if d < 0 {
		for n < len(elements) && elements[n] <= bound {
			n++
		}
		return n
	}
	for n < len(elements) && elements[n] >= bound {
		n++
	}
	return n
}

// sink moves an entry down a heap, in which each comes after those below it.
func sink[T cmp.Ordered](heap []candidate[T], at int, d direction) {
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].compare(d, heap[child]) > 0 {
			child++
		}
		if heap[at].compare(d, heap[child]) > 0 {
			return
		}
		heap[at], heap[child] = heap[child], heap[at]
	}
}
