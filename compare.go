package weft

import "github.com/weft/weft/internal/op"

// Equal returns t == x, as bools.
func (t *Tensor) Equal(x any) *Tensor { return apply(&op.Equal, t, x) }

// NotEqual returns t != x, as bools.
func (t *Tensor) NotEqual(x any) *Tensor { return apply(&op.NotEqual, t, x) }

// Less returns t < x, as bools.
func (t *Tensor) Less(x any) *Tensor { return apply(&op.Less, t, x) }

// LessEqual returns t <= x, as bools.
func (t *Tensor) LessEqual(x any) *Tensor { return apply(&op.LessEqual, t, x) }

// Greater returns t > x, as bools.
func (t *Tensor) Greater(x any) *Tensor { return apply(&op.Greater, t, x) }

// GreaterEqual returns t >= x, as bools.
func (t *Tensor) GreaterEqual(x any) *Tensor { return apply(&op.GreaterEqual, t, x) }

// EqualStrict is [Tensor.Equal] for operands that must have one shape.
func (t *Tensor) EqualStrict(x any) *Tensor { return apply(&op.EqualStrict, t, x) }

// NotEqualStrict is [Tensor.NotEqual] for operands that must have one shape.
func (t *Tensor) NotEqualStrict(x any) *Tensor { return apply(&op.NotEqualStrict, t, x) }

// LessStrict is [Tensor.Less] for operands that must have one shape.
func (t *Tensor) LessStrict(x any) *Tensor { return apply(&op.LessStrict, t, x) }

// LessEqualStrict is [Tensor.LessEqual] for operands that must have one shape.
func (t *Tensor) LessEqualStrict(x any) *Tensor { return apply(&op.LessEqualStrict, t, x) }

// GreaterStrict is [Tensor.Greater] for operands that must have one shape.
func (t *Tensor) GreaterStrict(x any) *Tensor { return apply(&op.GreaterStrict, t, x) }

// GreaterEqualStrict is [Tensor.GreaterEqual] for operands that must have one shape.
func (t *Tensor) GreaterEqualStrict(x any) *Tensor { return apply(&op.GreaterEqualStrict, t, x) }

// IsClose reports where t equals x, or x is finite and they differ by at most atol + rtol*|x|.
func (t *Tensor) IsClose(x any, rtol, atol float64) *Tensor {
	return apply(&op.IsClose, t, x, rtol, atol)
}

// IsNaN reports where t is NaN.
func (t *Tensor) IsNaN() *Tensor { return apply(&op.IsNaN, t) }

// IsInf reports where t is infinite.
func (t *Tensor) IsInf() *Tensor { return apply(&op.IsInf, t) }

// IsFinite reports where t is neither infinite nor NaN.
func (t *Tensor) IsFinite() *Tensor { return apply(&op.IsFinite, t) }

// SignBit reports where the sign bit of t is set.
func (t *Tensor) SignBit() *Tensor { return apply(&op.SignBit, t) }
