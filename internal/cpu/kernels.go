package cpu

import (
	"sync"

	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/portable"
)

type kernels struct{ instructionTime float64 }

var portableKernels = sync.OnceValue(func() *kernels { return &kernels{instructionTime: 0.6} })
var nativeKernels = portableKernels

func (k *kernels) Name() string                         { return "plain Go" }
func (k *kernels) loop(spec *kernel.Loop) kernel.Kernel { return portable.Compile(spec) }

type transposer struct {
	Side int
	Run  func(f *kernel.Frame, dst, src kernel.Operand, rows, cols int)
}

func (k *kernels) transposer(int) *transposer { return nil }
