// Package memory finds out how much memory the process may use.
//
// Go ends a process whose allocation fails, so requests are checked first.
package memory

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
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

// heap is the address space that the Go runtime has mapped, and the part of it
// that is free for reuse.
type heap struct{ mapped, idle int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return heap{int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64() + samples[2].Value.Uint64())}
}

// fits minds that Go never unmaps its heap: a request that the idle part cannot
// hold needs new address space for all of its bytes.
func (h heap) fits(bytes, limit, mappable int64) bool {
	return bytes <= limit-(h.mapped-h.idle) && (bytes <= h.idle || bytes <= mappable-h.mapped)
}
