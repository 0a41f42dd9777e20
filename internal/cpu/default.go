package cpu

import "github.com/weft/weft/internal/device"

// ConfigureDefault replaces the default device with one that has these options, so
// that they also bound the reading of files and the making of constants. It is for
// a command to call before it starts any work.
func ConfigureDefault(opts device.Options) {
	d := open("cpu", nativeKernels(), opts)
	Default = func() *Device { return d }
}
