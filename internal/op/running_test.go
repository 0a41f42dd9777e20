package op_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// runningSums returns those of some terms along the inner axis, and along an outer one.
func runningSums(t *testing.T, terms []float64) [][]float64 {
	x := graph.FromArray(array.Wrap(terms, []int{len(terms), 1}))
	column := op.Narrow(op.CumSum.Of(op.BroadcastTo.Of(x, []int{len(terms), 3}), 0), 1, 1, 2)
	return [][]float64{numbers(t, op.CumSum.Of(x, 0)), numbers(t, column)}
}

func TestRunningSumsSurviveCancellationAndOverflowAtAnyPosition(t *testing.T) {
	const huge = 1.5e308
	inf := math.Inf(1)
	for _, c := range [][2][]float64{
		{{1e20, -1e20, 1, 1}, {1e20, 0, 1, 2}},
		{{1e9, -1e9, 0.1, 0.1}, {1e9, 0, 0.1, 0.2}},
		{{1e16, 1, 1, -1e16}, {1e16, 1e16, 1e16 + 2, 2}},
		{{-huge, huge, huge, -huge, 1}, {-huge, 0, huge, 0, 1}},
		{{-inf, huge, huge, 1}, {-inf, -inf, -inf, -inf}},
		{{math.MaxFloat64, 1e300, -1e300}, {math.MaxFloat64, inf, inf}},
	} {
		for before := range 34 {
			for _, got := range runningSums(t, slices.Concat(make([]float64, before), c[0], make([]float64, 40))) {
				if got := got[before:]; !slices.Equal(got[:len(c[1])], c[1]) || got[len(got)-1] != c[1][len(c[1])-1] {
					t.Fatalf("%v after %d zeros gives %v, want %v", c[0], before, got, c[1])
				}
			}
		}
	}
}

func TestRunningSumsOfPositiveTermsNeverFallAndAreNearlyExact(t *testing.T) {
	r, terms := rand.New(rand.NewPCG(6, 7)), make([]float64, 5003)
	for i := range terms {
		terms[i] = r.Float64() * math.Pow(1e-6, float64(r.IntN(4)))
	}
	for _, got := range runningSums(t, terms) {
		exact := new(big.Float).SetPrec(256)
		for i, term := range terms {
			want, _ := exact.Add(exact, big.NewFloat(term)).Float64()
			if math.Abs(got[i]-want) > want*0x1p-51 || i > 0 && got[i] < got[i-1] {
				t.Fatalf("sum %d is %v after %v, want %v", i, got[i], got[max(i, 1)-1], want)
			}
		}
	}
}
