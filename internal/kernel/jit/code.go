package jit

import (
	"runtime"
	"unsafe"

	"github.com/weft/weft/internal/kernel"
)

// code is executable memory, which is unmapped when it becomes unreachable. It
// has pages of its own, so that they never need to be writable again.
type code struct{ memory []byte }

func newCode(bytes []byte) (*code, error) {
	memory, err := mapCode(bytes)
	if err != nil {
		return nil, err
	}
	c := &code{memory}
	runtime.AddCleanup(c, unmapCode, memory)
	return c, nil
}

func (c *code) enter(offset int, f *kernel.Frame) {
	call(unsafe.Pointer(&c.memory[offset]), f)
	runtime.KeepAlive(c)
}

// Run implements [kernel.Kernel].
func (c *code) Run(f *kernel.Frame) error {
	c.enter(0, f)
	return nil
}

// Backend makes kernels for one instruction set.
type Backend struct {
	newMachine func() Machine
	traits     Traits
}

// NewBackend returns a backend whose kernels are assembled by new machines. It
// fails if this process cannot map code.
func NewBackend(newMachine func() Machine) (*Backend, error) {
	g := newGenerator(newMachine())
	g.Return()
	if _, _, err := g.finish(); err != nil {
		return nil, err
	}
	return &Backend{newMachine, g.traits}, nil
}

// Name implements [kernel.Backend].
func (b *Backend) Name() string { return b.traits.Name }

// Geometry implements [kernel.Backend].
func (b *Backend) Geometry() kernel.Geometry { return b.traits.Geometry }
