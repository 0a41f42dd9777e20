// Package memory finds out how much memory the process may use, and how much of it a cache holds.
//
// Go ends a process whose allocation fails, so requests are checked first.
package memory

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	unlimited = math.MaxInt64
	// assumed stands in where the system does not say what it has.
	assumed = 16 << 30
)

var (
	available = sync.OnceValue(func() int64 { return min(installed(), mappable()) })
	mappable  = sync.OnceValue(func() int64 {
		if math.MaxInt == math.MaxInt32 || runtime.GOARCH == "wasm" {
			return min(processLimit(), 3<<29) // 32 bits leave a program 2 GiB, not all of it heap.
		}
		return processLimit()
	})
)

// Available returns the bytes that the machine, the container and the limits of
// the process allow, whichever is least. It is worked out once.
func Available() int64 { return available() }

var outside atomic.Int64

// CountOutside notes bytes that weft has mapped for itself, or with a negative number, given back.
func CountOutside(bytes int) { outside.Add(int64(bytes)) }

// Outside returns the bytes that weft holds outside Go's heap.
func Outside() int64 { return outside.Load() }

// heap is the address space that the Go runtime and weft have mapped, and the part of it
// that is free for reuse.
type heap struct{ mapped, idle int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	idle := samples[1].Value.Uint64() + samples[2].Value.Uint64()
	return heap{int64(samples[0].Value.Uint64()) + Outside(), int64(idle)}
}

// Collect frees all garbage. The collector only queues the cleanups that give back what is
// outside its heap, so this waits a while for one that it queues after them.
func Collect() {
	runtime.GC()
	if Outside() == 0 {
		return
	}
	done := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	runtime.GC()
	select {
	case <-done:
	case <-time.After(time.Second): // A cleanup of the host program's may block them all.
	}
}

// fits minds that Go never unmaps its heap: a request that the idle part cannot
// hold needs new address space for all of its bytes.
func (h heap) fits(bytes, limit, mappable int64) bool {
	return bytes <= limit-(h.mapped-h.idle) && (bytes <= h.idle || bytes <= mappable-h.mapped)
}
