package array_test

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/memory"
)

func TestABlockLastsUntilItsLastUserReleasesIt(t *testing.T) {
	for _, size := range []int{10, array.LeastOutside + 10} {
		before, b := memory.Outside(), array.NewBlock(size)
		b.Bytes()[size-1] = 7
		b.Retain()
		b.Release()
		kept := b.OnHeap()
		b.Release()
		if len(kept) != size || kept[size-1] != 7 || memory.Outside() != before {
			t.Errorf("a block of %d bytes gives %d, and leaves %d outside", size, len(kept), memory.Outside()-before)
		}
	}
}

func TestDroppedResultsBringTheNextCollectionOnlyIfItIsNear(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("the collector runs only when the one thread yields")
	}
	collections := func(percent int) uint32 {
		defer debug.SetGCPercent(debug.SetGCPercent(percent))
		results := array.Buffer(array.HugeResults)
		runtime.GC()
		runtime.KeepAlive(results)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		array.Outlive(cap(results))
		debug.SetGCPercent(-1) // This waits for a collection that has begun.
		runtime.ReadMemStats(&after)
		return after.NumGC - before.NumGC
	}
	if usual, distant, off := collections(100), collections(1000), collections(-1); usual == 0 || distant+off > 0 {
		t.Errorf("there are %d collections, %d with a distant goal, and %d with none", usual, distant, off)
	}
}
