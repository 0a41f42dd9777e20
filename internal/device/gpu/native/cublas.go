//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package native

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device/gpu"
)

type cublasStatus int32

type gemm[T float32 | float64] func(handle uintptr, transposeA, transposeB, m, n, k int32,
	alpha *T, a uintptr, leadingA int32, batchA int64, b uintptr, leadingB int32, batchB int64,
	beta *T, c uintptr, leadingC int32, batchC int64, batch int32) cublasStatus

type cublasAPI struct {
	Create          func(handle *uintptr) cublasStatus `c:"cublasCreate_v2"`
	GetStatusString func(status cublasStatus) string   `c:"cublasGetStatusString"`
	Sgemm           gemm[float32]                      `c:"cublasSgemmStridedBatched"`
	Dgemm           gemm[float64]                      `c:"cublasDgemmStridedBatched"`
}

const (
	cublasAllocFailed = 3
	cublasAsItIs      = 0
	cublasTransposed  = 1
)

var loadCuBLAS = bound[cublasAPI](library{title: "cuBLAS", folderVariable: toolkitVariable, files: map[string][]string{
	"linux":   {"libcublas.so.13", "libcublas.so.12", "libcublas.so"},
	"windows": {"cublas64_13.dll", "cublas64_12.dll"},
}})

// cublas is a CUDA driver that is a [gpu.Multiplier]. In its default mode cuBLAS
// keeps float32's precision, and gives the same result on each run.
type cublas struct {
	*cuda
	blas   *cublasAPI
	handle uintptr
}

// withCuBLAS adds cuBLAS to a driver if it is there and starts. The device's
// description tells which is the case.
func withCuBLAS(d *cuda) gpu.Driver {
	api, err := loadCuBLAS()
	b := &cublas{cuda: d, blas: api}
	if err != nil || b.call(func() cublasStatus { return api.Create(&b.handle) }) != nil {
		d.info.Description += ", no cuBLAS"
		return d
	}
	d.info.Description += ", cuBLAS"
	return b
}

func (b *cublas) call(f func() cublasStatus) error {
	var status cublasStatus
	err := b.enter(func() cuResult {
		status = f()
		return 0
	})
	switch status {
	case 0:
		return err
	case cublasAllocFailed:
		return fault.New(fault.Limit, "cuBLAS is out of memory")
	default:
		return fault.New(fault.Device, "cuBLAS error %d: %s", status, b.blas.GetStatusString(status))
	}
}

func (b *cublas) Multiply(g *gpu.Gemm, out, left, right gpu.Memory) error {
	return b.call(func() cublasStatus {
		if g.Type == dtype.Float64 {
			return b.blas.Dgemm.apply(b.handle, g, out, left, right)
		}
		return b.blas.Sgemm.apply(b.handle, g, out, left, right)
	})
}

func (f gemm[T]) apply(handle uintptr, g *gpu.Gemm, c, a, b gpu.Memory) cublasStatus {
	address := func(base gpu.Memory, m gpu.Matrix) uintptr { return uintptr(base) + uintptr(m.Offset*g.Type.Size()) }
	operation := map[bool]int32{false: cublasAsItIs, true: cublasTransposed}
	alpha, beta := T(1), T(0) // With a beta of zero, C is not read.
	return f(handle, operation[g.A.Transposed], operation[g.B.Transposed], int32(g.M), int32(g.N), int32(g.K),
		&alpha, address(a, g.A), int32(g.A.Leading), int64(g.A.Batch),
		address(b, g.B), int32(g.B.Leading), int64(g.B.Batch),
		&beta, address(c, g.C), int32(g.C.Leading), int64(g.C.Batch), int32(g.Batch))
}
