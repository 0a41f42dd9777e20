package op

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The order statistics. One sort of each line serves any number of quantiles.
var Quantile, Percentile, NanQuantile, NanPercentile, NanMedian, PeakToPeak graph.Op

// estimator is a way to estimate the quantile q of n sorted elements.
type estimator struct {
	// position counts from 0, and may lie between two elements or beyond the ends.
	position func(n, q *value) *value
	discrete bool // Each position is whole, so the result keeps the type of the elements.
}

// estimators has the nine methods of Hyndman and Fan, and NumPy's four roundings of the linear one.
var estimators = map[string]estimator{
	"inverted_cdf": {func(n, q *value) *value { return Sub.Of(Ceil.Of(Mul.Of(n, q)), 1) }, true},
	"averaged_inverted_cdf": {position: func(n, q *value) *value {
		return Mul.Of(Add.Of(Sub.Of(Ceil.Of(Mul.Of(n, q)), 1), Floor.Of(Mul.Of(n, q))), 0.5)
	}},
	"closest_observation":       {func(n, q *value) *value { return Sub.Of(Round.Of(Mul.Of(n, q)), 1) }, true},
	"interpolated_inverted_cdf": plottingPosition(0, 1),
	"hazen":                     plottingPosition(0.5, 0.5),
	"weibull":                   plottingPosition(0, 0),
	"linear":                    {position: linearPosition},
	"median_unbiased":           plottingPosition(1.0/3, 1.0/3),
	"normal_unbiased":           plottingPosition(3.0/8, 3.0/8),

	"lower":   {func(n, q *value) *value { return Floor.Of(linearPosition(n, q)) }, true},
	"higher":  {func(n, q *value) *value { return Ceil.Of(linearPosition(n, q)) }, true},
	"nearest": {func(n, q *value) *value { return Round.Of(linearPosition(n, q)) }, true},
	"midpoint": {position: func(n, q *value) *value {
		at := linearPosition(n, q)
		return Mul.Of(Add.Of(Floor.Of(at), Ceil.Of(at)), 0.5)
	}},
}

func linearPosition(n, q *value) *value { return Mul.Of(Sub.Of(n, 1), q) }

// plottingPosition takes element k, counted from 1, for the quantile (k - alpha) / (n + 1 - alpha - beta).
func plottingPosition(alpha, beta float64) estimator {
	return estimator{position: func(n, q *value) *value {
		return Add.Of(Mul.Of(Add.Of(n, 1-alpha-beta), q), alpha-1)
	}}
}

func init() {
	defineQuantile(&Quantile, "quantile", 1, false,
		"The values below which the fractions q of the elements lie, over axes or over all; NaN if any is. "+
			"A vector q gives a new first axis. method is any of NumPy's thirteen.")
	defineQuantile(&Percentile, "percentile", 100, false, "quantile, with q from 0 to 100.")
	defineQuantile(&NanQuantile, "nanquantile", 1, true, "quantile of the elements that are not NaN.")
	defineQuantile(&NanPercentile, "nanpercentile", 100, true, "percentile of the elements that are not NaN.")
	defineReduction(&NanMedian, definition{Name: "nanmedian", Doc: "median of the elements that are not NaN."},
		func(c *call, x *value, axes []int) *value { return within(c, &NanQuantile, x, 0.5, axes, true) })
	defineReduction(&PeakToPeak, definition{
		Name: "ptp", Types: dtype.Numbers, Doc: "The greatest element less the least, over axes or over all.",
	}, func(_ *call, x *value, axes []int) *value {
		return Sub.Of(Max.Of(x, axes, true), Min.Of(x, axes, true))
	})
}

// defineQuantile defines an op whose q runs from 0 to whole.
func defineQuantile(o *graph.Op, name string, whole int, skipNaN bool, doc string) {
	define(o, definition{
		Name: name, Doc: doc, Types: dtype.Numeric,
		Params: slices.Insert(reduction(graph.String("method").Or("linear")), 1, graph.Tensor("q")),
		Compose: func(c *call) *value {
			x, q := c.In[0], c.In[1]
			axes, err := shape.Axes(c.Ints("axis"), x.Rank())
			method, known := estimators[c.Text("method")]
			switch {
			case err != nil:
				return graph.Carry(err)
			case !known:
				return graph.Failf(fault.Argument, "method must be one of %q, not %q",
					slices.Sorted(maps.Keys(estimators)), c.Text("method"))
			case q.Rank() > 1:
				return graph.Failf(fault.Shape, "q must be a scalar or a vector, not %s", shape.Format(q.Shape()))
			case method.discrete && !x.DType().IsFloat() && vacant(x, axes):
				return graph.Carry(errNoElement(x))
			}
			fractions := Div.Of(As(Flatten.Of(q), dtype.Float64), whole)
			fractions = provided(fractions, And.Of(GreaterEqual.Of(fractions, 0), LessEqual.Of(fractions, 1)),
				fmt.Sprintf("q must be from 0 to %d", whole))
			y := method.estimate(c, linesOver(x, axes), fractions, skipNaN)
			y = Clone.Of(MoveAxis.Of(y, -1, 0))
			if q.Rank() == 0 {
				y = Squeeze.Of(y, 0)
			}
			if !c.Bool("keepdims") {
				return y
			}
			for i := range axes {
				axes[i] += q.Rank()
			}
			return ExpandDims.Of(y, axes)
		},
	})
}

// linesOver returns x with some of its axes, or none, merged into a last one.
func linesOver(x *value, axes []int) *value {
	last := x.Rank() - len(axes)
	if len(axes) == 0 {
		return ExpandDims.Of(x, last)
	}
	return Flatten.Of(MoveAxis.Of(x, axes, axesFrom(last, len(axes))), last)
}

// estimate returns lines in which the quantiles for a vector of fractions take the place of the elements.
func (e estimator) estimate(c *call, lines, fractions *value, skipNaN bool) *value {
	if lines.Err() != nil {
		return lines
	}
	t, last := lines.DType(), lines.Rank()-1
	if !e.discrete {
		t, lines = t.Partner(), widened(lines)
	}
	if vacant(lines, []int{last}) {
		lines = padAxis(lines, last, 0, 1, math.NaN())
	}
	// NaNs are sorted last, so leaving them out only shortens a line.
	sorted, n := within(c, &Sort, lines), Count.Of(lines, last, dtype.Float64)
	if skipNaN {
		n = As(Maximum.Of(countPresent(lines, []int{last}), 1), dtype.Float64)
	}
	at := Clip.Of(e.position(n, ExpandDims.Of(fractions, shape.Iota(last))), 0, Sub.Of(n, 1))
	element := func(at *value) *value { return Gather.Of(sorted, As(at, dtype.Int64), last) }
	y := element(at)
	if !e.discrete {
		y = lerp(y, element(Ceil.Of(at)), As(Sub.Of(at, Floor.Of(at)), lines.DType()))
	}
	if skipNaN {
		return As(filled(y, math.NaN()), t) // A line of nothing but NaN gets no gradient.
	}
	greatest := Narrow(sorted, last, -1, shape.Open)
	return As(Where.Of(IsNaN.Of(greatest), greatest, y), t)
}
