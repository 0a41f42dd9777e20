//go:build !linux

package array

import "unsafe"

func preferHugePages(unsafe.Pointer, int) {}
