package memory

import (
	"runtime"
	"testing"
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
