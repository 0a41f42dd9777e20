package array

import "github.com/weft/weft/internal/base/dtype"

// Get returns the element at an offset of a host buffer, as a bool, an int64, a
// uint64, a float64, a complex128 or a string.
func (a Array) Get(offset int) any {
	switch t := a.DType; {
	case t == dtype.Bool:
		return *(*bool)(a.At(offset))
	case t == dtype.String:
		return *(*string)(a.At(offset))
	case t.IsFloat():
		return a.Float(offset)
	case t == dtype.Complex64:
		return complex128(*(*complex64)(a.At(offset)))
	case t == dtype.Complex128:
		return *(*complex128)(a.At(offset))
	case t.IsUnsigned():
		return uint64(a.Int(offset))
	default:
		return a.Int(offset)
	}
}

// Int returns the bool or integer at an offset. A uint64 wraps.
func (a Array) Int(offset int) int64 {
	switch p := a.At(offset); a.DType {
	case dtype.Int8:
		return int64(*(*int8)(p))
	case dtype.Int16:
		return int64(*(*int16)(p))
	case dtype.Int32:
		return int64(*(*int32)(p))
	case dtype.Bool, dtype.Uint8:
		return int64(*(*uint8)(p))
	case dtype.Uint16:
		return int64(*(*uint16)(p))
	case dtype.Uint32:
		return int64(*(*uint32)(p))
	default:
		return *(*int64)(p)
	}
}

// Float returns the bool or real number at an offset, rounded to float64.
func (a Array) Float(offset int) float64 {
	switch p := a.At(offset); a.DType {
	case dtype.Float16, dtype.BFloat16:
		return float64(dtype.HalfToFloat32(a.DType, *(*uint16)(p)))
	case dtype.Float32:
		return float64(*(*float32)(p))
	case dtype.Float64:
		return *(*float64)(p)
	case dtype.Uint64:
		return float64(*(*uint64)(p))
	default:
		if a.DType.IsFloat8() {
			return float64(dtype.Float8ToFloat32(a.DType, *(*uint8)(p)))
		}
		return float64(a.Int(offset))
	}
}

// Set stores at an offset a value of a Go type that [Array.Get] returns. A
// string or a complex128 goes only into an array of its kind, and a float64 into no integer.
func (a Array) Set(offset int, value any) {
	switch v := value.(type) {
	case bool:
		var n uint8
		if v {
			n = 1
		}
		setNumber(a, offset, n)
	case int64:
		setNumber(a, offset, v)
	case uint64:
		setNumber(a, offset, v)
	case float64:
		setNumber(a, offset, v)
	case complex128:
		parts := Array{DType: a.DType.Real(), Storage: a.Storage}
		setNumber(parts, 2*offset, real(v))
		setNumber(parts, 2*offset+1, imag(v))
	case string:
		*(*string)(a.At(offset)) = v
	}
}

func setNumber[T uint8 | int64 | uint64 | float64](a Array, offset int, v T) {
	switch p := a.At(offset); a.DType {
	case dtype.Bool:
		*(*bool)(p) = v != 0
	case dtype.Int8, dtype.Uint8:
		*(*uint8)(p) = uint8(v)
	case dtype.Int16, dtype.Uint16:
		*(*uint16)(p) = uint16(v)
	case dtype.Int32, dtype.Uint32:
		*(*uint32)(p) = uint32(v)
	case dtype.Int64, dtype.Uint64:
		*(*uint64)(p) = uint64(v)
	case dtype.Float16, dtype.BFloat16:
		*(*uint16)(p) = dtype.HalfFromFloat64(a.DType, float64(v))
	case dtype.Float32:
		*(*float32)(p) = float32(v)
	case dtype.Float64:
		*(*float64)(p) = float64(v)
	case dtype.Complex64:
		*(*complex64)(p) = complex(float32(v), 0)
	case dtype.Complex128:
		*(*complex128)(p) = complex(float64(v), 0)
	default:
		if a.DType.IsFloat8() {
			*(*uint8)(p) = dtype.Float8FromFloat64(a.DType, float64(v))
		}
	}
}

// Scalar returns the rank-0 array of type t that [Array.Set] makes of value.
func Scalar(t dtype.Type, value any) Array {
	a := Array{DType: t, Storage: Alloc(t, 1)}
	a.Set(0, value)
	return a
}
