package kernel

import "github.com/weft/weft/internal/base/dtype"

func (v Value) unary(op Op) Value { return v.b.Emit(op, v.Type(), 0, v) }

func (v Value) binary(op Op, w any) Value { return v.b.Emit(op, v.Type(), 0, v, v.Like(w)) }

func (v Value) compare(op Op, w any) Value { return v.b.Emit(op, dtype.Bool, 0, v, v.Like(w)) }

// Add returns v + w.
func (v Value) Add(w any) Value { return v.binary(Add, w) }

// Sub returns v - w.
func (v Value) Sub(w any) Value { return v.binary(Sub, w) }

// Mul returns v * w.
func (v Value) Mul(w any) Value { return v.binary(Mul, w) }

// Div returns v / w, for floats.
func (v Value) Div(w any) Value { return v.binary(Div, w) }

// FMA returns v*w + x rounded once, for floats.
func (v Value) FMA(w, x any) Value { return v.b.Emit(FMA, v.Type(), 0, v, v.Like(w), v.Like(x)) }

// Sqrt returns the square root of a float.
func (v Value) Sqrt() Value { return v.unary(Sqrt) }

// Min returns v if it is less than w, and otherwise w.
func (v Value) Min(w any) Value { return v.binary(Min, w) }

// Max returns v if it is greater than w, and otherwise w.
func (v Value) Max(w any) Value { return v.binary(Max, w) }

// Floor rounds a float down.
func (v Value) Floor() Value { return v.unary(Floor) }

// Ceil rounds a float up.
func (v Value) Ceil() Value { return v.unary(Ceil) }

// Trunc rounds a float toward zero.
func (v Value) Trunc() Value { return v.unary(Trunc) }

// Round rounds a float to the nearest integer, ties to even.
func (v Value) Round() Value { return v.unary(Round) }

// And returns the bits set in both v and w.
func (v Value) And(w any) Value { return v.binary(And, w) }

// Or returns the bits set in v or w.
func (v Value) Or(w any) Value { return v.binary(Or, w) }

// Xor returns the bits that differ between v and w.
func (v Value) Xor(w any) Value { return v.binary(Xor, w) }

// Shl shifts an integer left by less than its width.
func (v Value) Shl(count any) Value { return v.binary(Shl, count) }

// Shr shifts an integer right by less than its width, keeping its sign.
func (v Value) Shr(count any) Value { return v.binary(Shr, count) }

// Eq returns v == w. It is not defined on bools.
func (v Value) Eq(w any) Value { return v.compare(Eq, w) }

// Ne returns v != w, which is true if either is NaN.
func (v Value) Ne(w any) Value { return v.Eq(w).Not() }

// Lt returns v < w.
func (v Value) Lt(w any) Value { return v.compare(Lt, w) }

// Le returns v <= w.
func (v Value) Le(w any) Value { return v.compare(Le, w) }

// Gt returns v > w.
func (v Value) Gt(w any) Value { return v.Like(w).Lt(v) }

// Ge returns v >= w.
func (v Value) Ge(w any) Value { return v.Like(w).Le(v) }

// IsNaN reports whether a float is NaN.
func (v Value) IsNaN() Value { return v.Ne(v) }

// Not returns the negation of a bool, or the complement of an integer.
func (v Value) Not() Value {
	if v.Type() != dtype.Bool {
		return v.Xor(-1)
	}
	if w, ok := v.negationOf(); ok {
		return w
	}
	return v.Xor(true)
}

func (v Value) negationOf() (Value, bool) {
	in := v.b.code[v.id]
	if in.Op != Xor {
		return v, false
	}
	bits, constant := Value{v.b, in.Args[1]}.Constant()
	return Value{v.b, in.Args[0]}, constant && bits == 1
}

// Select returns yes where the bool v holds, and no elsewhere. At least one of
// the two is a Value.
func (v Value) Select(yes, no any) Value {
	v.mustBe(dtype.Bool)
	if w, ok := v.negationOf(); ok {
		return w.Select(no, yes)
	}
	typed, ok := yes.(Value)
	if !ok {
		typed = no.(Value)
	}
	return v.b.Emit(Select, typed.Type(), 0, v, typed.Like(yes), typed.Like(no))
}

// SignBit returns a float that has only the sign bit of v.
func (v Value) SignBit() Value { return v.And(v.negativeZero()) }

func (v Value) negativeZero() Value { return v.b.Bits(v.Type(), 1<<(v.Type().Bits()-1)) }

// Neg returns -v.
func (v Value) Neg() Value {
	if v.Type().IsFloat() {
		return v.Xor(v.negativeZero())
	}
	return v.Like(0).Sub(v)
}

// Abs returns the magnitude of v.
func (v Value) Abs() Value {
	switch t := v.Type(); {
	case t.IsFloat():
		return v.And(v.b.Bits(t, 1<<(t.Bits()-1)-1))
	case t.IsSigned():
		return v.Max(v.Neg())
	default:
		return v
	}
}

// CopySign returns the magnitude of the float v with the sign of w.
func (v Value) CopySign(w Value) Value { return v.Abs().Or(w.SignBit()) }

// Maximum returns the greater of v and w, and NaN if either is NaN.
func (v Value) Maximum(w Value) Value { return v.extreme(Max, Or, w) }

// Minimum returns the lesser of v and w, and NaN if either is NaN.
func (v Value) Minimum(w Value) Value { return v.extreme(Min, And, w) }

func (v Value) extreme(op, onBools Op, w Value) Value {
	switch t := v.Type(); {
	case t == dtype.Bool:
		return v.binary(onBools, w)
	case t.IsFloat():
		// The test is on w, which is the side that is usually broadcast. A NaN stays one with more bits set.
		return w.binary(op, v).Or(w.IsNaN().Select(w, 0))
	default:
		return v.binary(op, w)
	}
}

// Call returns f(x, y) where the bool v holds, and otherwise elsewhere.
func (v Value) Call(f Routine, x, y, otherwise Value) Value {
	v.mustBe(dtype.Bool)
	return v.b.Emit(Call, x.Type(), uint64(f), v, x, x.Like(y), x.Like(otherwise))
}
