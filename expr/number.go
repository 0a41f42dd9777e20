package expr

import (
	"math"
	"math/big"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// maxIntegerBits bounds exact integers, so that 9**9**9 is refused and not computed.
const maxIntegerBits = 4096

var (
	errTooLarge       = fault.New(fault.Limit, "the integer has more than %d bits", maxIntegerBits)
	errDivisionByZero = fault.New(fault.Arithmetic, "division by zero")
)

func isNumber(value any) bool {
	switch value.(type) {
	case bool, *big.Int, float64, complex128:
		return true
	default:
		return false
	}
}

func truth(number any) bool { return toComplex(number) != 0 }

// toInteger returns an integer or a bool as an integer.
func toInteger(value any) (*big.Int, bool) {
	if b, ok := value.(bool); ok {
		if b {
			return big.NewInt(1), true
		}
		return new(big.Int), true
	}
	n, ok := value.(*big.Int)
	return n, ok
}

func toFloat(number any) float64 {
	if n, ok := toInteger(number); ok {
		x, _ := n.Float64()
		return x
	}
	return number.(float64)
}

// fold applies the operator to numbers as Python does.
func (o operator) fold(args []any) (any, error) {
	a, b := args[0], args[len(args)-1]
	switch o.op {
	case &op.Not:
		return !truth(a), nil
	case &op.And, &op.Or:
		if truth(a) == (o.op == &op.Or) {
			return a, nil
		}
		return b, nil
	}
	if slices.ContainsFunc(args, isComplex) {
		return foldComplex(o.op, toComplex(a), toComplex(b))
	}
	switch o.op {
	case &op.Div, &op.FloorDiv, &op.Remainder:
		if !truth(b) {
			return nil, errDivisionByZero
		}
	case &op.Pow:
		if !truth(a) && toFloat(b) < 0 {
			return nil, errDivisionByZero
		}
	}
	x, exactA := toInteger(a)
	y, exactB := toInteger(b)
	_, boolA := a.(bool)
	_, boolB := b.(bool)
	switch exact := exactA && exactB; {
	case boolA && boolB && bitwiseOr <= o.level && o.level <= bitwiseAnd:
		return o.compute(a, b)
	case exact && o.level == comparison:
		return o.compute(x.Cmp(y), 0)
	case exact && o.op == &op.Div:
		quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
		return quotient, nil
	case exact && (o.op != &op.Pow || y.Sign() >= 0):
		n, err := foldIntegers(o.op, x, y)
		if err == nil && n.BitLen() > maxIntegerBits {
			err = errTooLarge
		}
		return n, err
	case o.op == &op.Pow:
		return math.Pow(toFloat(a), toFloat(b)), nil
	default:
		return o.compute([]any{toFloat(a), toFloat(b)}[:len(args)]...)
	}
}

// compute leaves to the op what it does as Python would: the result is a bool or a float64.
func (o operator) compute(args ...any) (any, error) {
	a, err := o.op.Of(args...).Array()
	if err != nil {
		return nil, err
	}
	return a.Get(a.Offset), nil
}

var exactOps = map[*graph.Op]func(z, x, y *big.Int) *big.Int{
	&op.Add: (*big.Int).Add, &op.Sub: (*big.Int).Sub, &op.Mul: (*big.Int).Mul,
	&op.BitAnd: (*big.Int).And, &op.BitOr: (*big.Int).Or, &op.BitXor: (*big.Int).Xor,
	&op.Positive: func(_, x, _ *big.Int) *big.Int { return x },
	&op.Neg:      func(z, x, _ *big.Int) *big.Int { return z.Neg(x) },
	&op.BitNot:   func(z, x, _ *big.Int) *big.Int { return z.Not(x) },
	&op.FloorDiv: floorDivide,
	&op.Remainder: func(z, x, y *big.Int) *big.Int {
		return z.Sub(x, z.Mul(floorDivide(z, x, y), y))
	},
}

func floorDivide(z, x, y *big.Int) *big.Int {
	if _, r := z.QuoRem(x, y, new(big.Int)); r.Sign()*y.Sign() < 0 {
		z.Sub(z, big.NewInt(1))
	}
	return z
}

func foldIntegers(o *graph.Op, x, y *big.Int) (*big.Int, error) {
	z := new(big.Int)
	if exact, ok := exactOps[o]; ok {
		return exact(z, x, y), nil
	}
	if y.Sign() < 0 {
		return nil, fault.New(fault.Arithmetic, "the shift count is negative")
	}
	// Any count beyond the limit has the same effect.
	count := int(min(toFloat(y), 8*maxIntegerBits))
	switch {
	case o == &op.ShiftLeft:
		return z.Lsh(x, uint(count)), nil
	case o == &op.ShiftRight:
		return z.Rsh(x, uint(count)), nil
	case (x.BitLen()-1)*count > maxIntegerBits:
		return nil, errTooLarge
	default:
		return z.Exp(x, y, nil), nil
	}
}
