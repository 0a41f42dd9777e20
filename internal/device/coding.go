package device

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Coding lets a product on a host read operand 2 as it is stored. Each element stands for
//
//	(level - zero point) × scale
//
// where the level is the element, or its entry in a table. The type of operand 1 decides the sums:
//
//	float32  Operand 2 has integers of up to 8 bits or narrow floats. Sums are float32.
//	uint8    Operand 2 is int8 or int16, or uint8 with a Zero of 128. Sums are int32, and exact.
//	int8     Operand 2 has integers with scales. Two more operands, dense and of shape [rows, runs],
//	         give a float32 scale and the int32 sum for each run of a row of operand 1. A run is
//	         16 or 32 elements, and a block is whole runs. Sums are float32.
type Coding struct {
	Packing
	Zero int // Unless there are Zeros.
	// Block is how many channels share a scale, or 0 if there are none. Scales are for a MatMul
	// whose operand 2 is one constant matrix. They are a constant operand of shape [blocks, N].
	// A block is a multiple of 16, unless it has all the channels.
	Block int
	Zeros bool       // An operand like the scales follows them, with the zero points.
	Round dtype.Type // A half float to which each weight is rounded, or Invalid.
}

// Packing is how numbers share bytes. The type of the bytes says whether they are signed, and
// a layout counts them as if each had a byte. The zero value is for numbers that share none.
type Packing struct {
	Bits      int            // 2 or 4.
	HighFirst bool           // The first of a byte is at its high end.
	Levels    *kernel.Levels // What they stand for, or nil for themselves.
}

// PerByte returns how many numbers are in an element of the storage.
func (p Packing) PerByte() int {
	if p.Bits == 0 {
		return 1
	}
	return 8 / p.Bits
}

// Plain returns the number of operands before those of the coding.
func (t *Task) Plain() int {
	n := len(t.Operands)
	if t.Coding == nil || t.Coding.Block == 0 {
		return n
	}
	if t.Operands[1].DType == dtype.Int8 {
		n -= 2
	}
	if t.Coding.Zeros {
		n--
	}
	return n - 1
}

// Packable returns the positions of the operands of a product that a host can take as
// Weights: operand 2, and any scales and zero points.
func (t *Task) Packable() []int {
	switch c, first := t.Coding, t.Plain(); {
	case c == nil || c.Block == 0:
		return onlyFactor
	case c.Zeros:
		return []int{2, first, first + 1}
	default:
		return []int{2, first}
	}
}

var onlyFactor = []int{2}
