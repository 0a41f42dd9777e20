package op_test

import (
	"math"
	"math/big"
)

// exact is a number with 160 bits and no limit to its range. Nil is undefined.
type exact = *big.Float

func num(x float64) exact { return new(big.Float).SetPrec(160).SetFloat64(x) }

func plus(a, b exact) exact { return num(0).Add(a, b) }

func minus(a, b exact) exact { return num(0).Sub(a, b) }

func over(a, b exact) exact { return num(0).Quo(a, b) }

func times(factors ...exact) exact {
	product := num(1)
	for _, f := range factors {
		product.Mul(product, f)
	}
	return product
}

func rounded(x exact) float64 {
	f, _ := x.Float64()
	return f
}

// exponential sums the series for a small fraction of x, and squares that back. Beyond
// ±20000, where no gradient can bring it back into a float's range, it stays as it is there.
func exponential(x exact) exact {
	const limit, squarings = 20000, 24
	if f := rounded(x); math.Abs(f) > limit {
		x = num(math.Copysign(limit, f))
	}
	small, sum := times(x, num(1.0/(1<<squarings))), num(1)
	for n := 12.0; n > 0; n-- {
		sum = plus(num(1), over(times(sum, small), num(n)))
	}
	for range squarings {
		sum.Mul(sum, sum)
	}
	return sum
}

// logarithm is the natural logarithm of a positive x, by one step of Newton's method.
func logarithm(x float64) exact {
	fraction, exponent := math.Frexp(x)
	if x == 1 {
		return num(0)
	}
	guess := num(math.Log(fraction) + float64(exponent)*math.Ln2)
	return plus(guess, minus(over(num(x), exponential(guess)), num(1)))
}

func sigmoid(x exact) exact { return over(num(1), plus(num(1), exponential(times(x, num(-1))))) }

func sigmoidSlope(x exact) exact { return times(sigmoid(x), sigmoid(times(x, num(-1)))) }

func sumOfSquares(a, b float64) exact { return plus(times(num(a), num(a)), times(num(b), num(b))) }

func sqrt(x exact) exact { return num(0).Sqrt(x) }

func gaussian(x, rate float64) exact { return exponential(times(num(x), num(x), num(-rate))) }

// normalBelow is the standard normal distribution function. Its far tail is Laplace's continued fraction.
func normalBelow(x float64) exact {
	if x > -8 {
		return num(math.Erfc(-x/math.Sqrt2) / 2)
	}
	fraction := -x
	for n := 60.0; n > 0; n-- {
		fraction = -x + n/fraction
	}
	return over(gaussian(x, 0.5), times(num(fraction), num(math.Sqrt(2*math.Pi))))
}

// power is a**b for a that is not 0, or nil if that is not real.
func power(a, b float64) exact {
	if a < 0 && b != math.Floor(b) {
		return nil
	}
	y := exponential(times(num(b), logarithm(math.Abs(a))))
	if a < 0 && math.Mod(b, 2) != 0 {
		y.Neg(y)
	}
	return y
}

// slope is the derivative of an elementwise op by one operand, or nil outside the op's
// domain, at a kink, and next to a root, where no formula has a small relative error.
type slope func(a, b float64) exact

func constant(c float64) slope { return func(_, _ float64) exact { return num(c) } }

func single(f func(x float64) exact) []slope {
	return []slope{func(x, _ float64) exact { return f(x) }}
}

// within is single for an op that is defined strictly between two bounds.
func within(low, high float64, f func(x float64) exact) []slope {
	return single(func(x float64) exact {
		if x <= low || x >= high {
			return nil
		}
		return f(x)
	})
}

// besideRoot is single for a slope that passes through 0.
func besideRoot(root float64, f func(x float64) exact) []slope {
	return single(func(x float64) exact {
		if math.Abs(x-root) < 0.02 {
			return nil
		}
		return f(x)
	})
}

// symmetric gives both slopes of an op whose operands can change places.
func symmetric(s slope) []slope { return []slope{s, func(a, b float64) exact { return s(b, a) }} }

// piecewise is a slope below 0, and 1 above it.
func piecewise(below func(x float64) exact) []slope {
	return single(func(x float64) exact {
		if x < 0 {
			return below(x)
		}
		return num(1)
	})
}

func indicator(holds bool) exact {
	if holds {
		return num(1)
	}
	return num(0)
}

func positiveOnly(x float64, f func() exact) exact {
	if x <= 0 {
		return nil
	}
	return f()
}

// slopes has the textbook derivatives of the elementwise ops. They are never asked for at 0.
var slopes = func() map[string][]slope {
	inf, one := math.Inf(1), num(1)
	logSlope := func(base float64) []slope {
		return within(0, inf, func(x float64) exact { return over(one, times(num(x), num(math.Log(base)))) })
	}
	arcSlope := func(sign float64) []slope {
		return within(-1, 1, func(x float64) exact { return over(num(sign), sqrt(minus(one, times(num(x), num(x))))) })
	}
	hyperbolic := func(sign float64) []slope {
		return single(func(x float64) exact {
			if sign < 0 && math.Abs(x) < 1 {
				return num(math.Sinh(x))
			}
			return times(plus(exponential(num(x)), times(num(sign), exponential(num(-x)))), num(0.5))
		})
	}
	bell := func(sign float64) []slope {
		return single(func(x float64) exact { return times(gaussian(x, 1), num(sign*2/math.SqrtPi)) })
	}
	flat := func(c float64) func(float64) exact { return func(float64) exact { return num(c) } }
	growth := single(func(x float64) exact { return exponential(num(x)) })
	quotient := []slope{
		func(_, b float64) exact { return over(one, num(b)) },
		func(a, b float64) exact { return over(num(-a), times(num(b), num(b))) },
	}
	powers := []slope{
		func(a, b float64) exact {
			if y := power(a, b); y != nil {
				return over(times(num(b), y), num(a))
			}
			return nil
		},
		func(a, b float64) exact {
			return positiveOnly(a, func() exact { return times(power(a, b), logarithm(a)) })
		},
	}
	modulus := func(round func(float64) float64) []slope {
		return []slope{constant(1), func(a, b float64) exact {
			q := over(num(a), num(b))
			switch f := rounded(q); {
			case math.Abs(f) > 1e15:
				return q.Neg(q)
			case math.Abs(f) < 0.5:
				return num(-round(0.5 * float64(q.Sign())))
			case math.Abs(f) < 1e6 && math.Abs(f-math.Round(f)) < 1e-6*math.Abs(f):
				return nil
			default:
				return num(-round(f))
			}
		}}
	}
	extreme := func(sign float64) []slope {
		return symmetric(func(a, b float64) exact {
			return times(plus(indicator(sign*a > sign*b), indicator(sign*a >= sign*b)), num(0.5))
		})
	}
	return map[string][]slope{
		"positive": {constant(1)}, "negative": {constant(-1)}, "abs": piecewise(flat(-1)),
		"relu": piecewise(flat(0)), "leaky_relu": piecewise(flat(0.01)),
		"elu":        piecewise(func(x float64) exact { return exponential(num(x)) }),
		"square":     single(func(x float64) exact { return times(num(2), num(x)) }),
		"reciprocal": single(func(x float64) exact { return over(num(-1), times(num(x), num(x))) }),
		"sqrt":       within(0, inf, func(x float64) exact { return over(num(0.5), sqrt(num(x))) }),
		"rsqrt":      within(0, inf, func(x float64) exact { return times(num(-0.5), power(x, -1.5)) }),
		"exp":        growth, "expm1": growth,
		"exp2": single(func(x float64) exact { return times(power(2, x), num(math.Ln2)) }),
		"log":  logSlope(math.E), "log2": logSlope(2), "log10": logSlope(10),
		"log1p": within(-1, inf, func(x float64) exact { return over(one, plus(one, num(x))) }),
		"sin":   single(func(x float64) exact { return num(math.Cos(x)) }),
		"cos":   single(func(x float64) exact { return num(-math.Sin(x)) }),
		"tan":   single(func(x float64) exact { return num(1 / math.Cos(x) / math.Cos(x)) }),
		"asin":  arcSlope(1), "acos": arcSlope(-1),
		"atan": single(func(x float64) exact { return over(one, sumOfSquares(x, 1)) }),
		"sinh": hyperbolic(1), "cosh": hyperbolic(-1),
		"tanh":  single(func(x float64) exact { return times(num(4), sigmoidSlope(times(num(2), num(x)))) }),
		"asinh": single(func(x float64) exact { return over(one, sqrt(sumOfSquares(x, 1))) }),
		"acosh": within(1, inf, func(x float64) exact { return over(one, sqrt(minus(times(num(x), num(x)), one))) }),
		"atanh": within(-1, 1, func(x float64) exact { return over(one, minus(one, times(num(x), num(x)))) }),
		"erf":   bell(1), "erfc": bell(-1),
		"sigmoid":  single(func(x float64) exact { return sigmoidSlope(num(x)) }),
		"softplus": single(func(x float64) exact { return sigmoid(num(x)) }),
		"gelu": besideRoot(-0.752, func(x float64) exact {
			return plus(normalBelow(x), times(num(x), gaussian(x, 0.5), num(1/math.Sqrt(2*math.Pi))))
		}),
		"silu": besideRoot(-1.278, func(x float64) exact {
			return plus(sigmoid(num(x)), times(num(x), sigmoidSlope(num(x))))
		}),
		"gelu_tanh": besideRoot(-0.752, func(x float64) exact {
			rate, cubic := num(2*math.Sqrt(2/math.Pi)), times(num(0.044715), num(x), num(x), num(x))
			u := times(rate, plus(num(x), cubic))
			return plus(sigmoid(u), times(sigmoidSlope(u), rate, plus(num(x), times(num(3), cubic))))
		}),
		"mish": besideRoot(-1.192, func(x float64) exact {
			e := exponential(num(x))
			n := times(e, plus(e, num(2))) // tanh(softplus(x)) is n/(n+2).
			d := plus(n, num(2))
			return plus(over(n, d), over(times(num(x), num(4), e, plus(e, one)), times(d, d)))
		}),
		"hard_sigmoid": single(func(x float64) exact { return over(indicator(math.Abs(x) <= 3), num(6)) }),
		"hard_swish": besideRoot(-1.5, func(x float64) exact {
			if math.Abs(x) > 3 {
				return indicator(x > 0)
			}
			return num(x/3 + 0.5)
		}),

		"add": symmetric(constant(1)), "subtract": {constant(1), constant(-1)}, "nextafter": {constant(1), constant(0)},
		"multiply": symmetric(func(_, b float64) exact { return num(b) }),
		"divide":   quotient, "divide_no_nan": quotient, "pow": powers, "power": powers,
		"remainder": modulus(math.Floor), "fmod": modulus(math.Trunc), "maximum": extreme(1), "minimum": extreme(-1),
		"copysign": {
			func(a, b float64) exact { return num(math.Copysign(1, a) * math.Copysign(1, b)) }, constant(0),
		},
		"logaddexp": symmetric(func(a, b float64) exact { return sigmoid(minus(num(a), num(b))) }),
		"hypot":     symmetric(func(a, b float64) exact { return over(num(a), sqrt(sumOfSquares(a, b))) }),
		"atan2": {
			func(a, b float64) exact { return over(num(b), sumOfSquares(a, b)) },
			func(a, b float64) exact { return over(num(-a), sumOfSquares(a, b)) },
		},
		"xlogy": {
			func(_, b float64) exact { return positiveOnly(b, func() exact { return logarithm(b) }) },
			func(a, b float64) exact { return positiveOnly(b, func() exact { return over(num(a), num(b)) }) },
		},
	}
}()
