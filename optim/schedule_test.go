package optim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/optim"
)

func TestSchedulesFollowTheirFormulas(t *testing.T) {
	cosine := func(n float64) float64 { return 0.01 + 0.49*(1+math.Cos(math.Pi*min(n, 20)/20))/2 }
	stairs := func(factor float64) func(float64) float64 {
		return func(n float64) float64 { return 3 * math.Pow(factor, math.Floor(n/10)) }
	}
	for name, test := range map[string]struct {
		schedule optim.Schedule
		formula  func(n float64) float64
	}{
		"cosine":      {optim.Cosine(0.5, 0.01, 20), cosine},
		"staircase":   {optim.Decay(3, 0.999, 10), stairs(0.999)},
		"exponential": {optim.Decay(3, 0.99999, 1), func(n float64) float64 { return 3 * math.Pow(0.99999, n) }},
		"sudden end":  {optim.Decay(3, 0, 10), stairs(0)},
		"no warm-up":  {optim.WarmUp(0, 2), func(float64) float64 { return 2 }},
		"warm-up, then cosine": {optim.WarmUp(4, optim.Cosine(0.5, 0.01, 20)), func(n float64) float64 {
			return min(n/4, 1) * cosine(max(n-4, 0))
		}},
	} {
		all := test.schedule(weft.From([]int{1, 7, 30}))
		near(t, name+" at several steps", all, 1e-11, test.formula(1), test.formula(7), test.formula(30))
		for _, n := range []int{0, 1, 3, 4, 9, 10, 19, 20, 24, 25, 100_000} {
			for d, tolerance := range map[weft.DType]float64{weft.Int64: 1e-11, weft.Float32: 1e-5} {
				got := test.schedule(weft.From(n).Cast(d))
				near(t, fmt.Sprint(name, " at ", n, " in ", d), got, tolerance, test.formula(float64(n)))
			}
		}
	}
}
