package weft_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
)

func TestSkipNaNIsRefusedWhereItDoesNotApply(t *testing.T) {
	x, skip := weft.From([]float64{1, math.NaN()}), weft.SkipNaN()
	for i, y := range []tensor{
		x.All(skip), x.Any(skip), x.CountNonZero(skip), x.LogSumExp(skip), x.VectorNorm(2, skip), x.Average(x, skip),
	} {
		if !errors.Is(y.Err(), weft.ErrArgument) {
			t.Errorf("reduction %d gives %v", i, y.Err())
		}
	}
}

// A plan may serve a range of lengths, and these ops round, halve and compare theirs.
func TestCompiledStatisticsFollowTheLengthOfTheirInput(t *testing.T) {
	for _, source := range []string{
		"quantile(x, [0.1, 0.5])", "quantile(x, 0.3, method='nearest')", "histogram(x, 3)[0]", "digitize(0, sort(x))",
		"correlate(x, arange(8), 'same')", "convolve(x, x, 'same')", "interp(0.5, sort(x), x)", "polyval(x, 0.5)",
	} {
		e, err := expr.Parse(source)
		noError(t, err)
		f := weft.Compile(e.Eval)
		for n := 2; n < 14; n++ {
			in := weft.Values{"x": weft.RandomIntegers(n, -8, 8, n).Div(4)}
			got, err := f.Run(t.Context(), in)
			noError(t, err)
			if want := e.Eval(in); got.String() != want.String() {
				t.Errorf("%s for length %d: got %v, want %v", source, n, got, want)
			}
		}
	}
}

func TestBadValuesAreRefusedWithTheirCauseEvenInACompiledRun(t *testing.T) {
	in := weft.Values{"x": vec(1, -3, 2)}
	for source, cause := range map[string]string{
		"quantile(x, x)":        "quantile: q must be from 0 to 1",
		"histogram(x / 0)[0]":   "histogram: the range, or without one the data, must be finite",
		"histogram(x, x)[0]":    "histogram: the edges in bins must ascend",
		"interp(0, x, x)":       "interp: xp must ascend",
		"average(x, weights=x)": "average: the weights sum to zero",
	} {
		e, err := expr.Parse(source)
		noError(t, err)
		_, compiled := weft.Compile(e.Eval).Run(t.Context(), in)
		for _, err := range []error{e.Eval(in).Err(), compiled} {
			if !errors.Is(err, weft.ErrArgument) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s gives %v", source, err)
			}
		}
	}
}
