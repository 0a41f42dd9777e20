package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The functions of NumPy that have no op of their name, or do more than it.
// Only [NumPySignature] finds them.
var numPyAngle, numPyArray, numPyFabs, numPyLinspace, numPyReciprocal, numPyRint, numPyRound, numPySelect,
	numPyTrace, numPyUnique, numPyPolyFit, numPyRunningMax, numPyRunningMin graph.Op

func init() {
	x := graph.Tensor("x")
	numPyAngle = definition{
		Name: "angle", Params: params(x, graph.Bool("deg").Or(false)),
		Compose: func(c *call) *value {
			if c.Bool("deg") {
				return Mul.Of(Angle.Of(c.In[0]), 180/math.Pi)
			}
			return Angle.Of(c.In[0])
		},
	}
	numPyArray = definition{
		Name: "array", Params: params(x, graph.DType("dtype").Or(nil), graph.Int("ndmin").Or(0)),
		Compose: func(c *call) *value {
			added := min(max(c.Int("ndmin")-c.In[0].Rank(), 0), shape.MaxRank+1)
			return ExpandDims.Of(AsArray.Of(c.In[0], c.Attr("dtype")), shape.Iota(added))
		},
	}
	numPyFabs = definition{Name: "fabs", Params: params(x), Types: dtype.Numeric, Compose: ofFloats(&Abs)}
	numPyRint = definition{Name: "rint", Params: params(x), Types: anyNumber, Compose: ofFloats(&Round)}
	numPyReciprocal = definition{Name: "reciprocal", Params: params(x), Compose: func(c *call) *value {
		if c.In[0].DType().IsInteger() {
			return TruncDiv.Of(1, c.In[0])
		}
		return Reciprocal.Of(c.In[0])
	}}
	numPyLinspace = definition{
		Name: "linspace", Params: params(graph.Tensor("start"), graph.Tensor("stop"), graph.Int("num").Or(50),
			graph.Bool("endpoint").Or(true), graph.DType("dtype").Or(nil), graph.Int("axis").Or(0)),
		Compose: func(c *call) *value {
			y := Linspace.Of(c.In[0], c.In[1], c.Int("num"), c.Attr("dtype"), c.Bool("endpoint"))
			return MoveAxis.Of(y, 0, c.Int("axis"))
		},
	}
	numPyRound = definition{
		Name: "round", Params: params(x, graph.Int("decimals").Or(0)), Types: anyNumber, Compose: roundToDecimals,
	}
	numPySelect = definition{
		Name:    "select",
		Params:  params(graph.Tensors("condlist"), graph.Tensors("choicelist"), graph.Tensor("default").Or(0)),
		Compose: selectFirst,
	}
	numPyTrace = definition{
		Name: "trace", Types: anyNumber, Params: params(x, graph.Int("offset").Or(0), graph.Int("axis1").Or(0),
			graph.Int("axis2").Or(1), graph.DType("dtype").Or(nil)),
		Compose: func(c *call) *value {
			diagonal := Diagonal.Of(c.In[0], c.Int("offset"), c.Int("axis1"), c.Int("axis2"))
			return Sum.Of(diagonal, -1, false, c.Attr("dtype"))
		},
	}
	numPyUnique = definition{
		Name: "unique", Fields: []string{"values"}, ComposeAll: uniqueWithParts,
		Params: params(x, graph.Bool("return_index").Or(false), graph.Bool("return_inverse").Or(false),
			graph.Bool("return_counts").Or(false), graph.Bool("equal_nan").Or(true)),
	}
	numPyPolyFit = definition{
		Name: "polyfit", Params: params(x, graph.Tensor("y"), graph.Int("deg")), Types: anyNumber, Compose: polyFit,
	}
	numPyRunningMax, numPyRunningMin = runningExtreme(&Maximum, "maximum"), runningExtreme(&Minimum, "minimum")
}

// runningExtreme doubles, in each round, the stretch of earlier elements that each has met.
func runningExtreme(pick *graph.Op, name string) graph.Op {
	return definition{
		Name: name + ".accumulate", Params: params(graph.Tensor("x"), graph.Int("axis").Or(0)), Types: dtype.Numeric,
		Concrete: true, Infer: graph.SameType,
		Compose: alongAxis(func(c *call, x *value, axis int) *value {
			n, y := x.Shape()[axis], Clone.Of(x)
			for by := 1; by < n; by *= 2 {
				met := within(c, pick, Narrow(y, axis, 0, n-by), Narrow(y, axis, by, n))
				y = Concat.Of([]*value{Narrow(y, axis, 0, by), met}, axis)
			}
			return y
		}),
	}
}

// polyFit scales the powers of x to one length, without which the high ones would swamp the low.
func polyFit(c *call) *value {
	x, y, degree := c.In[0], c.In[1], c.Int("deg")
	if err := checkVector("x", x, 1); err != nil {
		return graph.Carry(err)
	}
	if degree < 0 || degree >= maxCoefficients {
		return graph.Failf(fault.Argument, "deg must be from 0 to %d, not %d", maxCoefficients-1, degree)
	}
	powers := Vander.Of(inDouble(x), degree+1)
	lengths := VectorNorm.Of(powers, 0)
	lengths = Where.Of(Equal.Of(lengths, 0), 1, lengths)
	scaled := within(c, &LstSq, Div.Of(powers, lengths), inDouble(y))
	return Transpose.Of(Div.Of(Transpose.Of(scaled), lengths))
}

// ofFloats applies an op that would keep integers as they are to their float partner.
func ofFloats(o *graph.Op) func(*call) *value {
	return func(c *call) *value { return o.Of(As(c.In[0], c.In[0].DType().Partner())) }
}

// outerOf returns the op that applies an elementwise one to each pair of elements.
func outerOf(o *graph.Op) *graph.Op {
	return &graph.Op{Name: o.Name + ".outer", Params: o.Params, Compose: func(c *call) *value {
		a, b := c.In[0], c.In[1]
		return o.Of(ExpandDims.Of(a, axesFrom(a.Rank(), b.Rank())), b)
	}}
}

// roundToDecimals scales, rounds and scales back in the type of x, so that it rounds as NumPy does.
func roundToDecimals(c *call) *value {
	x, decimals := c.In[0], c.Int("decimals")
	t := x.DType()
	switch {
	case decimals == 0 || decimals > 0 && !t.IsInexact():
		return Round.Of(x)
	case decimals > 0:
		scale := math.Pow10(decimals)
		return Div.Of(Round.Of(Mul.Of(x, scale)), scale)
	case !t.IsInexact():
		x = As(x, dtype.Float64)
	}
	scale := math.Pow10(-decimals)
	return As(Mul.Of(Round.Of(Div.Of(x, scale)), scale), t)
}

func selectFirst(c *call) *value {
	conditions, choices, y := c.Tensors("condlist"), c.Tensors("choicelist"), c.Tensor("default")
	if len(conditions) != len(choices) || len(choices) == 0 {
		return graph.Failf(fault.Argument, "there must be a choice for each condition, and at least one, not %d for %d",
			len(choices), len(conditions))
	}
	// Two bare numbers would otherwise take a type before they meet the other choices.
	t, err := graph.Promote(append([]*value{y}, choices...)...)
	if err != nil {
		return graph.Carry(err)
	}
	y = As(y, t)
	for i, condition := range slices.Backward(conditions) {
		y = Where.Of(condition, choices[i], y)
	}
	return y
}

func uniqueWithParts(c *call) []*value {
	parts := []struct {
		flag string
		of   func(runs) *value
	}{{"return_index", runs.firsts}, {"return_inverse", runs.inverse}, {"return_counts", runs.counts}}
	r := runsOf(c)
	if c.Bool("equal_nan") && c.In[0].DType().IsInexact() {
		// NaNs are sorted last, so whatever follows one is a NaN too.
		follows := And.Of(Greater.Of(Positions.Of(r.sorted, 0), 0), IsNaN.Of(Roll.Of(r.sorted, 1)))
		r.opens = And.Of(r.opens, Not.Of(follows))
		r.starts = within(c, &FlatNonZero, r.opens)
	}
	results := []*value{r.values()}
	for _, part := range parts {
		if c.Bool(part.flag) {
			results = append(results, part.of(r))
		}
	}
	return results
}
