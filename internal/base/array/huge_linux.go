package array

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages behind a large block. Many systems give
// them only on request, and they save most page faults and TLB misses. The block
// is widened to whole huge pages, which Go's arenas are multiples of.
func preferHugePages(p unsafe.Pointer, bytes int) {
	const hugePage = 2 << 20
	if bytes >= hugePage/4 {
		start := uintptr(p) &^ (hugePage - 1)
		length := (uintptr(p) + uintptr(bytes) - start + hugePage - 1) &^ (hugePage - 1)
		_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, start, length, unix.MADV_HUGEPAGE) // It is only advice.
	}
}
