package op

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The logical and bitwise ops.
var And, Or, Xor, Not, BitAnd, BitOr, BitXor, BitNot, ShiftLeft, ShiftRight graph.Op

func init() {
	binary(&And, definition{Name: "logical_and", Doc: "Whether both x1 and x2 are nonzero."}, logical, method(lane.And))
	binary(&Or, definition{Name: "logical_or", Doc: "Whether x1 or x2 is nonzero."}, logical, method(lane.Or))
	binary(&Xor, definition{Name: "logical_xor", Doc: "Whether just one of x1 and x2 is nonzero."},
		logical, method(lane.Xor))
	unary(&Not, definition{Name: "logical_not", Doc: "Whether x is zero."}, logical, lane.Not, nil)

	bits := dtype.Bools | dtype.Integers
	binary(&BitAnd, definition{Name: "bitwise_and", Doc: "x1 & x2.", Types: bits}, same, method(lane.And))
	binary(&BitOr, definition{Name: "bitwise_or", Doc: "x1 | x2.", Types: bits}, same, method(lane.Or))
	binary(&BitXor, definition{Name: "bitwise_xor", Doc: "x1 ^ x2.", Types: bits}, same, method(lane.Xor))
	unary(&BitNot, definition{
		Name: "bitwise_invert", Synonyms: synonyms("invert", "bitwise_not"),
		Doc:   "~x.",
		Types: bits,
	}, same, lane.Not, nil)
	binary(&ShiftLeft, definition{
		Name: "bitwise_left_shift", Synonyms: synonyms("left_shift"), Types: bits,
		Doc: "x1 << x2. A count that is negative or too large shifts every bit out.",
	}, counting, func(a, b lane) lane { return inWidth(b).Select(a.Shl(b), 0) })
	binary(&ShiftRight, definition{
		Name: "bitwise_right_shift", Synonyms: synonyms("right_shift"), Types: bits,
		Doc: "x1 >> x2, keeping the sign. A count that is negative or too large shifts every bit out.",
	}, counting, func(a, b lane) lane {
		if a.Type().IsUnsigned() {
			return inWidth(b).Select(a.Shr(b), 0)
		}
		return a.Shr(inWidth(b).Select(b, a.Type().Bits()-1))
	})
}

// inWidth reports whether a shift count is one that the kernel IR defines.
func inWidth(count lane) lane { return count.And(-count.Type().Bits()).Eq(0) }
