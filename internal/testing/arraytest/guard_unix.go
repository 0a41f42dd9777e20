//go:build unix

package arraytest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Guarded returns at least size bytes between two pages that cannot be touched.
// They last until the test ends.
func Guarded(tb testing.TB, size int) []byte {
	page := os.Getpagesize()
	end := page + max(1, (size+page-1)/page)*page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := unix.Munmap(memory); err != nil {
			tb.Error(err)
		}
	})
	if err := unix.Mprotect(memory[page:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		tb.Fatal(err)
	}
	return memory[page:end:end]
}
