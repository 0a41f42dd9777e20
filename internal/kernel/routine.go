package kernel

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
)

// Routine is a scalar function of two numbers that a [Call] can reach.
type Routine uint8

// The routines.
const (
	Sine      Routine = iota // sin(x), for floats of any magnitude.
	Cosine                   // cos(x), likewise.
	Remainder                // C's fmod(x, y), for floats.
	Quotient                 // x / y toward zero, for integers. It fails if y is 0.
	Power                    // x ** y, for integers. It fails if y is negative.
	Ratio                    // x / y, for floats. Only a backend's own rewrites use it.
)

// Failure returns the error with which the routine can fail, if any.
func (f Routine) Failure() error {
	switch f {
	case Quotient:
		return fault.New(fault.Arithmetic, "integer division by zero")
	case Power:
		return fault.New(fault.Arithmetic, "an integer cannot be raised to a negative integer power")
	default:
		return nil
	}
}

// Eval applies the routine to the bits of two values of wide type t. Only the
// low half of the result counts for a 32-bit type.
func (f Routine) Eval(t dtype.Type, x, y uint64) (uint64, error) {
	switch t {
	case dtype.Float32:
		r := f.onFloats(float64(math.Float32frombits(uint32(x))), float64(math.Float32frombits(uint32(y))))
		return uint64(math.Float32bits(float32(r))), nil
	case dtype.Float64:
		return math.Float64bits(f.onFloats(math.Float64frombits(x), math.Float64frombits(y))), nil
	case dtype.Int32:
		return onIntegers(f, int32(x), int32(y))
	case dtype.Uint32:
		return onIntegers(f, uint32(x), uint32(y))
	case dtype.Int64:
		return onIntegers(f, int64(x), int64(y))
	default:
		return onIntegers(f, x, y)
	}
}

func (f Routine) onFloats(x, y float64) float64 {
	switch f {
	case Sine:
		return sine(x, 0)
	case Ratio:
		return x / y
	case Cosine:
		return sine(math.Abs(x), 1)
	default:
		return math.Mod(x, y)
	}
}

func onIntegers[T int32 | uint32 | int64 | uint64](f Routine, x, y T) (uint64, error) {
	switch {
	case f == Quotient && y != 0:
		return uint64(x / y), nil
	case f == Quotient || y < 0:
		return 0, f.Failure()
	}
	power := T(1)
	for ; y > 0; x, y = x*x, y>>1 {
		if y&1 != 0 {
			power *= x
		}
	}
	return uint64(power), nil
}
