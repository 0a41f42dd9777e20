package elementary

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Quotient returns x / y toward zero, for integers. The least integer over -1
// wraps, and a zero y fails.
func Quotient(x, y kernel.Value) kernel.Value {
	// Dividing integers below 2^53 in float64 never rounds up to the next integer.
	t, rare := x.Type(), y.Eq(0)
	if isSingle(x) {
		if t.IsSigned() {
			rare = rare.Or(x.Eq(math.MinInt32))
		}
		return rare.Call(kernel.Quotient, x, y, x.Convert(dtype.Float64).Div(y.Convert(dtype.Float64)).Convert(t))
	}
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
