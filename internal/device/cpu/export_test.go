package cpu

import (
	"os"
	"sync"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Generated returns the number of kernels, or families of them, that the device "cpu" holds.
func Generated() int { return usual().kernels.loops.Len() + usual().kernels.multiplies.Len() }

// Generates reports whether the device "cpu" runs generated code.
func Generates() bool { return usual().kernels != portableKernels() }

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

// Denied returns the device "cpu" as it is once the process may map no more code.
func Denied() *Device { return altered(func(k *kernels) { k.Backend = denied{k.Backend} }) }

// Cacheless returns the device "cpu" as it is if no output stays in the caches.
var Cacheless = sync.OnceValue(func() *Device {
	return altered(func(k *kernels) { k.beyondCaches = func(int) bool { return true } })
})

// altered returns the device "cpu" with empty caches, and a change to its kernels of each width.
func altered(change func(*kernels)) *Device {
	copyOf := func(native *kernels) *kernels {
		k := newKernels(native.Backend, native.instructionTime, native.productTime)
		change(k)
		return k
	}
	native := usual().kernels
	k := copyOf(native)
	if native.narrow != native {
		k.narrow = copyOf(native.narrow)
	}
	return open("cpu", k, device.Options{})
}

// Items returns the pieces into which a product is cut.
func Items(r device.Runner) int { return r.(*runner).step.(*product).items }

// InEachSet returns the device "cpu" as it is with each instruction set that the processor has.
var InEachSet = sync.OnceValue(func() (devices []*Device) {
	for _, set := range instructionSets() {
		if set.present {
			devices = append(devices, open("cpu", set.kernels(), device.Options{}))
		}
	}
	return devices
})

type denied struct{ kernel.Backend }

func (denied) Loop(*kernel.Loop) (kernel.Kernel, error)        { return nil, os.ErrPermission }
func (denied) Multiply(kernel.Multiply) (kernel.Kernel, error) { return nil, os.ErrPermission }
func (denied) Transpose(kernel.Transpose) kernel.Kernel        { return nil }
func (denied) Shuffle(kernel.Shuffle) kernel.Kernel            { return nil }
func (denied) Exchange(int) kernel.Kernel                      { return nil }
func (denied) Butterfly(kernel.Butterfly) kernel.Kernel        { return nil }
