package kernel

import (
	"math"
	"math/bits"
)

// twoOverPi holds the binary digits of 2/π, after one word of zeros.
var twoOverPi = [...]uint64{
	0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
	0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
	0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
	0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

// sine returns sin(x + quarters·π/2), where x ≥ 0 unless quarters is 0. It
// reduces x itself because package math loses relative accuracy near the zeros.
func sine(x float64, quarters uint64) float64 {
	if x < 0 {
		return -sine(-x, 0)
	}
	if x >= 1 && x <= math.MaxFloat64 {
		var n uint64
		n, x = quarterTurns(x)
		quarters += n
	}
	f := math.Sin
	if quarters&1 != 0 {
		f = math.Cos
	}
	if quarters&2 != 0 {
		return -f(x)
	}
	return f(x)
}

// quarterTurns returns n modulo 4 and r, where x = n·π/2 + r and |r| ≤ π/4, for
// a finite x ≥ 1. This is Payne and Hanek's method: digits of 2/π that only add
// whole turns are skipped, and the next 192 multiply the significand.
func quarterTurns(x float64) (n uint64, r float64) {
	fraction, exponent := math.Frexp(x)
	significand := uint64(math.Ldexp(fraction, 53))
	skip := exponent - 53 - 2 + 64
	digits := func(word int) uint64 {
		return twoOverPi[skip/64+word]<<(skip%64) | twoOverPi[skip/64+word+1]>>(64-skip%64)
	}
	below, _ := bits.Mul64(significand, digits(2))
	high, low := bits.Mul64(significand, digits(1))
	low, carry := bits.Add64(low, below, 0)
	high += significand*digits(0) + carry

	// The product has two bits before the point. Its fraction is read as signed.
	n = (high + 1<<61) >> 62
	high, low = high<<2|low>>62, low<<2
	unit := math.Pi / 2 * 0x1p-64
	if int64(high) < 0 {
		high, low, unit = ^high, ^low, -unit
	}
	return n, math.FMA(float64(low), 0x1p-64, float64(high)) * unit
}
