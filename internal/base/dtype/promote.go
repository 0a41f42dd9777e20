package dtype

import (
	"cmp"

	"github.com/weft/weft/internal/base/fault"
)

// Promote returns the least type that all the given types convert to, in JAX's
// lattice. The result does not depend on their order.
func Promote(types ...Type) (Type, error) {
	var integer, floating, float8 Type
	hasString := false
	for _, t := range types {
		switch {
		case t == String:
			hasString = true
		case t.IsFloat8():
			float8 = Join(float8, t)
		case t.IsInexact():
			floating = Join(floating, t)
		default:
			integer = Join(integer, t)
		}
	}
	// Integers yield to any float, even where they would join in float64.
	number := cmp.Or(Join(floating, float8), integer)
	if !hasString {
		return number, nil
	}
	if number != Invalid {
		return Invalid, fault.New(fault.DType, "cannot mix string with %s", number)
	}
	return String, nil
}

// Join is [Promote] for two types that are not strings. Either may be Invalid, which
// yields to the other.
func Join(a, b Type) Type {
	switch {
	case a == b || b == Invalid:
		return a
	case a == Invalid:
		return b
	case a.IsComplex() || b.IsComplex():
		return Join(a.Real(), b.Real()).Complex()
	case a.holds(b):
		return a
	case b.holds(a):
		return b
	case a.IsFloat8() && b.IsFloat8():
		return Float32 // Neither half float is the lesser.
	}
	least := Float64 // No integer holds both a uint64 and a negative number.
	for t := range Type(Count) {
		if t.IsFloat() == a.IsFloat() && t.holds(a) && t.holds(b) && least.holds(t) {
			least = t
		}
	}
	return least
}

// holds reports whether u promotes to t. Any float is taken to hold any integer.
func (t Type) holds(u Type) bool {
	switch {
	case t.IsComplex() || u.IsComplex():
		return t.IsComplex() && t.Real().holds(u.Real())
	case t.IsFloat() != u.IsFloat():
		return t.IsFloat()
	case u.IsSigned() && !t.IsSigned():
		return false
	case t.IsFloat8():
		return t == u // Their ranges differ even where their widths agree.
	default:
		return table[t].digits >= table[u].digits && table[t].exponent >= table[u].exponent
	}
}

// Represents reports whether every value of u is one of t, so that a cast loses nothing.
func (t Type) Represents(u Type) bool { return t.holds(u) && t.Digits() >= u.Digits() && u != String }

// WithBare returns the type of an operation between a tensor of type t and a
// bare number of type bare, which never widens a tensor of its own kind.
func (t Type) WithBare(bare Type) (Type, error) {
	switch {
	case t == String || bare == String:
		return Promote(t, bare)
	case bare.IsComplex():
		return t.Complex(), nil
	case bare.IsFloat():
		return t.Partner(), nil
	case t == Bool && bare.IsInteger():
		return Int64, nil
	default:
		return t, nil
	}
}

// Partner returns the float or complex type in which division and the float-only
// functions of t are computed.
func (t Type) Partner() Type {
	switch {
	case t.IsInexact() || t == String || t == Invalid:
		return t
	case t.Size() == 8:
		return Float64
	default:
		return Float32
	}
}

// Total returns the type of a sum or product of elements of type t.
func (t Type) Total() Type {
	switch {
	case t.IsUnsigned():
		return Uint64
	case t.IsSigned() || t == Bool:
		return Int64
	default:
		return t
	}
}
