package order

import (
	"cmp"
	"math/bits"
	"sync"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// fewOf is how many times longer a row must be than what is wanted of it, for a heap to beat a sort.
const fewOf = 64

// masking is the program that keeps some bits of a word.
var masking = sync.OnceValue(func() *kernel.Program {
	var b kernel.Builder
	return b.Finish(b.Input(dtype.Uint64).And(b.Input(dtype.Uint64)).Bitcast(dtype.Int64), dtype.Int64)
})

// Rank sorts words that have a position in their low bits, and above that as much of a key as fits.
func (numbers[T, E]) Rank(x device.Executor, out, in array.Array, descending bool) error {
	n, k := in.Shape[1], out.Shape[1]
	if k <= n/fewOf {
		return rankByComparing[T](x, out, in, descending)
	}
	keys, floor := keyingOf(in.DType, descending), bits.Len(uint(n-1))
	least, dropped, err := fitKeys(x, keys.key, in, 64-floor)
	if err != nil {
		return err
	}
	scalar := func(n uint64) array.Array { return array.Scalar(dtype.Uint64, n) }
	base, down, up, mask := scalar(least), scalar(uint64(dropped)), scalar(uint64(floor)), scalar(1<<floor-1)
	return eachBatch(x, in.Shape, func(b *batch[uint64]) error {
		words := b.matrix()
		b.floor = floor
		err := apply(x, keys.word, words, b.rowsOf(in), positionsUpTo(n), base, down, up)
		if err == nil {
			err = b.sortRows()
		}
		if err == nil && dropped > 0 {
			err = breakTies(b, array.Elements[T](in), directionOf(descending))
		}
		if err != nil {
			return err
		}
		return apply(x, masking(), b.rowsOf(out), words.View(words.Narrow(1, 0, k)), mask)
	})
}

// fitKeys returns what to take from each key of a matrix, and how many low bits to drop, for it to fit so many.
func fitKeys(x device.Executor, key *kernel.Program, in array.Array, room int) (least uint64, dropped int, err error) {
	if key.Output.Bits() <= room {
		return 0, 0, nil
	}
	if least, err = foldAll(x, kernel.Least, key, in); err != nil {
		return 0, 0, err
	}
	greatest, err := foldAll(x, kernel.Greatest, key, in)
	return least, max(0, bits.Len64(greatest-least)-room), err
}

// breakTies sorts by their elements the words that have only part of a key, and the same part.
func breakTies[T cmp.Ordered](b *batch[uint64], matrix []T, d direction) error {
	mask := uint64(1)<<b.floor - 1
	for row := range b.rows {
		words, elements := b.words[row*b.n:][:b.n], matrix[(b.first+row)*b.n:]
		order := func(v, w uint64) int {
			return cmp.Or(compare(d, elements[v&mask], elements[w&mask]), cmp.Compare(v, w))
		}
		for lo, hi := range ties(words, b.floor) {
			if err := device.Sort(b.x.Context(), words[lo:hi], order); err != nil {
				return err
			}
		}
	}
	return nil
}
