package array

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/memory"
)

// Block is memory for weights. A large one lies outside Go's heap, for two reasons. The
// collector lets garbage grow as large as the live heap, so weights there would be paid for twice.
// And a weight that has been packed can give back its first form at once.
//
// An address in a block keeps nothing alive, so it must never reach a tensor. The memory goes
// when the block is unreachable, or when all its users have released it.
type Block struct {
	bytes   []byte
	outside bool
	users   atomic.Int32
	cleanup runtime.Cleanup
}

// LeastOutside is the size from which a block is worth whole pages of its own.
const LeastOutside = 64 << 10

// NewBlock returns uncleared memory that has one user.
func NewBlock(size int) *Block {
	b := new(Block)
	b.users.Store(1)
	if size >= LeastOutside {
		b.bytes = mapPages(size)
	}
	if b.outside = b.bytes != nil; !b.outside {
		b.bytes = unsafe.Slice((*byte)(Alloc(dtype.Uint8, size).Ptr), size)
		return b
	}
	memory.CountOutside(size)
	b.cleanup = runtime.AddCleanup(b, freePages, b.bytes)
	return b
}

func freePages(pages []byte) {
	unmapPages(pages)
	memory.CountOutside(-len(pages))
}

// Pace has the block count toward the next collection, as memory on the heap would. Without
// that, a program could load and drop one model after another and never collect.
func (b *Block) Pace() {
	if b.outside {
		spend(len(b.bytes))
	}
}

// Bytes returns the memory.
func (b *Block) Bytes() []byte { return b.bytes }

// Storage returns the memory as a buffer.
func (b *Block) Storage() Storage { return Storage{Ptr: unsafe.Pointer(unsafe.SliceData(b.bytes))} }

// CopyTo copies the memory to a buffer.
func (b *Block) CopyTo(s Storage) {
	copy(unsafe.Slice((*byte)(s.Ptr), len(b.bytes)), b.bytes)
	runtime.KeepAlive(b)
}

// OnHeap returns bytes that a tensor may keep: the memory, or a copy if that lies outside the heap.
func (b *Block) OnHeap() []byte {
	if !b.outside {
		return b.bytes
	}
	bytes := Buffer(len(b.bytes))[:len(b.bytes)]
	b.CopyTo(Storage{Ptr: unsafe.Pointer(&bytes[0])})
	return bytes
}

// Retain adds a user.
func (b *Block) Retain() { b.users.Add(1) }

// Release ends one user's use.
func (b *Block) Release() {
	if b.users.Add(-1) == 0 && b.outside {
		b.cleanup.Stop()
		freePages(b.bytes)
		b.bytes = nil
	}
}
