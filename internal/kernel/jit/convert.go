package jit

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Adding 2^52 to a small integer in a float64 leaves that integer in the low bits.
const (
	two52 = 0x1p52
	two84 = 0x1p84
)

func convert(m Selector, x kernel.Value, to dtype.Type) kernel.Value {
	const f64, u64 = dtype.Float64, dtype.Uint64
	switch from := x.Type(); {
	case from == to || m.Converts(from, to):
		return x.Convert(to)
	case from == dtype.Float32:
		return convert(m, x.Convert(f64), to)
	case to == dtype.Float32 && from.Size() == 4:
		return convert(m, x, f64).Convert(to)
	case to == dtype.Float32:
		return convert(m, roundToOdd(x), f64).Convert(to)
	case from == dtype.Uint32:
		return x.Xor(math.MinInt32).Bitcast(dtype.Int32).Convert(f64).Add(0x1p31)
	case to == dtype.Uint32:
		return x.Trunc().Add(two52).Bitcast(u64).Convert(to)
	case to == f64:
		bits, bias := x.Bitcast(u64), two84+two52
		high := bits.Shr(32).Or(math.Float64bits(two84))
		if from.IsSigned() {
			high, bias = high.Xor(uint64(1<<31)), bias+0x1p63
		}
		low := bits.And(uint64(math.MaxUint32)).Or(math.Float64bits(two52))
		return high.Bitcast(f64).Sub(bias).Add(low.Bitcast(f64))
	default:
		whole := x.Trunc()
		high := whole.Mul(0x1p-32).Floor()
		low := high.FMA(-0x1p32, whole)
		return high.Add(1.5 * two52).Bitcast(u64).Shl(32).
			Or(low.Add(two52).Bitcast(u64).And(uint64(math.MaxUint32))).Bitcast(to)
	}
}

// roundToOdd folds the low bits of a large 64-bit integer into one, so that it is
// exact as a float64 and still rounds to the right float32.
func roundToOdd(x kernel.Value) kernel.Value {
	const low = 1<<11 - 1
	bits := x.Bitcast(dtype.Uint64)
	small := bits.Shr(53).Eq(0)
	if x.Type().IsSigned() {
		small = bits.Add(uint64(1 << 52)).Shr(53).Eq(0)
	}
	return small.Select(x, x.And(low).Add(low).Or(x).And(^low))
}
