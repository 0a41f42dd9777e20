package nn_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

type initializer = func(seed any, d weft.DType, dims ...int) tensor

func TestInitialWeightsHaveTheMomentsOfTheirPapers(t *testing.T) {
	for name, test := range map[string]struct {
		draw           initializer
		dims           []int
		variance, peak float64 // The peak is the fourth moment, in squared variances.
	}{
		"He normal, linear":          {nn.HeNormal, []int{100, 400}, 2.0 / 400, 3},
		"He uniform, convolution":    {nn.HeUniform, []int{200, 16, 3, 5}, 2.0 / 240, 1.8},
		"Glorot normal, convolution": {nn.GlorotNormal, []int{200, 30, 7}, 2.0 / (210 + 1400), 3},
		"Glorot uniform, linear":     {nn.GlorotUniform, []int{100, 400}, 2.0 / 500, 1.8},
	} {
		for _, d := range []weft.DType{weft.Float32, weft.Float64, weft.BFloat16} {
			w := test.draw(1, d, test.dims...)
			weights, err := weft.ToSlice[float64](w.Cast(weft.Float64))
			if err != nil || w.DType() != d || !slices.Equal(w.Shape(), test.dims) {
				t.Fatalf("%s: got %s, %v", name, w.Type(), err)
			}
			for power, want := range map[float64]float64{1: 0, 2: 1, 4: test.peak} {
				moment := 0.0
				for _, x := range weights {
					moment += math.Pow(x/math.Sqrt(test.variance), power) / float64(len(weights))
				}
				// That is four standard errors of 40,000 normal numbers.
				if math.Abs(moment-want) > map[float64]float64{1: 0.02, 2: 0.03, 4: 0.2}[power] {
					t.Errorf("%s, %s: moment %v is %v, want %v", name, d, power, moment, want)
				}
			}
		}
	}
}

func TestInitialWeightsFollowFromTheSeedAlone(t *testing.T) {
	draw := func(seed tensor) tensor { return nn.HeUniform(seed, weft.Float32, 3, 4) }
	compiled, err := weft.Compile(draw).Run(t.Context(), weft.From(5))
	if err != nil {
		t.Fatal(err)
	}
	for seed, want := range map[int]int64{5: 12, 6: 0} {
		if same, _ := weft.Item[int64](nn.HeUniform(seed, weft.Float32, 3, 4).Equal(compiled).Sum()); same != want {
			t.Errorf("seeds 5 and %d give %d equal weights, want %d", seed, same, want)
		}
	}
}

func TestInitializersTakeFloatsOfTwoAxesOrMore(t *testing.T) {
	for got, kind := range map[tensor]error{
		nn.HeNormal(0, weft.Float32, 3):         weft.ErrShape,
		nn.HeUniform(0, weft.Float32, 3, -1):    weft.ErrShape,
		nn.GlorotNormal(0, weft.Int32, 3, 3):    weft.ErrDType,
		nn.GlorotUniform(0, weft.Float16, 0, 0): nil,
	} {
		if !errors.Is(got.Err(), kind) {
			t.Errorf("the error is %v, want %v", got.Err(), kind)
		}
	}
}
