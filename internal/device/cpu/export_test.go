package cpu

import "github.com/weft/weft/internal/device"

// Generated returns the number of kernels, or families of them, that the device "cpu" holds.
func Generated() int { return nativeKernels().loops.Len() + nativeKernels().multiplies.Len() }

// Generates reports whether the device "cpu" runs generated code.
func Generates() bool { return nativeKernels() != portableKernels() }

// PanelsAtOnce returns how many panels the first call of a product's kernel takes.
func PanelsAtOnce(r device.Runner) int {
	p := r.(*runner).step.(*product)
	return (&item{product: p, end: p.group}).panelsAtOnce(0)
}

// SkipsTiling reports whether a runner goes straight to its kernel, or needs none.
func SkipsTiling(r device.Runner) bool {
	_, tiled := r.(*runner)
	return !tiled
}
