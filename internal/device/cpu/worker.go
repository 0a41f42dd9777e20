package cpu

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// worker is the memory that one goroutine needs to run tiles.
type worker struct {
	frame *kernel.Frame
	// staging has a buffer for each operand of a loop, and holding the address
	// from which that buffer was last filled with a repeating row.
	staging [kernel.MaxOperands]buffer
	holding [kernel.MaxOperands]unsafe.Pointer
	holder  *loop
	// perElement and perRow hold each operand that is a position, by whether it varies along a row.
	perElement, perRow [kernel.MaxOperands]gridBuffer
	// The operands' offsets in the step that is running, from the outside in.
	outer, at, inner [kernel.MaxOperands]int
	scratch          [5]buffer // For the step that is running.
	box              box       // Of the product that is running.
}

var workers = sync.Pool{New: func() any { return &worker{frame: new(kernel.Frame)} }}

func takeWorker() *worker { return workers.Get().(*worker) }

// release returns a worker that ran loops of so many operands. It must not keep
// users' memory alive.
func (w *worker) release(operands int) {
	for i := range w.frame.Operands[:operands] {
		w.frame.Operands[i].Ptr = nil
	}
	if w.holder != nil {
		clear(w.holding[:])
		w.holder = nil
	}
	workers.Put(w)
}

// buffer is scratch memory that grows on demand and starts on a cache line.
type buffer struct {
	ptr  unsafe.Pointer
	size int
}

func (b *buffer) reserve(bytes int) unsafe.Pointer {
	if b.size < bytes || b.ptr == nil {
		b.size = max(roundUp(bytes+bytes/8, 4096), 4096)
		b.ptr = array.Alloc(dtype.Uint8, b.size).Ptr
	}
	return b.ptr
}

// afford is reserve for count things of a size. If the buffer must grow, the memory limit may refuse.
func (b *buffer) afford(x executor, count, size int) (unsafe.Pointer, error) {
	if b.size/size < count {
		if err := device.Afford(x, count, size); err != nil {
			return nil, err
		}
	}
	return b.reserve(count * size), nil
}

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }
