//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu

import (
	"github.com/weft/weft/internal/device/gpu"
	"github.com/weft/weft/internal/device/gpu/native"
)

func init() {
	gpu.Register("cuda", native.CountCUDA, native.OpenCUDA)
	gpu.Register("opencl", native.CountOpenCL, native.OpenOpenCL)
}
