package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

// The solvers, and what follows from their factors.
var Solve, Inv, SolveTriangular, Det, SLogDet, Cholesky, MatrixPower graph.Op

// The primitives behind them, on the types of package factor. LU has no gradient: LUSolve takes
// the matrix beside its factors, and sends the gradient there.
var LU, LUSolve, TriangularSolve, CholeskyFactor graph.Op

var factorTypes = dtype.Set(1<<dtype.Float32 | 1<<dtype.Float64 | 1<<dtype.Complex128)

func init() {
	x, x1, x2 := graph.Tensor("x"), graph.Tensor("x1"), graph.Tensor("x2")
	defineSolver(&Solve, definition{
		Name: "solve", Params: params(x1, x2),
		Doc: "The x for which x1 @ x is x2, which is one vector or else matrices. A singular x1 is an error.",
	}, func(c *call, a, b *value) *value { return solved(c, a, b, factor.System{}) })
	defineSolver(&SolveTriangular, definition{
		Name: "solve_triangular", Doc: "solve for the upper or the lower triangle of x1.",
		Params: params(x1, x2, graph.Bool("lower").Or(false), graph.Bool("unit_diagonal").Or(false)),
	}, func(c *call, a, b *value) *value {
		return within(c, &TriangularSolve, a, b,
			factor.Triangle{Upper: !c.Bool("lower"), Unit: c.Bool("unit_diagonal")})
	})
	defineSized(&Inv, definition{
		Name: "inv", Doc: "The inverse of each matrix. A singular one is an error.",
		Params: params(x), Types: anyNumber, Infer: squareType,
	}, func(c *call, result graph.Type) *value {
		a := factorable(c.In[0])
		return As(solved(c, a, identityLike(a), factor.System{}), result.DType)
	})
	defineSized(&Cholesky, definition{
		Name: "cholesky", Params: params(x, graph.Bool("upper").Or(false)), Types: anyNumber, Infer: squareType,
		Doc: "The lower triangle L for which L @ L.mT.conj() is x, or its adjoint. It reads only that triangle of x.",
	}, func(c *call, result graph.Type) *value {
		a := factorable(c.In[0])
		if !c.Bool("upper") {
			return As(within(c, &CholeskyFactor, a), result.DType)
		}
		return Cast.Of(MatrixTranspose.Of(within(c, &CholeskyFactor, MatrixTranspose.Of(a))), result.DType)
	})
	defineSized(&MatrixPower, definition{
		Name: "matrix_power", Doc: "The product of n matrices x, or of -n inverses.",
		Params: params(x, graph.Int("n")), Types: anyNumber,
		Infer: func(c *call) (graph.Type, error) {
			t, err := squareType(c)
			if c.Int("n") >= 0 {
				t.DType = c.In[0].DType()
			}
			return t, err
		},
	}, func(c *call, result graph.Type) *value {
		switch a, n := c.In[0], max(c.Int("n"), -math.MaxInt); {
		case n == 0:
			return Clone.Of(BroadcastTo.Of(identityLike(a), result.Shape))
		case n == 1:
			return Clone.Of(a)
		case n < 0:
			return As(bySquaring(&MatMul, within(c, &Inv, widened(a)), -n), result.DType)
		default:
			return As(bySquaring(&MatMul, ordered(a), n), result.DType)
		}
	})
	defineDeterminants()
	defineFactors()
}

// factorable returns x in the least of the types that package factor takes.
func factorable(x *value) *value {
	if x.IsComplex() {
		return As(x, dtype.Complex128)
	}
	return widened(x)
}

// squareType is the shape rule of an op that makes floats of square matrices.
func squareType(c *call) (graph.Type, error) {
	x := c.In[0]
	if x.Rank() < 2 {
		return graph.Type{}, errNoMatrix(x)
	}
	dims := sizes(x)
	last := len(dims) - 1
	n, square := shape.Unify(dims[last-1], dims[last])
	if !square {
		return graph.Type{}, fault.New(fault.Shape, "needs square matrices, not %s", shape.Format(dims))
	}
	dims[last-1], dims[last] = n, n
	return graph.Type{DType: x.DType().Partner(), Shape: dims}, nil
}

// sides returns the number of rows and of columns in x's matrices.
func sides(x *value) (rows, cols int) { return x.Shape()[x.Rank()-2], x.Shape()[x.Rank()-1] }

// batchAxes returns the sizes before those of x's matrices.
func batchAxes(x *value) []int { return slices.Clip(x.Shape()[:x.Rank()-2]) }

// onDiagonal holds on the diagonal of a matrix with x's last two sizes.
func onDiagonal(x *value) *value { return againstDiagonal(&Equal, x, 0) }

func identityLike(x *value) *value { return beside(x, As(onDiagonal(x), x.DType())) }

func adjoint(x *value) *value { return MatrixTranspose.Of(conjugate(x)) }

// systemType is the shape rule for matrices a, of any sides, and what they are to give.
func systemType(a, b *value) (graph.Type, error) {
	t, err := graph.Promote(a, b)
	switch {
	case err != nil:
		return graph.Type{}, err
	case a.Rank() < 2:
		return graph.Type{}, errNoMatrix(a)
	case b.Rank() == 0:
		return graph.Type{}, fault.New(fault.Shape, "the right-hand side needs an axis")
	}
	rows, unknowns := sides(a)
	axis := max(b.Rank()-2, 0)
	batch, err := shape.Broadcast(batchAxes(a), b.Shape()[:axis])
	if _, fits := shape.Unify(rows, b.Shape()[axis]); !fits {
		err = fault.New(fault.Shape, "one has %d rows and the other %d", rows, b.Shape()[axis])
	}
	if err != nil {
		return graph.Type{}, fault.New(fault.Shape, "cannot solve %s for %s: %w",
			shape.Format(a.Shape()), shape.Format(b.Shape()), err)
	}
	return graph.Type{DType: t.Partner(), Shape: slices.Concat(batch, []int{unknowns}, b.Shape()[axis+1:])}, nil
}

// asColumns returns a vector as a matrix of one column, and matrices as they are.
func asColumns(b *value) *value {
	if b.Rank() == 1 {
		return ExpandDims.Of(b, 1)
	}
	return b
}

// defineSolver defines an op by what it does to square matrices and to right-hand sides that are matrices too.
func defineSolver(o *graph.Op, d definition, solve func(c *call, a, b *value) *value) {
	d.Types = anyNumber
	d.Infer = func(c *call) (graph.Type, error) {
		if _, err := squareType(c); err != nil {
			return graph.Type{}, err
		}
		return systemType(c.In[0], c.In[1])
	}
	defineSized(o, d, func(c *call, result graph.Type) *value {
		a, b := factorable(As(c.In[0], result.DType)), factorable(As(c.In[1], result.DType))
		return As(Reshape.Of(solve(c, a, asColumns(b)), result.Shape), result.DType)
	})
}

func factorized(c *call, a *value) *value { return within(c, &LU, StopGradient.Of(a)) }

func solved(c *call, a, b *value, how factor.System) *value {
	return within(c, &LUSolve, a, b, factorized(c, a), how)
}

func defineFactors() {
	a, b := graph.Tensor("a"), graph.Tensor("b")
	define(&LU, definition{
		Name: "lu", Params: params(a), Types: factorTypes,
		Infer: func(c *call) (graph.Type, error) {
			_, n := sides(c.In[0])
			return shaped(c.In[0], append(batchAxes(c.In[0]), shape.Add(n, 1), n), nil)
		},
		Routine: func(_ *call, x device.Executor, out array.Array, in []array.Array) error {
			return factor.LU(x, out, in[0])
		},
	})
	solution := func(c *call) (graph.Type, error) {
		if slices.ContainsFunc(c.In, func(v *value) bool { return v.DType() != c.In[0].DType() }) {
			return graph.Type{}, fault.New(fault.DType, "the operands must have one type")
		}
		return systemType(c.In[0], c.In[1])
	}
	define(&LUSolve, definition{
		Name: "lu_solve", Params: params(a, b, graph.Tensor("lu"), graph.Opaque("system")), Types: factorTypes,
		Infer: solution,
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return factor.SolveLU(x, out, in[2], in[1], c.Attr("system").(factor.System))
		},
		Grads: func(c *call, y, g *value) []*value {
			how := c.Attr("system").(factor.System)
			how.Adjoint = !how.Adjoint
			forSides := LUSolve.Of(c.In[0], g, c.In[2], how)
			if how.Adjoint {
				return []*value{MatMul.Of(Neg.Of(forSides), adjoint(y)), forSides, nil}
			}
			return []*value{MatMul.Of(Neg.Of(y), adjoint(forSides)), forSides, nil}
		},
	})
	define(&TriangularSolve, definition{
		Name: "triangular_solve", Params: params(a, b, graph.Opaque("triangle")), Types: factorTypes, Infer: solution,
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return factor.SolveTriangular(x, out, in[0], in[1], c.Attr("triangle").(factor.Triangle))
		},
		Grads: func(c *call, y, g *value) []*value {
			t := c.Attr("triangle").(factor.Triangle)
			forSides := TriangularSolve.Of(adjoint(c.In[0]), g, factor.Triangle{Upper: !t.Upper, Unit: t.Unit})
			forMatrix, skipped := MatMul.Of(Neg.Of(forSides), adjoint(y)), 0
			if t.Unit {
				skipped = 1
			}
			if t.Upper {
				return []*value{Triu.Of(forMatrix, skipped), forSides}
			}
			return []*value{Tril.Of(forMatrix, -skipped), forSides}
		},
	})
	define(&CholeskyFactor, definition{
		Name: "cholesky_factor", Params: params(a), Types: factorTypes, Infer: graph.SameType,
		Routine: func(_ *call, x device.Executor, out array.Array, in []array.Array) error {
			return factor.Cholesky(x, out, in[0])
		},
		Grad: func(_ *call, l, g *value, _ int) *value {
			l = inDouble(l) // A product with the gradient may leave the range of float32.
			under := func(b *value) *value { return TriangularSolve.Of(adjoint(l), b, factor.Triangle{Upper: true}) }
			return foldedDown(under(adjoint(under(halfLower(MatMul.Of(adjoint(l), Tril.Of(inDouble(g))))))))
		},
	})
}

// halfLower returns the lower triangle of x with half of its diagonal.
func halfLower(x *value) *value { return Where.Of(onDiagonal(x), Mul.Of(x, 0.5), Tril.Of(x)) }

// foldedDown turns the gradient for a Hermitian matrix into that for the lower triangle that it is read from.
func foldedDown(g *value) *value { return halfLower(Add.Of(g, adjoint(g))) }
