package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// chained is the gradient rule of an elementwise op of x: the gradient g of its result,
// times its slope. A rule that needs the result applies the op again, because a result
// in a half float has lost too much. In a plan, the two are one value.
type chained func(x, g *value) *value

// partial is [chained] for one operand of a binary op.
type partial func(a, b, g *value) *value

// mirrored returns the rule for x2 of an op that is symmetric, given that for x1.
func mirrored(rule partial) partial { return func(a, b, g *value) *value { return rule(b, a, g) } }

// fusedChain is [inOneKernel] for the rule of a unary op.
func fusedChain(rule chained) chained {
	fused := inOneKernel(func(in []*value) *value { return rule(in[0], in[1]) })
	return func(x, g *value) *value { return fused(x, g) }
}

// fusedPartial is [inOneKernel] for a rule of a binary op.
func fusedPartial(rule partial) partial {
	fused := inOneKernel(func(in []*value) *value { return rule(in[0], in[1], in[2]) })
	return func(a, b, g *value) *value { return fused(a, b, g) }
}

// inOneKernel returns a function that applies f, which uses only elementwise ops, to
// up to three floats in their common wide type. In eager code that is one op, so a long
// rule takes one pass over memory and leaves no intermediates on a tape.
func inOneKernel(f func(in []*value) *value) func(in ...*value) *value {
	signature := promotion(func(t dtype.Type) (_, _ dtype.Type) { return same(t.Wide()) }).signature
	composite := &graph.Op{Compose: func(c *call) *value {
		sig, err := signature(c)
		if err != nil {
			return graph.Carry(err)
		}
		for i, x := range c.In {
			c.In[i] = As(x, sig.Result)
		}
		return f(c.In)
	}}
	primitive := &graph.Op{
		Name: "gradient", Pullback: throughComposition(composite),
		Element: &graph.Element{
			Promote: signature, Lower: func(t dtype.Type, x []lane) lane { return inlined(f, t, x) },
		},
	}
	return func(in ...*value) *value {
		c := call{Op: primitive, In: in}
		if slices.ContainsFunc(in, (*value).Staged) {
			c.Op = composite
		}
		return c.Apply()[0]
	}
}

// inlined traces f on scalars of type t, and repeats the kernels of its ops on the lanes x.
func inlined(f func(in []*value) *value, t dtype.Type, x []lane) lane {
	plan := graph.Plan(graph.Target{})
	defer plan.Close()
	b, in, lanes := x[0].Builder(), make([]*value, len(x)), map[*value]lane{}
	for i := range in {
		in[i] = plan.Placeholder(graph.Type{DType: t})
		lanes[in[i]] = x[i]
	}
	y := f(in)
	for _, n := range graph.History([]*value{y}, (*value).Constant) {
		args := make([]lane, len(n.In))
		for i, v := range n.In {
			args[i] = lanes[v]
			if a, constant := v.Data(); constant {
				args[i] = b.Const(a.DType, a.Get(a.Offset))
			}
		}
		lanes[n.Out[0]] = b.Inline(n.Program(n.Signature), args, nil)
	}
	return lanes[y]
}

// floatRange describes float32 or float64.
type floatRange struct {
	leastNormal, greatest float64
	logReach              float64 // Within it, exponentials are normal with room to spare.
}

func rangeOf(x *value) floatRange {
	if x.DType() == dtype.Float64 {
		return floatRange{0x1p-1022, math.MaxFloat64, 690}
	}
	return floatRange{0x1p-126, math.MaxFloat32, 80}
}

// inRange holds where x has neither overflowed nor lost more than two bits to underflow.
// A quotient that is too small for that has a numerator below 1.
func inRange(x *value) *value {
	size := Abs.Of(x)
	return And.Of(GreaterEqual.Of(size, rangeOf(x).leastNormal/4), Less.Of(size, math.Inf(1)))
}

// The functions named times… multiply a gradient g by a slope that may lie outside the
// range of floats although the product does not. They choose among operands and not among
// results, so that no branch which is not taken puts NaN in a second derivative.

// timesRatio returns g * a / b.
func timesRatio(g, a, b *value) *value {
	ratio := Div.Of(a, b)
	fits := inRange(ratio)
	return Div.Of(Mul.Of(g, Where.Of(fits, ratio, a)), Where.Of(fits, 1, b))
}

// timesOverSquare returns g * a / b². That is the product of g/b and a/b, or where
// one of those is out of range, the other one times what is left.
func timesOverSquare(g, a, b *value) *value {
	first, second := Div.Of(g, b), Div.Of(a, b)
	useFirst, useSecond := inRange(first), inRange(second)
	both := And.Of(useFirst, useSecond)
	useSecond = Or.Of(useSecond, IsInf.Of(first))
	product := Mul.Of(Where.Of(useSecond, Where.Of(both, first, g), a), Where.Of(useSecond, second, first))
	return Div.Of(product, Where.Of(both, 1, b))
}

// halving applies an op that grows exponentially to x, or to x/2 where x is far from 0.
func halving(o *graph.Op, x *value) (y, far *value) {
	far = Greater.Of(Abs.Of(x), rangeOf(x).logReach)
	return o.Of(Where.Of(far, Mul.Of(x, 0.5), x)), far
}

// timesExp returns g * exp(x).
func timesExp(g, x *value) *value {
	h, far := halving(&Exp, x)
	return Mul.Of(Mul.Of(g, h), Where.Of(far, h, 1))
}

// timesPower returns g * factor * a**b, for a that is not negative.
func timesPower(g, factor, a, b *value) *value {
	far := And.Of(Greater.Of(a, 0), Greater.Of(Abs.Of(Mul.Of(b, Log.Of(a))), rangeOf(a).logReach))
	h := Power.Of(a, Where.Of(far, Mul.Of(b, 0.5), b))
	// A second h comes first if it is large, and last if it is small.
	large := Greater.Of(h, 1)
	factor = Mul.Of(factor, Where.Of(And.Of(far, large), h, 1))
	slope := Mul.Of(factor, h)
	fits := inRange(slope)
	// If the slope vanishes, its smaller factor comes first, since g may be huge.
	first, second := Where.Of(large, factor, h), Where.Of(large, h, factor)
	g = Mul.Of(Mul.Of(g, Where.Of(fits, slope, first)), Where.Of(fits, 1, second))
	return Mul.Of(g, Where.Of(And.Of(far, Not.Of(large)), h, 1))
}

// logistic holds the parts of sigmoid(x), which is decay²/total where x is negative, and otherwise 1/total.
type logistic struct{ negative, decay, total *value }

func logisticOf(x *value) logistic {
	negative := Less.Of(x, 0)
	// Abs would give a second derivative of 0 at 0.
	decay := Exp.Of(Mul.Of(Where.Of(negative, x, Neg.Of(x)), 0.5))
	return logistic{negative, decay, Add.Of(Square.Of(decay), 1)}
}

// times returns g * sigmoid(x) * factor.
func (s logistic) times(g *value, factor any) *value {
	h := Where.Of(s.negative, s.decay, 1)
	return Mul.Of(Mul.Of(g, h), Div.Of(Mul.Of(h, factor), s.total))
}

// saturated limits x to where an activation's slope has long been 0 or 1, so that its powers are finite.
func saturated(x *value) *value { return Clip.Of(x, -2048, 2048) }
