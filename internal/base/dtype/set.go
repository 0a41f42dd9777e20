package dtype

import "strings"

// Set is a set of types.
type Set uint64

// This does not compile once there are more types than a Set has bits.
const _ Set = 1 << (Count - 1)

// The sets that ops accept.
var (
	Bools    = setOf(boolean)
	Signed   = setOf(signed)
	Unsigned = setOf(unsigned)
	Floats   = setOf(float)
	Strings  = setOf(text)
	Integers = Signed | Unsigned
	Numbers  = Integers | Floats
	Numeric  = Numbers | Bools
	All      = Numeric | Strings

	// Kernels know no complex numbers, so the sets above have none.
	Complexes = setOf(pair)

	Float8s Set = 1<<Float8E4M3FN | 1<<Float8E4M3FNUZ | 1<<Float8E5M2 | 1<<Float8E5M2FNUZ | 1<<Float8E8M0
)

func setOf(k kind) (s Set) {
	for t := range Type(Count) {
		if table[t].kind == k {
			s |= 1 << t
		}
	}
	return s
}

// Has reports whether t is in the set.
func (s Set) Has(t Type) bool { return s>>t&1 != 0 }

// Types lists the members of the set.
func (s Set) Types() []Type {
	var types []Type
	for t := range Type(Count) {
		if t.Valid() && s.Has(t) {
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
	}{{Bools, "bool"}, {Integers, "integers"}, {Floats, "floats"}, {Complexes, "complex"}} {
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
