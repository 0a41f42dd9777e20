package spy

import "runtime"

// LiveBytes returns the size of the live heap, with the given values kept alive.
func LiveBytes(kept ...any) int {
	defer runtime.KeepAlive(kept)
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools keep their contents through one collection.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// AllocatedBytes returns how much f allocates.
func AllocatedBytes(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
