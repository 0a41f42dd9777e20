package array

import (
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

const (
	headroomBytes = 8 << 20
	// steadyChurn is how much must have been allocated before headroom is worth it.
	steadyChurn = 16 * headroomBytes
)

var (
	churned, headroomMade atomic.Int64

	headroom = sync.Pool{New: func() any {
		headroomMade.Add(headroomBytes)
		return (*byte)(uncleared(headroomBytes))
	}}
)

// HeadroomMade returns the bytes that [Churn] has allocated so far. When it does so
// depends on the collector and the scheduler, so a measure of work leaves them out.
func HeadroomMade() int64 { return headroomMade.Load() }

// Churn notes that a result was allocated which may soon be garbage.
//
// The collector runs each time the heap doubles, so a program with a small heap
// that makes result after result spends most of its time collecting. A block
// that counts as live, but is never touched, spaces the collections out. It is
// held in a pool, so it goes away by itself when the results stop coming.
func Churn(bytes int) {
	if bytes >= 4096 && churned.Add(int64(bytes)) > steadyChurn {
		headroom.Put(headroom.Get())
	}
}

// spend moves the collector's pacing on by so many bytes, with garbage that is hardly touched.
func spend(bytes int) {
	const piece = 16 << 20
	for ; bytes > 0; bytes -= piece {
		uncleared(min(bytes, piece))
	}
}

// HugeResults is the size from which the results of a run are worth a call of [Outlive].
const HugeResults = 64 << 20

// Outlive notes that results of so many bytes have probably been dropped.
//
// A collection that found them live lets twice as much garbage pile up before the next. If that
// is most of what remains until then, this spends it, and so the pages are used again in place of
// new ones. It is bounded by the size of the results, and does nothing if the host has set a distant goal.
func Outlive(bytes int) {
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	if left := samples[0].Value.Uint64() - samples[1].Value.Uint64(); left <= 2*uint64(bytes) {
		spend(int(left))
	}
}
