package weft

import "github.com/weft/weft/internal/op"

// Interp returns the values at t of the straight lines through the points (xp[i], fp[i]), as
// floats. xp must ascend. Beyond its ends the values are those at the ends.
func (t *Tensor) Interp(xp, fp any) *Tensor { return apply(&op.Interp, t, xp, fp) }

// PolyVal returns the values at x of a polynomial, whose coefficients run from the highest power down.
func PolyVal(coefficients, x any) *Tensor { return apply(&op.PolyVal, coefficients, x) }

// Trapezoid returns the integral along an axis by the trapezoidal rule, as a float. spacing is the
// distance between neighbours, or a vector of their coordinates, or nil for 1.
func (t *Tensor) Trapezoid(spacing any, axis int) *Tensor {
	if spacing == nil || operand(spacing).Rank() == 0 {
		return apply(&op.Trapezoid, t, nil, spacing, axis)
	}
	return apply(&op.Trapezoid, t, spacing, nil, axis)
}

// CentralDiff estimates the slope along an axis at each element from its neighbours, or at an end from
// the only one. It is NumPy's gradient. spacing is as for [Tensor.Trapezoid].
func (t *Tensor) CentralDiff(spacing any, axis int) *Tensor {
	if spacing == nil {
		spacing = 1
	}
	return apply(&op.NumericalGradient, t, []any{spacing}, axis)
}

// ConvolveMode says which part of a convolution to keep.
type ConvolveMode string

// The modes.
const (
	ConvolveFull  ConvolveMode = "full"  // Wherever the vectors overlap.
	ConvolveSame  ConvolveMode = "same"  // The middle, with the length of the longer vector.
	ConvolveValid ConvolveMode = "valid" // Where they overlap wholly.
)

// Convolve returns the convolution of the vectors t and v, in their common type. The longer is
// padded with zeros, so an infinity in the shorter gives NaN where it meets those.
func (t *Tensor) Convolve(v any, mode ConvolveMode) *Tensor {
	return apply(&op.Convolve, t, v, string(mode))
}
