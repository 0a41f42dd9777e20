package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The functions of one or two elements that are composed of others.
var Deg2Rad, Rad2Deg, Cbrt, Sinc, Heaviside, Fmax, Fmin graph.Op

func init() {
	defineInDouble(&Deg2Rad, definition{Name: "deg2rad", Synonyms: synonyms("radians"), Doc: "x degrees in radians."},
		func(x *value) *value { return Mul.Of(x, math.Pi/180) })
	defineInDouble(&Rad2Deg, definition{Name: "rad2deg", Synonyms: synonyms("degrees"), Doc: "x radians in degrees."},
		func(x *value) *value { return Mul.Of(x, 180/math.Pi) })
	defineInDouble(&Cbrt, definition{Name: "cbrt", Doc: "The real cube root of x."}, cubeRoot)
	defineInDouble(&Sinc, definition{Name: "sinc", Doc: "sin(pi * x) / (pi * x), and 1 at 0."}, sinc)
	definePairwise(&Heaviside, "heaviside", "0 where x1 is negative, 1 where it is positive, and x2 where it is 0.",
		floating, func(x, atZero *value) *value {
			step := Where.Of(IsNaN.Of(x), math.NaN(), As(Greater.Of(x, 0), x.DType()))
			return Where.Of(Equal.Of(x, 0), atZero, step)
		})
	definePairwise(&Fmax, "fmax", "The greater of x1 and x2; NaN only if both are.", same,
		func(a, b *value) *value { return Maximum.Of(filled(a, b), filled(b, a)) })
	definePairwise(&Fmin, "fmin", "The lesser of x1 and x2; NaN only if both are.", same,
		func(a, b *value) *value { return Minimum.Of(filled(a, b), filled(b, a)) })
}

// defineInDouble defines a function that is computed in float64 and rounded once.
func defineInDouble(o *graph.Op, d definition, f func(x *value) *value) {
	d.Params, d.Types, d.Fused = params(graph.Tensor("x")), dtype.Numeric, true
	d.Compose = func(c *call) *value { return As(f(inDouble(c.In[0])), c.In[0].DType().Partner()) }
	define(o, d)
}

func definePairwise(o *graph.Op, name, doc string, p promotion, f func(a, b *value) *value) {
	define(o, definition{
		Name: name, Doc: doc, Params: params(graph.Tensor("x1"), graph.Tensor("x2")), Types: dtype.Numeric, Fused: true,
		Compose: func(c *call) *value {
			common, err := commonType(c)
			if err != nil {
				return graph.Carry(err)
			}
			t, _ := p(common)
			return f(As(c.In[0], t), As(c.In[1], t))
		},
	})
}

var cubeRootRule = gradientRule("cbrt", func(_ *call, y, g *value) []*value {
	return []*value{Div.Of(g, Mul.Of(Square.Of(y), 3))}
}, graph.Tensor("x"))

// cubeRoot takes one step of Newton's method, because no float is a third.
func cubeRoot(x *value) *value {
	guess := CopySign.Of(Pow.Of(Abs.Of(x), 1.0/3), x)
	step := Div.Of(Sub.Of(guess, Div.Of(x, Square.Of(guess))), 3)
	return steered(cubeRootRule, Sub.Of(guess, filled(step, 0)), x)
}

// sinc uses its series near 0, where the derivatives of the quotient would cancel.
func sinc(x *value) *value {
	angle := Mul.Of(x, math.Pi)
	near := Less.Of(Abs.Of(angle), 0.03)
	square, far, series := Square.Of(Where.Of(near, angle, 0)), Where.Of(near, 1, angle), graph.Operand(1)
	for k := 6; k > 0; k -= 2 {
		series = Sub.Of(1, Div.Of(Mul.Of(square, series), k*(k+1)))
	}
	return Where.Of(near, series, Div.Of(Sin.Of(far), far))
}
