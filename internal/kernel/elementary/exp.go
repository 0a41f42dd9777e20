package elementary

import (
	"math"

	"github.com/weft/weft/internal/kernel"
)

// ln2Parts splits ln 2 so that the high part times any exponent is exact.
func ln2Parts(x kernel.Value) (high, low float64) {
	const single, double = 0x1.62e4p-1, 0x1.62e42fefa4p-1
	return pick(x, single, double), pick(x, math.Ln2-single, math.Ln2-double)
}

// nearest returns the integer n nearest to x·factor, and bits whose low end
// holds n + bias.
func nearest(x kernel.Value, factor float64, bias int) (n, biased kernel.Value) {
	offset := rounder(x) + float64(bias)
	sum := x.FMA(factor, offset)
	return sum.Sub(offset), toBits(sum)
}

// twoTo returns the float with the given exponent field, which is 0 for 0.
func twoTo(biased kernel.Value) kernel.Value { return fromBits(biased.Shl(fractionBits(biased))) }

// scale returns x·2^n from n plus twice the exponent bias. It takes two steps,
// so that the result may be denormal or overflow.
func scale(x, biased kernel.Value) kernel.Value {
	half := biased.Shr(1)
	return x.Mul(twoTo(half)).Mul(twoTo(biased.Sub(half)))
}

// minusLn2 returns x - n·times·ln 2, where times is a power of two.
func minusLn2(x, n kernel.Value, times float64) kernel.Value {
	high, low := ln2Parts(x)
	return n.FMA(-times*low, n.FMA(-times*high, x))
}

// expFloor is the argument at which the factors that scale an exponential are
// exactly 0. Clamping there spares very negative arguments a slow underflow.
func expFloor(x kernel.Value) float64 { return -2 * math.Ln2 * float64(exponentBias(x)) }

// expCeiling is an argument at which even half the exponential overflows.
func expCeiling(x kernel.Value) float64 { return pick(x, 90.0, 711) }

// expFactors returns two floats whose product is e^x, for x between expFloor
// and expCeiling. Reducing by 2 ln 2 lets one power of two serve in both, which
// saves more than the longer polynomial costs.
func expFactors(x kernel.Value) (rest, power kernel.Value) {
	n, biased := nearest(x, math.Log2E/2, exponentBias(x))
	power = twoTo(biased)
	return expWide.at(minusLn2(x, n, 2)).Mul(power), power
}

// Exp returns e^x.
func Exp(x kernel.Value) kernel.Value {
	rest, power := expFactors(clamp(x, expFloor(x), expCeiling(x)))
	return rest.Mul(power)
}

// decay returns e^-|x|.
func decay(x kernel.Value) kernel.Value {
	rest, power := expFactors(atLeast(x.Or(math.Copysign(0, -1)), expFloor(x)))
	return rest.Mul(power)
}

// Exp2 returns 2^x.
func Exp2(x kernel.Value) kernel.Value {
	x = clamp(x, expFloor(x)/math.Ln2, expCeiling(x)/math.Ln2)
	n, biased := nearest(x, 1, 2*exponentBias(x))
	r := x.Sub(n).Mul(math.Ln2)
	return scale(expTail.tail(r).Add(1), biased)
}

// Expm1 returns e^x - 1.
func Expm1(x kernel.Value) kernel.Value {
	c := clamp(x, -40, pick(x, 89, 710.0))
	// Half of 2^n is finite wherever the result is.
	n, biased := nearest(c, math.Log2E, exponentBias(x)-1)
	power := twoTo(biased)
	half := power.FMA(expTail.tail(minusLn2(c, n, 1)), power.Sub(0.5))
	return x.Abs().Lt(0x1p-60).Select(x, half.Add(half))
}

// halfExp returns e^a / 2 for a ≥ 0, which is finite for longer than e^a.
func halfExp(a kernel.Value) kernel.Value {
	rest, power := expFactors(atMost(a, expCeiling(a)))
	return rest.Mul(power.Mul(0.5))
}

// Sinh returns the hyperbolic sine.
func Sinh(x kernel.Value) kernel.Value {
	a := x.Abs()
	h := halfExp(a)
	return withSign(a.Lt(1).Select(sinhOdd.odd(a), h.Sub(x.Like(0.25).Div(h))), x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x kernel.Value) kernel.Value {
	h := halfExp(x.Abs())
	return h.Add(x.Like(0.25).Div(h))
}

// Tanh returns the hyperbolic tangent.
func Tanh(x kernel.Value) kernel.Value {
	// This is m/(m+2) for m = e^2|x| - 1. The quotient damps the error of m as m
	// grows, so ln 2 needs no low part.
	a := atMost(x.Add(x).Abs(), 40)
	n, biased := nearest(a, math.Log2E, exponentBias(x))
	power := twoTo(biased)
	m := power.FMA(expTail.tail(n.FMA(-math.Ln2, a)), power.Sub(1))
	return withSign(m.Div(m.Add(2)), x)
}

// Sigmoid returns 1 / (1 + e^-x).
func Sigmoid(x kernel.Value) kernel.Value {
	e := decay(x)
	return x.Lt(0).Select(e, 1).Div(e.Add(1))
}
