package weft_test

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
)

func TestAVerbAppliesToEachElementAsInASlice(t *testing.T) {
	for _, data := range []any{
		[]float64{-1.5, math.Inf(1)}, []float32{0.1, 1e-7}, []int8{-128, 65}, []uint16{1, 65535},
		[]uint64{math.MaxUint64}, []bool{true, false}, []string{"é\t", "abc"},
	} {
		x := weft.From(data)
		for _, directive := range []string{
			"%.4f", "%8.2e", "%-8.1f", "%+g", "%08.3G", "%d", "% 5d", "%x", "%#X", "%o", "%c", "%q", "%.1q", "%t", "%z",
		} {
			if got, want := fmt.Sprintf(directive, x), x.Type().String()+" "+fmt.Sprintf(directive, data); got != want {
				t.Errorf("%s: got %s, want %s", directive, got, want)
			}
		}
	}
}

func TestVerbsKeepTheLayout(t *testing.T) {
	m := weft.From([][]float64{{1.5, -2}, {10, math.NaN()}})
	for _, c := range []struct {
		directive string
		x         tensor
		want      string
	}{
		{"%.2f", m, "float64[2 2]\n[[ 1.50 -2.00]\n [10.00   NaN]]"},
		{"%-5.1f", m.Transpose(), "float64[2 2]\n[[1.5   10.0 ]\n [-2.0  NaN  ]]"},
		{"%.1f", counted(1001), "float64[1001] [0.0 1.0 2.0 ... 998.0 999.0 1000.0]"},
		{"%.3f", weft.From(math.Pi).Cast(weft.Float16), "float16[] 3.141"},
		{"%g", vec(1.5).Cast(weft.BFloat16), "bfloat16[1] [1.5]"},
		{"%.1f", weft.From([][]complex64{{1 + 2i}, {-10 - 0.5i}}), "complex64[2 1]\n[[  1.0+2.0j]\n [-10.0-0.5j]]"},
		{"%d", weft.From(2i), "complex128[] %!d(complex128=(0+2i))"},
		{"%#v", weft.From([]complex64{1 - 2i}), "weft.FromSlice([]complex64{(1-2i)}, 1)"},
		{"%d", weft.Zeros(weft.Int8, 0), "int8[0] []"},
		{"%v", vec(math.Pi), "float64[1] [3.1415927]"},
		{"%+v", m, m.String()},
		{"%16s", vec(1), "  float64[1] [1]"},
		{"%#v", m.Transpose(), "weft.FromSlice([]float64{1.5, 10, -2, NaN}, 2, 2)"},
		{"%#v", weft.From("a"), `weft.From(string("a"))`},
		{"%#v", vec(1).Cast(weft.BFloat16), "weft.FromSlice([]weft.BF16{0x3f80}, 1)"},
		{"%#v", vec(1).BroadcastTo(1, 1<<20),
			"weft.FromSlice([]float64{" + strings.Repeat("1, ", 1000) + "/* and 1047576 more */}, 1, 1048576)"},
		{"%#v", nil, "(*weft.Tensor)(nil)"},
	} {
		if got := fmt.Sprintf(c.directive, c.x); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.directive, got, c.want)
		}
	}
}

func TestEveryVerbPrintsErrorsAndTracers(t *testing.T) {
	for _, directive := range []string{"%v", "%.2f", "%d", "%#v"} {
		failed := vec(1, 2).Reshape(3)
		if got := fmt.Sprintf(directive, failed); got != "error: "+failed.Err().Error() {
			t.Errorf("%s: got %s", directive, got)
		}
		graphOf(t, weft.Shaped(weft.Int8, "batch"), func(x tensor) tensor {
			if got := fmt.Sprintf(directive, x); got != "int8[batch] (traced)" {
				t.Errorf("%s: got %s", directive, got)
			}
			return x
		})
	}
	if got := fmt.Sprintf("%f", tensor(nil)); !strings.HasSuffix(got, "the tensor is nil") {
		t.Errorf("got %s", got)
	}
}

func TestALoggedTensorIsOneShortLine(t *testing.T) {
	for want, x := range map[string]tensor{
		`"float64[2 3] [0 1 2 3 4 5]"`:                      counted(2, 3),
		`"float64[100 10] [0 100 200 ... 799 899 999]"`:     counted(10, 100).Transpose(),
		`"float64[] nan"`:                                   weft.From(math.NaN()),
		`"complex64[2] [1+2j 0-0.1j]"`:                      weft.From([]complex64{1 + 2i, -0.1i}),
		`"bool[0] []"`:                                      weft.Zeros(weft.Bool, 0),
		`"string[] \"` + strings.Repeat("a", 60) + `\"..."`: weft.From(strings.Repeat("a", 1000)),
		`null`: nil,
	} {
		var line strings.Builder
		slog.New(slog.NewJSONHandler(&line, nil)).Info("", "x", x)
		if !strings.HasSuffix(line.String(), `"x":`+want+"}\n") {
			t.Errorf("got %s, want %s", &line, want)
		}
	}
}
