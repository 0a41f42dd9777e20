package expr

import (
	"math"
	"math/cmplx"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func isComplex(value any) bool {
	_, ok := value.(complex128)
	return ok
}

func toComplex(number any) complex128 {
	if z, ok := number.(complex128); ok {
		return z
	}
	return complex(toFloat(number), 0)
}

// foldComplex applies an operator to complex numbers as Python does.
func foldComplex(o *graph.Op, x, y complex128) (any, error) {
	switch o {
	case &op.Positive:
		return x, nil
	case &op.Neg:
		return -x, nil
	case &op.Add:
		return x + y, nil
	case &op.Sub:
		return x - y, nil
	case &op.Mul:
		return x * y, nil
	case &op.Equal, &op.NotEqual:
		return (x == y) == (o == &op.Equal), nil
	case &op.Div:
		if y == 0 {
			return nil, errDivisionByZero
		}
		return x / y, nil
	case &op.Pow:
		return complexPower(x, y)
	default:
		return nil, fault.New(fault.DType, "%s is not defined for complex numbers", o.Name)
	}
}

func complexPower(x, y complex128) (any, error) {
	// Python multiplies for whole exponents up to this one, which makes 1j ** 2 exactly -1.
	const mostFactors = 100
	n := real(y)
	switch {
	case x == 0 && (n < 0 || imag(y) != 0):
		return nil, errDivisionByZero
	case imag(y) != 0 || n != math.Trunc(n) || math.Abs(n) > mostFactors:
		return cmplx.Pow(x, y), nil
	}
	z := complex(1, 0)
	for bits := int(math.Abs(n)); bits > 0; bits, x = bits/2, x*x {
		if bits%2 == 1 {
			z *= x
		}
	}
	if n < 0 {
		z = 1 / z
	}
	return z, nil
}
