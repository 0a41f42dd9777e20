package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// scan fills out with the running totals of the lines of in.
type scan func(x device.Executor, l device.Lines, out, in array.Array) error

// negativeZero is the identity of a sum of floats.
var negativeZero = math.Copysign(0, -1)

// scanning makes a scan of two loops. along takes a total on through adjacent elements of one line.
// across takes the totals of adjacent lines on through all of src, whose rows are a stride apart.
func scanning[T, Total any](
	along func(total Total, dst, src []T) Total, across func(totals []Total, dst, src []T, stride int), identity Total,
) scan {
	return func(x device.Executor, l device.Lines, out, in array.Array) error {
		ctx, dst, src := x.Context(), array.Elements[T](out), array.Elements[T](in)
		switch {
		case l.Inner > 1:
			return l.EachBundle(x, 1, func(line, width int) error {
				totals, start := slices.Repeat([]Total{identity}, width), l.Start(line)
				return device.InOrder(ctx, l.N, func(lo, hi int) {
					first, last := start+lo*l.Inner, start+(hi-1)*l.Inner
					across(totals, dst[first:], src[first:last+width], l.Inner)
				})
			})
		case l.N < device.Stretch:
			return x.For(l.Outer, 2*l.N, func(lo, hi int) error {
				for at := lo * l.N; at < hi*l.N; at += l.N {
					along(identity, dst[at:], src[at:at+l.N])
				}
				return nil
			})
		default:
			return l.EachBundle(x, 2, func(line, _ int) error {
				total, dst, src := identity, dst[line*l.N:], src[line*l.N:]
				return device.InOrder(ctx, l.N, func(lo, hi int) { total = along(total, dst[lo:], src[lo:hi]) })
			})
		}
	}
}

type totalled interface {
	int64 | uint64 | float32 | float64
}

func addUp[T, Total totalled](sum Total, dst, src []T) Total {
	dst = dst[:len(src)]
	for i, term := range src {
		sum += Total(term)
		dst[i] = T(sum)
	}
	return sum
}

func addRows[T, Total totalled](sums []Total, dst, src []T, stride int) {
	for at := 0; at < len(src); at += stride {
		dst, src := dst[at:][:len(sums)], src[at:][:len(sums)]
		for i, sum := range sums {
			sum += Total(src[i])
			sums[i], dst[i] = sum, T(sum)
		}
	}
}

// compensated is a float64 sum with what rounding has added to it.
type compensated struct{ sum, excess float64 }

func (s compensated) plus(term float64) compensated {
	sum := s.sum + term
	added := sum - s.sum
	return compensated{sum, s.excess + (((sum - added) - s.sum) + (added - term))}
}

func (s compensated) value() float64 {
	if math.IsNaN(s.excess) { // As it is once the sum is infinite.
		return s.sum
	}
	return s.sum - s.excess
}

func addUpCompensated(s compensated, dst, src []float64) compensated {
	dst = dst[:len(src)]
	for i, term := range src {
		s = s.plus(term)
		dst[i] = s.value()
	}
	return s
}

func addRowsCompensated(sums []compensated, dst, src []float64, stride int) {
	for at := 0; at < len(src); at += stride {
		dst, src := dst[at:][:len(sums)], src[at:][:len(sums)]
		for i, s := range sums {
			s = s.plus(src[i])
			sums[i], dst[i] = s, s.value()
		}
	}
}

func multiplyUp[T totalled](product T, dst, src []T) T {
	dst = dst[:len(src)]
	for i, factor := range src {
		product *= factor
		dst[i] = product
	}
	return product
}

func multiplyRows[T totalled](products, dst, src []T, stride int) {
	for at := 0; at < len(src); at += stride {
		dst, src := dst[at:][:len(products)], src[at:][:len(products)]
		for i, product := range products {
			product *= src[i]
			products[i], dst[i] = product, product
		}
	}
}
