package op

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"sort"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
)

// ordering is the routines that rest on the order of one element type. In that
// order NaN is greater than any number, and -0 equals 0.
type ordering interface {
	// extremes finds the first greatest or least element of each line, or its first NaN.
	extremes(x device.Executor, l lines, out []int64, in array.Array, greatest bool) error
	// rank finds the positions of the first k elements of each line in stable order.
	rank(x device.Executor, l lines, out []int64, in array.Array, k int, descending bool) error
	// search finds, for each value, how many sorted elements are less, or not greater.
	search(x device.Executor, out []int64, sorted, values array.Array, right bool) error
}

// orderings lacks the half floats, which [ordered] widens.
var orderings = map[dtype.Type]ordering{
	dtype.Bool:    integerOrder[uint8](),
	dtype.Int8:    integerOrder[int8](),
	dtype.Int16:   integerOrder[int16](),
	dtype.Int32:   integerOrder[int32](),
	dtype.Int64:   integerOrder[int64](),
	dtype.Uint8:   integerOrder[uint8](),
	dtype.Uint16:  integerOrder[uint16](),
	dtype.Uint32:  integerOrder[uint32](),
	dtype.Uint64:  integerOrder[uint64](),
	dtype.Float32: order[float32]{float32Key},
	dtype.Float64: order[float64]{float64Key},
	dtype.String:  order[string]{},
}

var orderedTypes = dtype.All&^dtype.Floats | 1<<dtype.Float32 | 1<<dtype.Float64

// ordered returns x in a type that has an [ordering].
func ordered(x *value) *value {
	if x.DType().IsNarrowFloat() {
		return widened(x)
	}
	return x
}

// order is the [ordering] of T. key maps a number to an unsigned one that is no
// wider and is in the same order. Strings have none, and are compared.
type order[T cmp.Ordered] struct{ key func(T) uint64 }

func integerOrder[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64]() order[T] {
	var least uint64
	if t := array.TypeOf(reflect.TypeFor[T]()); t.IsSigned() {
		least = math.MaxUint64 << (t.Bits() - 1)
	}
	return order[T]{func(v T) uint64 { return uint64(v) - least }}
}

// The keys of floats negate the magnitude. Unlike inverting it, that joins the two zeros
// and leaves clear the low bits of a number that was widened, so that the sort skips them.

func float32Key(v float32) uint64 {
	if isNaN(v) {
		return 0xffc0 << 16 // Above the key of infinity.
	}
	magnitude, sign := math.Float32bits(v)&math.MaxInt32, uint32(int32(math.Float32bits(v))>>31)
	return uint64(1<<31 + ((magnitude ^ sign) - sign))
}

func float64Key(v float64) uint64 {
	if isNaN(v) {
		return 0xfff8 << 48
	}
	magnitude, sign := math.Float64bits(v)&math.MaxInt64, uint64(int64(math.Float64bits(v))>>63)
	return 1<<63 + ((magnitude ^ sign) - sign)
}

func isNaN[T cmp.Ordered](v T) bool { return v != v } //nolint:staticcheck // Only NaN differs from itself.

func (order[T]) extremes(x device.Executor, l lines, out []int64, in array.Array, greatest bool) error {
	ctx, src := x.Context(), array.Elements[T](in)
	return l.eachBundle(x, 1, func(line, width int) error {
		start := l.start(line)
		if l.inner == 1 {
			elements, at := src[start:start+l.n], 0
			err := device.InOrder(ctx, l.n, func(lo, hi int) { at = extremeOf(elements[:hi], lo, at, greatest) })
			out[line] = int64(at)
			return err
		}
		var held [bundleWidth]T
		copy(held[:width], src[start:])
		clear(out[line : line+width])
		return device.InOrder(ctx, l.n, func(lo, hi int) {
			best, at := held[:width], out[line:line+width]
			for i := max(lo, 1); i < hi; i++ {
				for j, v := range src[start+i*l.inner:][:width] {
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

func (order[T]) search(x device.Executor, out []int64, sorted, values array.Array, right bool) error {
	table, wanted := array.Elements[T](sorted), array.Elements[T](values)
	before := func(a, b T) bool { return a < b || isNaN(b) && !isNaN(a) }
	return x.For(len(out), 5*bits.Len(uint(len(table))), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			out[i] = int64(sort.Search(len(table), func(j int) bool {
				if right {
					return before(wanted[i], table[j])
				}
				return !before(table[j], wanted[i])
			}))
		}
		return nil
	})
}
