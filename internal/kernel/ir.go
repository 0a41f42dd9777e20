// Package kernel defines the intermediate representation of elementwise work,
// which every device executes or translates.
//
// A [Program] is straight-line code that computes one element from one element
// of each input. Its values have only the wide types: bool, the 32- and 64-bit
// numbers, and string. A narrower input is widened as it loads, and
// [Value.Narrow] rounds or wraps a result to a narrow type again.
//
// Each instruction has one exact meaning, and no backend may reassociate or
// contract them. That is why eager and compiled code give the same bits.
package kernel

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"unique"

	"github.com/weft/weft/internal/base/dtype"
)

// Op is the operation of an instruction.
type Op uint8

// The operations. Unless one says otherwise, its arguments and its result have
// the instruction's type, and integers wrap.
const (
	Load  Op = iota // Input number Imm, widened.
	Const           // The value whose bits are Imm.

	Add
	Sub
	Mul
	Div  // Floats only.
	FMA  // a*b + c, rounded once.
	Sqrt // Floats only.
	Min  // a < b ? a : b, so b if either is NaN.
	Max  // a > b ? a : b, so b if either is NaN.

	Floor
	Ceil
	Trunc
	Round     // To the nearest integer, ties to even.
	RoundHalf // A float32 to the nearest float16.

	And // On bools, and on the bits of integers and floats.
	Or
	Xor
	Shl // The count is less than the width; any other gives an unspecified value.
	Shr // Arithmetic on signed types. The count is as for Shl.

	Eq // Comparisons give bool, and false if either side is NaN.
	Lt
	Le
	Select // a ? b : c, where a is a bool.

	// Convert changes a number's type. Integers wrap, conversions to a float
	// round to nearest, and a float truncates to an integer. A float outside
	// the integer's range gives an unspecified value.
	Convert
	Bitcast // Between numbers of one width.

	// Call is a ? f(b, c) : d, where f is the [Routine] numbered Imm. Generated
	// code returns to Go for it, so it serves what is rare or hard to vectorise.
	Call
)

// Arity returns the number of arguments that op takes.
func (op Op) Arity() int {
	switch op {
	case Load, Const:
		return 0
	case Sqrt, Floor, Ceil, Trunc, Round, RoundHalf, Convert, Bitcast:
		return 1
	case FMA, Select:
		return 3
	case Call:
		return 4
	default:
		return 2
	}
}

// Instr is one instruction. Its arguments are positions of earlier ones.
type Instr struct {
	Op   Op
	Type dtype.Type
	Args [4]int32
	Imm  uint64
}

// Uses returns the arguments that the instruction has.
func (in *Instr) Uses() []int32 { return in.Args[:in.Op.Arity()] }

// Program computes one element. It is immutable.
type Program struct {
	Inputs []dtype.Type
	// Positions has a bit for each input that is a position: see [Builder.Position].
	Positions uint32
	// Output is the stored type. The last instruction is the result, and is
	// exactly representable in that type.
	Output dtype.Type
	Code   []Instr
	// Key is equal for programs that are equal.
	Key unique.Handle[string]
	// Serial tells this very program from all others.
	Serial uint64

	cost int
}

// Result returns the position of the instruction whose value is stored.
func (p *Program) Result() int32 { return int32(len(p.Code) - 1) }

// IsPosition reports whether input i is a position.
func (p *Program) IsPosition(i int) bool { return p.Positions>>i&1 != 0 }

// HasStrings reports whether the program reads strings.
func (p *Program) HasStrings() bool {
	for _, t := range p.Inputs {
		if t == dtype.String {
			return true
		}
	}
	return false
}

// CanFail reports whether running the program may give an error.
func (p *Program) CanFail() bool {
	return slices.ContainsFunc(p.Code, func(in Instr) bool { return in.Op == Call && Routine(in.Imm).Failure() != nil })
}

// Cost estimates the work for one element, in simple vector instructions.
func (p *Program) Cost() int { return p.cost }

var serials atomic.Uint64

// seal computes what follows from the code.
func (p *Program) seal() { p.Key, p.Serial, p.cost = p.fingerprint(), serials.Add(1), p.estimate() }

func (p *Program) estimate() int {
	cost := 1
	for i := range p.Code {
		in := &p.Code[i]
		work := 1
		switch in.Op {
		case Const, Bitcast:
			work = 0
		case Div, Sqrt:
			work = 8
		}
		cost += work * max(1, in.Type.Size()/4)
	}
	return cost
}

func (p *Program) fingerprint() unique.Handle[string] {
	key := make([]byte, 0, 8*len(p.Code))
	for _, t := range p.Inputs {
		key = append(key, byte(t))
	}
	key = binary.AppendUvarint(append(key, byte(dtype.Invalid), byte(p.Output)), uint64(p.Positions))
	for i := range p.Code {
		in := &p.Code[i]
		key = binary.AppendUvarint(append(key, byte(in.Op), byte(in.Type)), in.Imm)
		for _, arg := range in.Uses() {
			key = binary.AppendUvarint(key, uint64(arg))
		}
	}
	return unique.Make(string(key))
}
