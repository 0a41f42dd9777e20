package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The weighted mean, and the statistics of pairs of variables.
var Average, Cov, CorrCoef graph.Op

func init() {
	define(&Average, definition{
		Name: "average", Fused: true, Types: anyNumber, Compose: weightedAverage,
		Doc: "The mean with weights, which have the shape of a or of the axes. returned must be False.",
		Params: params(graph.Tensor("a"), graph.Ints("axis").Or(nil), graph.Tensor("weights").Or(nil),
			graph.Bool("returned").Or(false), graph.Bool("keepdims").Or(false)),
	})
	y, rowvar := graph.Tensor("y").Or(nil), graph.Bool("rowvar").Or(true)
	define(&Cov, definition{
		Name: "cov", Types: anyNumber, Compose: ofVariables(covariance),
		Doc: "The covariance of each pair of rows, or without rowvar of columns, of m and y; a scalar for one. " +
			"Its divisor is the count less ddof, which is 1 by default, or with bias 0.",
		Params: params(graph.Tensor("m"), y, rowvar, graph.Bool("bias").Or(false), graph.Float("ddof").Or(nil),
			graph.Tensor("fweights").Or(nil), graph.Tensor("aweights").Or(nil)),
	})
	define(&CorrCoef, definition{
		Name: "corrcoef", Types: anyNumber, Compose: ofVariables(pearson),
		Doc:    "Pearson's correlation of each pair of variables, which are given as for cov.",
		Params: params(graph.Tensor("x"), y, rowvar),
	})
}

func weightedAverage(c *call) *value {
	x, weights, keep := c.In[0], c.Tensor("weights"), c.Bool("keepdims")
	t, errType := commonType(c)
	axes, err := shape.Axes(c.Ints("axis"), x.Rank())
	switch err = cmp.Or(errType, err); {
	case err != nil:
		return graph.Carry(err)
	case c.Bool("returned"):
		return graph.Failf(fault.Unsupported, "cannot also return the sum of the weights: use sum")
	case weights == nil:
		return Mean.Of(x, axes, keep)
	}
	spanned := axes
	if weights.Rank() == x.Rank() {
		spanned = shape.Iota(x.Rank())
	}
	if err := checkShape("weights", weights, shape.Pick(x.Shape(), spanned)...); err != nil {
		return graph.Carry(err)
	}
	weights = ExpandDims.Of(inDouble(weights), axesFrom(len(spanned), x.Rank()-len(spanned)))
	y := As(weightedMean(inDouble(x), MoveAxis.Of(weights, shape.Iota(len(spanned)), spanned), axes), t.Partner())
	if keep {
		return y
	}
	return Squeeze.Of(y, axes)
}

// weightedMean keeps the axes. The weights have the rank of x, and its sizes along those.
func weightedMean(x, weights *value, axes []int) *value {
	total := Sum.Of(weights, axes, true)
	total = provided(total, NotEqual.Of(total, 0), "the weights sum to zero")
	return Div.Of(Sum.Of(Mul.Of(x, weights), axes, true), total)
}

// ofVariables adapts a statistic of a matrix that has a row for each variable of a call.
func ofVariables(statistic func(c *call, rows *value) *value) func(*call) *value {
	return func(c *call) *value {
		parts := slices.Concat(c.In[:1], c.Tensors("y"))
		t, err := inexactResult(parts...)
		if err != nil {
			return graph.Carry(err)
		}
		for i, part := range parts {
			if part.Rank() > 2 {
				return graph.Failf(fault.Shape, "needs vectors or matrices, not %s", shape.Format(part.Shape()))
			}
			if !c.Bool("rowvar") {
				part = Transpose.Of(part)
			}
			parts[i] = As(AtLeast2D.Of(part), t.Wide())
		}
		rows := parts[0]
		if len(parts) > 1 {
			rows = Concat.Of(parts)
		}
		if rows.Err() != nil {
			return rows
		}
		y := As(statistic(c, rows), t)
		if rows.Shape()[0] == 1 {
			return Squeeze.Of(y, []int{0, 1})
		}
		return y
	}
}

// gram returns the dot product of each row of a with each row of b, conjugated.
func gram(c *call, a, b *value) *value { return within(c, &MatMul, a, Transpose.Of(conjugate(b))) }

func covariance(c *call, rows *value) *value {
	ddof := c.Float("ddof")
	if !c.Has("ddof") && !c.Bool("bias") {
		ddof = 1
	}
	if c.Tensor("fweights") == nil && c.Tensor("aweights") == nil {
		deviation := Sub.Of(rows, average(rows, []int{1}))
		divisor := Sub.Of(Count.Of(rows, 1, rows.DType().Real()), ddof)
		return Div.Of(gram(c, deviation, deviation), Maximum.Of(divisor, 0))
	}
	// Weights may have any scale, so their products need the range of float64.
	read := func(name string) *value {
		v := c.Tensor(name)
		if err := checkShape(name, v, rows.Shape()[1]); err != nil {
			return graph.Carry(err)
		}
		v = As(cmp.Or(v, graph.Operand(1)), dtype.Float64)
		return provided(v, GreaterEqual.Of(v, 0), name+" must not be negative")
	}
	frequency, reliability := read("fweights"), read("aweights")
	frequency = provided(frequency, Equal.Of(frequency, Round.Of(frequency)), "fweights must be whole numbers")
	rows, weights := inDouble(rows), Mul.Of(frequency, reliability)
	deviation := Sub.Of(rows, weightedMean(rows, ExpandDims.Of(weights, 0), []int{1}))
	divisor := Sub.Of(Sum.Of(weights), Mul.Of(weightedMean(reliability, weights, []int{0}), ddof))
	return Div.Of(gram(c, deviation, Mul.Of(deviation, weights)), Maximum.Of(divisor, 0))
}

// pearson scales the deviations before it multiplies them, so that no product overflows.
func pearson(c *call, rows *value) *value {
	deviation := Sub.Of(rows, average(rows, []int{1}))
	unit := Div.Of(deviation, VectorNorm.Of(deviation, 1, true))
	r := gram(c, unit, unit)
	if vacant(rows, []int{1}) {
		return Mul.Of(r, math.NaN())
	}
	return onEachPart(r, func(part *value) *value { return Clip.Of(part, -1, 1) })
}
