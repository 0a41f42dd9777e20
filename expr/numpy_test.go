package expr_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

func numPyInputs() weft.Values {
	in := inputs()
	in["i"] = weft.From([][]int32{{1, 2}, {4, 7}})
	in["c"] = weft.FromSlice([]int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 2, 2, 3)
	in["g"] = weft.From([]float64{2.675, math.NaN(), -0.125, 2.675, math.NaN()})
	return in
}

func numPyExamples(tb testing.TB) (examples []example) {
	tb.Helper()
	file, err := os.ReadFile("testdata/numpy.tsv")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.Lines(string(file)) {
		if source, want, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			examples = append(examples, example{source, want})
		}
	}
	return examples
}

func TestNumPySourceGivesWhatNumPyDoes(t *testing.T) {
	for _, test := range numPyExamples(t) {
		checkValue(t, test, numPyInputs())
	}
}

func TestIntegersGiveFloat64InAGraphOfOpenTypes(t *testing.T) {
	for source, want := range map[string]string{
		"np.mean(i)":              "float64[] [3.5]",
		"np.mean(i, axis=n - 2)":  "float64[2] [2.5 4.5]",
		"np.mean(i, dtype='f4')":  "float32[] [3.5]",
		"np.unique(i)[len(i):]":   "int32[2] [4 7]",
		"x, y = i; x += y; x * n": "int64[2] [10 18]",
	} {
		in := weft.Values{"i": numPyInputs()["i"], "n": weft.From(int64(2))}
		out, err := compiledFor(t, parse(t, source), nil, in)
		if got := show(out["result"]); err != nil || got != want {
			t.Errorf("%s = %s, %v, want %s", source, got, err, want)
		}
	}
}

func TestStepsCheckSizesThatAGraphLeavesOpen(t *testing.T) {
	for source, want := range map[string]string{
		"x, y = v; x + y": "column 1: unpack: a tensor of shape [3] does not have 2 rows",
		"1 + v.item()":    "column 7: item: a tensor of shape [3] is not one number",
	} {
		_, err := compiledFor(t, parse(t, source), weft.Types{"v": weft.Shaped(weft.Int64, "n")}, inputs())
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestAnInputNamedNpIsATensor(t *testing.T) {
	in := weft.Values{"np": weft.From([][]int64{{1, 2}, {3, 4}})}
	for source, want := range map[string]string{
		"np + 1":                          "int64[2 2] [2 3 4 5]",
		"np.T":                            "int64[2 2] [1 3 2 4]",
		"np.sum()":                        "int64[] [10]",
		"np.sum(axis=1)":                  "int64[2] [3 7]",
		"np.sum(0)":                       "int64[2] [4 6]",
		"numpy.trace(np.flip(0))":         "int64[] [5]",
		"import numpy as np; np.sum(0)":   "int64[] [0]",
		"np.linalg.trace([[1, 0],[0,1]])": "int64[] [2]",
	} {
		checkValue(t, example{source, want}, in)
	}
	for source, want := range map[string][]string{"np.sum()": {"np"}, "np.T": {"np"}, "np.sum(x) * np.e": {"x"}} {
		if got := parse(t, source).Inputs(); !slices.Equal(got, want) {
			t.Errorf("the inputs of %s are %q, want %q", source, got, want)
		}
	}
}

func TestAFaultyCallOfNumPyIsNotBlamedOnAnInputNamedNp(t *testing.T) {
	err := parse(t, "np.mean(axis=0)").Eval(inputs()).Err()
	if want := "column 1: np.mean: the argument a is missing"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestEverySignatureHasTheParametersThatItsOpNeeds(t *testing.T) {
	for _, name := range op.NumPyNames() {
		s, _ := op.NumPySignature("np." + name)
		for i, p := range s.Op.Params {
			if !p.Optional && !slices.ContainsFunc(s.Formals, func(f op.Formal) bool { return f.Param == i }) {
				t.Errorf("np.%s has nothing for %s", name, p.Name)
			}
		}
	}
}
