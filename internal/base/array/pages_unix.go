//go:build unix

package array

import "golang.org/x/sys/unix"

// mapPages returns new memory from the system, or nil.
func mapPages(size int) []byte {
	pages, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	preferHugePages(pages)
	return pages
}

func unmapPages(pages []byte) { _ = unix.Munmap(pages) } // A failure only leaks them.
