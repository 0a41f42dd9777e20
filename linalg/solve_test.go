package linalg_test

import (
	"cmp"
	"errors"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/wefttest"
)

func TestSolutionsLeaveOnlyRoundingAsTheirResidual(t *testing.T) {
	eachPrecision(t, func(t *testing.T, p precision, random func(int, int) plain) {
		for _, n := range append(orders(), 2*orders()[len(orders())-1]) {
			a := random(n, n)
			for _, columns := range []int{1, 3, 21} {
				b := random(n, columns)
				x := matrixOf(t, linalg.Solve(p.tensor(a), p.tensor(b)))
				p.near(t, "a·x", a.times(x), b, 4*a.largest()*x.largest())
			}
		}
	})
}

func TestTriangularSolversReadOnlyTheirTriangle(t *testing.T) {
	eachPrecision(t, func(t *testing.T, p precision, random func(int, int) plain) {
		for _, n := range orders() {
			r, b := random(n, n), random(n, 11)
			triangle := func(above complex128) plain {
				return filled(n, n, func(i, j int) complex128 {
					return [...]complex128{r[i][j] / 4, r[i][j] + 6, above}[1+cmp.Compare(j, i)]
				})
			}
			lower, spoiled := triangle(0), triangle(cmplx.NaN())
			x := matrixOf(t, linalg.SolveTriangular(p.tensor(spoiled), p.tensor(b)))
			p.near(t, "lower·x", lower.times(x), b, 8*x.largest())
			x = matrixOf(t, linalg.SolveTriangular(p.tensor(spoiled.adjoint()), p.tensor(b), linalg.Upper()))
			p.near(t, "upper·x", lower.adjoint().times(x), b, 8*x.largest())
		}
	})
}

func TestTheGradientOfALargeSolveIsTheAdjointSystem(t *testing.T) {
	eachPrecision(t, func(t *testing.T, p precision, random func(int, int) plain) {
		a, g := random(41, 41), random(41, 9)
		_, pullback := weft.VJP(func(b tensor) tensor { return linalg.Solve(p.tensor(a), b) }, p.tensor(g))
		x := matrixOf(t, pullback(p.tensor(g)))
		p.near(t, "aᴴ·x", a.adjoint().times(x), g, 4*a.largest()*x.largest())
	})
}

func TestBatchesBroadcastAgainstEachOther(t *testing.T) {
	a := weft.RandomNormal(1, weft.Float64, 2, 1, 4, 4)
	b := weft.RandomNormal(2, weft.Float64, 3, 4, 2)
	wefttest.Equal(t, a.MatMul(linalg.Solve(a, b)), b.BroadcastTo(2, 3, 4, 2), wefttest.Absolute(1e-12))
}

func TestADefectIsAnErrorThatNamesItsFirstPlace(t *testing.T) {
	batch := func(bad any) tensor {
		good := weft.Eye(weft.Float64, 3, 3).BroadcastTo(40, 500, 3, 3)
		return good.With(bad, weft.At(31), weft.At(7)).With(bad, weft.At(39), weft.At(0))
	}
	counting := [][]float64{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}} // Rounding leaves its last pivot near zero.
	first := func(x, _ tensor) tensor { return x }
	for _, c := range []struct {
		f      func(tensor) tensor
		bad    any
		defect string
	}{
		{linalg.Inv, 1, "is singular"},
		{linalg.Inv, counting, "is singular"},
		{func(a tensor) tensor { return linalg.Solve(a, weft.Ones(weft.Float64, 2, 1, 1, 3, 1)) }, 0, "is singular"},
		{func(a tensor) tensor { return linalg.SolveTriangular(a, weft.Ones(weft.Float64, 3)) }, 0, "is singular"},
		{func(a tensor) tensor { return linalg.Cholesky(a) }, counting, "is not positive definite"},
		{func(a tensor) tensor { return linalg.Cholesky(a) }, math.NaN(), "is not positive definite"},
		{linalg.SVDVals, math.NaN(), "holds NaN"},
		{linalg.EigVals, math.Inf(1), "holds NaN or an infinity"},
		{func(a tensor) tensor { return first(linalg.Eigh(a)) }, math.NaN(), "holds NaN"},
	} {
		_, compiled := weft.Compile(c.f).Run(t.Context(), batch(c.bad))
		for _, err := range []error{c.f(batch(c.bad)).Err(), compiled} {
			want := "at [31 7] in the batch " + c.defect
			if !errors.Is(err, weft.ErrArithmetic) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want that the matrix at [31 7] %s", err, c.defect)
			}
		}
	}
}

func TestABadlyScaledMatrixIsNotSingular(t *testing.T) {
	a := weft.From([][]float64{{2e150, 1e150}, {1e-150, 3e-150}})
	wefttest.Equal(t, linalg.Solve(a, weft.From([]float64{4e150, 7e-150})), []float64{1, 2}, wefttest.Relative(1e-15))
}

func TestDeterminantsSurvivePartialProductsOutOfRange(t *testing.T) {
	a := weft.From([]float64{1e200, -1e200, 1e-300, 3e-100}).Diag(0)
	wefttest.Equal(t, linalg.Det(a), -3.0, wefttest.Relative(1e-12))
	sign, logarithm := linalg.SLogDet(weft.Ones(weft.Float32, 2, 2))
	wefttest.Equal(t, []tensor{sign, logarithm}, []tensor{weft.From(float32(0)), weft.From(float32(math.Inf(-1)))})
}

func TestTheGradientOfASingularDeterminantIsItsCofactors(t *testing.T) {
	_, grad := weft.Grad(linalg.Det, weft.From([][]float64{{1, 2}, {3, 6}}))
	wefttest.Equal(t, grad, [][]float64{{6, -3}, {-2, 1}}, wefttest.Absolute(1e-13))
	_, grad = weft.Grad(linalg.Det, weft.From([]float32{1e4, 1e-4, 0}).Diag(0))
	wefttest.Equal(t, grad, weft.From([]float32{0, 0, 1}).Diag(0), wefttest.Absolute(1e-6))
}

func TestALongFitInFloat32KeepsItsRank(t *testing.T) {
	x := weft.Linspace(0., 1000., 10000).Cast(weft.Float32)
	line, _, _, _ := linalg.LstSq(weft.Stack(1, weft.OnesLike(x), x), x.Mul(2).Add(50))
	wefttest.Equal(t, line, []float32{50, 2}, wefttest.Relative(1e-5))
	_, _, rank, _ := linalg.LstSq(weft.Stack(1, x.Mul(0.3), x), x)
	wefttest.Equal(t, rank, int32(1))
	wefttest.Equal(t, linalg.MatrixRank(weft.From([]int32{1e7, 1}).Diag(0)), int64(2))
}

func TestAResidualOfZeroHasItsSecondDerivative(t *testing.T) {
	squaredErrors := func(b tensor) tensor {
		_, residuals, _, _ := linalg.LstSq(weft.From([][]float64{{1}, {0}, {0}}), b)
		return residuals.Sum()
	}
	got := weft.Hessian(squaredErrors, weft.From([]float64{1, 0, 2}))
	wefttest.Equal(t, got, weft.From([]float64{0, 2, 2}).Diag(0), wefttest.Absolute(1e-14))
}

func TestEigenvectorsOfAGradedComplexMatrixSatisfyTheirEquation(t *testing.T) {
	a := weft.From([][]complex128{{1 + 1i, 1e-33}, {2, 1e-33i}})
	values, vectors := linalg.Eig(a)
	wefttest.Equal(t, a.MatMul(vectors), vectors.Mul(values), wefttest.Absolute(1e-14))
}

func TestLeastSquaresTakesTheShortestSolution(t *testing.T) {
	a, b := weft.From([][]float64{{1, 1}, {1, 1}, {1, 1}}), weft.From([]float64{1, 2, 6})
	x, residuals, rank, values := linalg.LstSq(a, b)
	wefttest.Equal(t, []tensor{x, residuals, rank, values}, []tensor{
		weft.From([]float64{1.5, 1.5}), weft.From([]float64{14}),
		weft.From(int32(1)), weft.From([]float64{math.Sqrt(6), 0}),
	}, wefttest.Absolute(1e-14))
}

func TestThePseudoInverseHasAGradientWhereSingularValuesRepeat(t *testing.T) {
	_, grad := weft.Grad(func(a tensor) tensor { return linalg.PInv(a) }, weft.Eye(weft.Float64, 2, 2).Mul(2))
	wefttest.Equal(t, grad, weft.Full(-0.25, weft.Float64, 2, 2), wefttest.Absolute(1e-15))
}

func TestOptionsReachEachOpThatTheySuit(t *testing.T) {
	a := weft.From([][]float64{{4, 0}, {0, 1}})
	x, _, _, _ := linalg.LstSq(a, weft.From([]float64{4, 1}), linalg.Tolerance(0.5))
	for i, c := range [][2]any{
		{linalg.MatrixRank(a, linalg.Tolerance(0.5)), 1},
		{linalg.PInv(a, linalg.Tolerance(0.5)), [][]float64{{0.25, 0}, {0, 0}}},
		{x, []float64{1, 0}},
		{linalg.Cond(a, linalg.Nuclear()), 6.25},
		{linalg.Cond(a, linalg.Frobenius()), 4.25},
		{linalg.Cond(a, linalg.Order(-2)), 0.25},
		{linalg.MatrixNorm(a, linalg.Order(math.Inf(-1)), linalg.KeepDims()), [][]float64{{1}}},
		{linalg.Norm(a, linalg.Order(1), linalg.Axes(0)), []float64{4, 1}},
		{linalg.EigValsH(weft.From([][]float64{{0, 1}, {9, 0}}), linalg.Upper()), []float64{-1, 1}},
		{linalg.MatrixPower(weft.From([][]int{{1, 1}, {1, 0}}), 10), [][]int{{89, 55}, {55, 34}}},
		{linalg.Cross(weft.From([]int{1, 0, 0}), weft.From([]int{0, 2, 0}), -1), []int{0, 0, 2}},
	} {
		if err := wefttest.Diff(c[0], c[1], wefttest.Relative(1e-15)); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if err := linalg.PInv(a, linalg.Upper()).Err(); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("an option that does not apply gives %v", err)
	}
}
