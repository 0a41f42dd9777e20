package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

func defineDeterminants() {
	x := params(graph.Tensor("x"))
	scalarType := func(c *call) (graph.Type, error) {
		t, err := squareType(c)
		if err != nil {
			return t, err
		}
		return graph.Type{DType: t.DType, Shape: batchAxes(c.In[0])}, nil
	}
	defineSized(&Det, definition{
		Name: "det", Doc: "The determinant of each matrix.", Params: x, Types: anyNumber, Infer: scalarType,
	}, func(c *call, result graph.Type) *value {
		a := factorable(c.In[0])
		return As(determinant(a, factorized(c, a)), result.DType)
	})
	defineSeveral(&SLogDet, definition{
		Name: "slogdet", Params: x, Fields: []string{"sign", "logabsdet"},
		Doc: "The sign of each determinant, and the logarithm of its magnitude, which does not overflow.",
	}, func(c *call) ([]graph.Type, error) {
		t, err := scalarType(c)
		return []graph.Type{t, {DType: t.DType.Real(), Shape: t.Shape}}, err
	}, func(c *call) []*value {
		a := factorable(c.In[0])
		lu := factorized(c, a)
		sign, logarithm := signAndLogarithm(pivots(lu))
		results := []*value{sign, logarithm}
		return WithRules("slogdet", results, []*value{a, lu}, func(in, out []*value, i int, g *value) []*value {
			switch {
			case i == 1:
			case out[0].IsComplex(): // The sign turns with the imaginary part of the logarithm.
				g = Complex.Of(0, Imag.Of(Mul.Of(g, Conj.Of(out[0]))))
			default:
				return nil
			}
			return []*value{timesInverseAdjoint(g, in[0], in[1]), nil}
		})
	})
}

// pivots returns the diagonal of U in 64 bits, with the other sign wherever rows were exchanged.
func pivots(lu *value) *value {
	if lu.Err() != nil {
		return lu
	}
	diagonal := inDouble(Diagonal.Of(lu))
	exchanges := Slice.Of(lu, Along(lu.Rank()-2, shape.Index{Kind: shape.Point, Start: -1}))
	return Where.Of(Equal.Of(exchanges, Positions.Of(lu, -1)), diagonal, Neg.Of(diagonal))
}

func signAndLogarithm(p *value) (sign, logarithm *value) {
	// Adding 0 gives the sign of a singular matrix no sign of its own.
	return Add.Of(Prod.Of(Sign.Of(p), -1), 0), Sum.Of(Log.Of(Abs.Of(p)), -1)
}

// determinant multiplies the pivots, or goes by their logarithms if a partial product has left the range of floats.
// The result has 64 bits.
func determinant(a, lu *value) *value {
	p := pivots(lu)
	product := Prod.Of(p, -1)
	sign, logarithm := signAndLogarithm(p)
	y := Where.Of(inRange(Abs.Of(product)), product, Mul.Of(sign, Exp.Of(logarithm)))
	return WithRules("det", []*value{y}, []*value{a, lu}, func(in, _ []*value, _ int, g *value) []*value {
		a, lu := in[0], regularized(in[1])
		return []*value{timesInverseAdjoint(Mul.Of(g, conjugate(determinant(a, lu))), a, lu), nil}
	})[0]
}

// regularized replaces each pivot that is zero with one that is negligible beside all the others. The determinant
// times the inverse is then still the adjugate, which is the gradient of a singular matrix's determinant too.
// A second derivative there is lost to cancellation.
func regularized(lu *value) *value {
	sizes := Abs.Of(Diagonal.Of(lu))
	inverses := Where.Of(Equal.Of(sizes, 0), 0, Reciprocal.Of(sizes))
	scale := peak(inverses, []int{lu.Rank() - 2})
	nudge := Div.Of(epsilonOf(lu.DType()), Where.Of(Equal.Of(scale, 0), 1, scale))
	return Where.Of(And.Of(onDiagonal(lu), Equal.Of(lu, 0)), ExpandDims.Of(nudge, -1), lu)
}

// epsilonOf returns the distance from 1 to the next number of a float or complex type.
func epsilonOf(t dtype.Type) float64 { return math.Ldexp(1, 1-t.Digits()) }

// timesInverseAdjoint returns the adjoint of the inverse of each matrix, times its own element of g.
func timesInverseAdjoint(g, a, lu *value) *value {
	inverse := LUSolve.Of(a, identityLike(a), lu, factor.System{Adjoint: true, Lenient: true})
	return Mul.Of(ExpandDims.Of(g, []int{-2, -1}), inverse)
}
