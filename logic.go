package weft

import "github.com/weft/weft/internal/op"

// And reports where both t and x are nonzero.
func (t *Tensor) And(x any) *Tensor { return apply(&op.And, t, x) }

// Or reports where t or x is nonzero.
func (t *Tensor) Or(x any) *Tensor { return apply(&op.Or, t, x) }

// Xor reports where just one of t and x is nonzero.
func (t *Tensor) Xor(x any) *Tensor { return apply(&op.Xor, t, x) }

// BitAnd returns t & x.
func (t *Tensor) BitAnd(x any) *Tensor { return apply(&op.BitAnd, t, x) }

// BitOr returns t | x.
func (t *Tensor) BitOr(x any) *Tensor { return apply(&op.BitOr, t, x) }

// BitXor returns t ^ x.
func (t *Tensor) BitXor(x any) *Tensor { return apply(&op.BitXor, t, x) }

// ShiftLeft returns t << x. A count that is negative or too large shifts every bit out.
func (t *Tensor) ShiftLeft(x any) *Tensor { return apply(&op.ShiftLeft, t, x) }

// ShiftRight returns t >> x, keeping the sign. Counts are as for [Tensor.ShiftLeft].
func (t *Tensor) ShiftRight(x any) *Tensor { return apply(&op.ShiftRight, t, x) }

// Not reports where t is zero.
func (t *Tensor) Not() *Tensor { return apply(&op.Not, t) }

// BitNot inverts every bit of t.
func (t *Tensor) BitNot() *Tensor { return apply(&op.BitNot, t) }
