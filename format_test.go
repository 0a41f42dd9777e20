package weft_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

func TestStringLaysElementsOutInColumns(t *testing.T) {
	for want, x := range map[string]tensor{
		"float64[] 3.141592653589793":           weft.From(math.Pi),
		"float64[3] [3.1415927 1e-07 1.5e+300]": vec(math.Pi, 1e-7, 1.5e300),
		"float64[5] [nan inf -inf -0 1.7976931e+308]": vec(math.NaN(), math.Inf(1), math.Inf(-1),
			math.Copysign(0, -1), math.MaxFloat64),
		"float32[2] [0.1 16777216]":                     weft.From([]float32{0.1, 1 << 24}),
		"float16[2] [0.1 0.3333]":                       vec(0.1, 1.0/3).Cast(weft.Float16),
		"bfloat16[1] [3.14]":                            vec(math.Pi).Cast(weft.BFloat16),
		"uint64[1] [18446744073709551615]":              weft.From([]uint64{math.MaxUint64}),
		"bool[2 0] []":                                  weft.Zeros(weft.Bool, 2, 0),
		"bool[2 1]\n[[ true]\n [false]]":                weft.From([][]bool{{true}, {false}}),
		"int8[2 2]\n[[   1 -100]\n [  20    3]]":        weft.From([][]int8{{1, 20}, {-100, 3}}).Transpose(),
		"float64[2 2]\n[[ 1.5  -2   ]\n [10     0.25]]": weft.From([][]float64{{1.5, -2}, {10, 0.25}}),
		"float64[2 1 2]\n[[[0 1]]\n\n [[2 3]]]":         counted(2, 1, 2),
		"string[2 1]\n[[\"é\"   ]\n [\"a\\nb\"]]":       weft.From([][]string{{"é"}, {"a\nb"}}),
		"float64[1001] [0 1 2 ... 998 999 1000]":        counted(1001),
		"complex128[] 3.141592653589793-1j":             weft.From(complex(math.Pi, -1)),
		"complex64[3] [0.1+2j nan+nanj -inf-0j]": weft.From([]complex128{
			0.1 + 2i, complex(math.NaN(), math.NaN()), complex(math.Inf(-1), math.Copysign(0, -1)),
		}).Cast(weft.Complex64),
		"complex128[3 1]\n[[ -1.5+2j    ]\n [1e-07-1e+09j]\n [   10+0.25j ]]": weft.From([][]complex128{
			{-1.5 + 2i}, {1e-7 - 1e9i}, {10 + 0.25i},
		}),
		"float64[600 2]\n[[   0    1]\n [   2    3]\n [   4    5]\n ...\n" +
			" [1194 1195]\n [1196 1197]\n [1198 1199]]": counted(600, 2),
	} {
		if got := x.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestStringIsBounded(t *testing.T) {
	one := weft.From(1.0)
	for _, x := range []tensor{
		one.BroadcastTo(slices.Concat(slices.Repeat([]int{2}, 26), slices.Repeat([]int{1}, 6))...),
		one.BroadcastTo(slices.Repeat([]int{7}, 9)...),
		one.BroadcastTo(math.MaxInt >> 5),
		weft.From([]string{strings.Repeat("long", 1e5)}),
	} {
		if text := x.String(); len(text) > 100_000 || !strings.Contains(text, "...") ||
			strings.HasPrefix(text, "error") {
			t.Errorf("%v prints %d bytes: %.200s", x.Shape(), len(text), text)
		}
	}
}

func TestStringWrapsLongRows(t *testing.T) {
	text := counted(1000).String()
	if words := len(strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(text))); words != 2+1000 {
		t.Errorf("there are %d words in\n%s", words, text)
	}
	for line := range strings.Lines(text) {
		if len(line) > 81 {
			t.Errorf("the line %q is too long", line)
		}
	}
}

func TestStringPrintsErrorsAndTracers(t *testing.T) {
	for _, x := range []tensor{nil, new(weft.Tensor), vec(1, 2).Reshape(3)} {
		if got := x.String(); !strings.HasPrefix(got, "error: format_test.go:") {
			t.Errorf("got %q", got)
		}
	}
	var printed []string
	look := func(x tensor) tensor {
		printed = append(printed, x.Neg().String())
		return x
	}
	graphOf(t, weft.Shaped(weft.Int8, "batch", -1), look)
	weft.Grad(look, vec(1))
	if want := []string{"int8[batch ?] (traced)", "float64[1] [-1]"}; !slices.Equal(printed, want) {
		t.Errorf("got %q, want %q", printed, want)
	}
}
