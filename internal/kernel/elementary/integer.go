package elementary

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Quotient returns x / y toward zero, for integers. The least integer over -1
// wraps, and a zero y fails.
func Quotient(x, y kernel.Value) kernel.Value {
	t, rare := x.Type(), y.Eq(0)
	if isSingle(x) {
		if t.IsSigned() {
			rare = rare.Or(x.Eq(math.MinInt32))
		}
		// A divisor that is fixed is inverted outside the loop. The excess lifts a whole quotient
		// over what rounding takes from it, and is too little to lift any other to the next integer.
		divisor := y.Convert(dtype.Float64)
		inverse := divisor.Like(1 + 0x1p-40).Div(divisor)
		return rare.Call(kernel.Quotient, x, y, x.Convert(dtype.Float64).Mul(inverse).Convert(t))
	}
	// Dividing integers below 2^53 in float64 never rounds up to the next integer.
	// Within ±2^50, adding to the bits of the rounder converts in both directions.
	offset := rounder(x)
	toFloat := func(v kernel.Value) kernel.Value { return fromBits(v.Add(math.Float64bits(offset))).Sub(offset) }
	q := toFloat(x).Div(toFloat(y)).Trunc().Add(offset).Bitcast(t).Sub(math.Float64bits(offset))
	spread := x.Or(y)
	if t.IsSigned() {
		spread = x.Add(int64(1) << 50).Or(y.Add(int64(1) << 50))
	}
	return rare.Or(toBits(spread).Shr(51).Ne(0)).Call(kernel.Quotient, x, y, q)
}

// FloorDivMod returns x / y rounded down, and the remainder with the sign of y. It wraps and fails as [Quotient] does.
func FloorDivMod(x, y kernel.Value) (quotient, remainder kernel.Value) {
	t := x.Type()
	if t == dtype.Int32 {
		// Half a step more than x is clear of every multiple of y, by far more than rounding moves it.
		divisor := y.Convert(dtype.Float64)
		inverse := divisor.Like(1).Div(divisor)
		q := x.Convert(dtype.Float64).FMA(inverse, inverse.Abs().Mul(0.5)).Floor().Convert(t)
		q = y.Eq(0).Or(y.Eq(-1).And(x.Eq(math.MinInt32))).Call(kernel.Quotient, x, y, q)
		return q, x.Sub(q.Mul(y))
	}
	q := Quotient(x, y)
	r := x.Sub(q.Mul(y))
	if t.IsUnsigned() {
		return q, r
	}
	roundedUp := r.Ne(0).And(r.Xor(y).Lt(0))
	return roundedUp.Select(q.Sub(1), q), roundedUp.Select(r.Add(y), r)
}

// IntPow returns x^y for integers. It wraps, and a negative y fails.
func IntPow(x, y kernel.Value) kernel.Value {
	const inlineBits = 4
	factor := func(bit int, square kernel.Value) kernel.Value { return y.And(1<<bit).Eq(0).Select(1, square) }
	power, square := factor(0, x), x
	for bit := 1; bit < inlineBits; bit++ {
		square = square.Mul(square)
		power = power.Mul(factor(bit, square))
	}
	return y.And(-1<<inlineBits).Ne(0).Call(kernel.Power, x, y, power)
}
