package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/weft/weft/internal/kernel/jit"
	"github.com/weft/weft/internal/kernel/jit/amd64"
)

// nativeMachine returns the instruction set of this processor, or nil. Every
// processor with AVX2 and FMA has F16C too.
func nativeMachine() func() jit.Machine {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return nil
	case x.HasAVXVNNI:
		return amd64.VexVNNI.New
	case x.HasAVX512VNNI && x.HasAVX512VL:
		return amd64.EvexVNNI.New
	default:
		return amd64.New
	}
}
