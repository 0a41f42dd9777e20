package weft

import "github.com/weft/weft/internal/op"

// Add returns t + x. On bools it is or.
func (t *Tensor) Add(x any) *Tensor { return apply(&op.Add, t, x) }

// Sub returns t - x.
func (t *Tensor) Sub(x any) *Tensor { return apply(&op.Sub, t, x) }

// Mul returns t * x. On bools it is and.
func (t *Tensor) Mul(x any) *Tensor { return apply(&op.Mul, t, x) }

// Div returns t / x, as a float.
func (t *Tensor) Div(x any) *Tensor { return apply(&op.Div, t, x) }

// DivNoNaN returns t / x, and 0 where x is 0.
func (t *Tensor) DivNoNaN(x any) *Tensor { return apply(&op.DivNoNaN, t, x) }

// FloorDiv returns t / x rounded down. An integer 0 in x is an error.
func (t *Tensor) FloorDiv(x any) *Tensor { return apply(&op.FloorDiv, t, x) }

// TruncDiv returns t / x rounded toward zero. An integer 0 in x is an error.
func (t *Tensor) TruncDiv(x any) *Tensor { return apply(&op.TruncDiv, t, x) }

// Remainder returns the remainder of [Tensor.FloorDiv], which has the sign of x.
func (t *Tensor) Remainder(x any) *Tensor { return apply(&op.Remainder, t, x) }

// Fmod returns the remainder of [Tensor.TruncDiv], which has the sign of t.
func (t *Tensor) Fmod(x any) *Tensor { return apply(&op.Fmod, t, x) }

// Pow returns t to the power x. A negative integer power of an integer is an error.
func (t *Tensor) Pow(x any) *Tensor { return apply(&op.Pow, t, x) }

// SquaredDifference returns (t - x) squared.
func (t *Tensor) SquaredDifference(x any) *Tensor { return apply(&op.SquaredDifference, t, x) }

// Maximum returns the greater of t and x, or NaN if either is NaN.
func (t *Tensor) Maximum(x any) *Tensor { return apply(&op.Maximum, t, x) }

// Minimum returns the lesser of t and x, or NaN if either is NaN.
func (t *Tensor) Minimum(x any) *Tensor { return apply(&op.Minimum, t, x) }

// CopySign returns the magnitude of t with the sign of x.
func (t *Tensor) CopySign(x any) *Tensor { return apply(&op.CopySign, t, x) }

// NextAfter returns the float next to t in the direction of x.
func (t *Tensor) NextAfter(x any) *Tensor { return apply(&op.NextAfter, t, x) }

// AddN returns the sum of any number of operands, which broadcast together. A
// []*Tensor stands for its members.
func AddN(xs ...any) *Tensor { return apply(&op.AddN, spread(xs)) }

// Neg returns -t.
func (t *Tensor) Neg() *Tensor { return apply(&op.Neg, t) }

// Abs returns the magnitude of t.
func (t *Tensor) Abs() *Tensor { return apply(&op.Abs, t) }

// Sign returns -1, 0 or 1 by the sign of t. NaN stays NaN.
func (t *Tensor) Sign() *Tensor { return apply(&op.Sign, t) }

// Square returns t * t.
func (t *Tensor) Square() *Tensor { return apply(&op.Square, t) }

// Reciprocal returns 1 / t, as a float.
func (t *Tensor) Reciprocal() *Tensor { return apply(&op.Reciprocal, t) }

// Floor rounds down.
func (t *Tensor) Floor() *Tensor { return apply(&op.Floor, t) }

// Ceil rounds up.
func (t *Tensor) Ceil() *Tensor { return apply(&op.Ceil, t) }

// Trunc rounds toward zero.
func (t *Tensor) Trunc() *Tensor { return apply(&op.Trunc, t) }

// Round rounds to the nearest integer, ties to even.
func (t *Tensor) Round() *Tensor { return apply(&op.Round, t) }
