package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

// The ops that take small singular values for zero.
var PInv, LstSq, MatrixRank graph.Op

func init() {
	x, hermitian := graph.Tensor("x"), graph.Bool("hermitian").Or(false)
	rcond, rtol := graph.Tensor("rcond").Or(nil), graph.Tensor("rtol").Or(nil)
	defineSized(&PInv, definition{
		Name: "pinv", Params: params(x, rcond, hermitian, rtol), Types: anyNumber,
		Doc: "The pseudo-inverse. Singular values up to rtol, also named rcond, times the greatest count as zero.",
		Infer: func(c *call) (graph.Type, error) {
			x := c.In[0]
			if err := checkTolerances(c, "rcond", "rtol"); err != nil {
				return graph.Type{}, err
			}
			m, n := sides(x)
			return graph.Type{DType: x.DType().Partner(), Shape: append(batchAxes(x), n, m)}, nil
		},
	}, func(c *call, result graph.Type) *value {
		a := asGiven(c)
		t := truncate(c, a, cmp.Or(c.Tensor("rcond"), c.Tensor("rtol")))
		return Cast.Of(pseudoInverse(a, t), result.DType)
	})
	defineSized(&MatrixRank, definition{
		Name: "matrix_rank", Params: params(x, graph.Tensor("tol").Or(nil), hermitian, rtol), Types: anyNumber,
		Doc: "The number of singular values above tol, or above rtol times the greatest.",
		Infer: func(c *call) (graph.Type, error) {
			if err := checkTolerances(c, "tol", "rtol"); err != nil {
				return graph.Type{}, err
			}
			return graph.Type{DType: dtype.Int64, Shape: batchAxes(c.In[0])}, nil
		},
	}, func(c *call, _ graph.Type) *value {
		s := singularValues(c, StopGradient.Of(asGiven(c)))
		if tol := c.Tensor("tol"); tol != nil {
			return Sum.Of(Greater.Of(s, ExpandDims.Of(tol, -1)), -1)
		}
		return Sum.Of(significant(c, s, cmp.Or(c.Tensor("rtol"), roundingShare(c.In[0], precisionOf(c.In[0])))), -1)
	})
	defineSeveral(&LstSq, definition{
		Name: "lstsq", Params: params(graph.Tensor("a"), graph.Tensor("b"), rcond),
		Fields: []string{"solution", "residuals", "rank", "singular_values"},
		Doc: "The shortest x that brings a @ x nearest to b, the sums of its squared errors, " +
			"and the rank and the singular values of a. rcond is as for pinv.",
	}, leastSquaresTypes, leastSquares)
}

// checkTolerances returns an error unless operand 0 is matrices, and the call has at most one
// of the named tolerances, which is real, and one number or one for each matrix.
func checkTolerances(c *call, names ...string) error {
	if c.In[0].Rank() < 2 {
		return errNoMatrix(c.In[0])
	}
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.Tensor(name) == nil })
	switch {
	case len(given) == 0:
		return nil
	case len(given) > 1:
		return fault.New(fault.Argument, "give %s or %s, not both", given[0], given[1])
	case !dtype.Numbers.Has(c.Tensor(given[0]).DType()):
		return fault.New(fault.DType, "%s must be a real number, not %s", given[0], c.Tensor(given[0]).DType())
	default:
		return shape.CheckStretch(c.Tensor(given[0]).Shape(), batchAxes(c.In[0]))
	}
}

// asGiven returns operand 0 in 64 bits. If it is said to be Hermitian, only its lower triangle counts.
func asGiven(c *call) *value {
	a := inDouble(c.In[0])
	if !c.Bool("hermitian") {
		return a
	}
	if _, err := squareType(c); err != nil {
		return graph.Carry(err)
	}
	lower := halfLower(a)
	return Add.Of(lower, adjoint(lower))
}

func singularValues(c *call, a *value) *value {
	return decomposed(c.Env, a, factor.Decomposition{Kind: factor.SVD})[0]
}

// precisionOf returns the epsilon of x's elements. Integers are exact until they become 64-bit floats.
func precisionOf(x *value) float64 {
	if !x.DType().IsInexact() {
		return epsilonOf(dtype.Float64)
	}
	return epsilonOf(x.DType().Wide())
}

// roundingShare is what arithmetic with an epsilon can make of a singular value of zero, as a share of the greatest.
func roundingShare(x *value, epsilon float64) *value {
	return graph.Operand(float64(max(sides(x))) * epsilon)
}

// significant holds for the singular values of operand 0 that are greater than a share of the greatest. Without a
// share, that is what rounding can make of zero: once to the operand's own type, or in the 64-bit decomposition.
func significant(c *call, s, share *value) *value {
	if s.Err() != nil {
		return s
	}
	a := c.In[0]
	if share == nil {
		share = Maximum.Of(math.Sqrt(float64(min(sides(a))))*precisionOf(a), roundingShare(a, epsilonOf(dtype.Float64)))
	}
	share = Where.Of(Less.Of(share, 0), precisionOf(a), StopGradient.Of(As(share, dtype.Float64))) // As in LAPACK.
	return Greater.Of(s, Mul.Of(ExpandDims.Of(share, -1), peak(s, []int{s.Rank() - 1})))
}

// truncation is a pseudo-inverse as the product of two factors, through which no gradient flows.
type truncation struct{ left, right, kept, values *value }

func truncate(c *call, a, share *value) truncation {
	parts := decomposed(c.Env, a, factor.Decomposition{Kind: factor.SVD, Extent: factor.Thin})
	s, u, vh := StopGradient.Of(parts[0]), StopGradient.Of(parts[1]), StopGradient.Of(parts[2])
	kept := significant(c, s, share)
	return truncation{Mul.Of(adjoint(vh), asRow(Where.Of(kept, Reciprocal.Of(s), 0))), adjoint(u), kept, parts[0]}
}

// pseudoInverse has a rule of its own, since that of the singular vectors fails where values repeat.
func pseudoInverse(a *value, t truncation) *value {
	p := MatMul.Of(t.left, t.right)
	return WithRules("pinv", []*value{p}, []*value{a}, func(in, out []*value, _ int, g *value) []*value {
		if m, n := sides(in[0]); m < n {
			return []*value{adjoint(tallPseudoInverseGrad(adjoint(in[0]), adjoint(out[0]), adjoint(g)))}
		}
		return []*value{tallPseudoInverseGrad(in[0], out[0], g)}
	})[0]
}

// tallPseudoInverseGrad is Golub and Pereyra's formula, in an order that makes no square of the long side.
func tallPseudoInverseGrad(a, p, g *value) *value {
	outsideRange := MatMul.Of(adjoint(g), MatMul.Of(p, adjoint(p)))
	outsideRange = Sub.Of(outsideRange, MatMul.Of(a, MatMul.Of(p, outsideRange)))
	square := MatMul.Of(p, adjoint(g))
	inNullSpace := Sub.Of(square, MatMul.Of(square, MatMul.Of(p, a)))
	return Add.Of(outsideRange, MatMul.Of(adjoint(p), Sub.Of(inNullSpace, adjoint(square))))
}

func leastSquaresTypes(c *call) ([]graph.Type, error) {
	a, b := c.In[0], c.In[1]
	solution, err := systemType(a, b)
	if err = cmp.Or(err, checkTolerances(c, "rcond")); err != nil {
		return nil, err
	}
	residuals, last := slices.Clone(solution.Shape), len(solution.Shape)-1
	if b.Rank() == 1 {
		residuals[last] = 1
	} else {
		residuals = slices.Delete(residuals, last-1, last)
	}
	t, values := solution.DType.Real(), factor.Decomposition{Kind: factor.SVD}.Shapes(sides(a))[0]
	return []graph.Type{
		solution, {DType: t, Shape: residuals},
		{DType: dtype.Int32, Shape: batchAxes(a)}, {DType: t, Shape: append(batchAxes(a), values...)},
	}, nil
}

func leastSquares(c *call) []*value {
	a, b := inDouble(c.In[0]), asColumns(inDouble(c.In[1]))
	t := truncate(c, a, c.Tensor("rcond"))
	// One factor after the other is more accurate than their product.
	x := MatMul.Of(t.left, MatMul.Of(t.right, StopGradient.Of(b)))
	operands := []*value{a, b, t.left, t.right}
	x = WithRules("lstsq", []*value{x}, operands, func(in, _ []*value, _ int, g *value) []*value {
		// The gradient is that of the product with the pseudo-inverse, which is formed only here.
		product := &graph.Op{Compose: func(c *call) *value {
			return MatMul.Of(pseudoInverse(c.In[0], truncation{left: in[2], right: in[3]}), c.In[1])
		}}
		return graph.Results(throughComposition(product)(&call{In: in[:2]}, nil, []*value{g}, nil), 2)
	})[0]
	errors := Sub.Of(b, MatMul.Of(a, x))
	residuals := Sum.Of(realPart(Mul.Of(errors, conjugate(errors))), -2)
	if c.In[1].Rank() == 1 {
		x = Squeeze.Of(x, -1)
	}
	return []*value{x, residuals, Sum.Of(t.kept, -1), t.values}
}
