//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package native

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/weft/weft/internal/base/fault"
)

const cudaDialect = `typedef double widest;
#define KERNEL extern "C" __global__ __launch_bounds__(256)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define GROUP ((uidx)blockIdx.x)
#define THREAD ((int)threadIdx.x)
#define BARRIER __syncthreads()
#define ALIGNED(n) __align__(n)
typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
#define f32_of __uint_as_float
#define f64_of(bits) __longlong_as_double((i64)(bits))
#define bits32_of __float_as_uint
#define bits64_of(f) ((u64)__double_as_longlong(f))
FUNCTION float half_to(unsigned short h) { float f; asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(h)); return f; }
FUNCTION unsigned short half_of(float f) {
	unsigned short h;
	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(f));
	return h;
}
`

// exactArithmetic makes each instruction mean what it does on the host.
var exactArithmetic = []string{"--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"}

// toolkitVariable names the folder of NVRTC and cuBLAS, which do not come with the driver.
const toolkitVariable = "WEFT_CUDA_LIB"

type nvrtcResult int32

type nvrtcAPI struct {
	GetErrorString       func(result nvrtcResult) string                                                             `c:"nvrtcGetErrorString"`
	GetNumSupportedArchs func(count *int32) nvrtcResult                                                              `c:"nvrtcGetNumSupportedArchs"`
	GetSupportedArchs    func(archs *int32) nvrtcResult                                                              `c:"nvrtcGetSupportedArchs"`
	CreateProgram        func(program *uintptr, source, name string, count int32, headers, names **byte) nvrtcResult `c:"nvrtcCreateProgram"`
	DestroyProgram       func(program *uintptr) nvrtcResult                                                          `c:"nvrtcDestroyProgram"`
	CompileProgram       func(program uintptr, count int32, options **byte) nvrtcResult                              `c:"nvrtcCompileProgram"`
	GetProgramLogSize    func(program uintptr, size *uintptr) nvrtcResult                                            `c:"nvrtcGetProgramLogSize"`
	GetProgramLog        func(program uintptr, log *byte) nvrtcResult                                                `c:"nvrtcGetProgramLog"`
	GetCUBINSize         func(program uintptr, size *uintptr) nvrtcResult                                            `c:"nvrtcGetCUBINSize"`
	GetCUBIN             func(program uintptr, cubin *byte) nvrtcResult                                              `c:"nvrtcGetCUBIN"`
	GetPTXSize           func(program uintptr, size *uintptr) nvrtcResult                                            `c:"nvrtcGetPTXSize"`
	GetPTX               func(program uintptr, ptx *byte) nvrtcResult                                                `c:"nvrtcGetPTX"`
}

var loadNVRTC = bound[nvrtcAPI](library{
	title:          "NVRTC, the CUDA compiler",
	folderVariable: toolkitVariable,
	files: map[string][]string{
		"linux":   {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"},
		"windows": {"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"},
	},
})

// NVRTC compiles source for one kind of NVIDIA GPU. It needs no driver.
type NVRTC struct {
	api *nvrtcAPI
	// arch is a compute capability, such as 90 for 9.0. If it is the GPU's own, the
	// result is machine code, which also loads in a driver that is older than NVRTC.
	// Otherwise the result is PTX, which the driver translates.
	arch  int32
	exact bool
}

// OpenNVRTC returns the compiler for a compute capability, such as 90 for 9.0.
func OpenNVRTC(arch int32) (*NVRTC, error) {
	api, err := loadNVRTC()
	if err != nil {
		return nil, err
	}
	c := &NVRTC{api: api}
	var count int32
	result := api.GetNumSupportedArchs(&count)
	known := make([]int32, count+1)
	if result == 0 {
		result = api.GetSupportedArchs(&known[0])
	}
	if result != 0 {
		return nil, c.err(result)
	}
	if c.arch = slices.Max(slices.DeleteFunc(known, func(a int32) bool { return a > arch })); c.arch == 0 {
		return nil, fault.New(fault.Device,
			"this NVRTC no longer supports compute capability %d.%d: install an older one", arch/10, arch%10)
	}
	c.exact = c.arch == arch
	return c, nil
}

func (c *NVRTC) err(result nvrtcResult) error {
	if result == 0 {
		return nil
	}
	return fault.New(fault.Device, "%s", c.api.GetErrorString(result))
}

// Compile returns the image of a module, followed by a zero.
func (c *NVRTC) Compile(source string) ([]byte, error) {
	target, size, image := "compute", c.api.GetPTXSize, c.api.GetPTX
	if c.exact {
		target, size, image = "sm", c.api.GetCUBINSize, c.api.GetCUBIN
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var options []*byte
	architecture := fmt.Sprintf("--gpu-architecture=%s_%d", target, c.arch)
	for i, option := range append([]string{architecture, "--disable-warnings"}, exactArithmetic...) {
		options = append(options, cString(option))
		pinner.Pin(options[i])
	}
	var program uintptr
	if err := c.err(c.api.CreateProgram(&program, cudaDialect+source, "weft.cu", 0, nil, nil)); err != nil {
		return nil, err
	}
	defer c.api.DestroyProgram(&program)
	if err := c.err(c.api.CompileProgram(program, int32(len(options)), &options[0])); err != nil {
		log, _ := c.fetch(program, c.api.GetProgramLogSize, c.api.GetProgramLog) // The error stands without it.
		return nil, fmt.Errorf("%w: %s", err, text(log))
	}
	return c.fetch(program, size, image)
}

func (c *NVRTC) fetch(
	program uintptr, size func(uintptr, *uintptr) nvrtcResult, get func(uintptr, *byte) nvrtcResult,
) ([]byte, error) {
	var n uintptr
	if err := c.err(size(program, &n)); err != nil {
		return nil, err
	}
	data := make([]byte, n+1)
	return data, c.err(get(program, &data[0]))
}
