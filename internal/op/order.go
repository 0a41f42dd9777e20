package op

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"slices"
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
	dtype.Bool: integerOrder[uint8](), dtype.String: order[string]{},
	dtype.Int8: integerOrder[int8](), dtype.Int16: integerOrder[int16](), dtype.Int32: integerOrder[int32](), dtype.Int64: integerOrder[int64](),
	dtype.Uint8: integerOrder[uint8](), dtype.Uint16: integerOrder[uint16](), dtype.Uint32: integerOrder[uint32](), dtype.Uint64: integerOrder[uint64](),
	dtype.Float32: floatOrder[float32](), dtype.Float64: floatOrder[float64](),
}

const orderedTypes = dtype.All &^ (1<<dtype.Float16 | 1<<dtype.BFloat16)

// ordered returns x in a type that has an [ordering].
func ordered(x *value) *value {
	if x.DType().IsHalf() {
		return widened(x)
	}
	return x
}

// order is the [ordering] of T. key maps a number to an unsigned one in the same
// order. Strings have none, and are compared.
type order[T cmp.Ordered] struct{ key func(T) uint64 }

func integerOrder[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64]() order[T] {
	var least uint64
	if t := array.TypeOf(reflect.TypeFor[T]()); t.IsSigned() {
		least = math.MaxUint64 << (t.Bits() - 1)
	}
	return order[T]{func(v T) uint64 { return uint64(v) - least }}
}

func floatOrder[T float32 | float64]() order[T] {
	return order[T]{func(v T) uint64 {
		if math.IsNaN(float64(v)) {
			return 0xfff8 << 48 // Above the key of infinity.
		}
		// Negating, unlike inverting, joins the two zeros and leaves the low bits
		// of a float32 clear, so that the sort can skip them.
		magnitude := math.Float64bits(math.Abs(float64(v)))
		sign := uint64(int64(math.Float64bits(float64(v))) >> 63)
		return 1<<63 + ((magnitude ^ sign) - sign)
	}}
}

func isNaN[T cmp.Ordered](v T) bool { return v != v } //nolint:staticcheck // Only NaN differs from itself.

func (order[T]) extremes(x device.Executor, l lines, out []int64, in array.Array, greatest bool) error {
	src := array.Elements[T](in)
	return l.eachBundle(x, 1, func(line, width int) {
		start := l.start(line)
		if l.inner == 1 {
			out[line] = int64(extremeOf(src[start:start+l.n], greatest))
			return
		}
		var held [bundleWidth]T
		best, at := held[:width], out[line:line+width]
		copy(best, src[start:])
		clear(at)
		for i := 1; i < l.n; i++ {
			for j, v := range src[start+i*l.inner:][:width] {
				if beats(v, best[j], greatest) && !isNaN(best[j]) {
					best[j], at[j] = v, int64(i)
				}
			}
		}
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

func extremeOf[T cmp.Ordered](line []T, greatest bool) int {
	best, at := line[0], 0
	for i, v := range line {
		if beats(v, best, greatest) {
			if isNaN(v) {
				return i
			}
			best, at = v, i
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

func (o order[T]) rank(x device.Executor, l lines, out []int64, in array.Array, k int, descending bool) error {
	src, results := array.Elements[T](in), lines{l.outer, k, l.inner}
	return x.For(l.outer*l.inner, 20*l.n, func(lo, hi int) error {
		var r ranker
		for line := lo; line < hi; line++ {
			var first []ranked
			if elements := src[l.start(line):]; o.key == nil {
				first = rankCompared(&r, elements, l, descending)
			} else {
				first = rankKeyed(&r, elements, l, k, descending, o.key)
			}
			dst := out[results.start(line):]
			for i, e := range first[:k] {
				dst[i*l.inner] = int64(e.at)
			}
		}
		return nil
	})
}

// ranked is an element of a line that is being sorted.
type ranked struct {
	key uint64
	at  int
}

// ranker is the memory for sorting, which serves one line after another.
type ranker struct{ items, spare []ranked }

func rankCompared[T cmp.Ordered](r *ranker, line []T, l lines, descending bool) []ranked {
	r.items = r.items[:0]
	for i := range l.n {
		r.items = append(r.items, ranked{at: i})
	}
	slices.SortFunc(r.items, func(a, b ranked) int {
		sign := cmp.Compare(line[a.at*l.inner], line[b.at*l.inner])
		if descending {
			sign = -sign
		}
		return cmp.Or(sign, a.at-b.at)
	})
	return r.items
}

// rankKeyed returns at least the first k elements of a line. Whenever it holds
// many more than k it drops the rest, and from then on all that come after the
// k-th, so a small k takes one pass.
func rankKeyed[T any](r *ranker, line []T, l lines, k int, descending bool, key func(T) uint64) []ranked {
	var invert uint64
	if descending {
		invert = math.MaxUint64
	}
	room, bound := min(2*k+16, l.n), uint64(math.MaxUint64)
	r.items = slices.Grow(r.items[:0], room)
	for i := range l.n {
		e := ranked{key(line[i*l.inner]) ^ invert, i}
		if e.key > bound {
			continue
		}
		if len(r.items) == room {
			r.sort()
			r.items, bound = r.items[:k], r.items[k-1].key
		}
		r.items = append(r.items, e)
	}
	r.sort()
	return r.items
}

// sort orders the items by key, stably: a few by insertion, and many by each
// byte in which their keys differ.
func (r *ranker) sort() {
	items := r.items
	if len(items) <= 64 {
		for i, e := range items {
			for ; i > 0 && items[i-1].key > e.key; i-- {
				items[i] = items[i-1]
			}
			items[i] = e
		}
		return
	}
	var differing uint64
	for _, e := range items {
		differing |= e.key ^ items[0].key
	}
	spare := slices.Grow(r.spare[:0], len(items))[:len(items)]
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= 0xff << shift
		var next [256]int
		for _, e := range items {
			next[uint8(e.key>>shift)]++
		}
		total := 0
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, e := range items {
			digit := uint8(e.key >> shift)
			spare[next[digit]] = e
			next[digit]++
		}
		items, spare = spare, items
	}
	r.items, r.spare = items, spare
}
