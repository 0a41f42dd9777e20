package kernel

import (
	"math"
	"sync/atomic"

	"github.com/weft/weft/internal/base/dtype"
)

// Convert is the instruction [Convert], between wide numeric types.
func (v Value) Convert(to dtype.Type) Value {
	from := v.Type()
	if from == to || from.IsInteger() && to.IsInteger() && from.Size() == to.Size() {
		return v.Bitcast(to)
	}
	return v.b.Emit(Convert, to, 0, v)
}

// Integer returns the integer that the float v was converted from, if it was.
func (v Value) Integer() (Value, bool) {
	in := v.b.code[v.id]
	from := Value{v.b, in.Args[0]}
	return from, in.Op == Convert && from.Type().IsInteger()
}

// Bitcast reads the bits of v as another number of the same width.
func (v Value) Bitcast(to dtype.Type) Value {
	if in := v.b.code[v.id]; in.Op == Bitcast {
		v = Value{v.b, in.Args[0]}
	}
	if v.Type() == to {
		return v
	}
	return v.b.Emit(Bitcast, to, 0, v)
}

// Narrow wraps or rounds v, whose type is t.Wide(), to a value of type t.
func (v Value) Narrow(t dtype.Type) Value {
	v.mustBe(t.Wide())
	switch t {
	case dtype.Int8, dtype.Int16:
		return v.Shl(32 - t.Bits()).Shr(32 - t.Bits())
	case dtype.Uint8, dtype.Uint16:
		return v.And(1<<t.Bits() - 1)
	case dtype.Float16:
		return v.unary(RoundHalf)
	case dtype.BFloat16:
		bits := v.Bitcast(dtype.Uint32)
		rounded := bits.Add(0x7fff).Add(bits.Shr(16).And(1))
		return v.IsNaN().Select(bits.Or(0x400000), rounded).And(-1 << 16).Bitcast(dtype.Float32)
	default:
		if t.IsFloat8() {
			return v.roundToFloat8(t)
		}
		return v
	}
}

// Cast converts v, which holds a value of type from, to type to by weft's
// rules: integers wrap, and a float truncates, saturates and sends NaN to 0.
func (v Value) Cast(from, to dtype.Type) Value {
	wide := to.Wide()
	switch {
	case from == to:
		return v
	case to == dtype.Bool:
		return v.Ne(0)
	case from == dtype.Bool && to == dtype.Float8E8M0: // It has no 0.
		return v.Select(v.b.Const(wide, 1), math.NaN())
	case from == dtype.Bool:
		return v.Select(v.b.Const(wide, 1), 0)
	case from.IsFloat() && to.IsInteger():
		return v.saturate(to)
	case from == dtype.Float64 && to.IsNarrowFloat():
		return v.roundToOdd().Narrow(to)
	case from.Size() < 4 && from.IsUnsigned():
		// Such a value is a valid int32, and signed conversions are the cheap ones.
		return v.Bitcast(dtype.Int32).Convert(wide).Narrow(to)
	default:
		return v.Convert(wide).Narrow(to)
	}
}

func (v Value) saturate(to dtype.Type) Value {
	least, greatest := to.Range()
	low := v.Max(least) // That is least for a NaN.
	if least != 0 {
		low = v.IsNaN().Select(0, low)
	}
	if to.Size() < 4 {
		return low.Min(greatest).Convert(dtype.Int32).Bitcast(to.Wide())
	}
	// The greatest value may not be a float, but the power of two above it is.
	over := v.Ge(float64(greatest/2+1) * 2)
	return over.Select(greatest, low.Convert(to))
}

// roundToOdd narrows a float64 to a float32 whose last bit records whether
// anything was lost, so that rounding it again is as good as rounding once.
func (v Value) roundToOdd() Value {
	near := v.Convert(dtype.Float32)
	back := near.Convert(dtype.Float64)
	bits := near.Bitcast(dtype.Uint32)
	bits = back.Abs().Gt(v.Abs()).Select(bits.Sub(1), bits)
	return back.Eq(v).Select(bits, bits.Or(1)).Bitcast(dtype.Float32)
}

// Copy returns the program that casts one input.
func Copy(from, to dtype.Type) *Program {
	if p := copies[from][to].Load(); p != nil {
		return p
	}
	var b Builder
	p := b.Finish(b.Input(from).Cast(from, to), to)
	copies[from][to].Store(p)
	return p
}

// IsCopy reports whether the program gives its one input unchanged.
func (p *Program) IsCopy() bool { return p.Key == Copy(p.Output, p.Output).Key }

var copies [dtype.Count][dtype.Count]atomic.Pointer[Program]
