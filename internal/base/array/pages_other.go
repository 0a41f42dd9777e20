//go:build !unix

package array

// Here all memory is the heap's.

func mapPages(int) []byte { return nil }

func unmapPages([]byte) {}
