package linalg_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

type tensor = *weft.Tensor

// plain is a matrix on which the tests compute without the engine.
type plain [][]complex128

func filled(rows, cols int, element func(i, j int) complex128) plain {
	m := make(plain, rows)
	for i := range m {
		for j := range cols {
			m[i] = append(m[i], element(i, j))
		}
	}
	return m
}

func identity(n int) plain { return diagonal(slices.Repeat([]complex128{1}, n), n, n) }

func diagonal(values []complex128, rows, cols int) plain {
	return filled(rows, cols, func(i, j int) complex128 {
		if i != j {
			return 0
		}
		return values[i]
	})
}

func (a plain) adjoint() plain {
	return filled(len(a[0]), len(a), func(i, j int) complex128 { return cmplx.Conj(a[j][i]) })
}

func (a plain) times(b plain) plain {
	return filled(len(a), len(b[0]), func(i, j int) (sum complex128) {
		for k, x := range a[i] {
			sum += x * b[k][j]
		}
		return sum
	})
}

func (a plain) scaled(by complex128) plain {
	return filled(len(a), len(a[0]), func(i, j int) complex128 { return a[i][j] * by })
}

func (a plain) largest() (greatest float64) {
	for _, x := range slices.Concat(a...) {
		greatest = max(greatest, cmplx.Abs(x))
	}
	return greatest
}

// precision is an element type, with the error that a stable algorithm may leave in it for each row.
type precision struct {
	weft.DType
	complex   bool
	tolerance float64
}

var precisions = []precision{
	{weft.Float32, false, 5e-7}, {weft.Float64, false, 1e-15}, {weft.Complex64, true, 5e-7},
	{weft.Complex128, true, 1e-15},
}

// eachPrecision runs a subtest for each, with random numbers of its own.
func eachPrecision(t *testing.T, test func(t *testing.T, p precision, random func(rows, cols int) plain)) {
	for _, p := range precisions {
		t.Run(p.String(), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(5, uint64(p.DType)))
			test(t, p, func(rows, cols int) plain {
				return filled(rows, cols, func(int, int) complex128 {
					z := complex(float32(rng.NormFloat64()), float32(rng.NormFloat64()))
					if !p.complex {
						z = complex(real(z), 0)
					}
					return complex128(z)
				})
			})
		})
	}
}

func (p precision) tensor(a plain) tensor {
	if !p.complex {
		return weft.From([][]complex128(a)).Real().Cast(p.DType)
	}
	return weft.From([][]complex128(a)).Cast(p.DType)
}

func matrixOf(t *testing.T, x tensor) plain {
	t.Helper()
	m, err := weft.ToNested[[][]complex128](x.Cast(weft.Complex128))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func vectorOf(t *testing.T, x tensor) []complex128 {
	t.Helper()
	return matrixOf(t, x.ExpandDims(0))[0]
}

// near requires two matrices to agree within the rounding of numbers of some size.
func (p precision) near(t *testing.T, what string, got, want plain, size float64) {
	t.Helper()
	difference := filled(len(want), len(want[0]), func(i, j int) complex128 { return got[i][j] - want[i][j] })
	bound := p.tolerance * size * float64(4+max(len(want), len(want[0])))
	if len(got) != len(want) || len(got[0]) != len(want[0]) || !(difference.largest() <= bound) {
		t.Errorf("%s, of %d by %d, is off by %g, and may be by %g", what, len(want), len(want[0]),
			difference.largest(), bound)
	}
}

func (p precision) orthonormal(t *testing.T, what string, columns plain) {
	t.Helper()
	p.near(t, "the Gram matrix of "+what, columns.adjoint().times(columns), identity(len(columns[0])), 2)
}

// orders are on both sides of each size at which an algorithm changes its way.
func orders() []int {
	if testing.Short() {
		return []int{1, 2, 5, 17, 41}
	}
	return []int{1, 2, 3, 8, 9, 16, 17, 33, 70, 150}
}

// awkward returns square matrices that trouble one algorithm or another.
func awkward(n int, random func(rows, cols int) plain) map[string]plain {
	r := random(n, n)
	where := func(holds func(i, j int) bool, element func(i, j int) complex128) plain {
		return filled(n, n, func(i, j int) complex128 {
			if holds(i, j) {
				return element(i, j)
			}
			return 0
		})
	}
	one := func(int, int) complex128 { return 1 }
	return map[string]plain{
		"zero": r.scaled(0), "identity": identity(n), "ones": filled(n, n, one),
		"low rank": random(n, 2).times(random(2, n)),
		"Hilbert":  filled(n, n, func(i, j int) complex128 { return complex(1/float64(i+j+1), 0) }),
		"cycle":    where(func(i, j int) bool { return (i+1)%n == j }, one),
		"Jordan":   where(func(i, j int) bool { return i+1 == j }, one),
		"Wilkinson": where(func(i, j int) bool { return i-j <= 1 && j-i <= 1 }, func(i, j int) complex128 {
			if i == j {
				return complex(math.Abs(float64(i-n/2)), 0)
			}
			return 1
		}),
		"graded up": filled(n, n, func(i, j int) complex128 {
			return r[i][j] * complex(math.Exp2(float64(i+j-2*n)), 0)
		}),
		"graded down": filled(n, n, func(i,
			j int) complex128 {
			return r[i][j] * complex(math.Exp2(float64(-i-j)), 0)
		}),
	}
}
