//go:build !linux

package array

import "unsafe"

func useHugePages(unsafe.Pointer, int) {}

func preferHugePages([]byte) {}
