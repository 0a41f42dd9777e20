package weft

import (
	"github.com/x448/float16"

	"github.com/weft/weft/internal/base/dtype"
)

// DType is the type of a tensor's elements.
type DType uint8

// The element types.
const (
	Bool     = DType(dtype.Bool)
	Int8     = DType(dtype.Int8)
	Int16    = DType(dtype.Int16)
	Int32    = DType(dtype.Int32)
	Int64    = DType(dtype.Int64)
	Uint8    = DType(dtype.Uint8)
	Uint16   = DType(dtype.Uint16)
	Uint32   = DType(dtype.Uint32)
	Uint64   = DType(dtype.Uint64)
	Float16  = DType(dtype.Float16)
	BFloat16 = DType(dtype.BFloat16)
	Float32  = DType(dtype.Float32)
	Float64  = DType(dtype.Float64)
	String   = DType(dtype.String)

	Complex64  = DType(dtype.Complex64)
	Complex128 = DType(dtype.Complex128)
)

// The floats of one byte, as ONNX names them. They have no [Element]: cast a tensor to
// read or to make its numbers. A number that is too large for one becomes NaN, except
// in Float8E5M2, which has infinities. Float8E8M0 has only positive powers of two.
const (
	Float8E4M3FN   = DType(dtype.Float8E4M3FN)
	Float8E4M3FNUZ = DType(dtype.Float8E4M3FNUZ)
	Float8E5M2     = DType(dtype.Float8E5M2)
	Float8E5M2FNUZ = DType(dtype.Float8E5M2FNUZ)
	Float8E8M0     = DType(dtype.Float8E8M0)
)

// String returns NumPy's name for the type, such as "float32".
func (d DType) String() string { return dtype.Type(d).String() }

// Element is the Go types of elements, one for each [DType] but the floats of one byte and the
// complex types. The functions that take these also take complex64 and complex128.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		float16.Float16 | BF16 | float32 | float64 | string
}

// BF16 holds the bits of a [BFloat16] element. To make one from a number, cast a tensor.
type BF16 uint16

// Float32 returns the number that b stands for.
func (b BF16) Float32() float32 { return dtype.HalfToFloat32(dtype.BFloat16, uint16(b)) }
