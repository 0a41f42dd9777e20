package graph

import "github.com/weft/weft/internal/device"

// Executor returns the context, the threads and the memory limit for Go code
// that a composite op runs on the data of its operands.
func (c *Call) Executor() device.Executor {
	placed, _ := DeviceOf(c.In) // The first op on operands that lie apart reports it.
	return hostOf(placed).(device.Host).Executor(c.Context())
}

// scratchFor returns a list with an entry for each element of v, within the memory limit.
func scratchFor[T int | float64](v *Value) ([]T, error) {
	if err := hostOf(v.device).(device.Host).Afford(8 * v.arr.Size()); err != nil {
		return nil, err
	}
	return make([]T, v.arr.Size()), nil
}
