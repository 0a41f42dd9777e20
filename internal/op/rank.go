package op

import (
	"cmp"
	"context"
	"math"
	"math/bits"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

func (o order[T]) rank(x device.Executor, l lines, out []int64, in array.Array, k int, descending bool) error {
	r, rankLines := ranking[T]{x, o.key, l, out, array.Elements[T](in), k, descending}, rankKeyed[T, uint64]
	switch {
	case o.key == nil:
		rankLines = rankCompared[T]
	case in.DType.Size() <= 4 && int64(l.n) <= math.MaxUint32:
		rankLines = rankKeyed[T, uint32]
	}
	return x.For(l.outer*l.inner, 20*l.n, func(lo, hi int) error { return rankLines(&r, lo, hi) })
}

// ranking is the arguments of one call of [ordering.rank].
type ranking[T any] struct {
	x   device.Executor
	key func(T) uint64
	lines
	out        []int64
	src        []T
	k          int
	descending bool
}

// results returns the results from the first of a line on. They are inner apart.
func (r *ranking[T]) results(line int) []int64 {
	return r.out[lines{r.outer, r.k, r.inner}.start(line):]
}

// rankCompared ranks the lines from lo to hi by comparing their elements.
func rankCompared[T cmp.Ordered](r *ranking[T], lo, hi int) error {
	positions, err := device.Scratch[int](r.x, r.n)
	for line := lo; line < hi && err == nil; line++ {
		for i := range positions {
			positions[i] = i
		}
		elements, dst := r.src[r.start(line):], r.results(line)
		err = device.Sort(r.x.Context(), positions, func(i, j int) int {
			sign := cmp.Compare(elements[i*r.inner], elements[j*r.inner])
			if r.descending {
				sign = -sign
			}
			return cmp.Or(sign, i-j)
		})
		for i, at := range positions[:r.k] {
			dst[i*r.inner] = int64(at)
		}
	}
	return err
}

// word holds a key or a position. The narrower halves the memory of a sort.
type word interface{ uint32 | uint64 }

// ranked is an element of a line that is being sorted.
type ranked[W word] struct{ key, at W }

// rankKeyed ranks the lines from lo to hi by the keys of their elements.
func rankKeyed[T any, W word](r *ranking[T], lo, hi int) error {
	room, buffers := min(2*r.k+16, r.n), 2
	if room <= longestInsertion {
		buffers = 1
	}
	scratch, err := device.Scratch[ranked[W]](r.x, buffers*room)
	if err != nil {
		return err
	}
	s := sorter[W]{r.x.Context(), scratch[:0:room], scratch[room:]}
	for line := lo; line < hi; line++ {
		if err := sortFirst(&s, r, r.src[r.start(line):]); err != nil {
			return err
		}
		dst, stride := r.results(line), r.inner
		for i, e := range s.items[:r.k] {
			dst[i*stride] = int64(e.at)
		}
	}
	return nil
}

// sortFirst leaves at least the first k elements of a line in the sorter. Whenever
// that is full it drops all but k, and from then on all that come after the k-th,
// so a small k takes one pass.
func sortFirst[T any, W word](s *sorter[W], r *ranking[T], line []T) error {
	var invert W
	if r.descending {
		invert = ^invert
	}
	var failure error
	s.items = s.items[:0]
	last := ^W(0)
	err := device.InOrder(s.ctx, r.n, func(lo, hi int) {
		items, bound, key, stride := s.items, last, r.key, r.inner
		for i := lo; i < hi; i++ {
			e := ranked[W]{W(key(line[i*stride])) ^ invert, W(i)}
			if e.key > bound {
				continue
			}
			if len(items) == cap(items) {
				s.items = items
				failure = cmp.Or(failure, s.sort())
				items, bound = s.items[:r.k], s.items[r.k-1].key
			}
			items = append(items, e)
		}
		s.items, last = items, bound
	})
	if err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	return s.sort()
}

// longestInsertion is the most items that are sorted by insertion.
const longestInsertion = 64

// sorter is the memory for sorting, which serves one line after another. Its two
// lists have one capacity, unless the items are so few that they need no spare.
type sorter[W word] struct {
	ctx          context.Context
	items, spare []ranked[W]
}

// sort orders the items by key, stably: a few by insertion, and many by each
// byte in which their keys differ.
func (s *sorter[W]) sort() error {
	items := s.items
	if len(items) <= longestInsertion {
		for i, e := range items {
			for ; i > 0 && items[i-1].key > e.key; i-- {
				items[i] = items[i-1]
			}
			items[i] = e
		}
		return nil
	}
	var differing uint64
	for _, e := range items {
		differing |= uint64(e.key ^ items[0].key)
	}
	for differing != 0 {
		shift := uint(bits.TrailingZeros64(differing))
		differing &^= 0xff << shift
		if err := s.sortByByte(shift); err != nil {
			return err
		}
	}
	return nil
}

// sortByByte is one pass of a radix sort, on the eight bits of each key from shift up.
func (s *sorter[W]) sortByByte(shift uint) error {
	from, to := s.items, s.spare[:len(s.items)]
	var next [256]int
	for _, e := range from {
		next[e.digit(shift)]++
	}
	total := 0
	for digit, count := range next {
		next[digit], total = total, total+count
	}
	s.items, s.spare = to, from
	return device.InOrder(s.ctx, len(from), func(lo, hi int) { distribute(to, from[lo:hi], &next, shift) })
}

// distribute moves each item to the next place for its digit.
func distribute[W word](to, from []ranked[W], next *[256]int, shift uint) {
	for _, e := range from {
		digit := e.digit(shift)
		to[next[digit]] = e
		next[digit]++
	}
}

// digit masks the shift only to spare the check for one that is too wide.
func (e ranked[W]) digit(shift uint) uint8 { return uint8(uint64(e.key) >> (shift & 63)) }
