package fft_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/wefttest"
)

type tensor = *weft.Tensor

// byMatrix transforms the rows of x by a product with the matrix of the definition.
func byMatrix(x tensor) tensor {
	n := x.Shape()[x.Rank()-1]
	k := weft.Arange(0, n, 1)
	return x.MatMul(k.Outer(k).Mul(complex(0, -2*math.Pi/float64(n))).Exp())
}

func TestEachTransformIsItsDefinitionEagerAndCompiled(t *testing.T) {
	x := weft.RandomNormal(1, weft.Float64, 5, 6)
	z := weft.Complex(x, x.Flip())
	plane := byMatrix(byMatrix(z).Transpose()).Transpose()
	padded := x.Pad(weft.PadConstant(0), [2]int{0, 0}, [2]int{0, 1})
	half := byMatrix(padded).Slice(weft.All(), weft.Range(0, 4))
	for i, c := range []struct {
		f        func(tensor, ...fft.Option) tensor
		opts     []fft.Option
		in, want tensor
	}{
		{fft.Forward, nil, z, byMatrix(z)},
		{fft.Forward, nil, x, byMatrix(x)},
		{fft.Forward, []fft.Option{fft.Axes(0), fft.ScaleForward()}, z, byMatrix(z.Transpose()).Transpose().Div(5)},
		{fft.Forward, []fft.Option{fft.Axes(0, 1), fft.Orthonormal()}, z, plane.Div(math.Sqrt(30))},
		{fft.Forward, []fft.Option{fft.Lengths(4)}, z, byMatrix(z.Slice(weft.All(), weft.Range(0, 4)))},
		{fft.Inverse, []fft.Option{fft.Lengths(5, 6)}, plane, z},
		{fft.Real, []fft.Option{fft.Lengths(7)}, x, half},
		{fft.InverseReal, []fft.Option{fft.Lengths(7)}, half, padded},
		{fft.InverseReal, nil, byMatrix(x).Slice(weft.All(), weft.Range(0, 4)), x},
		{fft.Hermitian, []fft.Option{fft.Lengths(7)}, half.Conj(), padded.Mul(7)},
		{fft.InverseHermitian, nil, padded, half.Conj().Div(7)},
	} {
		f := func(x tensor) tensor { return c.f(x, c.opts...) }
		compiled, err := weft.Compile(f).Run(t.Context(), c.in)
		for _, got := range []tensor{f(c.in), compiled} {
			if err := cmp.Or(err, wefttest.Diff(got, c.want, wefttest.Absolute(1e-12))); err != nil {
				t.Errorf("case %d: %v", i, err)
			}
		}
	}
}

func TestAResultIsDenseAlongWhicheverAxis(t *testing.T) {
	if _, err := weft.View[complex64](fft.Forward(weft.Ones(weft.Float32, 3, 4), fft.Axes(0))); err != nil {
		t.Error(err)
	}
}

func TestShiftedFrequenciesRise(t *testing.T) {
	frequencies := fft.Frequencies(5, 0.1)
	wefttest.Equal(t, frequencies, []float64{0, 2, 4, -4, -2})
	wefttest.Equal(t, fft.Shift(frequencies), []float64{-4, -2, 0, 2, 4})
	wefttest.Equal(t, fft.InverseShift(weft.From([][]int{{-1}, {0}, {1}}), 0), [][]int{{0}, {1}, {-1}})
	wefttest.Equal(t, fft.RealFrequencies(4, 0.5), []float64{0, 0.5, 1})
}

func TestBadArgumentsNameTheirCause(t *testing.T) {
	x := weft.Ones(weft.Complex64, 4)
	for want, got := range map[string]tensor{
		"must be positive":           fft.Forward(x, fft.Lengths(0)),
		"2 lengths for 1 axes":       fft.Forward(x, fft.Lengths(2, 2), fft.Axes(0)),
		"not defined for complex64":  fft.Real(x),
		"the length along axis 0 is": fft.InverseReal(weft.Ones(weft.Float32, 1)),
	} {
		if err := got.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func Example() {
	const rate = 8000.0
	seconds := weft.Arange(0, 1000, 1).Div(rate)
	tone := seconds.Mul(2 * math.Pi * 440).Sin()
	loudest := fft.Real(tone).Abs().ArgMax()
	fmt.Printf("%.0f\n", fft.RealFrequencies(1000, 1/rate).Take(loudest, 0))
	// Output: float64[] 440
}
