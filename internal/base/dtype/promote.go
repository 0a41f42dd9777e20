package dtype

import "github.com/weft/weft/internal/base/fault"

// Promote returns the least type that all the given types convert to, in JAX's
// lattice. The result does not depend on their order.
func Promote(types ...Type) (Type, error) {
	var integer, float, text Type
	for _, t := range types {
		switch {
		case t == String:
			text = t
		case !t.IsFloat():
			integer = joinIntegers(integer, t)
		case float.IsHalf() && t.IsHalf() && t != float:
			float = Float32
		default:
			float = max(float, t)
		}
	}
	// Integers yield to any float, even where they would join in float64.
	number := float
	if number == Invalid {
		number = integer
	}
	if text == Invalid {
		return number, nil
	}
	if number != Invalid {
		return Invalid, fault.New(fault.DType, "cannot mix string with %s", number)
	}
	return String, nil
}

func joinIntegers(a, b Type) Type {
	signed, unsigned := min(a, b), max(a, b)
	switch {
	case !signed.IsSigned() || !unsigned.IsUnsigned():
		return max(a, b)
	case unsigned == Uint64:
		return Float64
	default:
		return max(signed, Int16+unsigned-Uint8)
	}
}

// WithBare returns the type of an operation between a tensor of type t and a
// bare number of type bare, which never widens a tensor of its own kind.
func (t Type) WithBare(bare Type) (Type, error) {
	switch {
	case t == String || bare == String:
		return Promote(t, bare)
	case bare.IsFloat():
		return t.Partner(), nil
	case t == Bool && bare.IsInteger():
		return Int64, nil
	default:
		return t, nil
	}
}

// Partner returns the float type in which division and the float-only
// functions of t are computed.
func (t Type) Partner() Type {
	switch {
	case t.IsFloat() || t == String || t == Invalid:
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

// Wide returns the type in which arithmetic on t is carried out: t itself, or
// the 32-bit type of its kind if t is a narrower number.
func (t Type) Wide() Type {
	switch t {
	case Int8, Int16:
		return Int32
	case Uint8, Uint16:
		return Uint32
	case Float16, BFloat16:
		return Float32
	default:
		return t
	}
}
