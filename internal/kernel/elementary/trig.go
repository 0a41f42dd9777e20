package elementary

import (
	"math"

	"github.com/weft/weft/internal/kernel"
)

// π in three parts. All are positive, which keeps the sign of a zero argument.
var piParts = table{
	single: []float64{0x1.921fb4p+1, 0x1.4442d0p-23, 0x1.84698ap-47},
	double: []float64{0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e09p-106},
}

// A Padé approximant: tan r = (r + r·p(r²)) / q(r²) for |r| ≤ π/4.
// Errors 1.4e-8 and 1e-18.
var (
	tanNumerator = table{
		single: []float64{0, -1.0 / 9, 1.0 / 945},
		double: []float64{0, -7.0 / 51, 1.0 / 255, -2.0 / 69615, 1.0 / 34459425},
	}
	tanDenominator = table{
		single: []float64{1, -4.0 / 9, 1.0 / 63},
		double: []float64{1, -8.0 / 17, 7.0 / 255, -4.0 / 9945, 1.0 / 765765},
	}
)

// minusPi returns x - n·times·π, where times is a power of two.
func minusPi(x, n kernel.Value, times float64) kernel.Value {
	for _, part := range pick(x, piParts.single, piParts.double) {
		x = n.FMA(-times*part, x)
	}
	return x
}

// reduced returns y, or the routine's result where x is too large for minusPi.
func reduced(f kernel.Routine, x, y kernel.Value) kernel.Value {
	return x.Abs().Gt(pick(x, 0x1p17, 0x1p40)).Call(f, x, x, y)
}

// sineFrom returns sin(x - nπ), negated if the low bit of turns is set.
func sineFrom(x, n, turns kernel.Value) kernel.Value {
	sine := clamp(sinOdd.odd(minusPi(x, n, 1)), -1, 1) // Rounding can overshoot the peak.
	return sine.Xor(fromBits(turns.Shl(x.Type().Bits() - 1)))
}

// Sin returns the sine.
func Sin(x kernel.Value) kernel.Value {
	n, turns := nearest(x, 1/math.Pi, 0)
	return reduced(kernel.Sine, x, sineFrom(x, n, turns))
}

// Cos returns the cosine.
func Cos(x kernel.Value) kernel.Value {
	n, turns := nearest(x.Abs().FMA(1/math.Pi, 0.5), 1, 0)
	return reduced(kernel.Cosine, x, sineFrom(x.Abs(), n.Sub(0.5), turns))
}

// Tan returns the tangent.
func Tan(x kernel.Value) kernel.Value {
	n, quarters := nearest(x, 2/math.Pi, 0)
	r := minusPi(x, n, 0.5)
	p, q := tanNumerator.odd(r), tanDenominator.at(r.Mul(r))
	even := quarters.And(1).Eq(0)
	return reduced(kernel.Sine, x, even.Select(p, q)).Div(reduced(kernel.Cosine, x, even.Select(q, p.Neg())))
}

// arcsine returns asin a up to a = ½. Beyond that it is far, and returns half of acos a.
func arcsine(a kernel.Value) (angle, far kernel.Value) {
	h := a.FMA(-0.5, 0.5)
	s := a.Min(h.Sqrt())
	return s.FMA(asinOdd.at(a.Mul(a).Min(h)), s), a.Gt(0.5)
}

// Asin returns the inverse sine.
func Asin(x kernel.Value) kernel.Value {
	angle, far := arcsine(x.Abs())
	return withSign(far.Select(angle.FMA(-2, math.Pi/2), angle), x)
}

// Acos returns the inverse cosine.
func Acos(x kernel.Value) kernel.Value {
	angle, far := arcsine(x.Abs())
	angle = withSign(angle, x)
	return far.Select(angle.FMA(2, x.Lt(0).Select(x.Like(math.Pi), 0)), x.Like(math.Pi/2).Sub(angle))
}

// arctangent returns the angle of a slope from 0 to 1, taken from π/2 where steep.
func arctangent(slope, steep kernel.Value) kernel.Value {
	angle := atanOdd.odd(slope)
	return steep.Select(slope.Like(math.Pi/2).Sub(angle), angle)
}

// Atan returns the inverse tangent.
func Atan(x kernel.Value) kernel.Value {
	a := x.Abs()
	return withSign(arctangent(atMost(a, 1).Div(a.Max(1)), a.Gt(1)), x)
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x kernel.Value) kernel.Value {
	rise, run := y.Abs(), x.Abs()
	// Two zeros have the slope 0, and two infinities the slope 1.
	slope := rise.Eq(run).Select(run.Eq(0).Select(run, 1), run.Min(rise).Div(rise.Max(run)))
	angle := arctangent(slope, rise.Gt(run))
	left := withSign(x.Like(1), x).Lt(0)
	return withSign(left.Select(x.Like(math.Pi).Sub(angle), angle), y)
}
