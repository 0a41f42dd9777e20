//go:build amd64 || arm64

package native

import (
	"fmt"
	"syscall"
)

func openLibrary(file string) (uintptr, error) {
	handle, err := syscall.LoadLibrary(file)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return uintptr(handle), nil
}

func findSymbol(library uintptr, name string) (uintptr, error) {
	address, err := syscall.GetProcAddress(syscall.Handle(library), name)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return address, nil
}
