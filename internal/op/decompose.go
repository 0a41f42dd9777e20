package op

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

// The decompositions of matrices. They compute in 64 bits.
var QR, SVD, SVDVals, Eigh, EigValsH, Eig, EigVals graph.Op

// Decomposition is the primitive behind them. It gives all the parts of a [factor.Decomposition] along
// its last axis, and has no gradient, since each part has a rule of its own.
var Decomposition graph.Op

func init() {
	define(&Decomposition, definition{
		Name: "decomposition", Params: params(graph.Tensor("a"), graph.Opaque("kind")),
		Types: 1<<dtype.Float64 | 1<<dtype.Complex128,
		Infer: func(c *call) (graph.Type, error) {
			a, d, total := c.In[0], c.Attr("kind").(factor.Decomposition), 0
			for _, dims := range d.Shapes(sides(a)) {
				total = shape.Add(total, shape.Size(dims))
			}
			if d.Kind == factor.Eig {
				return graph.Type{DType: dtype.Complex128, Shape: append(batchAxes(a), total)}, nil
			}
			return shaped(a, append(batchAxes(a), total), nil)
		},
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return c.Attr("kind").(factor.Decomposition).Of(x, out, in[0])
		},
	})
	x, triangle := graph.Tensor("x"), graph.String("UPLO").Or("L")
	thin := func(*call) (factor.Extent, error) { return factor.Thin, nil }
	first := func(*call) (factor.Extent, error) { return factor.First, nil }
	defineDecomposition(&QR, factor.QR, definition{
		Name: "qr", Params: params(x, graph.String("mode").Or("reduced")), Fields: []string{"Q", "R"},
		Doc: `The orthonormal Q and upper triangular R of x. Q is square if mode is "complete", and "r" gives only R.`,
	}, func(c *call) (factor.Extent, error) {
		i := slices.Index([]string{factor.First: "r", factor.Thin: "reduced", factor.Full: "complete"}, c.Text("mode"))
		if i < 0 {
			return 0, fault.New(fault.Argument, `mode must be "reduced", "complete" or "r", not %q`, c.Text("mode"))
		}
		return factor.Extent(i), nil
	})
	defineDecomposition(&SVD, factor.SVD, definition{
		Name: "svd", Params: params(x, graph.Bool("full_matrices").Or(true), graph.Bool("compute_uv").Or(true)),
		Fields: []string{"U", "S", "Vh"},
		Doc:    "The singular value decomposition (U * S) @ Vh, with S in falling order.",
	}, func(c *call) (factor.Extent, error) {
		switch {
		case !c.Bool("compute_uv"):
			return factor.First, nil
		case c.Bool("full_matrices"):
			return factor.Full, nil
		default:
			return factor.Thin, nil
		}
	})
	defineDecomposition(&SVDVals, factor.SVD, definition{
		Name: "svdvals", Doc: "The singular values of each matrix, in falling order.", Params: params(x),
		Fields: []string{"S"},
	}, first)
	eigen := []string{"eigenvalues", "eigenvectors"}
	defineDecomposition(&Eigh, factor.Eigh, definition{
		Name: "eigh", Params: params(x, triangle), Fields: eigen,
		Doc: "The rising eigenvalues of a Hermitian matrix, from one triangle, and their vectors as columns.",
	}, thin)
	defineDecomposition(&EigValsH, factor.Eigh, definition{
		Name: "eigvalsh", Doc: "The eigenvalues of eigh.", Params: params(x, triangle), Fields: eigen[:1],
	}, first)
	defineDecomposition(&Eig, factor.Eig, definition{
		Name: "eig", Params: params(x), Fields: eigen,
		Doc: "The eigenvalues of any square matrix, and their right vectors as columns. Both are complex.",
	}, thin)
	defineDecomposition(&EigVals, factor.Eig, definition{
		Name: "eigvals", Doc: "The eigenvalues of eig.", Params: params(x), Fields: eigen[:1],
	}, first)
}

// defineSeveral is [defineSized] for an op on any numbers with several results, which it casts to their types.
func defineSeveral(o *graph.Op, d definition, infer func(*call) ([]graph.Type, error), compose func(*call) []*value) {
	d.Types, d.Concrete, d.InferAll = anyNumber, true, infer
	d.ComposeAll = func(c *call) []*value {
		types, err := infer(c)
		if err != nil {
			return failed(err)
		}
		results := compose(c)
		if err := graph.FirstError(results); err != nil {
			return failed(err)
		}
		for i, t := range types {
			results[i] = Cast.Of(results[i], t.DType)
		}
		return results
	}
	define(o, d)
}

// inOrder returns the parts of a decomposition as users have them, with the first of them second.
func inOrder[T any](kind factor.Kind, parts []T) []T {
	if len(parts) > 1 && (kind == factor.QR || kind == factor.SVD) {
		parts[0], parts[1] = parts[1], parts[0]
	}
	return parts
}

func defineDecomposition(o *graph.Op, kind factor.Kind, d definition, extent func(*call) (factor.Extent, error)) {
	upper := func(c *call) bool { return kind == factor.Eigh && strings.EqualFold(c.Text("UPLO"), "U") }
	defineSeveral(o, d, func(c *call) (types []graph.Type, err error) {
		x := c.In[0]
		e, err := extent(c)
		switch {
		case err != nil:
		case x.Rank() < 2:
			err = errNoMatrix(x)
		case kind == factor.Eigh && !upper(c) && !strings.EqualFold(c.Text("UPLO"), "L"):
			err = fault.New(fault.Argument, `UPLO must be "L" or "U", not %q`, c.Text("UPLO"))
		case kind == factor.Eigh || kind == factor.Eig:
			_, err = squareType(c)
		}
		if err != nil {
			return nil, err
		}
		for i, dims := range (factor.Decomposition{Kind: kind, Extent: e}).Shapes(sides(x)) {
			t := x.DType().Partner()
			if kind == factor.Eig {
				t = t.Complex()
			} else if i == 0 && kind != factor.QR {
				t = t.Real()
			}
			types = append(types, graph.Type{DType: t, Shape: append(batchAxes(x), dims...)})
		}
		return inOrder(kind, types), nil
	}, func(c *call) []*value {
		a := inDouble(c.In[0])
		if upper(c) {
			a = adjoint(a)
		}
		e, _ := extent(c)
		return inOrder(kind, withFixedPhase(kind, decomposed(c.Env, a, factor.Decomposition{Kind: kind, Extent: e})))
	})
}

// decomposed returns the parts of a decomposition of 64-bit matrices, with their gradients.
func decomposed(env *graph.Env, a *value, d factor.Decomposition) []*value {
	whole := Decomposition.Under(env, StopGradient.Of(a), d)[0]
	if whole.Err() != nil {
		return slices.Repeat([]*value{whole}, len(d.Shapes(0, 0)))
	}
	var parts []*value
	start := 0
	for _, dims := range d.Shapes(sides(a)) {
		part := Narrow(whole, a.Rank()-2, start, start+shape.Size(dims))
		parts, start = append(parts, Reshape.Of(part, append(batchAxes(a), dims...))), start+shape.Size(dims)
	}
	if d.Kind == factor.SVD || d.Kind == factor.Eigh {
		parts[0] = realPart(parts[0])
	}
	name := [...]string{factor.QR: "qr", factor.SVD: "svd", factor.Eigh: "eigh", factor.Eig: "eig"}[d.Kind]
	return WithRules(name, parts, []*value{a}, func(in, parts []*value, i int, g *value) []*value {
		return []*value{decompositionGrad(d, in[0], parts, i, g)}
	})
}

// withFixedPhase gives each eigenvector, and each right singular vector, the sign or the phase that makes its
// greatest element real and positive. The vectors then are a function of the matrix, with a derivative.
func withFixedPhase(kind factor.Kind, parts []*value) []*value {
	if kind == factor.QR || len(parts) == 1 || graph.FirstError(parts) != nil || shape.Size(parts[0].Shape()) == 0 {
		return parts
	}
	phase := func(vectors *value, axis int) *value {
		at := ArgMax.Of(Abs.Of(StopGradient.Of(vectors)), axis, true)
		return Sign.Of(Gather.Of(vectors, at, axis))
	}
	if kind != factor.SVD {
		return []*value{parts[0], Mul.Of(parts[1], conjugate(phase(parts[1], -2)))}
	}
	// The vectors that only complete a basis have no partner, and no derivative.
	u, vh, last := parts[1], parts[2], parts[1].Rank()-1
	k := parts[0].Shape()[last-1]
	ofRows := phase(vh, -1)
	ofColumns := padAxis(MatrixTranspose.Of(Narrow(ofRows, last-1, 0, k)), last, 0, u.Shape()[last]-k, 1)
	return []*value{parts[0], Mul.Of(u, ofColumns), Mul.Of(vh, conjugate(ofRows))}
}
