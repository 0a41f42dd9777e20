package array

import (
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
