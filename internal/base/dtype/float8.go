package dtype

import "math"

// Minifloat is the format of a float8 that has a sign and a significand, which all but
// Float8E8M0 do. That one is a bare exponent, from 2^-127 to 2^127, with 0xff for NaN.
type Minifloat struct {
	Fraction int // The bits after the point.
	Bias     int
	Greatest float64
	Infinite bool // It has infinities, as IEEE 754 lays them out.
	OneZero  bool // What would be -0 is its only NaN.
}

var minifloats = [Count]Minifloat{
	Float8E4M3FN:   {Fraction: 3, Bias: 7, Greatest: 448},
	Float8E4M3FNUZ: {Fraction: 3, Bias: 8, Greatest: 240, OneZero: true},
	Float8E5M2:     {Fraction: 2, Bias: 15, Greatest: 57344, Infinite: true},
	Float8E5M2FNUZ: {Fraction: 2, Bias: 16, Greatest: 57344, OneZero: true},
}

// Minifloat returns the format of a float8 other than Float8E8M0.
func (t Type) Minifloat() Minifloat { return minifloats[t] }

// LeastNormal returns the least positive number that is not subnormal.
func (f Minifloat) LeastNormal() float64 { return math.Ldexp(1, 1-f.Bias) }

// Least returns the least positive number.
func (f Minifloat) Least() float64 { return math.Ldexp(f.LeastNormal(), -f.Fraction) }

// InfinityBits is the code of an infinity, in a format that has one.
const InfinityBits = 0x7c

// NaNBits returns the code that NaN is stored as.
func (f Minifloat) NaNBits() uint8 {
	switch {
	case f.OneZero:
		return 0x80
	case f.Infinite:
		return 0x7e
	default:
		return 0x7f
	}
}

// Float8ToFloat32 returns the value of the float8 with these bits.
func Float8ToFloat32(t Type, bits uint8) float32 {
	if t == Float8E8M0 {
		if bits == 0xff {
			return float32(math.NaN())
		}
		return float32(math.Ldexp(1, int(bits)-127))
	}
	f, code := t.Minifloat(), int(bits&0x7f)
	exponent := max(code>>f.Fraction-1, 0)
	magnitude := math.Ldexp(float64(code-exponent<<f.Fraction)*f.Least(), exponent)
	switch {
	case f.Infinite && code == InfinityBits:
		magnitude = math.Inf(1)
	case magnitude > f.Greatest || bits == f.NaNBits():
		return float32(math.NaN())
	}
	return float32(math.Copysign(magnitude, float64(int8(bits))))
}

// Float8FromFloat64 returns the bits of the float8 nearest to x. What is too large becomes
// an infinity if the type has one, and otherwise NaN.
func Float8FromFloat64(t Type, x float64) uint8 {
	if t == Float8E8M0 {
		fraction, exponent := math.Frexp(x)
		if !(x > 0 && x < 0x1.8p127) {
			return 0xff
		}
		return uint8(max(exponent+int(math.Floor(2*fraction-1.5))+127, 0))
	}
	f := t.Minifloat()
	_, exponent := math.Frexp(max(math.Abs(x), f.LeastNormal()) / f.LeastNormal())
	spacing := math.Ldexp(f.Least(), exponent-1)
	steps, sign := math.RoundToEven(math.Abs(x)/spacing), uint8(math.Float64bits(x)>>63<<7)
	switch {
	case steps == 0 && f.OneZero:
		return 0
	case steps*spacing <= f.Greatest:
		return sign | uint8((exponent-1)<<f.Fraction+int(steps))
	case f.Infinite && !math.IsNaN(x):
		return sign | InfinityBits
	default:
		return f.NaNBits()
	}
}
