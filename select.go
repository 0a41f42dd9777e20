package weft

import "github.com/weft/weft/internal/op"

// Where returns a where cond is nonzero, and b elsewhere. All three broadcast.
func Where(cond, a, b any) *Tensor { return apply(&op.Where, cond, a, b) }

// Clip limits t to the range from low to high. A nil bound is open, and NaN stays NaN.
func (t *Tensor) Clip(low, high any) *Tensor { return apply(&op.Clip, t, low, high) }

// NaNToNum returns a copy of t with numbers in the place of NaN and of each infinity. Those that
// are nil are 0 and the ends of the type's range.
func (t *Tensor) NaNToNum(nan, posInf, negInf any) *Tensor {
	return apply(&op.NanToNum, t, true, nan, posInf, negInf)
}

// Cast returns a copy of t in another type. Integers wrap. A float becomes an
// integer by truncating and saturating, and NaN becomes 0.
func (t *Tensor) Cast(d DType) *Tensor { return apply(&op.Cast, t, d) }
