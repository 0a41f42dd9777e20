package factor

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
)

// scalar is the types of elements. Their sizes tell them apart, which costs nothing at run time.
// The functions here call no other generic one, since Go would then not inline them.
type scalar interface{ float32 | float64 | complex128 }

func isComplex[T scalar]() bool { return unsafe.Sizeof(T(0)) == 16 }

func typeOf[T scalar]() dtype.Type { return array.TypeOf(reflect.TypeFor[T]()) }

// epsilon returns the distance from 1 to the next number.
func epsilon[T scalar]() float64 {
	if unsafe.Sizeof(T(0)) == 4 {
		return 0x1p-23
	}
	return 0x1p-52
}

func realOf[T scalar](x T) float64 {
	if unsafe.Sizeof(x) == 4 {
		return float64(*(*float32)(unsafe.Pointer(&x)))
	}
	return *(*float64)(unsafe.Pointer(&x))
}

func imagOf[T scalar](x T) float64 {
	if unsafe.Sizeof(x) == 16 {
		return imag(*(*complex128)(unsafe.Pointer(&x)))
	}
	return 0
}

// number returns the scalar with the given parts. A real one has no use for the second.
func number[T scalar](re, im float64) (x T) {
	switch unsafe.Sizeof(x) {
	case 4:
		*(*float32)(unsafe.Pointer(&x)) = float32(re)
	case 16:
		*(*complex128)(unsafe.Pointer(&x)) = complex(re, im)
	default:
		*(*float64)(unsafe.Pointer(&x)) = re
	}
	return x
}

func conjugate[T scalar](x T) T {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= -1
	}
	return x
}

// size returns the sum of the magnitudes of the parts, which is near enough to the modulus to compare by.
func size[T scalar](x T) float64 {
	switch p := unsafe.Pointer(&x); unsafe.Sizeof(x) {
	case 4:
		return math.Abs(float64(*(*float32)(p)))
	case 8:
		return math.Abs(*(*float64)(p))
	default:
		return math.Abs((*[2]float64)(p)[0]) + math.Abs((*[2]float64)(p)[1])
	}
}
