package weft

import "github.com/weft/weft/internal/op"

// Complex returns the numbers re + im·i. Each operand is a real *Tensor or anything that [From]
// takes, and they broadcast. The result is a [Complex128] if they promote to 64 bits.
func Complex(re, im any) *Tensor { return apply(&op.Complex, re, im) }

// Real returns the real parts: a view if t is complex, and otherwise a copy of t.
func (t *Tensor) Real() *Tensor { return apply(&op.Real, t) }

// Imag returns the imaginary parts: a view if t is complex, and otherwise zeros.
func (t *Tensor) Imag() *Tensor { return apply(&op.Imag, t) }

// Conj returns the complex conjugates, which for real numbers are a copy.
func (t *Tensor) Conj() *Tensor { return apply(&op.Conj, t) }

// Angle returns the angle to the positive real axis, from -π to π.
func (t *Tensor) Angle() *Tensor { return apply(&op.Angle, t) }
