// Package gpu adds the devices "cuda:N" and "opencl:N" to [weft.OpenDevice].
// Import it for that effect alone:
//
//	import _ "github.com/weft/weft/gpu"
//
// It needs no cgo and no toolchain, because it loads the driver when a device is
// first listed or opened. It works on Linux, macOS and Windows, for amd64 and
// arm64, and adds nothing elsewhere. On Linux it makes the binary depend on the
// system's C library.
package gpu
