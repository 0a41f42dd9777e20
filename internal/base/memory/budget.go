package memory

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"
)

const (
	// large is the least request that counts together with all of the live heap.
	large = 64 << 20
	// interval is the mean number of bytes that smaller requests add up to between two
	// looks at the heap. A look takes microseconds, and filling this much takes hundreds.
	interval = 4 << 20
)

// Budget admits allocations up to a limit. It is safe for concurrent use.
//
// A large request must fit within the limit beside the whole live heap. A smaller
// one must too once the budget's own live allocations have passed the limit, and
// until then it need only fit the process. So a host program whose own heap is
// beyond the limit can still do small work, and a run of small requests still ends.
//
// Small requests are sampled, as by a heap profiler: each has a chance, in
// proportion to its size, of being checked and of standing for interval bytes
// while it lives. That needs no shared counter, and no pattern of sizes evades it.
type Budget struct {
	limit int64
	full  atomic.Bool // A small request has been refused, so each is checked until one fits.

	mu      sync.Mutex
	samples []sample
}

// sample is an allocation, and the bytes that it stands for.
type sample struct {
	block weak.Pointer[byte]
	bytes int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the bytes that the budget was made with.
func (b *Budget) Limit() int64 { return b.limit }

// Fits is [Budget.Fits] for a caller that keeps no budget.
func Fits(bytes, limit int64) bool { return NewBudget(limit).Fits(bytes) }

// Fits reports whether so many bytes can be allocated now. It collects garbage
// once before it says no.
func (b *Budget) Fits(bytes int64) bool {
	return b.Allocate(bytes, func() unsafe.Pointer { return nil })
}

// Allocate calls allocate if the bytes fit, and reports whether they did. The block
// that it returns counts against the budget for as long as it lives.
func (b *Budget) Allocate(bytes int64, allocate func() unsafe.Pointer) bool {
	if bytes > b.limit {
		return false
	}
	sampled := rand.Int64N(interval) < bytes
	if !sampled && !b.full.Load() {
		allocate()
		return true
	}
	// The lock lasts until the block exists, so that two requests are not promised the same room.
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := b.hasRoom(bytes)
	if !fits {
		Collect()
		fits = b.hasRoom(bytes)
	}
	b.full.Store(!fits && bytes < large)
	if !fits {
		return false
	}
	if block := allocate(); block != nil && sampled && b.limit < Available() {
		b.track(block, max(bytes, interval))
	}
	return true
}

func (b *Budget) hasRoom(bytes int64) bool {
	h := readHeap()
	space := h.mapped + min(mappable()-h.mapped, growth())
	if h.fits(bytes, b.limit, space) {
		return true
	}
	// Fewer samples than make up a large request are too rough a measure to refuse by.
	return bytes < large && h.fits(bytes, Available(), space) && b.held()+bytes <= max(b.limit, large)
}

func (b *Budget) track(block unsafe.Pointer, bytes int64) {
	if len(b.samples) == cap(b.samples) {
		b.held()
		b.samples = slices.Grow(b.samples, len(b.samples))
	}
	b.samples = append(b.samples, sample{weak.Make((*byte)(block)), bytes})
}

// held forgets the samples that have been collected, and returns the bytes that the others stand for.
func (b *Budget) held() (bytes int64) {
	b.samples = slices.DeleteFunc(b.samples, func(s sample) bool { return s.block.Value() == nil })
	for _, s := range b.samples {
		bytes += s.bytes
	}
	return bytes
}
