package algebra

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// absent is the number of a row that is not there.
const absent = -1

// index finds the rows that have a key, in ascending order. It is an
// open-addressed table of row numbers. That is a sixth of the size of a Go map
// of the keys, and so stays in the cache for far larger tensors.
type index struct {
	keys  []string
	slots []uint32 // One more than the first row with some key, or 0.
	next  []int    // For each row, the next with the same key.
}

var seed = maphash.MakeSeed()

func hash(keys []string) index {
	x := index{keys, make([]uint32, 2<<bits.Len(uint(len(keys)))), make([]int, len(keys))}
	for row, key := range slices.Backward(keys) {
		slot := x.slot(key)
		x.next[row], *slot = int(*slot)-1, uint32(row+1)
	}
	return x
}

// slot returns where a key is, or the empty slot where it belongs.
func (x index) slot(key string) *uint32 {
	for at := maphash.String(seed, key); ; at++ {
		if slot := &x.slots[at&uint64(len(x.slots)-1)]; *slot == 0 || x.keys[*slot-1] == key {
			return slot
		}
	}
}

// find returns the first row with a key, or absent.
func (x index) find(key string) int { return int(*x.slot(key)) - 1 }
