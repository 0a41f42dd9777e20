// Package dtype defines the element types and how they promote.
package dtype

import (
	"slices"
	"strings"
	"unsafe"
)

// Type is an element type.
type Type uint8

// The element types. Invalid stands for a type that is not known.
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
)

var names = [...]string{
	"invalid", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"float16", "bfloat16", "float32", "float64", "string",
}

var sizes = [...]int{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, int(unsafe.Sizeof(""))}

// Parse returns the type that NumPy calls name.
func Parse(name string) (Type, bool) {
	i := slices.Index(names[1:], name)
	return Type(i + 1), i >= 0
}

func (t Type) String() string {
	if !t.Valid() {
		return names[Invalid]
	}
	return names[t]
}

// Valid reports whether t is one of the element types.
func (t Type) Valid() bool { return t >= Bool && t <= String }

// Size returns the bytes that one element occupies.
func (t Type) Size() int { return sizes[t] }

// Bits returns the width of a numeric type.
func (t Type) Bits() int { return 8 * sizes[t] }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return Signed.Has(t) }

// IsUnsigned reports whether t is an unsigned integer type.
func (t Type) IsUnsigned() bool { return Unsigned.Has(t) }

// IsInteger reports whether t is a signed or unsigned integer type.
func (t Type) IsInteger() bool { return Integers.Has(t) }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return Floats.Has(t) }

// IsHalf reports whether t is float16 or bfloat16.
func (t Type) IsHalf() bool { return t == Float16 || t == BFloat16 }

// Range returns the least and the greatest value of an integer type.
func (t Type) Range() (least int64, greatest uint64) {
	if t.IsSigned() {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, ^uint64(0) >> (64 - t.Bits())
}

// Set is a set of types.
type Set uint16

// The sets that ops accept.
const (
	Bools    Set = 1 << Bool
	Signed   Set = 1<<Int8 | 1<<Int16 | 1<<Int32 | 1<<Int64
	Unsigned Set = 1<<Uint8 | 1<<Uint16 | 1<<Uint32 | 1<<Uint64
	Floats   Set = 1<<Float16 | 1<<BFloat16 | 1<<Float32 | 1<<Float64
	Strings  Set = 1 << String
	Integers     = Signed | Unsigned
	Numbers      = Integers | Floats
	Numeric      = Numbers | Bools
	All          = Numeric | Strings
)

// Has reports whether t is in the set.
func (s Set) Has(t Type) bool { return s>>t&1 != 0 }

// Types lists the members of the set.
func (s Set) Types() []Type {
	var types []Type
	for t := Bool; t <= String; t++ {
		if s.Has(t) {
			types = append(types, t)
		}
	}
	return types
}

// String describes the set by its families, as in "bool, integers, floats".
func (s Set) String() string {
	var words []string
	for _, family := range []struct {
		set  Set
		name string
	}{{Bools, "bool"}, {Integers, "integers"}, {Floats, "floats"}} {
		if s&family.set == family.set {
			words = append(words, family.name)
			s &^= family.set
		}
	}
	for _, t := range s.Types() {
		words = append(words, t.String())
	}
	return strings.Join(words, ", ")
}
