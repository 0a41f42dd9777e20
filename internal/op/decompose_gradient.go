package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

// decompositionGrad returns the gradient that part i of a decomposition sends to its matrix. Where two values
// are equal, their vectors have no derivative, and the gradient through those is not finite.
func decompositionGrad(d factor.Decomposition, a *value, parts []*value, i int, g *value) *value {
	m, n := sides(a)
	switch k := min(m, n); {
	case k == 0:
		return nil
	case d.Extent == factor.First:
		parts = decomposed(nil, a, factor.Decomposition{Kind: d.Kind, Extent: factor.Thin})
	case d.Extent == factor.Full && (i == 1 && m > k || i == 2 && n > k):
		return graph.Failf(fault.Unsupported,
			"the vectors that complete a basis have no gradient: ask for the thin form")
	case d.Extent == factor.Full:
		parts, last := slices.Clone(parts), a.Rank()-1
		parts[1] = Narrow(parts[1], last, 0, k)
		if d.Kind == factor.SVD {
			parts[2] = Narrow(parts[2], last-1, 0, k)
		} else if parts[0] = Narrow(parts[0], last-1, 0, k); i == 0 {
			g = Narrow(g, last-1, 0, k)
		}
		return decompositionGrad(factor.Decomposition{Kind: d.Kind, Extent: factor.Thin}, a, parts, i, g)
	}
	if err := graph.FirstError(parts); err != nil {
		return graph.Carry(err)
	}
	switch d.Kind {
	case factor.QR:
		return qrGrad(a, parts[1], parts[0], i == 1, g)
	case factor.SVD:
		return svdGrad(parts[1], parts[0], parts[2], i, g)
	case factor.Eigh:
		return eighGrad(parts[0], parts[1], i == 1, g)
	default:
		return eigGrad(parts[0], parts[1], i == 1, g)
	}
}

// asRow returns vectors as matrices of one row, by which a product scales the columns of others.
func asRow(v *value) *value { return ExpandDims.Of(v, -2) }

// overGaps divides element i, j of x by value j less value i, and makes its diagonal zero.
func overGaps(x, values *value) *value {
	diagonal := onDiagonal(x)
	return Where.Of(diagonal, 0, Div.Of(x, Where.Of(diagonal, 1, Sub.Of(asRow(values), ExpandDims.Of(values, -1)))))
}

func qrGrad(a, q, r *value, ofQ bool, g *value) *value {
	m, n := sides(a)
	last := a.Rank() - 1
	forQ, forR := g, ZerosOf(r.DType(), r.Shape())
	if !ofQ {
		forQ, forR = ZerosOf(q.DType(), q.Shape()), Triu.Of(g)
	}
	// The columns past the first square are only multiplied by the adjoint of its Q.
	var forRest *value
	if m < n {
		rest := Narrow(forR, last, m, n)
		forQ, forRest = Add.Of(forQ, MatMul.Of(Narrow(a, last, m, n), adjoint(rest))), MatMul.Of(q, rest)
		r, forR = Narrow(r, last, 0, m), Narrow(forR, last, 0, m)
	}
	lower := halfLower(Sub.Of(MatMul.Of(r, adjoint(forR)), MatMul.Of(adjoint(forQ), q)))
	timesR := Add.Of(forQ, MatMul.Of(q, Add.Of(lower, adjoint(lower))))
	forSquare := adjoint(TriangularSolve.Of(r, adjoint(timesR), factor.Triangle{Upper: true}))
	if forRest == nil {
		return forSquare
	}
	return Concat.Of([]*value{forSquare, forRest}, last)
}

func svdGrad(u, s, vh *value, i int, g *value) *value {
	switch i {
	case 0:
		return MatMul.Of(Mul.Of(u, asRow(g)), vh)
	case 1:
		return leftVectorsGrad(u, s, vh, g, true)
	default:
		return adjoint(leftVectorsGrad(adjoint(vh), s, adjoint(u), adjoint(g), false))
	}
}

// leftVectorsGrad is the gradient through U. A complex pair of vectors may share a change of phase in any
// way, so one side takes it all.
func leftVectorsGrad(u, s, vh, g *value, takesPhase bool) *value {
	inside := MatMul.Of(adjoint(u), g)
	skew := Sub.Of(inside, adjoint(inside))
	sums := Where.Of(onDiagonal(skew), 1, Add.Of(asRow(s), ExpandDims.Of(s, -1)))
	core := Mul.Of(overGaps(skew, s), Div.Of(asRow(s), sums))
	if takesPhase && u.IsComplex() {
		core = Where.Of(onDiagonal(core), Div.Of(skew, Mul.Of(asRow(s), 2)), core)
	}
	timesV := MatMul.Of(u, core)
	if rows, cols := sides(u); rows > cols {
		timesV = Add.Of(timesV, Div.Of(Sub.Of(g, MatMul.Of(u, inside)), asRow(s)))
	}
	return MatMul.Of(timesV, vh)
}

func eighGrad(values, vectors *value, ofVectors bool, g *value) *value {
	if !ofVectors {
		return foldedDown(MatMul.Of(Mul.Of(vectors, asRow(g)), adjoint(vectors)))
	}
	return foldedDown(MatMul.Of(MatMul.Of(vectors, overGaps(MatMul.Of(adjoint(vectors), g), values)), adjoint(vectors)))
}

func eigGrad(values, vectors *value, ofVectors bool, g *value) *value {
	var timesAdjoint *value
	if ofVectors {
		// A vector's length is fixed, so the part of its gradient along itself counts for nothing.
		inside := MatMul.Of(adjoint(vectors), g)
		along := Mul.Of(MatMul.Of(adjoint(vectors), vectors), asRow(Real.Of(Diagonal.Of(inside))))
		timesAdjoint = MatMul.Of(overGaps(Sub.Of(inside, along), Conj.Of(values)), adjoint(vectors))
	} else {
		timesAdjoint = Mul.Of(ExpandDims.Of(g, -1), adjoint(vectors))
	}
	return solved(new(call), vectors, timesAdjoint, factor.System{Adjoint: true, Lenient: true})
}
