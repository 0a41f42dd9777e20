package algebra

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// absent is the number of a row that is not there.
const absent = -1

// index finds the rows that have a key, in ascending order. It is an
// open-addressed table of row numbers, much smaller than a Go map of the keys, so
// that it stays in the cache for larger tensors.
type index struct {
	keys []string
	// A slot is 0, or one more than the first row with some key. The bits outside
	// the mask hold part of the key's hash, which spares most comparisons.
	slots []uint32
	mask  uint32
	next  []int // For each row, the next with the same key.
}

var seed = maphash.MakeSeed()

func hash(keys []string) *index {
	width := bits.Len(uint(len(keys)))
	x := &index{keys, make([]uint32, 2<<width), 1<<width - 1, make([]int, len(keys))}
	for row, key := range slices.Backward(keys) {
		slot, tag := x.slot(key)
		x.next[row], *slot = int(*slot&x.mask)-1, tag|uint32(row+1)
	}
	return x
}

// slot returns where a key is, or the empty slot where it belongs.
func (x *index) slot(key string) (slot *uint32, tag uint32) {
	at := maphash.String(seed, key)
	for tag = uint32(at>>32) &^ x.mask; ; at++ {
		slot = &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || *slot&^x.mask == tag && x.keys[*slot&x.mask-1] == key {
			return slot, tag
		}
	}
}

// find returns the first row with a key, or absent.
func (x *index) find(key string) int {
	slot, _ := x.slot(key)
	return int(*slot&x.mask) - 1
}
