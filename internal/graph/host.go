package graph

import (
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
)

// Executor returns the context, the threads and the memory limit for Go code
// that a composite op runs on the data of its operands.
func (c *Call) Executor() device.Executor {
	placed, _ := DeviceOf(c.In) // The first op on operands that lie apart reports it.
	return hostFor(placed).Executor(c.Context())
}

// hostFor returns d if it is a host, and otherwise the default one.
func hostFor(d device.Device) device.Host {
	if host, ok := d.(device.Host); ok {
		return host
	}
	return cpu.Default()
}

// scratchFor returns a list with an entry for each element of v, within the memory limit.
func scratchFor[T int | float64](v *Value) ([]T, error) {
	if err := hostFor(v.device).Afford(8 * v.arr.Size()); err != nil {
		return nil, err
	}
	return make([]T, v.arr.Size()), nil
}
