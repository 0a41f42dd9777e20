package op

import (
	"math"

	"github.com/weft/weft/internal/graph"
)

// The formulas for the inverse functions and for tanh are Kahan's, from "Branch Cuts for Complex
// Elementary Functions". On a branch cut, the sign of a zero tells the side.

// onPairs is the rule of an elementwise op of two operands.
func onPairs(f func(z, w pair) pair) func(*call) *value {
	return func(c *call) *value {
		t, err := graph.Promote(c.In...)
		if err != nil {
			return graph.Carry(err)
		}
		return f(partsAs(c.In[0], t), partsAs(c.In[1], t)).joined()
	}
}

// holomorphic is the rule of a function f that has a complex derivative, which slope computes from
// the operand and the result. The special cases in f would give the wrong one.
func holomorphic(f func(pair) pair, slope func(z, y *value) *value) func(*call) *value {
	rule := gradientRule("complex function", func(c *call, y, g *value) []*value {
		return []*value{Mul.Of(g, Conj.Of(slope(c.In[1], y)))}
	}, graph.Tensor("x"))
	return func(c *call) *value { return steered(rule, f(partsOf(c.In[0])).joined(), c.In[0]) }
}

// rotated is the rule of the function that is -i * o(i * z).
func rotated(o *graph.Op) func(*call) *value {
	return func(c *call) *value {
		y := partsOf(o.Of(partsOf(c.In[0]).timesI().joined()))
		return Complex.Of(y.im, Neg.Of(y.re))
	}
}

func magnitude(c *call) *value { return partsOf(c.In[0]).abs() }

func direction(c *call) *value {
	z := partsOf(c.In[0])
	size := z.abs()
	return Complex.Of(DivNoNaN.Of(z.re, size), DivNoNaN.Of(z.im, size))
}

// complexPower multiplies where the exponent is a small bare integer, which is exact on Gaussian integers.
func complexPower(c *call) *value {
	const mostFactors = 100
	z, exponent := c.In[0], c.In[1]
	t, err := graph.Promote(z, exponent)
	if err != nil {
		return graph.Carry(err)
	}
	switch n, known := number(exponent); {
	case !known || !exponent.Bare():
	case n == 0.5:
		return Sqrt.Of(z)
	case n == math.Trunc(n) && n != 0 && math.Abs(n) <= mostFactors:
		y := bySquaring(&Mul, z, int(math.Abs(n)))
		if n < 0 {
			return Reciprocal.Of(y)
		}
		return Clone.Of(y)
	}
	z, exponent = As(z, t), As(exponent, t)
	zero := Equal.Of(z, 0)
	atZero := Where.Of(Greater.Of(Real.Of(exponent), 0), ZerosOf(t, nil), complex(math.NaN(), math.NaN()))
	atZero = Where.Of(Equal.Of(exponent, 1), z, atZero) // For its gradient.
	y := Exp.Of(Mul.Of(exponent, Log.Of(Where.Of(zero, 1, z))))
	return Where.Of(And.Of(zero, NotEqual.Of(exponent, 0)), atZero, y)
}

// bySquaring returns the product of n factors x, of which there is at least one.
func bySquaring(product *graph.Op, x *value, n int) *value {
	if n == 1 {
		return x
	}
	y := bySquaring(product, product.Of(x, x), n/2)
	if n%2 == 1 {
		return product.Of(y, x)
	}
	return y
}

func (z pair) abs() *value { return Hypot.Of(z.re, z.im) }

func (z pair) conjugate() pair { return pair{z.re, Neg.Of(z.im)} }

func (z pair) timesI() pair { return pair{Neg.Of(z.im), z.re} }

func (z pair) scaled(by any) pair { return pair{Mul.Of(z.re, by), Mul.Of(z.im, by)} }

func (z pair) plus(x float64) pair { return pair{Add.Of(z.re, x), z.im} }

func (z pair) fromOne() pair { return pair{Sub.Of(1, z.re), Neg.Of(z.im)} }

func (z pair) times(w pair) pair {
	return pair{Sub.Of(Mul.Of(z.re, w.re), Mul.Of(z.im, w.im)), Add.Of(Mul.Of(z.re, w.im), Mul.Of(z.im, w.re))}
}

// over is Smith's division, which squares no part of the divisor.
func (z pair) over(w pair) pair {
	flat := GreaterEqual.Of(Abs.Of(w.re), Abs.Of(w.im))
	greater, lesser := Where.Of(flat, w.re, w.im), Where.Of(flat, w.im, w.re)
	ratio := DivNoNaN.Of(lesser, greater)
	divisor := Add.Of(greater, Mul.Of(lesser, ratio))
	re, im := Mul.Of(z.re, ratio), Mul.Of(z.im, ratio)
	return pair{
		Div.Of(Where.Of(flat, Add.Of(z.re, im), Add.Of(re, z.im)), divisor),
		Div.Of(Where.Of(flat, Sub.Of(z.im, re), Sub.Of(im, z.re)), divisor),
	}
}

func (z pair) sqrt() pair {
	// Dividing by 4 keeps the sum finite, and would cost a tiny number its digits.
	large := Greater.Of(Maximum.Of(Abs.Of(z.re), Abs.Of(z.im)), 1)
	small := pair{Where.Of(large, Mul.Of(z.re, 0.25), z.re), Where.Of(large, Mul.Of(z.im, 0.25), z.im)}
	root := Sqrt.Of(Mul.Of(Add.Of(Abs.Of(small.re), small.abs()), 0.5))
	infinite := IsInf.Of(z.im)
	greater := Where.Of(infinite, math.Inf(1), Where.Of(large, Mul.Of(root, 2), root))
	lesser := Where.Of(infinite, math.Inf(1), DivNoNaN.Of(Abs.Of(z.im), Mul.Of(greater, 2)))
	left := Less.Of(z.re, 0)
	return pair{Where.Of(left, lesser, greater), CopySign.Of(Where.Of(left, greater, lesser), z.im)}
}

// timesSine returns factor * sin(x), which is zero where x is, even if the factor has overflowed.
func timesSine(factor, x *value) *value {
	return Mul.Of(Where.Of(Equal.Of(x, 0), CopySign.Of(1, factor), factor), Sin.Of(x))
}

func (z pair) exp() pair {
	size := Exp.Of(z.re)
	return pair{Mul.Of(size, Cos.Of(z.im)), timesSine(size, z.im)}
}

func (z pair) expm1() pair {
	versine := Mul.Of(Square.Of(Sin.Of(Mul.Of(z.im, 0.5))), 2)
	return pair{Sub.Of(Mul.Of(Expm1.Of(z.re), Cos.Of(z.im)), versine), timesSine(Exp.Of(z.re), z.im)}
}

func (z pair) log() pair { return pair{Log.Of(z.abs()), Atan2.Of(z.im, z.re)} }

func (z pair) log1p() pair {
	y := z.plus(1).log()
	near := Mul.Of(Log1p.Of(Add.Of(Mul.Of(z.re, Add.Of(z.re, 2)), Square.Of(z.im))), 0.5)
	return pair{Where.Of(Less.Of(Maximum.Of(Abs.Of(z.re), Abs.Of(z.im)), 0.5), near, y.re), y.im}
}

func (z pair) sinh() pair {
	return pair{Mul.Of(Sinh.Of(z.re), Cos.Of(z.im)), timesSine(Cosh.Of(z.re), z.im)}
}

func (z pair) cosh() pair {
	return pair{Mul.Of(Cosh.Of(z.re), Cos.Of(z.im)), timesSine(Sinh.Of(z.re), z.im)}
}

func (z pair) tanh() pair {
	const saturation = 20 // Beyond it the real part is ±1, and the imaginary one only decays.
	x, tangent := Clip.Of(z.re, -saturation, saturation), Tan.Of(z.im)
	sine, secants := Sinh.Of(x), Add.Of(Square.Of(tangent), 1)
	divisor := Add.Of(Square.Of(sine), Reciprocal.Of(secants))
	decay := Exp.Of(Mul.Of(Abs.Of(Sub.Of(z.re, x)), -2))
	return pair{Div.Of(Mul.Of(sine, Cosh.Of(x)), divisor), Mul.Of(Div.Of(Div.Of(tangent, secants), divisor), decay)}
}

func (z pair) asin() pair {
	below, above := z.fromOne().sqrt(), z.plus(1).sqrt()
	return pair{Atan2.Of(z.re, below.times(above).re), Asinh.Of(below.conjugate().times(above).im)}
}

func (z pair) acos() pair {
	below, above := z.fromOne().sqrt(), z.plus(1).sqrt()
	return pair{Mul.Of(Atan2.Of(below.re, above.re), 2), Asinh.Of(above.conjugate().times(below).im)}
}

func (z pair) acosh() pair {
	below, above := z.plus(-1).sqrt(), z.plus(1).sqrt()
	return pair{Asinh.Of(below.conjugate().times(above).re), Mul.Of(Atan2.Of(below.im, above.re), 2)}
}

func (z pair) atanh() pair {
	x := Abs.Of(z.re)
	rest := Sub.Of(1, x)
	distance := Hypot.Of(rest, z.im)
	far := Mul.Of(Log1p.Of(Div.Of(Mul.Of(Div.Of(x, distance), 4), distance)), 0.5)
	near := Sub.Of(Log.Of(Hypot.Of(Add.Of(x, 1), z.im)), Log.Of(distance)) // The square of the distance may vanish.
	re := CopySign.Of(Where.Of(Less.Of(distance, 0.5), near, far), z.re)
	return pair{re, Add.Of(Atan2.Of(z.im, Add.Of(x, 1)), Atan2.Of(z.im, rest))}.scaled(0.5)
}
