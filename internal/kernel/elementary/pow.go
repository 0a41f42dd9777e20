package elementary

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Pow returns x^y for floats. It carries more precision than it returns, so
// that a power such as 3² or 10^15 is exact.
func Pow(x, y kernel.Value) kernel.Value {
	// An infinite y acts as a huge even integer does.
	y = clamp(y, -0x1p100, 0x1p100)
	magnitude := pick(x, powSingle, powDouble)(x.Abs(), y)
	whole, half := y.Trunc().Eq(y), y.Mul(0.5)
	odd := whole.And(half.Trunc().Ne(half))
	undefined := x.Lt(0).And(x.Gt(-inf)).And(whole.Not())
	signed := odd.Select(withSign(magnitude, x), magnitude)
	return y.Eq(0).Or(x.Eq(1)).Select(1, undefined.Select(nan, signed))
}

// powSingle returns a^y for a ≥ 0, working in float64.
func powSingle(a, y kernel.Value) kernel.Value {
	e, f := decompose(a)
	e, f = logLimits(a, e).Convert(dtype.Float64), f.Convert(dtype.Float64)
	w := f.Div(f.FMA(0.5, 1))
	log := e.FMA(math.Ln2, w.FMA(horner(w.Mul(w), powLog.single), w))
	z := clamp(log.Mul(y.Convert(dtype.Float64)), -200, 200)
	n, biased := nearest(z, math.Log2E, exponentBias(z))
	return horner(n.FMA(-math.Ln2, z), powExp.single).Mul(twoTo(biased)).Convert(dtype.Float32)
}

// powDouble returns a^y for a ≥ 0, working in pairs of float64.
func powDouble(a, y kernel.Value) kernel.Value {
	log, logLow := logPair(a)
	z := y.Mul(logLimits(a, log))
	// The low part is large or NaN only where z alone decides the result.
	zLow := y.FMA(logLow, y.FMA(log, z.Neg())).Max(-0x1p-40).Min(0x1p-40)
	z = clamp(z, expFloor(z), expCeiling(z))

	n, biased := nearest(z, math.Log2E, 2*exponentBias(z))
	high, low := ln2Parts(z)
	r, rLow := twoSum(n.FMA(-high, z), n.FMA(-low, zLow))
	head, lost := twoSum(r.Like(1), r)
	curve := r.Mul(r).Mul(powExp.at(r))
	return scale(head.Add(curve.Add(rLow.FMA(head.Add(curve), lost))), biased)
}

// logPair returns log a to about 58 bits, as the sum of two float64.
func logPair(a kernel.Value) (high, low kernel.Value) {
	e, f := decompose(a)
	inverse := f.Like(1).Div(f.FMA(0.5, 1))
	w := f.Mul(inverse)
	wLow := f.Mul(-0.5).FMA(w, f.Sub(w)).Mul(inverse)
	square := w.Mul(w)
	tail := w.FMA(powLog.at(square), wLow.FMA(square.Mul(0.25), wLow))
	ln2High, ln2Low := ln2Parts(a)
	head, lost := twoSum(e.Mul(ln2High), w)
	return twoSum(head, tail.Add(e.FMA(ln2Low, lost)))
}

// twoSum returns a + b and its rounding error, which is exact if |a| ≥ |b|.
func twoSum(a, b kernel.Value) (sum, lost kernel.Value) {
	sum = a.Add(b)
	return sum, a.Sub(sum).Add(b)
}
