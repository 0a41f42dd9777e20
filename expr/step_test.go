package expr_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

var pasted = []example{
	{"import numpy as np\n\nd = v - 1  # centred\nprint(np.sum(d))\n", "int64[] [3]"},
	{"\ufeff  d = v - 1\r\n  # a comment\r\n  d.sum()\r\n", "int64[] [3]"},
	{"d = v - 1 # old Macintosh\rd.sum()", "int64[] [3]"},
	{"d = (v -\n     1)\nd = d + \\\n    0\nd.sum();", "int64[] [3]"},
	{">>> d = np.array([2, 0,\n...   1])\n>>> d.sum()\nnp.int64(3)\n>>> ", "int64[] [3]"},
	{"In [1]: d = (v\n   ...: - 1)\n\nIn [2]: d.sum()\nOut[2]: 3", "int64[] [3]"},
	{"d = v\n-d.sum()", "int64[] [-6]"},
	{"v\n- 1", "int64[3] [2 0 1]"},
	{"print('total:', v.sum())", "int64[] [6]"},
	{"y = v * 2", "int64[3] [6 2 4]"},
	{"v[0] = 9", "int64[3] [9 1 2]"},
	{"w = v; w[0] = 9; v", "int64[3] [3 1 2]"},
	{"_, y = a", "float32[3] [3 4 5]"},
	{"r = topk(v, 2); r.values * 10 + r[1]", "int64[2] [30 22]"},
	{"np.put(v, [0], 5)", "int64[3] [5 1 2]"},
	{"round(a / 3, 1)[0]", "float32[3] [0 0.3 0.7]"},
}

func TestPastedSourceIsRead(t *testing.T) {
	for _, test := range pasted {
		checkValue(t, test, inputs())
	}
}

func TestEachPrintedValueIsAResult(t *testing.T) {
	results, err := parse(t, "print(1, 2)\nx = v + 1\nprint(a.shape)\nx").EvalAll(inputs())
	var got []string
	for _, r := range results {
		got = append(got, show(r))
	}
	want := []string{"int64[] [1]", "int64[] [2]", "int64[2] [2 3]", "int64[3] [4 2 3]"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANameIsAnInputOnlyIfItIsReadBeforeItIsAssigned(t *testing.T) {
	e := parse(t, "d = x * 2; y += d; z[0] = 1; w = 1; d + w + y + z")
	if got := e.Inputs(); !slices.Equal(got, []string{"x", "y", "z"}) {
		t.Errorf("Inputs() = %q", got)
	}
}

func TestStepsAreDifferentiatedAndLeaveTheirInputsAlone(t *testing.T) {
	e := parse(t, "y = x * x\ny[0] = 0\nx *= 3\np, q, _ = x\nnp.sum(y) + p * q")
	x := weft.From([]float64{1, 2, 4})
	grad := func(x *weft.Tensor) *weft.Tensor {
		_, g := weft.Grad(func(x *weft.Tensor) *weft.Tensor { return e.Eval(weft.Values{"x": x}) }, x)
		return g
	}
	planned, err := weft.Compile(grad).Run(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	// The function is x₁² + x₂² + 9x₀x₁.
	for _, g := range []*weft.Tensor{grad(x), planned} {
		if got := show(g) + show(x); got != "float64[3] [18 13 8]float64[3] [1 2 4]" {
			t.Errorf("got %s", got)
		}
	}
}

func TestStepsCannotDoubleATupleWithoutEnd(t *testing.T) {
	for _, step := range []string{"t = t + t;", "t = t, t;"} {
		err := parse(t, "t = (1,);"+strings.Repeat(step, 100)).Eval(nil).Err()
		if !errors.Is(err, weft.ErrLimit) {
			t.Errorf("%s: got %v", step, err)
		}
	}
}
