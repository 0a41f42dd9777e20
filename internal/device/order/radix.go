package order

import (
	"math/bits"

	"github.com/weft/weft/internal/device"
)

// word is what is sorted.
type word interface{ uint32 | uint64 }

const (
	longestInsertion = 24
	// inCache is the most words that are sorted digit by digit. More are first divided into buckets.
	inCache = 1 << 17
	// digitBits is the widest digit, whose counts fill a quarter of the first-level cache.
	digitBits = 11
	// rareTies is how many bits more than their number has will tell nearly all words apart.
	// It allows for the exponent of a float, whose bits say little.
	rareTies = 11
)

// radix sorts words. Their bits below floor must be in order among words whose other bits are equal.
type radix[W word] struct {
	x     device.Executor
	floor int
}

// sort takes as many spare words as it sorts.
func (r radix[W]) sort(words, spare []W) error {
	if len(words) > inCache {
		return r.divide(words, spare)
	}
	r.sortInCache(words, spare)
	return nil
}

// sortInCache sorts by the highest bits in which the words differ, and then sorts the ties.
func (r radix[W]) sortInCache(words, spare []W) {
	if len(words) <= longestInsertion {
		insertionSort(words)
		return
	}
	differing := differingBits(words, words[0]) >> r.floor << r.floor
	if differing == 0 {
		return
	}
	lowest, end, size := bits.TrailingZeros64(differing), bits.Len64(differing), bits.Len(uint(len(words)))
	widest := min(size, digitBits)
	passes := (min(end-lowest, size+rareTies) + widest - 1) / widest
	first := max(lowest, end-passes*widest)
	width, from, to := (end-first+passes-1)/passes, words, spare[:len(words)]
	for shift := first; shift < end; shift += width {
		sortByDigit(to, from, digit{uint(shift), 1<<width - 1})
		from, to = to, from
	}
	if &from[0] != &words[0] {
		copy(words, from)
	}
	if first > lowest {
		for lo, hi := range ties(words, first) {
			r.sortInCache(words[lo:hi], spare)
		}
	}
}

// ties yields the bounds of each run of several words that are equal from a bit up.
func ties[W word](words []W, bit int) func(yield func(lo, hi int) bool) {
	return func(yield func(lo, hi int) bool) {
		for hi := 1; hi < len(words); hi++ {
			lo := hi - 1
			for hi < len(words) && uint64(words[hi]^words[lo])>>(bit&63) == 0 {
				hi++
			}
			if hi > lo+1 && !yield(lo, hi) {
				return
			}
		}
	}
}

func insertionSort[W word](words []W) {
	for i, w := range words {
		for ; i > 0 && words[i-1] > w; i-- {
			words[i] = words[i-1]
		}
		words[i] = w
	}
}

// differingBits returns the bits in which some word differs from another.
func differingBits[W word](words []W, other W) uint64 {
	var differing W
	for _, w := range words {
		differing |= w ^ other
	}
	return uint64(differing)
}

// digit is some adjacent bits of a word.
type digit struct{ shift, mask uint }

// of has constant masks only to spare the checks of a shift and of an index.
func (d digit) of(w uint64) uint { return uint(w>>(d.shift&63)) & d.mask & (1<<digitBits - 1) }

// places has a count or a position for each value of a digit.
type places[N uint32 | int] [1 << digitBits]N

// count and distribute load four words before they store anything. Virtual machines often forbid a load
// to pass a store whose address is not yet known, and each word would then wait for the last.
func count[W word, N uint32 | int](counts *places[N], words []W, d digit) {
	for ; len(words) >= 4; words = words[4:] {
		i, j, k, l := d.of(uint64(words[0])), d.of(uint64(words[1])), d.of(uint64(words[2])), d.of(uint64(words[3]))
		counts[i]++
		counts[j]++
		counts[k]++
		counts[l]++
	}
	for _, w := range words {
		counts[d.of(uint64(w))]++
	}
}

// distribute moves each word to the next place for its digit.
func distribute[W word, N uint32 | int](to, from []W, next *places[N], d digit) {
	take := func(w W) N {
		at := &next[d.of(uint64(w))]
		*at++
		return *at - 1
	}
	for ; len(from) >= 4; from = from[4:] {
		w, x, y, z := from[0], from[1], from[2], from[3]
		i, j, k, l := take(w), take(x), take(y), take(z)
		to[i], to[j], to[k], to[l] = w, x, y, z
	}
	for _, w := range from {
		to[take(w)] = w
	}
}

func sortByDigit[W word](to, from []W, d digit) {
	var next places[uint32]
	count(&next, from, d)
	var total uint32
	for i, n := range next[:d.mask+1] {
		next[i], total = total, total+n
	}
	distribute(to, from, &next, d)
}

// maxParts is the most pieces of a long line that threads count and distribute apart.
const maxParts = 64

// part is one of them.
type part struct {
	differing uint64
	next      places[int]
}

// divide puts the words in buckets by their highest digit, and sorts each bucket. Both use all threads.
func (r radix[W]) divide(words, spare []W) error {
	size := max(inCache/4, (len(words)+maxParts-1)/maxParts)
	parts, err := device.Scratch[part](r.x, (len(words)+size-1)/size)
	if err != nil {
		return err
	}
	eachPart := func(visit func(p *part, words []W)) error {
		return r.x.For(len(parts), size, func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				visit(&parts[i], words[i*size:min((i+1)*size, len(words))])
			}
			return nil
		})
	}
	if err := eachPart(func(p *part, own []W) { p.differing = differingBits(own, words[0]) }); err != nil {
		return err
	}
	var differing uint64
	for i := range parts {
		differing |= parts[i].differing
	}
	end := bits.Len64(differing)
	if end <= r.floor {
		return nil
	}
	// Buckets should not be so small that their counts outweigh their words.
	width := min(digitBits, bits.Len(uint(len(words)>>(digitBits-2))))
	top := digit{uint(max(end-width, r.floor)), 1<<width - 1}
	if err := eachPart(func(p *part, own []W) { count(&p.next, own, top) }); err != nil {
		return err
	}
	var ends []int // Of the buckets that have words.
	total := 0
	for value := range 1 << digitBits {
		start := total
		for i := range parts {
			parts[i].next[value], total = total, total+parts[i].next[value]
		}
		if total > start {
			ends = append(ends, total)
		}
	}
	if err := eachPart(func(p *part, own []W) { distribute(spare, own, &p.next, top) }); err != nil {
		return err
	}
	return r.sortBuckets(words, spare, append([]int{0}, ends...))
}

// sortBuckets sorts the words between each two bounds of one list into the other.
func (r radix[W]) sortBuckets(to, from []W, bounds []int) error {
	const cost = 1 << 20 // Their sizes may differ by any factor, so each is worth a thread.
	return r.x.For(len(bounds)-1, cost, func(first, end int) error {
		for i := first; i < end; i++ {
			lo, hi := bounds[i], bounds[i+1]
			if err := r.sort(from[lo:hi], to[lo:hi]); err != nil {
				return err
			}
			copy(to[lo:hi], from[lo:hi])
		}
		return nil
	})
}
