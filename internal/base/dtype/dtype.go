// Package dtype defines the element types and how they promote.
package dtype

import (
	"cmp"
	"math"
	"unsafe"
)

// Type is an element type.
type Type uint8

// The element types. Invalid stands for a type that is not known. Their numbers are
// public, so a new type goes at the end, with a row in the table. Their order means nothing.
const (
	Invalid Type = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	String
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Float8E8M0
	Complex64
	Complex128

	// Count is one more than the last type, for arrays that are indexed by type.
	Count = iota
)

// kind is a family of types.
type kind uint8

const (
	boolean kind = iota + 1
	signed
	unsigned
	float
	text
	pair // A complex number: two floats, of which the real part comes first.
)

// row is all that this package knows of a type.
type row struct {
	name string
	size uint8
	kind kind
	wide Type
	// The bits of a magnitude or a significand, and of an exponent. They decide which
	// types hold the values of which others, and so how types promote.
	digits, exponent uint8
}

// table has a row for every Type, valid or not, so that no lookup checks a bound.
var table = [math.MaxUint8 + 1]row{
	Bool:     {"bool", 1, boolean, Bool, 1, 0},
	Int8:     {"int8", 1, signed, Int32, 7, 0},
	Int16:    {"int16", 2, signed, Int32, 15, 0},
	Int32:    {"int32", 4, signed, Int32, 31, 0},
	Int64:    {"int64", 8, signed, Int64, 63, 0},
	Uint8:    {"uint8", 1, unsigned, Uint32, 8, 0},
	Uint16:   {"uint16", 2, unsigned, Uint32, 16, 0},
	Uint32:   {"uint32", 4, unsigned, Uint32, 32, 0},
	Uint64:   {"uint64", 8, unsigned, Uint64, 64, 0},
	Float16:  {"float16", 2, float, Float32, 11, 5},
	BFloat16: {"bfloat16", 2, float, Float32, 8, 8},
	Float32:  {"float32", 4, float, Float32, 24, 8},
	Float64:  {"float64", 8, float, Float64, 53, 11},
	String:   {"string", uint8(unsafe.Sizeof("")), text, String, 0, 0},

	Float8E4M3FN:   {"float8e4m3fn", 1, float, Float32, 4, 4},
	Float8E4M3FNUZ: {"float8e4m3fnuz", 1, float, Float32, 4, 4},
	Float8E5M2:     {"float8e5m2", 1, float, Float32, 3, 5},
	Float8E5M2FNUZ: {"float8e5m2fnuz", 1, float, Float32, 3, 5},
	Float8E8M0:     {"float8e8m0", 1, float, Float32, 1, 8},

	Complex64:  {"complex64", 8, pair, Complex64, 24, 8},
	Complex128: {"complex128", 16, pair, Complex128, 53, 11},
}

// Parse returns the type that NumPy calls name, or ONNX if it is a float8.
func Parse(name string) (Type, bool) {
	for t := range Type(Count) {
		if t.Valid() && table[t].name == name {
			return t, true
		}
	}
	return Invalid, false
}

func (t Type) String() string { return cmp.Or(table[t].name, "invalid") }

// Valid reports whether t is one of the element types.
func (t Type) Valid() bool { return table[t].kind != 0 }

// Size returns the bytes that one element occupies.
func (t Type) Size() int { return int(table[t].size) }

// Bits returns the width of a numeric type.
func (t Type) Bits() int { return 8 * t.Size() }

// Wide returns the type in which arithmetic on t is carried out: t itself, or
// the 32-bit type of its kind if t is a narrower number.
func (t Type) Wide() Type { return table[t].wide }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return table[t].kind == signed }

// IsUnsigned reports whether t is an unsigned integer type.
func (t Type) IsUnsigned() bool { return table[t].kind == unsigned }

// IsInteger reports whether t is a signed or unsigned integer type.
func (t Type) IsInteger() bool { return t.IsSigned() || t.IsUnsigned() }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return table[t].kind == float }

// IsComplex reports whether t is complex64 or complex128.
func (t Type) IsComplex() bool { return table[t].kind == pair }

// IsInexact reports whether t is a float or a complex type, and so can have a gradient.
func (t Type) IsInexact() bool { return t.IsFloat() || t.IsComplex() }

// Real returns the type of the parts of a complex type, and any other type as it is.
func (t Type) Real() Type {
	switch t {
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	default:
		return t
	}
}

// Complex returns the least complex type that a numeric type promotes to by itself.
func (t Type) Complex() Type {
	if t.Partner().Real() == Float64 {
		return Complex128
	}
	return Complex64
}

// IsHalf reports whether t is float16 or bfloat16.
func (t Type) IsHalf() bool { return t == Float16 || t == BFloat16 }

// IsFloat8 reports whether t is a float of one byte.
func (t Type) IsFloat8() bool { return Float8s.Has(t) }

// IsNarrowFloat reports whether t is a float that is computed in float32 and then rounded.
func (t Type) IsNarrowFloat() bool { return t.IsFloat() && t.Size() < 4 }

// Digits returns the bits of a magnitude, or of a significand with its leading one.
func (t Type) Digits() int { return int(table[t].digits) }

// Range returns the least and the greatest value of an integer type.
func (t Type) Range() (least int64, greatest uint64) {
	if t.IsSigned() {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, ^uint64(0) >> (64 - t.Bits())
}
