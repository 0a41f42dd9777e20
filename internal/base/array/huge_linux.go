package array

import (
	"bytes"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// hugeOnRequest reports whether the system has huge pages, and gives them only to those who ask.
var hugeOnRequest = sync.OnceValue(func() bool {
	setting, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled") // Without it there are none.
	return bytes.Contains(setting, []byte("[madvise]"))
})

// useHugePages backs a large new block with huge pages, which saves most page faults
// and TLB misses: a tenth to a fifth of the time of an op that streams through memory.
// The pages at both ends are included, since they are most of a block of a few MiB.
//
// Lasting advice would stay on Go's heap after the block had gone, and have the kernel
// fill pages that Go has released. MADV_COLLAPSE acts once, and respects GODEBUG=disablethp=1.
func useHugePages(p unsafe.Pointer, size int) {
	if size < hugePage || !hugeOnRequest() {
		return
	}
	block := unsafe.Slice((*byte)(p), size)
	for at := -int(uintptr(p) % hugePage); at < size; at += hugePage {
		start := uintptr(p) + uintptr(at)
		if mostlyResident(start) {
			continue // Asking would interrupt every core and copy the page, to save few faults.
		}
		block[max(at, 0)] = 0 // The kernel passes over a range of which nothing is resident.
		// This stands in for page faults, so the scheduler need not know. If it fails, they happen.
		_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, start, hugePage, unix.MADV_COLLAPSE)
	}
}

// mostlyResident reports whether three quarters of the huge page at an address are in memory.
func mostlyResident(start uintptr) bool {
	const smallestPage = 4 << 10
	var pages [hugePage / smallestPage]byte
	_, _, errno := unix.RawSyscall(unix.SYS_MINCORE, start, hugePage, uintptr(unsafe.Pointer(&pages)))
	count := hugePage / os.Getpagesize()
	return errno == 0 && bytes.Count(pages[:count], []byte{0}) <= count/4
}

// preferHugePages is useHugePages for a mapping that is weft's own, where advice may last.
func preferHugePages(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_HUGEPAGE) // Without them the pages are only slower.
}
