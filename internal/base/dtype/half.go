package dtype

import (
	"math"

	"github.com/x448/float16"
)

// HalfToFloat32 returns the value of the float16 or bfloat16 with these bits.
func HalfToFloat32(t Type, bits uint16) float32 {
	if t == BFloat16 {
		return math.Float32frombits(uint32(bits) << 16)
	}
	return float16.Frombits(bits).Float32()
}

// HalfFromFloat32 returns the bits of the float16 or bfloat16 nearest to f.
func HalfFromFloat32(t Type, f float32) uint16 {
	if t == Float16 {
		return float16.Fromfloat32(f).Bits()
	}
	bits := math.Float32bits(f)
	if math.IsNaN(float64(f)) {
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// HalfFromFloat64 returns the bits of the float16 or bfloat16 nearest to f.
func HalfFromFloat64(t Type, f float64) uint16 {
	// Rounding to odd on the way keeps the second rounding from seeing a tie
	// that the first one made.
	near := float32(f)
	bits := math.Float32bits(near)
	if math.Abs(float64(near)) > math.Abs(f) {
		bits--
	}
	if float64(near) != f {
		bits |= 1
	}
	return HalfFromFloat32(t, math.Float32frombits(bits))
}
