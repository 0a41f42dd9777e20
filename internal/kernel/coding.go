package kernel

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
)

// Coding is how a [Multiply] finds B in narrow elements. Each stands for
//
//	(level - (zero + Offset)) × scale
//
// where the level is a narrow float, an unsigned code, or that code's entry in a table.
type Coding struct {
	Bits   int        // Of a code: 2, 4 or 8. It is 0 for a float.
	Float  dtype.Type // Of a float.
	Levels *Levels    // The table, or nil.

	Scale, Zero dtype.Type // The types of [Panel.Scales] and [Panel.Zeros], or Invalid for none.
	Offset      int
	Round       dtype.Type // A half float to which the result is rounded, or Invalid.

	// Run is the steps that int8 in A sums in integers before it scales them. It is at
	// most MaxRun, so that products with 4 bits add up in 16.
	Run int
}

// Levels is the numbers that codes of 4 bits stand for.
type Levels [16]float32

// MaxRun is the greatest [Coding.Run].
const MaxRun = 8

// Decoder returns the program that makes a step of depth, for A of type t, from a lane of
// B, the scale, and the zero point with the offset added. Those two are float32.
func (c Coding) Decoder(t dtype.Type, step int) *Program {
	var b Builder
	var level Value
	if c.Bits == 0 {
		level = b.Input(c.Float)
	} else {
		level = b.Input(dtype.Uint32)
	}
	scale, zero := b.Input(dtype.Float32), b.Input(dtype.Float32)
	switch {
	case t == dtype.Int16:
		// Adding in 32 bits carries nothing from one half to the other.
		const halves, sign = 0x10001, 0x8000
		pair := level.field(step*c.Bits, c.Bits, 16).Add(uint64(sign-c.Offset) * halves).Xor(uint64(sign * halves))
		return b.Finish(pair, dtype.Uint32)
	case c.Levels != nil:
		level = level.lookUp(c.Levels[:], step*c.Bits+c.Bits-1)
	case c.Bits > 0:
		level = level.field(step*c.Bits, c.Bits, 32).Bitcast(dtype.Int32).Convert(dtype.Float32)
	}
	if c.Zero != dtype.Invalid || c.Offset != 0 {
		level = level.Sub(zero)
	}
	if c.Scale != dtype.Invalid {
		level = level.Mul(scale)
	}
	if c.Round != dtype.Invalid {
		level = level.Narrow(c.Round)
	}
	return InBytes(b.Finish(level, dtype.Float32))
}

// field returns so many bits, from the first on, of each slot of a uint32.
func (v Value) field(first, bits, slot int) Value {
	if first > 0 {
		v = v.Shr(first)
	}
	if first+bits == 32 {
		return v
	}
	return v.And(FieldMask(bits, slot))
}

// FieldMask returns the word that has the low bits of each slot set.
func FieldMask(bits, slot int) uint64 { return math.MaxUint32 / (uint64(1)<<slot - 1) * (1<<bits - 1) }

// lookUp returns the entry of a table, whose length is a power of two, for the index that ends at a bit of v.
func (v Value) lookUp(table []float32, bit int) Value {
	if len(table) == 1 {
		return v.b.Const(dtype.Float32, float64(table[0]))
	}
	half := len(table) / 2
	set := v.Shl(31 - bit).Bitcast(dtype.Int32).Lt(0)
	return set.Select(v.lookUp(table[half:], bit-1), v.lookUp(table[:half], bit-1))
}
