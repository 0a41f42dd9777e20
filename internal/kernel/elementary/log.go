package elementary

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// rootHalf returns the bits of √½, where the range of a reduced argument starts.
func rootHalf(x kernel.Value) uint64 {
	return pick(x, uint64(math.Float32bits(math.Sqrt2/2)), math.Float64bits(math.Sqrt2/2))
}

// unpack returns the e and f for which x = 2^e·(1+f) and √½ ≤ 1+f < √2, given
// the bits of a positive normal x less those of √½.
func unpack(excess kernel.Value) (e, f kernel.Value) {
	width := fractionBits(excess)
	f = fromBits(excess.And(uint64(1)<<width - 1).Add(rootHalf(excess))).Sub(1)
	if isSingle(excess) {
		return excess.Bitcast(dtype.Int32).Shr(width).Convert(dtype.Float32), f
	}
	// Flipping the sign of the 12-bit field adds 2048, and spares a signed shift.
	const offset = 0x1p52 + 2048
	return fromBits(excess.Shr(width).Xor(math.Float64bits(offset))).Sub(offset), f
}

// decompose is [unpack] for a positive x that may be denormal.
func decompose(x kernel.Value) (e, f kernel.Value) {
	width := fractionBits(x)
	denormal := x.Lt(pick(x, 0x1p-126, 0x1p-1022))
	bits := toBits(denormal.Select(x.Mul(math.Ldexp(1, width)), x))
	return unpack(bits.Sub(denormal.Select(bits.Like(rootHalf(x)+uint64(width)<<width), rootHalf(x))))
}

// logNearOne returns log(1+f). In float32 that is f + f²p(f). In float64 it is
// w + w·p(w²) for w = f/(1 + f/2), where the division pays for itself.
func logNearOne(f kernel.Value, p table) kernel.Value {
	if isSingle(f) {
		return p.tail(f)
	}
	return p.odd(f.Div(f.FMA(0.5, 1)))
}

// logLimits returns y where x is positive and finite, and log x elsewhere.
func logLimits(x, y kernel.Value) kernel.Value {
	return x.Gt(0).Select(x.Lt(inf).Select(y, x), x.Eq(0).Select(x.Like(-inf), nan))
}

// Log returns the natural logarithm.
func Log(x kernel.Value) kernel.Value {
	e, f := decompose(x)
	return logLimits(x, e.FMA(math.Ln2, logNearOne(f, logCentral)))
}

// Log2 returns the binary logarithm.
func Log2(x kernel.Value) kernel.Value {
	e, f := decompose(x)
	return logLimits(x, logNearOne(f, logCentral).FMA(math.Log2E, e))
}

// Log10 returns the decimal logarithm.
func Log10(x kernel.Value) kernel.Value {
	// The two parts of log10(2) make the powers of ten exact.
	const high = 0x1.3442p-2
	const low = math.Ln2/math.Ln10 - high
	e, f := decompose(x)
	return logLimits(x, e.FMA(high, logNearOne(f, logCentral).FMA(math.Log10E, e.Mul(low))))
}

// Log1p returns log(1 + x).
func Log1p(x kernel.Value) kernel.Value { return withSign(log1p(x), x) }

// log1p is [Log1p] but for the sign of zero.
func log1p(x kernel.Value) kernel.Value {
	u := x.Add(1)
	excess := toBits(u).Sub(rootHalf(x))
	e, f := unpack(excess)
	// What the sum lost returns to f, scaled by 2^-e or by 0 if that is too small.
	inverse := fromBits(toBits(x.Like(1)).Sub(excess.And(int64(-1) << fractionBits(x)))).Max(0)
	f = x.Sub(u.Sub(1)).FMA(inverse, f)
	return logLimits(u, e.FMA(math.Ln2, logNearOne(f, logCentral)))
}

// Softplus returns log(1 + e^x).
func Softplus(x kernel.Value) kernel.Value { return x.Max(0).Add(logNearOne(decay(x), logUnit)) }

// LogAddExp returns log(e^x + e^y). Where a negative argument cancels the rest,
// the error is about 1e-16 in absolute terms.
func LogAddExp(x, y kernel.Value) kernel.Value {
	if isSingle(x) {
		return LogAddExp(x.Convert(dtype.Float64), y.Convert(dtype.Float64)).Convert(dtype.Float32)
	}
	gap := x.Eq(y).Select(0, x.Sub(y)) // Equal infinities have no difference.
	return x.Max(y).Add(logNearOne(decay(gap), logUnit))
}

// arcLog returns log(1 + t), where 1 + t tends to 2a and may overflow before it.
func arcLog(a, t kernel.Value) kernel.Value {
	huge := a.Gt(0x1p28)
	return log1p(huge.Select(a.Sub(1), t)).Add(huge.Select(a.Like(math.Ln2), 0))
}

// Asinh returns the inverse hyperbolic sine.
func Asinh(x kernel.Value) kernel.Value {
	a := x.Abs()
	return withSign(arcLog(a, a.FMA(a.Div(a.FMA(a, 1).Sqrt().Add(1)), a)), x)
}

// Acosh returns the inverse hyperbolic cosine.
func Acosh(x kernel.Value) kernel.Value {
	t := x.Sub(1)
	return x.Lt(1).Select(nan, arcLog(x, t.Add(t.FMA(t, t.Add(t)).Sqrt())))
}

// Atanh returns the inverse hyperbolic tangent.
func Atanh(x kernel.Value) kernel.Value {
	a := x.Abs()
	return withSign(log1p(a.Add(a).Div(x.Like(1).Sub(a))).Mul(0.5), x)
}
