//go:build amd64 && !purego

package jit

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapCode(bytes []byte) ([]byte, error) {
	size := uintptr(len(bytes))
	address, err := windows.VirtualAlloc(0, size, windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	memory := unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
	copy(memory, bytes)
	if err := windows.VirtualProtect(address, size, windows.PAGE_EXECUTE_READ, new(uint32)); err != nil {
		unmapCode(memory)
		return nil, err
	}
	return memory, nil
}

func unmapCode(memory []byte) {
	// A failure only leaks the pages.
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&memory[0])), 0, windows.MEM_RELEASE)
}
