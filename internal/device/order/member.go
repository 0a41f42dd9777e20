package order

import (
	"math/bits"
	"math/rand/v2"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// bitSet is a hash table of the bits of numbers, with linear probing. A slot with 0 is free.
type bitSet struct {
	slots []uint64
	// The hash is the top bits of a product. Its factor is random, so no set is slow every time.
	factor uint64
	shift  uint
}

// slotOf returns the slot that has some bits, or else the free one where they belong.
func (s *bitSet) slotOf(v uint64) *uint64 {
	mixed := v * s.factor
	// One product leaves evenly spaced numbers in clumps for some factors.
	at := int((mixed ^ mixed>>32) * s.factor >> (s.shift & 63))
	for min(s.slots[at], s.slots[at]^v) != 0 {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return &s.slots[at]
}

func (numbers[T, E]) Contains(x device.Executor, out []bool, set, values array.Array) error {
	// The emptier the table, the more look-ups end at their first slot, which is worth room if they are many.
	distinct := int(min(uint64(set.Size()), uint64(^E(0))))
	size := bits.Len(uint(max(1+distinct+distinct/2, min(8*distinct, len(out)))))
	slots, err := device.Scratch[uint64](x, 1<<size)
	if err != nil {
		return err
	}
	s, hasZero := bitSet{slots, rand.Uint64() | 1, 64 - uint(size)}, false
	var zero T // It stands for both zeros, which are the only equal numbers with different bits.
	err = device.InOrder(x.Context(), set.Size(), func(lo, hi int) {
		members, stored := array.Elements[T](set), array.Elements[E](set)
		for i := lo; i < hi; i++ {
			if members[i] == zero {
				hasZero = true
			} else if !isNaN(members[i]) {
				*s.slotOf(uint64(stored[i])) = uint64(stored[i])
			}
		}
	})
	if err != nil {
		return err
	}
	return x.For(len(out), 4, func(lo, hi int) error {
		wanted, stored := array.Elements[T](values), array.Elements[E](values)
		for i := lo; i < hi; i++ {
			out[i] = *s.slotOf(uint64(stored[i])) != 0 || hasZero && wanted[i] == zero
		}
		return nil
	})
}
