//go:build !((unix && (amd64 || arm64)) || (windows && amd64)) || purego

package jit

import (
	"unsafe"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/kernel"
)

func mapCode([]byte) ([]byte, error) {
	return nil, fault.New(fault.Unsupported, "this build does not generate code")
}

// Since nothing is ever mapped, nothing is unmapped or called.

func unmapCode([]byte) {}

func call(unsafe.Pointer, *kernel.Frame) {}
