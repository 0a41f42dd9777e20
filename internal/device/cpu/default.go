package cpu

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/device"
)

var (
	usual  = sync.OnceValue(func() *Device { return open("cpu", nativeKernels(), device.Options{}) })
	chosen atomic.Pointer[Device]
)

// Default returns the device for work that has not been given one.
func Default() *Device {
	if d := chosen.Load(); d != nil {
		return d
	}
	return usual()
}

// MakeDefault implements [device.Host].
func (d *Device) MakeDefault() { chosen.Store(d) }
