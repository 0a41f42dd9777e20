package kernel

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
)

// No processor that weft knows converts float8, so that is written in the IR.

const (
	fractionBits = 23 // Of a float32.
	exponentMask = 0xff << fractionBits
	exponentBias = 127
)

// InBytes returns a program that loads and stores bytes where p has float8, and
// converts them itself.
func InBytes(p *Program) *Program {
	if !p.Output.IsFloat8() && !slices.ContainsFunc(p.Inputs, dtype.Type.IsFloat8) {
		return p
	}
	var b Builder
	inputs := make([]Value, len(p.Inputs))
	for i, t := range p.Inputs {
		if t.IsFloat8() {
			inputs[i] = b.Input(dtype.Uint8).decodeFloat8(t)
		} else {
			inputs[i] = b.InputOf(p, i)
		}
	}
	result := b.Inline(p, inputs, nil)
	if p.Output.IsFloat8() {
		return b.Finish(result.encodeFloat8(p.Output), dtype.Uint8)
	}
	return b.Finish(result, p.Output)
}

// decodeFloat8 returns the float32 that a byte stands for.
func (v Value) decodeFloat8(t dtype.Type) Value {
	if t == dtype.Float8E8M0 {
		power := v.Eq(0).Select(0x1p-127, v.Shl(fractionBits).Bitcast(dtype.Float32))
		return v.Eq(0xff).Select(math.NaN(), power)
	}
	f, code := t.Minifloat(), v.And(0x7f).Bitcast(dtype.Int32)
	normal := code.Shl(fractionBits - f.Fraction).Add((exponentBias - f.Bias) << fractionBits).Bitcast(dtype.Float32)
	magnitude := code.Lt(1<<f.Fraction).Select(code.Convert(dtype.Float32).Mul(f.Least()), normal)
	invalid := magnitude.Gt(f.Greatest)
	switch {
	case f.Infinite:
		magnitude, invalid = invalid.Select(math.Inf(1), magnitude), code.Gt(dtype.InfinityBits)
	case f.OneZero:
		invalid = v.Eq(int(f.NaNBits()))
	}
	return invalid.Select(math.NaN(), magnitude.Or(v.Shl(24).Bitcast(dtype.Float32).SignBit()))
}

// encodeFloat8 is the inverse, for a float32 that is a value of type t.
func (v Value) encodeFloat8(t dtype.Type) Value {
	if t == dtype.Float8E8M0 {
		return v.Bitcast(dtype.Uint32).Shr(fractionBits).And(0xff)
	}
	f, magnitude := t.Minifloat(), v.Abs()
	normal := magnitude.Bitcast(dtype.Int32).Shr(fractionBits - f.Fraction).Sub((exponentBias - f.Bias) << f.Fraction)
	code := magnitude.Lt(f.LeastNormal()).Select(magnitude.Mul(1/f.Least()).Convert(dtype.Int32), normal)
	if f.Infinite {
		code = code.Min(dtype.InfinityBits)
	}
	sign := v.SignBit().Bitcast(dtype.Uint32).Shr(24)
	return v.IsNaN().Select(int(f.NaNBits()), code.Bitcast(dtype.Uint32).Or(sign))
}

// roundToFloat8 is [dtype.Float8FromFloat64], with a float32 for its result.
func (v Value) roundToFloat8(t dtype.Type) Value {
	if t == dtype.Float8E8M0 {
		power := v.Bitcast(dtype.Uint32).Add(1 << (fractionBits - 1)).And(exponentMask).Bitcast(dtype.Float32)
		return v.Gt(0).And(v.Lt(0x1.8p127)).Select(v.Lt(0x1.8p-127).Select(0x1p-127, power), math.NaN())
	}
	f := t.Minifloat()
	rounded := v.Abs().Min(2*f.Greatest).RoundToDigits(f.Fraction+1, f.LeastNormal())
	beyond := math.NaN()
	if f.Infinite {
		beyond = math.Inf(1)
	}
	signed := rounded.Gt(f.Greatest).Select(beyond, rounded).CopySign(v)
	if f.OneZero {
		signed = signed.Add(0) // -0 + 0 is 0.
	}
	return v.IsNaN().Select(v, signed)
}

// RoundToDigits rounds a float32 from 0 to 2^100 to so many significant bits, ties to
// even. Below leastNormal, a power of two, the spacing stays as it is there.
func (v Value) RoundToDigits(digits int, leastNormal float64) Value {
	// A sum with a number whose last bit has that spacing does the rounding.
	large := v.And(math.Inf(1)).Max(leastNormal).Mul(math.Ldexp(1, fractionBits+1-digits))
	return v.Add(large).Sub(large)
}
