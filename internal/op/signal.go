package op

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops on signals of one axis.
var Convolve, CorrelateSignals, Unwrap, Hanning, Hamming, Blackman graph.Op

func init() {
	signals := func(mode string) []graph.Param {
		return params(graph.Tensor("a"), graph.Tensor("v"), graph.String("mode").Or(mode))
	}
	defineSized(&Convolve, definition{
		Name: "convolve", Fused: true, Params: signals("full"), Types: anyNumber, Infer: convolvedType,
		Doc: `The convolution of two vectors: wherever they overlap ("full"), ` +
			`the middle of that with the length of the longer ("same"), or where they overlap wholly ("valid").`,
	}, func(c *call, result graph.Type) *value { return convolution(c, c.In[0], c.In[1], result, false) })
	defineSized(&CorrelateSignals, definition{
		Name: "correlate", Fused: true, Params: signals("valid"), Types: anyNumber, Infer: convolvedType,
		Doc: "The cross-correlation of two vectors: convolve with v reversed and conjugated.",
	}, func(c *call, result graph.Type) *value {
		a, v := c.In[0], c.In[1]
		return convolution(c, a, Flip.Of(conjugate(v)), result, shape.Size(a.Shape()) < shape.Size(v.Shape()))
	})
	define(&Unwrap, definition{
		Name: "unwrap", Types: dtype.Numeric, Compose: alongAxis(unwrapped),
		Doc: "p with whole periods taken out of each jump along an axis that is above half a period and discont.",
		Params: params(graph.Tensor("p"), graph.Float("discont").Or(nil), graph.Int("axis").Or(-1),
			graph.Tensor("period").Or(2*math.Pi)),
	})
	defineCosineWindow(&Hanning, "hanning", "Hann", 0.5, 0.5)
	defineCosineWindow(&Hamming, "hamming", "Hamming", 0.54, 0.46)
	defineCosineWindow(&Blackman, "blackman", "Blackman", 0.42, 0.5, 0.08)
}

func convolvedType(c *call) (graph.Type, error) {
	a, v := AtLeast1D.Of(c.In[0]), AtLeast1D.Of(c.In[1])
	t, err := commonType(c)
	if err = cmp.Or(err, checkVector("a", a, 1), checkVector("v", v, 1)); err != nil {
		return graph.Type{}, err
	}
	short, long := min(a.Shape()[0], v.Shape()[0]), max(a.Shape()[0], v.Shape()[0])
	n, known := map[string]int{"full": long + short - 1, "same": long, "valid": long - short + 1}[c.Text("mode")]
	if !known {
		err = fault.New(fault.Argument, `mode must be "full", "same" or "valid", not %q`, c.Text("mode"))
	}
	if short < 0 {
		n = shape.Unknown
	}
	return graph.Type{DType: t, Shape: []int{n}}, err
}

// convolution returns the middle of the convolution of a and v. Of two middles it takes
// the earlier, unless late is set.
func convolution(c *call, a, v *value, result graph.Type, late bool) *value {
	if shape.Size(a.Shape()) < shape.Size(v.Shape()) {
		a, v = v, a
	}
	taps := shape.Size(v.Shape())
	padding := result.Shape[0] + taps - 1 - shape.Size(a.Shape())
	before, after := padding-padding/2, padding/2
	if late {
		before, after = after, before
	}
	a, v = ordered(As(Flatten.Of(a), result.DType)), Flip.Of(ordered(As(Flatten.Of(v), result.DType)))
	if !result.DType.IsInexact() {
		// The primitive would round integers. The windows are a view, and take no memory.
		return within(c, &MatMul, Windows.Of(padAxis(a, 0, before, after, false), taps), v)
	}
	single := []int{0, 1} // A batch and a channel.
	slide := func(v *value) *value {
		y := within(c, &Correlate, ExpandDims.Of(a, single), ExpandDims.Of(v, single), 1, 1, before, after, 1)
		return As(Squeeze.Of(y, single), result.DType)
	}
	if padding == 0 {
		return slide(v)
	}
	// A NaN in v would spoil even the results for which it lies on the padding, so it is put in afterwards.
	like := graph.Leading(c.In)
	entry := Sub.Of(before, graph.Iota(like, taps)) // The first result for which each tap lies on a.
	first := Min.Of(Where.Of(IsNaN.Of(v), entry, result.Shape[0]))
	stop := Max.Of(Where.Of(IsNaN.Of(v), Add.Of(entry, shape.Size(a.Shape())), 0))
	at := graph.Iota(like, result.Shape[0])
	spoiled := And.Of(GreaterEqual.Of(at, first), Less.Of(at, stop))
	return onEachPart(slide(filled(v, 0)), func(y *value) *value { return Where.Of(spoiled, math.NaN(), y) })
}

func unwrapped(c *call, p *value, axis int) *value {
	t, err := commonType(c)
	if err = cmp.Or(err, checkShape("period", c.In[1])); err != nil {
		return graph.Carry(err)
	}
	if !t.IsSigned() {
		t = t.Partner()
	}
	p, period := inDouble(p), inDouble(c.In[1])
	jumps := StopGradient.Of(Diff.Of(p, 1, axis, Narrow(p, axis, 0, 1)))
	// A jump of just half a period stays.
	turns := CopySign.Of(Ceil.Of(Sub.Of(Div.Of(Abs.Of(jumps), period), 0.5)), jumps)
	turns = Where.Of(Less.Of(Abs.Of(jumps), c.Float("discont")), 0, turns)
	return As(Sub.Of(p, Mul.Of(within(c, &CumSum, turns, axis), period)), t)
}

// defineCosineWindow defines a window by the weights of the multiples of an angle that runs from -pi to pi.
func defineCosineWindow(o *graph.Op, name, author string, weights ...float64) {
	define(o, definition{
		Name: name, Doc: "The symmetric " + author + " window of M points.", Params: params(graph.Int("M")),
		Compose: func(c *call) *value {
			n := max(c.Int("M"), 0)
			angle := Div.Of(Mul.Of(Add.Of(Mul.Of(Iota(n), 2), 1-n), math.Pi), max(n-1, 1))
			return AddN.Of(several(len(weights), func(k int) *value {
				return Mul.Of(Cos.Of(Mul.Of(angle, k)), weights[k])
			}))
		},
	})
}
