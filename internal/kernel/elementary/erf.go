package elementary

import (
	"math"

	"github.com/weft/weft/internal/kernel"
)

// The result of [gaussian] is scaled by 2^lift, which keeps it normal until the
// true value has underflowed.
const (
	lift   = 64
	unlift = 1.0 / (1 << lift)
)

// gaussianEnd returns the a at which the power of two in [gaussian] is exactly
// 0, given the value of rest there to within ½ ln 2.
func gaussianEnd(x kernel.Value, k, rest float64) float64 {
	return math.Sqrt((float64(exponentBias(x)+lift)*math.Ln2 + rest) / k)
}

// gaussian returns 2^lift·factor·e^(-k·a² + rest), where k is a power of two.
// The square is never rounded, since the exponential would magnify its error.
func gaussian(factor, a kernel.Value, k float64, rest kernel.Value) kernel.Value {
	minus := a.Mul(-k)
	n, biased := nearest(minus.FMA(a, rest), math.Log2E, exponentBias(a)+lift)
	high, low := ln2Parts(a)
	r := n.FMA(-low, minus.FMA(a, n.Mul(-high)).Add(rest))
	return factor.FMA(expTail.tail(r), factor).Mul(twoTo(biased))
}

// liftedErfc returns 2^lift·erfc |x|.
func liftedErfc(x kernel.Value) kernel.Value {
	a := atMost(x.Abs(), gaussianEnd(x, 1, -1.15))
	v := x.Like(1).Div(a.FMA(0.5, 1))
	return gaussian(v, a, 1, erfcLog.at(a.Mul(v)))
}

// Erf returns the error function.
func Erf(x kernel.Value) kernel.Value {
	if !isSingle(x) {
		a := x.Abs()
		return withSign(a.Lt(1).Select(erfNear.odd(a), liftedErfc(x).FMA(-unlift, 1)), x)
	}
	// The larger u is, the less its error matters, so one polynomial covers the
	// whole range. By the clamp it has outgrown the 1, and the quotient is ±1.
	u := erfNear.odd(clamp(x, -5, 5))
	return u.Div(u.FMA(u, 1).Sqrt())
}

// Erfc returns 1 - erf x.
func Erfc(x kernel.Value) kernel.Value {
	return liftedErfc(x).FMA(withSign(x.Like(unlift), x), withSign(x.Like(1), x).FMA(-1, 1))
}

// Gelu returns x·Φ(x), where Φ is the standard normal distribution function.
func Gelu(x kernel.Value) kernel.Value {
	// This is max(x, 0) - |x|·Φ(-|x|), which cancels on neither side.
	a := atMost(x.Abs(), gaussianEnd(x, 0.5, -1.2))
	u := a.Div(a.FMA(21.0/32, 2))
	return gaussian(u, a, 0.5, geluLog.at(u)).FMA(-unlift, atLeast(x, math.Copysign(0, -1)))
}
