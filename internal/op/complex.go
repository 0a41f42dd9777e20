package op

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// No kernel sees a complex number. An op on them is ops on their parts, which lie side by side in
// memory, and which a plan keeps apart for as long as it can.

// The ops that go between complex numbers and real ones.
var Complex, Real, Imag, Conj, Angle graph.Op

// The primitives behind those. AsPairs gives the parts on a new last axis, AsComplex is its
// inverse, and Component gives the real parts or the imaginary ones. All share memory.
var AsPairs, AsComplex, Component graph.Op

// anyNumber is the types of a composite that works on complex numbers as it is written.
var anyNumber = dtype.Numeric | dtype.Complexes

// onComplex has the [graph.Op.Complex] of each op that has one.
var onComplex = map[*graph.Op]func(*call) *value{
	&Add: byParts, &Sub: byParts, &Neg: byParts, &Positive: byParts, &Round: byParts, &Where: byPartsFrom(1),
	&Sum: byParts, &RunningSum: byParts, &Concat: byParts, &Linspace: byParts, &With: assignByParts,
	&Border: assignByParts, &Gather: indexByParts, &Scatter: indexByParts, &Cast: castComplex,

	&MatMul: complexMatMul, &Correlate: bilinear, &Prod: complexProduct, &RunningProd: runningComplexProduct,
	&Var: complexVariance, &Std: complexDeviation, &VectorNorm: onMagnitudes,
	&Sort: sortComplex, &ArgSort: argSortComplex,

	&Equal: eachPart(&And), &NotEqual: eachPart(&Or), &IsNaN: eachPart(&Or), &IsInf: eachPart(&Or),
	&IsFinite: eachPart(&And),

	&Mul: onPairs(pair.times), &Div: onPairs(pair.over), &Pow: complexPower, &Abs: magnitude, &Sign: direction,
	&Square:     func(c *call) *value { return Mul.Of(c.In[0], c.In[0]) },
	&Reciprocal: func(c *call) *value { return Div.Of(1, c.In[0]) },

	&Sqrt:  holomorphic(pair.sqrt, func(_, y *value) *value { return Div.Of(0.5, y) }),
	&Exp:   holomorphic(pair.exp, func(_, y *value) *value { return y }),
	&Expm1: holomorphic(pair.expm1, func(z, _ *value) *value { return Exp.Of(z) }),
	&Exp2:  func(c *call) *value { return Exp.Of(partsOf(c.In[0]).scaled(math.Ln2).joined()) },
	&Log:   holomorphic(pair.log, func(z, _ *value) *value { return Reciprocal.Of(z) }),
	&Log1p: holomorphic(pair.log1p, func(z, _ *value) *value { return Reciprocal.Of(Add.Of(z, 1)) }),
	&Log2:  func(c *call) *value { return partsOf(Log.Of(c.In[0])).scaled(math.Log2E).joined() },
	&Log10: func(c *call) *value { return partsOf(Log.Of(c.In[0])).scaled(math.Log10E).joined() },

	&Sinh:  holomorphic(pair.sinh, func(z, _ *value) *value { return Cosh.Of(z) }),
	&Cosh:  holomorphic(pair.cosh, func(z, _ *value) *value { return Sinh.Of(z) }),
	&Tanh:  holomorphic(pair.tanh, func(_, y *value) *value { return oneMinusSquare(y) }),
	&Asin:  holomorphic(pair.asin, func(_, y *value) *value { return Reciprocal.Of(Cos.Of(y)) }),
	&Acos:  holomorphic(pair.acos, func(_, y *value) *value { return Div.Of(-1, Sin.Of(y)) }),
	&Acosh: holomorphic(pair.acosh, func(_, y *value) *value { return Reciprocal.Of(Sinh.Of(y)) }),
	&Atanh: holomorphic(pair.atanh, func(z, _ *value) *value { return Reciprocal.Of(oneMinusSquare(z)) }),
	&Cos:   func(c *call) *value { return Cosh.Of(partsOf(c.In[0]).timesI().joined()) },
	&Sin:   rotated(&Sinh), &Tan: rotated(&Tanh), &Asinh: rotated(&Asin), &Atan: rotated(&Atanh),
}

func init() {
	x := params(graph.Tensor("x"))
	defineSized(&Complex, definition{
		Name: "complex", Doc: "real + imag * 1j, for operands that are real.",
		Params: params(graph.Tensor("real"), graph.Tensor("imag").Or(0)), Types: dtype.Numeric, Fused: true,
		Infer: func(c *call) (graph.Type, error) {
			t, err := graph.Promote(c.In...)
			dims, misfit := graph.Broadcast(c.In...)
			return graph.Type{DType: t.Complex(), Shape: dims}, cmp.Or(err, c.Op.Allow(t), misfit, checkPairs(dims))
		},
	}, func(c *call, result graph.Type) *value {
		part := func(v *value) *value { return BroadcastTo.Of(As(v, result.DType.Real()), result.Shape) }
		return AsComplex.Of(Stack.Of([]*value{part(c.In[0]), part(c.In[1])}, -1))
	})
	// Each of these has a rule for complex numbers, and one for real ones.
	twofold := func(o *graph.Op, d definition, onReal func(x *value) *value, onParts func(z pair) *value) {
		d.Params, d.Types = x, anyNumber
		d.Compose = func(c *call) *value {
			if c.In[0].IsComplex() {
				return onParts(partsOf(c.In[0]))
			}
			return onReal(c.In[0])
		}
		define(o, d)
	}
	copied := func(x *value) *value { return Clone.Of(x) }
	twofold(&Real, definition{Name: "real", Doc: "The real part of x."}, copied, func(z pair) *value { return z.re })
	twofold(&Imag, definition{Name: "imag", Doc: "The imaginary part of x."},
		func(x *value) *value { return ZerosLike.Of(x) }, func(z pair) *value { return z.im })
	twofold(&Conj, definition{Name: "conj", Synonyms: synonyms("conjugate"), Doc: "The complex conjugate of x."},
		copied, func(z pair) *value { return z.conjugate().joined() })
	twofold(&Angle, definition{Name: "angle", Doc: "The angle of x to the positive real axis, from -pi to pi."},
		func(x *value) *value { return Atan2.Of(0, x) }, func(z pair) *value { return Atan2.Of(z.im, z.re) })
	defineReinterpretations()
}

func defineReinterpretations() {
	define(&AsPairs, definition{
		Name: "as_pairs", Params: params(graph.Tensor("x")), Types: dtype.Complexes,
		Infer: func(c *call) (graph.Type, error) {
			z := c.In[0]
			return graph.Type{DType: z.DType().Real(), Shape: append(sizes(z), 2)}, checkPairs(z.Shape())
		},
		Reinterpret: func(_ *call, a array.Array) (array.Array, bool) { return a.Pairs(), true },
		Grad:        func(_ *call, _, g *value, _ int) *value { return AsComplex.Of(g) },
	})
	define(&AsComplex, definition{
		Name: "as_complex", Params: params(graph.Tensor("pairs")), Types: 1<<dtype.Float32 | 1<<dtype.Float64,
		Infer: func(c *call) (graph.Type, error) {
			pairs := c.In[0]
			return graph.Type{DType: pairs.DType().Complex(), Shape: sizes(pairs)[:pairs.Rank()-1]}, nil
		},
		Reinterpret: func(_ *call, a array.Array) (array.Array, bool) { return a.Complex() },
		Grad:        func(_ *call, _, g *value, _ int) *value { return AsPairs.Of(g) },
	})
	define(&Component, definition{
		Name: "component", Params: params(graph.Tensor("x"), graph.Int("k")), Types: dtype.Complexes,
		Infer: func(c *call) (graph.Type, error) {
			return graph.Type{DType: c.In[0].DType().Real(), Shape: c.In[0].Shape()}, nil
		},
		Reinterpret: func(c *call, a array.Array) (array.Array, bool) { return a.Part(c.Int("k")), true },
		Grad: func(c *call, _, g *value, _ int) *value {
			if c.Int("k") == 0 {
				return Complex.Of(g, 0)
			}
			return Complex.Of(0, g)
		},
	})
}

// checkPairs returns an error unless complex numbers of this shape leave an axis for their parts.
func checkPairs(dims []int) error {
	if len(dims) < shape.MaxRank {
		return nil
	}
	return fault.New(fault.Limit, "rank %d is above the limit of %d for complex numbers", len(dims), shape.MaxRank-1)
}

// pair is the parts of complex numbers. They broadcast against each other.
type pair struct{ re, im *value }

// partsOf takes a complex value apart.
func partsOf(z *value) pair { return pair{Component.Of(z, 0), Component.Of(z, 1)} }

// partsAs returns the parts that any number has in the complex type t.
func partsAs(v *value, t dtype.Type) pair {
	if v = v.As(t); !v.IsComplex() {
		return pair{As(v, t.Real()), ZerosOf(t.Real(), nil)}
	}
	z := partsOf(v)
	return pair{As(z.re, t.Real()), As(z.im, t.Real())}
}

func (z pair) joined() *value { return Complex.Of(z.re, z.im) }

// conjugate is [Conj] that leaves real numbers as they are.
func conjugate(v *value) *value {
	if v.IsComplex() {
		return Conj.Of(v)
	}
	return v
}

// realPart is [Real] that leaves real numbers as they are.
func realPart(v *value) *value {
	if v.IsComplex() {
		return Real.Of(v)
	}
	return v
}
