package memory

import (
	"runtime"
	"testing"
	"unsafe"
)

func TestFitsCountsLiveMemoryButNotGarbage(t *testing.T) {
	const size, limit = 128 << 20, 200 << 20
	held := make([]byte, size)
	if Fits(size, limit) {
		t.Error("a second block fits beside the first")
	}
	runtime.KeepAlive(held)
	if !Fits(size, limit) {
		t.Error("a block does not fit in place of garbage")
	}
	if !Fits(10, 10) || Fits(11, 10) {
		t.Error("a small request is not measured against the limit alone")
	}
}

// fill allocates blocks of a size until one is refused or they come to most bytes.
func fill(b *Budget, size, most int64, keep bool) (total int64) {
	var kept [][]byte
	allocate := func() unsafe.Pointer {
		if !keep {
			kept = nil
		}
		kept = append(kept, make([]byte, size))
		return unsafe.Pointer(&kept[len(kept)-1][0])
	}
	for total < most && b.Allocate(size, allocate) {
		total += size
	}
	runtime.KeepAlive(kept)
	return total
}

func TestRunOfSmallRequestsEndsNearTheLimit(t *testing.T) {
	const limit = 128 << 20
	// The smaller size is sampled, and the bounds leave less than one chance in a billion.
	for size, most := range map[int64]int64{8 << 20: limit, 1 << 20: 3 * limit} {
		b := NewBudget(limit)
		if total := fill(b, size, 4*limit, true); total < limit/2 || total > most {
			t.Errorf("blocks of %s come to %s", Format(size), Format(total))
		}
		if !b.Fits(size) {
			t.Errorf("%s do not fit once the blocks are dropped", Format(size))
		}
	}
}

func TestSmallRequestsDoNotCountGarbageOrTheHostsOwnHeap(t *testing.T) {
	const churn = 256 << 20
	others := make([]byte, 2*large)
	for _, limit := range []int64{1 << 20, large} {
		if total := fill(NewBudget(limit), 1<<19, churn, false); total < churn {
			t.Errorf("a limit of %s refuses after %s", Format(limit), Format(total))
		}
	}
	runtime.KeepAlive(others)
}

func TestRequestLargerThanTheIdleHeapNeedsNewAddressSpace(t *testing.T) {
	h := heap{mapped: 70, idle: 60}
	if !h.fits(60, 100, 100) || h.fits(61, 100, 100) || !h.fits(61, 100, unlimited) {
		t.Error("the address space is miscounted")
	}
}

func TestFormatUsesBinaryUnits(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1023: "1023 B", 3 << 29: "1.5 GiB", unlimited: "8 EiB"} {
		if got := Format(bytes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
