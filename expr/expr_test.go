package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

func inputs() weft.Values {
	return weft.Values{
		"a": weft.FromSlice([]float32{0, 1, 2, 3, 4, 5}, 2, 3),
		"v": weft.From([]int64{3, 1, 2}),
		"n": weft.From(int64(2)),
	}
}

func types(in weft.Values) weft.Types {
	all := weft.Types{}
	for name, t := range in {
		all[name] = t.Type()
	}
	return all
}

// show prints a tensor's type, shape and elements.
func show(t *weft.Tensor) string {
	a, err := graph.Operand(bridge.Value(t)).Dense()
	if err != nil {
		return err.Error()
	}
	items := make([]string, a.Size())
	for i := range items {
		items[i] = fmt.Sprint(a.Get(a.Offset + i))
		if a.DType.IsFloat() {
			items[i] = fmt.Sprintf("%.6g", a.Float(a.Offset+i))
		} else if a.DType.IsComplex() {
			items[i] = fmt.Sprintf("%.6g", a.Get(a.Offset+i).(complex128)+0) // The sum drops the sign of a zero.
		}
	}
	return fmt.Sprintf("%s%v %v", a.DType, a.Shape, items)
}

func parse(t *testing.T, source string) *expr.Expr {
	t.Helper()
	e, err := expr.Parse(source)
	if err != nil {
		t.Fatalf("%.40s: %v", source, err)
	}
	return e
}

func compiled(t *testing.T, e *expr.Expr, in weft.Values) (weft.Values, error) {
	t.Helper()
	return compiledFor(t, e, types(in), in)
}

func compiledFor(t *testing.T, e *expr.Expr, declared weft.Types, in weft.Values) (weft.Values, error) {
	t.Helper()
	g, err := e.Graph(declared)
	if err != nil {
		return nil, err
	}
	p, err := g.Compile(t.Context())
	if err != nil {
		return nil, err
	}
	used := weft.Values{}
	for _, port := range g.Inputs() {
		used[port.Name] = in[port.Name]
	}
	return p.Run(t.Context(), used)
}

type example struct{ source, want string }

// asInPython holds what CPython and NumPy 2 give.
var asInPython = []example{
	{`1 + 2 * 3 - 4 / 8`, "float64[] [6.5]"},
	{`-2 ** 2`, "int64[] [-4]"},
	{`2 ** -1`, "float64[] [0.5]"},
	{`2 ** 3 ** 2`, "int64[] [512]"},
	{`2 ** -1 * 4`, "float64[] [2]"},
	{`7 - 2 - 1`, "int64[] [4]"},
	{`1 | 6 ^ 3 & 5 << 1 + 1`, "int64[] [7]"},
	{`~5 + +2`, "int64[] [-4]"},
	{`[-7 // 2, 7 // -2, -7 % 3, 7 % -3, -8 >> 1, -1 >> 10**30, (-1) ** (10**30 + 1)]`,
		"int64[7] [-4 -4 2 -2 -4 -1 -1]"},
	{`[-7.5 // 2, -7.5 % 2, 10.0 ** 2]`, "float64[3] [-4 0.5 100]"},
	{`(2**100 + 1) - 2**100`, "int64[] [1]"},
	{`10**400 / 10**399`, "float64[] [10]"},
	{`2**53 + 1 > 2**53`, "bool[] [true]"},
	{`2**63`, "uint64[] [9223372036854775808]"},
	{`-2**63`, "int64[] [-9223372036854775808]"},
	{`[1, 2**63]`, "float64[2] [1 9.22337e+18]"},
	{`[0x1e+1, 0o17, 0b101, 1_000, 00]`, "int64[5] [31 15 5 1000 0]"},
	{`[1., .5, 1e3, 1.5E-1, 1_0.2_5, 1e999, 01.5]`, "float64[7] [1 0.5 1000 0.15 10.25 +Inf 1.5]"},
	{`True + True`, "int64[] [2]"},
	{`True & False`, "bool[] [false]"},
	{`[1 < 2 < 3, 3 > 2 > 2, not 1 == 2, not 0 and 0 < 1]`, "bool[4] [true false true true]"},
	{`[0 or 5, 2 and 3, 1 if 0 else 2 if 1 else 3]`, "int64[3] [5 3 2]"},
	{`[1, 2.5, True]`, "float64[3] [1 2.5 1]"},
	{`[]`, "float64[0] []"},
	{`['a\'b', "c\"\n", '\x41é']`, "string[3] [a'b c\"\n Aé]"},
	{`a @ v.astype(float32)`, "float32[2] [5 23]"},
	{`a.copy() + copy(v)`, "float32[2 3] [3 2 4 6 5 7]"},
	{`a.T`, "float32[3 2] [0 3 1 4 2 5]"},
	{`a.mT[::-1][0]`, "float32[2] [2 5]"},
	{`a[:, None, 1:]`, "float32[2 1 2] [1 2 4 5]"},
	{`a[..., newaxis][1, -1]`, "float32[1] [5]"},
	{`a[a > 2]`, "float32[3] [3 4 5]"},
	{`a[[1, 0], v[1:]]`, "float32[2] [4 2]"},
	{`a[[]]`, "float32[0 3] []"},
	{`a[:, :n]`, "float32[2 2] [0 1 3 4]"},
	{`a[:, :10**30]`, "float32[2 3] [0 1 2 3 4 5]"},
	{`a[n - 1]`, "float32[3] [3 4 5]"},
	{`a.shape`, "int64[2] [2 3]"},
	{`a.shape[::-1] + (1,)`, "int64[3] [3 2 1]"},
	{`a.reshape(a.shape[-1] // 3, a.size)`, "float32[1 6] [0 1 2 3 4 5]"},
	{`a.ndim`, "int64[] [2]"},
	{`a.sum(axis=0, keepdims=True,)`, "float32[1 3] [3 5 7]"},
	{`a.sum(None)`, "float32[] [15]"},
	{`v.astype(a.dtype)`, "float32[3] [3 1 2]"},
	{`a * 2 + 0.5`, "float32[2 3] [0.5 2.5 4.5 6.5 8.5 10.5]"},
	{`a * 2**70`, "float32[2 3] [0 1.18059e+21 2.36118e+21 3.54177e+21 4.72237e+21 5.90296e+21]"},
	{`v < 2**70`, "bool[3] [true true true]"},
	{`v * [1.5, 2, 3]`, "float64[3] [4.5 2 6]"},
	{`[v, v + 1]`, "int64[2 3] [3 1 2 4 2 3]"},
	{`[[n, 1], [2, 3]]`, "int64[2 2] [2 1 2 3]"},
	{`concat((v, [7]), axis=0)`, "int64[4] [3 1 2 7]"},
	{`[[1, 2], [3, 4]][1][0]`, "int64[] [3]"},
	{`(v, a)[0]`, "int64[3] [3 1 2]"},
	{`-v ** 2`, "int64[3] [-9 -1 -4]"},
}

// extensions holds what Python spells otherwise, or refuses.
var extensions = []example{
	{`1 < v <= 2`, "bool[3] [false false true]"},
	{`v > 2 or not v > 1 and n == 2`, "bool[3] [true true false]"},
	{`v if v > 1 else -1`, "int64[3] [3 -1 2]"},
	{`[1, 2] + [3, 4]`, "int64[2] [4 6]"},
	{`notEqualStrict(v, [3, 0, 2])`, "bool[3] [false true false]"},
	{`add_n(v, 1, [1, 2, 3])`, "int64[3] [5 4 6]"},
	{`add_n([v, v])`, "int64[3] [6 2 4]"},
	{`concat([1], v, axis=0)`, "int64[4] [1 3 1 2]"},
	{`concat([a, a], 1).shape`, "int64[2] [2 6]"},
	{`sum(a, dim=1, keepdim=1)`, "float32[2 1] [3 12]"},
	{`clip(v, None, max=2)`, "int64[3] [2 1 2]"},
	{`assign(v, 9, s_[1:])`, "int64[3] [3 9 9]"},
	{`assign(v, [7, 8], s_[[2, 1]])`, "int64[3] [3 8 7]"},
	{`topk(v, 2)[1]`, "int64[2] [0 2]"},
	{`v[v > 1].shape[0] + v[v > 2].size`, "int64[] [3]"},
	{"v +  # one more\n 1", "int64[3] [4 2 3]"},
}

func TestValuesAreTheSameEagerAndCompiled(t *testing.T) {
	for _, test := range slices.Concat(asInPython, extensions) {
		checkValue(t, test, inputs())
	}
}

// checkValue holds that an example has its value, eager and compiled.
func checkValue(t *testing.T, test example, in weft.Values) {
	t.Helper()
	e := parse(t, test.source)
	if got := show(e.Eval(in)); got != test.want {
		t.Errorf("%s = %s, want %s", test.source, got, test.want)
	}
	if out, err := compiled(t, e, in); err != nil {
		t.Errorf("compiled %s: %v", test.source, err)
	} else if got := show(out["result"]); got != test.want {
		t.Errorf("compiled %s = %s, want %s", test.source, got, test.want)
	}
}

var refusals = []example{
	{``, "column 1: expected a value, found the end"},
	{`a +`, "column 4: expected a value, found the end"},
	{`(a`, `column 3: expected ")", found the end`},
	{`a v`, `column 3: expected an operator, found "v"`},
	{`a[]`, `column 3: expected a value, found "]"`},
	{`a[,]`, `column 3: expected a value, found ","`},
	{`a[1:2:3:4]`, `column 8: expected "]", found ":"`},
	{`1 + not 2`, `column 5: expected a value, found "not"`},
	{`'é' $`, "column 5: unexpected character '$'"},
	{"a +\n 2x", `line 2, column 2: "2x" is not a number`},
	{`017`, `column 1: "017" is not a number`},
	{`1__0`, `column 1: "1__0" is not a number`},
	{`"abc`, "column 1: the string is never closed"},
	{`sqtr(a)`, `column 1: there is no function "sqtr"; did you mean "sqrt"?`},
	{`a.shap`, `column 3: there is no attribute "shap"; did you mean "shape"?`},
	{`a.sum`, `column 3: there is no attribute "sum"; a method needs brackets`},
	{`sum(a, axs=0)`, `column 8: sum has no parameter "axs"; did you mean "axis"?`},
	{`sum(axis=0, a)`, "column 13: a positional argument follows a keyword argument"},
	{`a + b`, `column 5: there is no input "b"; the inputs are ["a" "n" "v"]`},
	{`true`, `column 1: there is no input "true"; did you mean "True"?`},
	{`sum(a, 0, axis=0)`, "column 1: sum: the argument axis is given twice"},
	{`exp(a, a)`, "column 1: exp: 2 arguments are too many for exp(x)"},
	{`exp()`, "column 1: exp: the argument x is missing"},
	{`concat([a, a], axis=None)`, "column 1: concat: the argument axis cannot be None"},
	{`a + [1, 2]`, "column 3: add: cannot broadcast [2 3] with [2]"},
	{`a + None`, "column 3: None cannot be used as a tensor"},
	{`a.shape * 2`, "column 9: multiply is not defined for a tuple"},
	{`a[1.5]`, "column 2: an index must be an integer, not 1.5"},
	{`a.shape[2]`, "column 8: index 2 is out of range"},
	{`[[1], [2, 3]]`, "column 1: from: the nested lists are ragged"},
	{`1 / 0`, "column 3: division by zero"},
	{`0 ** -1`, "column 3: division by zero"},
	{`1 << -1`, "column 3: the shift count is negative"},
	{`9 ** 9 ** 9`, "column 3: the integer has more than 4096 bits"},
	{`1 << 10**30`, "column 3: the integer has more than 4096 bits"},
	{`v + 2**64`, "column 3: an integer of 65 bits does not fit any integer type"},
	{`a, v`, "the expression has 2 results"},
	{`2jj`, `column 1: "2jj" is not a number`},
	{`1j < 2`, "column 4: less is not defined for complex numbers"},
	{`1 / 0j`, "column 3: division by zero"},
	{`np.sqtr(a)`, `column 1: there is no function "np.sqtr"; did you mean "sqrt"?`},
	{`np.random.rand(3)`, `column 1: there is no function "np.random.rand"; random numbers come from a seed`},
	{`np.sqrt`, `column 1: the function "np.sqrt" needs brackets`},
	{`np + 2x`, `column 6: "2x" is not a number`},
	{`import numpy as np; np + 1`, "column 21: a module is not a value"},
	{`print(f"{a}")`, "column 7: an f-string is not supported"},
	{`*x, *y = v`, "column 1: only one of the names may have a star"},
	{`x, y, *z, w = a`, "column 1: there are 2 values to unpack into at least 3 names"},
	{`np.tau`, `column 1: there is no constant "np.tau"`},
	{`np.sum(a, out=a)`, "column 1: sum: the argument out is not supported"},
	{`np.exp(a, where=a > 1)`, "column 1: exp: the argument where is not supported"},
	{`np.max(a, initial=0)`, "column 1: max: the argument initial is not supported with 0 as its value"},
	{`np.max(a, initial=0.1)`, "column 1: max: the argument initial is not supported with 0.1 as its value"},
	{`np.array([[0] * 999] * 999)`, "column 22: a repeated list may hold at most 65536 items"},
	{`np.polyfit(v, v, -1)`, "column 1: polyfit: deg must be from 0"},
	{`np.ravel(a, 'F')`, "column 1: flatten: the argument order is not supported"},
	{`np.unique(a, axis=0)`, "column 1: unique: the argument axis is not supported"},
	{`np.stack([a, a], axis=None)`, "column 1: stack: the argument axis cannot be None"},
	{`np.mean(v, dtype=int)`, "column 1: mean: the result would be float64, so dtype cannot be int64"},
	{`np.add(a, 1, dtype=int)`, "column 1: add: float32 does not become int64"},
	{`np.select(a > 1, [a])`, "column 1: select: there must be a choice for each condition"},
	{`topk(v, 1).T`, `column 12: there is no result "T"; the results are values, indices`},
	{`v.indices`, `column 3: there is no attribute "indices"`},
	{`len(n)`, "column 1: a single value has no length"},
	{`float(v)`, "column 1: item: a tensor of shape [3] is not one number"},
	{`int(nan)`, "column 1: NaN is not an integer"},
	{"x = v + [1, 2]\nx", "line 1, column 7: add: cannot broadcast"},
	{">>> x = 1\n>>> x + y", `line 2, column 9: there is no input "y"`},
	{"x = v +\n1", "line 1, column 8: expected a value, found the end of the line"},
	{`x = v; x.sort(); x`, "column 8: the value of this step is not used"},
	{`x, y = 1, 2, 3`, "column 1: there are 3 values to unpack into 2 names"},
	{`v += 0.5`, "column 3: assign: float64 does not become int64"},
	{`v += a.astype(int)`, "column 3: assign: "},
	{`a[0][1] = 2`, "column 5: only a name, or one subscript of it"},
	{`t = 1, 2; t[0] = 3`, "column 11: only a tensor, or one of the items of a list, can be assigned to"},
	{`import pandas as pd; a`, `column 8: only numpy, numpy.linalg and numpy.fft can be imported, not "pandas"`},
	{`import numpy as np`, "column 19: expected a value, found the end"},
	{`[x for x in v]`, `column 4: Python's "for" is not supported`},
	{"for k in v:\n  n += k", `line 1, column 1: Python's "for" is not supported`},
}

func TestErrorsNameTheColumnAndTheCause(t *testing.T) {
	for _, test := range refusals {
		e, err := expr.Parse(test.source)
		if err == nil {
			err = e.Eval(inputs()).Err()
		}
		if err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.source, err, test.want)
		}
	}
}

func TestCompiledCodeNamesTheColumnOfAFailure(t *testing.T) {
	_, err := compiled(t, parse(t, "a[:, v]"), inputs())
	if !errors.Is(err, weft.ErrIndex) || !strings.HasPrefix(err.Error(), "column 2: ") {
		t.Errorf("got %v, want an index error at column 2", err)
	}
}

func TestAnInputReplacesAConstant(t *testing.T) {
	e := parse(t, "y * e + x * pi + y")
	if got := e.Inputs(); !slices.Equal(got, []string{"y", "x"}) {
		t.Errorf("Inputs() = %q", got)
	}
	got := show(e.Eval(weft.Values{"x": weft.From(1.0), "y": weft.From(2.0), "e": weft.From(10.0)}))
	if want := "float64[] [25.1416]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATupleGivesSeveralOutputs(t *testing.T) {
	out, err := compiled(t, parse(t, "v + 1, v.sum()"), inputs())
	if err != nil {
		t.Fatal(err)
	}
	if got := show(out["result_0"]) + "; " + show(out["result_1"]); got != "int64[3] [4 2 3]; int64[] [6]" {
		t.Errorf("got %s", got)
	}
}

func TestAGraphServesEverySizeOfASymbol(t *testing.T) {
	g, err := parse(t, "x[:x.shape[0] // 2] * x.size").Graph(weft.Types{"x": weft.Shaped(weft.Int64, "n")})
	if err != nil {
		t.Fatal(err)
	}
	p, err := g.Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range map[int]string{2: "int64[1] [2]", 5: "int64[2] [5 10]"} {
		out, err := p.Run(t.Context(), weft.Values{"x": weft.From([]int64{1, 2, 3, 4, 5}[:n])})
		if got := show(out["result"]); err != nil || got != want {
			t.Errorf("size %d: got %s, %v, want %s", n, got, err, want)
		}
	}
}

func TestDeepNestingIsRefusedBriefly(t *testing.T) {
	for _, opening := range []string{"(", "[", "-", "not ", "exp(", "a[", "2**", "1 if a else "} {
		_, err := expr.Parse(strings.Repeat(opening, 50_000) + "a")
		if !errors.Is(err, weft.ErrLimit) || len(err.Error()) > 80 {
			t.Errorf("%q: got %.200v", opening, err)
		}
	}
}

func TestLengthIsNotNesting(t *testing.T) {
	e := parse(t, "n"+strings.Repeat(" + n", 49_999))
	if got := show(e.Eval(inputs())); got != "int64[] [100000]" {
		t.Errorf("got %s", got)
	}
	if _, err := e.Graph(types(inputs())); err != nil {
		t.Error(err)
	}
}

func TestTheZeroExprIsAnError(t *testing.T) {
	if err := new(expr.Expr).Eval(nil).Err(); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("got %v", err)
	}
}
