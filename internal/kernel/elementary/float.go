package elementary

import "github.com/weft/weft/internal/kernel"

// Hypot returns √(x² + y²), without overflow or underflow on the way.
func Hypot(x, y kernel.Value) kernel.Value {
	a, b := x.Abs(), y.Abs()
	limit, shift := pick(x, 0x1p50, 0x1p500), pick(x, 0x1p90, 0x1p600)
	large, small := a.Max(b).Gt(limit), a.Max(b).Lt(1/limit)
	factor := func(up float64) kernel.Value { return large.Select(1/up, small.Select(x.Like(up), 1)) }
	p, q := a.Mul(factor(shift)), b.Mul(factor(shift))
	return a.Eq(inf).Or(b.Eq(inf)).Select(inf, p.FMA(p, q.Mul(q)).Sqrt().Mul(factor(1/shift)))
}

// NextAfter returns the float32 or float64 that follows x toward y. The step is
// too small to serve a half float.
func NextAfter(x, y kernel.Value) kernel.Value {
	bits := toBits(x)
	inward := x.Lt(y).Xor(x.Gt(0))
	next := fromBits(bits.Add(inward.Select(bits.Like(-1), 1)))
	next = x.Eq(0).Select(withSign(fromBits(bits.Like(1)), y), next)
	return x.Lt(y).Or(x.Gt(y)).Select(next, x.IsNaN().Select(x, y))
}

// Fmod returns the exact remainder of x / y, with the sign of x.
func Fmod(x, y kernel.Value) kernel.Value {
	a, b := x.Abs(), y.Abs()
	// While floats hold every integer, rounding makes q at most 1 too great.
	q := a.Div(b).Trunc()
	r := q.Neg().FMA(b, a)
	r = a.Lt(b).Select(a, r.Lt(0).Select(r.Add(b), r))
	return withSign(q.Ge(pick(x, 0x1p24, 0x1p53)).And(b.Gt(0)).Call(kernel.Remainder, a, b, r), x)
}

// FloatDivMod returns x / y rounded down, and the remainder with the sign of y.
// The values are those of NumPy's divmod.
func FloatDivMod(x, y kernel.Value) (floorQuotient, remainder kernel.Value) {
	r := Fmod(x, y)
	q := x.Sub(r).Div(y)
	exact := r.Eq(0)
	opposed := r.Lt(0).Xor(y.Lt(0)).And(exact.Not())
	q = opposed.Select(q.Sub(1), q)
	// q is an integer but for the rounding of the difference and the division.
	floor := q.Floor()
	floor = q.Sub(floor).Gt(0.5).Select(floor.Add(1), floor)
	return y.Eq(0).Select(x.Div(y), q.Eq(0).Select(x.Xor(y).SignBit(), floor)),
		exact.Select(y.SignBit(), opposed.Select(r.Add(y), r))
}
