//go:build ((unix && (amd64 || arm64)) || (windows && amd64)) && !purego

package jit

import (
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// call runs generated code. It checks the stack as any Go function does, which
// is where a goroutine that runs kernel after kernel stops for the collector.
func call(code unsafe.Pointer, f *kernel.Frame)
