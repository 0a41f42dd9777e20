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
// The partial pages at both ends are included, since they are most of a block of a few MiB.
//
// Lasting advice would stay on Go's heap after the block had gone, and have the kernel
// fill pages that Go has released. MADV_COLLAPSE acts once, and respects GODEBUG=disablethp=1.
func useHugePages(p unsafe.Pointer, size int) {
	if size < hugePage || !hugeOnRequest() {
		return
	}
	block := unsafe.Slice((*byte)(p), size)
	for i := 0; i < size; i += hugePage {
		block[i] = 0 // The kernel passes over a range of which nothing is resident.
	}
	block[size-1] = 0
	start := uintptr(p) &^ (hugePage - 1)
	length := (uintptr(p) + uintptr(size) - start + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, length, unix.MADV_COLLAPSE) // Small pages do too, more slowly.
}
