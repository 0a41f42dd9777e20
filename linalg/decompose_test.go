package linalg_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/cancel"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/wefttest"
)

// eachMatrix calls test with random matrices, which may be of any shape, and with awkward ones.
func eachMatrix(t *testing.T, square bool, test func(t *testing.T, p precision, a plain)) {
	eachPrecision(t, func(t *testing.T, p precision, random func(int, int) plain) {
		cases := map[string]plain{}
		for _, n := range orders() {
			cases[fmt.Sprint(n)] = random(n, n)
			if !square && n < 100 {
				cases[fmt.Sprint("tall ", n)], cases[fmt.Sprint("taller ", n)] = random(n+3, n), random(3*n, n)
				cases[fmt.Sprint("wide ", n)] = random(n, 2*n+1)
			}
		}
		for _, n := range []int{4, 21} {
			for name, a := range awkward(n, random) {
				cases[fmt.Sprint(name, n)] = a
			}
		}
		if p.tolerance < 1e-10 {
			cases["huge"], cases["tiny"] = random(6, 6).scaled(1e300), random(6, 6).scaled(1e-290)
		}
		for name, a := range cases {
			t.Run(name, func(t *testing.T) { test(t, p, matrixOf(t, p.tensor(a))) })
		}
	})
}

func TestCholeskyFindsTheFactorThatAMatrixWasMadeFrom(t *testing.T) {
	eachPrecision(t, func(t *testing.T, p precision, random func(int, int) plain) {
		for _, n := range append(orders(), 2*orders()[len(orders())-1]) {
			r := random(n, n)
			l := filled(n, n, func(i, j int) complex128 {
				return [...]complex128{r[i][j] / complex(float64(n), 0), 2, 0}[1+cmp.Compare(j, i)]
			})
			a := p.tensor(l.times(l.adjoint()))
			junk := weft.Full(math.NaN(), weft.Float32, n, n)
			p.near(t, "the lower factor", matrixOf(t, linalg.Cholesky(a.Add(junk.Triu(1)))), l, 2)
			upper := linalg.Cholesky(a.Add(junk.Tril(-1)), linalg.Upper())
			p.near(t, "the upper factor", matrixOf(t, upper), l.adjoint(), 2)
		}
	})
}

func TestQRGivesOrthonormalColumnsAndATriangle(t *testing.T) {
	eachMatrix(t, false, func(t *testing.T, p precision, a plain) {
		for _, opts := range [][]linalg.Option{nil, {linalg.Full()}} {
			q, r := linalg.QR(p.tensor(a), opts...)
			p.near(t, "q·r", matrixOf(t, q).times(matrixOf(t, r)), a, 2*a.largest())
			p.orthonormal(t, "q", matrixOf(t, q))
			wefttest.Equal(t, r, r.Triu(0))
		}
	})
}

func requireOrder(t *testing.T, values []complex128, sign float64) {
	t.Helper()
	if !slices.IsSortedFunc(values, func(x, y complex128) int { return cmp.Compare(sign*real(x), sign*real(y)) }) {
		t.Errorf("the values are out of order: %v", values)
	}
}

func TestSVDGivesOrthonormalVectorsAndFallingValues(t *testing.T) {
	eachMatrix(t, false, func(t *testing.T, p precision, a plain) {
		for _, opts := range [][]linalg.Option{nil, {linalg.Full()}} {
			left, s, right := linalg.SVD(p.tensor(a), opts...)
			u, values, vh := matrixOf(t, left), vectorOf(t, s), matrixOf(t, right)
			p.near(t, "u·s·vh", u.times(diagonal(values, len(u[0]), len(vh))).times(vh), a, 4*a.largest())
			p.orthonormal(t, "u", u)
			p.orthonormal(t, "v", vh.adjoint())
			requireOrder(t, append(values, 0), -1)
			wefttest.Equal(t, linalg.SVDVals(p.tensor(a)), s)
		}
	})
}

func TestEighGivesOrthonormalVectorsAndRisingValues(t *testing.T) {
	eachMatrix(t, true, func(t *testing.T, p precision, lower plain) {
		n := len(lower)
		a := filled(n, n, func(i, j int) complex128 {
			sides := [...]complex128{lower[i][j], complex(real(lower[i][i]), 0), cmplx.Conj(lower[j][i])}
			return sides[1+cmp.Compare(j, i)]
		})
		values, vectors := linalg.Eigh(p.tensor(lower))
		v := matrixOf(t, vectors)
		p.near(t, "a·v", a.times(v), v.times(diagonal(vectorOf(t, values), n, n)), 4*a.largest())
		p.orthonormal(t, "the vectors", v)
		requireOrder(t, vectorOf(t, values), 1)
		wefttest.Equal(t, linalg.EigValsH(p.tensor(lower)), values)
	})
}

func TestEigGivesUnitVectorsAndValuesThatSumToTheTrace(t *testing.T) {
	eachMatrix(t, true, func(t *testing.T, p precision, a plain) {
		values, vectors := linalg.Eig(p.tensor(a))
		n, v, lambda := len(a), matrixOf(t, vectors), vectorOf(t, values)
		p.near(t, "a·v", a.times(v), v.times(diagonal(lambda, n, n)), 8*a.largest())
		gram, excess := v.adjoint().times(v), 0i
		for i, alone := range vectorOf(t, linalg.EigVals(p.tensor(a))) {
			p.near(t, "a vector's length", plain{{gram[i][i]}}, plain{{1}}, 2)
			excess += alone - a[i][i]
		}
		p.near(t, "the sum of the values", plain{{excess}}, plain{{0}}, 2*float64(n)*a.largest())
	})
}

func TestTinySingularValuesOfAGradedMatrixAgreeWithGonums(t *testing.T) {
	const n = 12
	var reference mat.SVD
	a := mat.NewDense(n, n, nil)
	a.Apply(func(i, j int, _ float64) float64 {
		return math.Cos(float64(i*i+3*j*j+i*j)) * math.Pow(0.1, float64(j))
	}, a)
	if !reference.Factorize(a, mat.SVDNone) {
		t.Fatal("gonum fails")
	}
	got := linalg.SVDVals(weft.FromSlice(a.RawMatrix().Data, n, n))
	wefttest.Equal(t, got, reference.Values(nil), wefttest.Relative(1e-9))
}

func TestMatricesWithoutElementsHaveTheResultsOfNumPy(t *testing.T) {
	none, flat := weft.Zeros(weft.Float64, 0, 0), weft.Zeros(weft.Float64, 2, 0)
	q, r := linalg.QR(flat, linalg.Full())
	u, s, _ := linalg.SVD(flat, linalg.Full())
	values, vectors := linalg.Eigh(none)
	x, _, _, _ := linalg.LstSq(flat.Transpose(), weft.Zeros(weft.Float64, 0))
	wefttest.Equal(t,
		[]tensor{
			q, r, u, s, values, vectors, x,
			linalg.Det(none), linalg.Inv(none), linalg.PInv(flat), linalg.MatrixRank(flat),
		},
		[]tensor{
			weft.Eye(weft.Float64, 2, 2), flat, weft.Eye(weft.Float64, 2, 2), flat.Sum(weft.Axes(0)),
			none.Flatten(0, 1), none,
			weft.Zeros(weft.Float64, 2), weft.From(1.0), none, flat.Transpose(), weft.From(0),
		})
}

func TestLongDecompositionsStopWithTheirContext(t *testing.T) {
	a := weft.RandomNormal(1, weft.Float64, 120, 120)
	for name, f := range map[string]func(tensor) tensor{
		"inv": linalg.Inv, "svdvals": linalg.SVDVals,
		"eigvals": func(a tensor) tensor { return linalg.EigVals(weft.Complex(a, a.Transpose())) },
	} {
		compiled := weft.Compile(f)
		if _, err := compiled.Run(t.Context(), a); err != nil {
			t.Fatal(err)
		}
		if _, err := compiled.Run(cancel.Inside("device/factor."), a); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v once it is cancelled", name, err)
		}
	}
}
