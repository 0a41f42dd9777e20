package portable

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// instruction returns the step for anything but a load or a constant.
func instruction(p *kernel.Program, in kernel.Instr, dst register, args [4]register) step {
	t := in.Type
	switch in.Op {
	case kernel.And, kernel.Or, kernel.Xor, kernel.Select, kernel.Bitcast, kernel.Call:
		switch {
		case t == dtype.String:
			return choose[string](dst, args)
		case t == dtype.Bool:
			return onBits[uint8](in, dst, args)
		case t.Size() == 4:
			return onBits[uint32](in, dst, args)
		default:
			return onBits[uint64](in, dst, args)
		}
	}
	switch p.Code[in.Args[0]].Type {
	case dtype.Int32:
		return onIntegers[int32](in, dst, args)
	case dtype.Uint32:
		return onIntegers[uint32](in, dst, args)
	case dtype.Int64:
		return onIntegers[int64](in, dst, args)
	case dtype.Uint64:
		return onIntegers[uint64](in, dst, args)
	case dtype.Float32:
		return onFloats[float32](in, dst, args)
	case dtype.Float64:
		return onFloats[float64](in, dst, args)
	default:
		return compare[string](in.Op, dst, args)
	}
}

// binary gives a loop over lanes its registers. The loops are spelled out
// because Go does not inline a function argument into a closure.
func binary[In, Out any](dst register, args [4]register, loop func(z []Out, x, y []In)) step {
	return func(m *machine) { loop(view[Out](m, dst), view[In](m, args[0]), view[In](m, args[1])) }
}

func onBits[T uint8 | uint32 | uint64](in kernel.Instr, dst register, args [4]register) step {
	switch in.Op {
	case kernel.And:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] & y[i]
			}
		})
	case kernel.Or:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] | y[i]
			}
		})
	case kernel.Xor:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] ^ y[i]
			}
		})
	case kernel.Select:
		return choose[T](dst, args)
	case kernel.Bitcast:
		return convert[T, T](dst, args[0])
	default:
		return call[T](in, dst, args)
	}
}

func choose[T any](dst register, args [4]register) step {
	return func(m *machine) {
		z, x, y := view[T](m, dst), view[T](m, args[1]), view[T](m, args[2])
		for i, yes := range view[bool](m, args[0]) {
			v := y[i]
			if yes {
				v = x[i]
			}
			z[i] = v
		}
	}
}

func call[T uint8 | uint32 | uint64](in kernel.Instr, dst register, args [4]register) step {
	return func(m *machine) {
		z, x, y := view[T](m, dst), view[T](m, args[1]), view[T](m, args[2])
		copy(z, view[T](m, args[3]))
		for i, yes := range view[bool](m, args[0]) {
			if yes {
				bits, err := kernel.Routine(in.Imm).Eval(in.Type, uint64(x[i]), uint64(y[i]))
				z[i], m.err = T(bits), cmp.Or(m.err, err)
			}
		}
	}
}

func onIntegers[T integer](in kernel.Instr, dst register, args [4]register) step {
	switch in.Op {
	case kernel.Shl:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] << (y[i] & 63)
			}
		})
	case kernel.Shr:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] >> (y[i] & 63)
			}
		})
	default:
		return onNumbers[T](in, dst, args)
	}
}

func onFloats[T float](in kernel.Instr, dst register, args [4]register) step {
	switch in.Op {
	case kernel.Div:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] / y[i]
			}
		})
	case kernel.FMA:
		if in.Type == dtype.Float32 {
			return ternary(dst, args, fma32)
		}
		return ternary(dst, args, fma64)
	case kernel.Sqrt:
		return through[T](dst, args[0], math.Sqrt)
	case kernel.Floor:
		return through[T](dst, args[0], math.Floor)
	case kernel.Ceil:
		return through[T](dst, args[0], math.Ceil)
	case kernel.Trunc:
		return through[T](dst, args[0], math.Trunc)
	case kernel.Round:
		return through[T](dst, args[0], math.RoundToEven)
	case kernel.RoundHalf:
		return through[T](dst, args[0], func(x float64) float64 {
			return float64(dtype.HalfToFloat32(dtype.Float16, dtype.HalfFromFloat32(dtype.Float16, float32(x))))
		})
	default:
		return onNumbers[T](in, dst, args)
	}
}

// through applies a function whose float64 result rounds correctly to T.
func through[T float](dst, src register, f func(float64) float64) step {
	return func(m *machine) {
		z := view[T](m, dst)
		for i, x := range view[T](m, src) {
			z[i] = T(f(float64(x)))
		}
	}
}

func ternary[T any](dst register, args [4]register, loop func(z, a, b, c []T)) step {
	return func(m *machine) {
		loop(view[T](m, dst), view[T](m, args[0]), view[T](m, args[1]), view[T](m, args[2]))
	}
}

func fma64(z, a, b, c []float64) {
	for i := range z {
		z[i] = math.FMA(a[i], b[i], c[i])
	}
}

func fma32(z, a, b, c []float32) {
	for i := range z {
		product, addend := float64(a[i])*float64(b[i]), float64(c[i]) // The product is exact.
		sum := product + addend
		// Rounding twice goes wrong only if the first rounding lands on a tie of
		// the second. One step toward the part that was lost breaks the tie.
		if bits := math.Float64bits(sum); bits&(1<<28-1) == 0 {
			part := sum - product
			if lost := (product - (sum - part)) + (addend - part); lost != 0 && !math.IsNaN(lost) {
				sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
			}
		}
		z[i] = float32(sum)
	}
}

func onNumbers[T number](in kernel.Instr, dst register, args [4]register) step {
	switch in.Op {
	case kernel.Add:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] + y[i]
			}
		})
	case kernel.Sub:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] - y[i]
			}
		})
	case kernel.Mul:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = x[i] * y[i]
			}
		})
	case kernel.Min:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = y[i]
				if x[i] < y[i] {
					z[i] = x[i]
				}
			}
		})
	case kernel.Max:
		return binary(dst, args, func(z, x, y []T) {
			for i := range z {
				z[i] = y[i]
				if x[i] > y[i] {
					z[i] = x[i]
				}
			}
		})
	case kernel.Convert:
		return convertFrom[T](in.Type, dst, args[0])
	default:
		return compare[T](in.Op, dst, args)
	}
}

func compare[T cmp.Ordered](op kernel.Op, dst register, args [4]register) step {
	switch op {
	case kernel.Eq:
		return binary(dst, args, func(z []bool, x, y []T) {
			for i := range z {
				z[i] = x[i] == y[i]
			}
		})
	case kernel.Lt:
		return binary(dst, args, func(z []bool, x, y []T) {
			for i := range z {
				z[i] = x[i] < y[i]
			}
		})
	default:
		return binary(dst, args, func(z []bool, x, y []T) {
			for i := range z {
				z[i] = x[i] <= y[i]
			}
		})
	}
}

func convertFrom[From number](to dtype.Type, dst, src register) step {
	switch to {
	case dtype.Int32:
		return convert[From, int32](dst, src)
	case dtype.Uint32:
		return convert[From, uint32](dst, src)
	case dtype.Int64:
		return convert[From, int64](dst, src)
	case dtype.Uint64:
		return convert[From, uint64](dst, src)
	case dtype.Float32:
		return convert[From, float32](dst, src)
	default:
		return convert[From, float64](dst, src)
	}
}

func convert[From, To number](dst, src register) step {
	return func(m *machine) {
		z := view[To](m, dst)
		for i, x := range view[From](m, src) {
			z[i] = To(x)
		}
	}
}
