package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/weft/weft/internal/kernel/jit"
	"github.com/weft/weft/internal/kernel/jit/amd64"
)

// nativeMachine returns the instruction set of this processor, or nil. Every
// processor with AVX2 and FMA has F16C too.
func nativeMachine() func() jit.Machine {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return amd64.New
	}
	return nil
}
