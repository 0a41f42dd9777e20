package spy

import (
	"runtime"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/memory"
)

// LiveBytes returns the size of the live heap and of the weights outside it, with the given values kept alive.
func LiveBytes(kept ...any) int {
	defer runtime.KeepAlive(kept)
	var stats runtime.MemStats
	runtime.GC()
	memory.Collect() // Pools keep their contents through one collection.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc) + int(memory.Outside())
}

// AllocatedBytes returns how much f allocates, apart from headroom for the collector.
func AllocatedBytes(f func()) int {
	var before, after runtime.MemStats
	headroom := array.HeadroomMade()
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc-before.TotalAlloc) - int(array.HeadroomMade()-headroom)
}
