package vespa_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/vespa"
)

func graphOf(t *testing.T, source string, types weft.Types) *weft.Graph {
	t.Helper()
	return must(must(expr.Parse(source))(t).Graph(types))(t)
}

func ramp(dims ...int) *weft.Tensor {
	size := 1
	for _, n := range dims {
		size *= n
	}
	data := make([]float32, size)
	for i := range data {
		data[i] = float32((i*7+len(dims))%23-11) / 8
	}
	return weft.Wrap(data, dims...)
}

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

var samples = weft.Values{
	"x": ramp(3, 3), "y": ramp(3), "z": ramp(2, 1, 3), "s": weft.From(float32(1.5)),
	"image": ramp(2, 4, 5, 6), "w": ramp(6, 2, 2, 3),
	"odd": weft.From([]float32{nan, inf, -inf, 0, -2.5, 0.5, 1.5, 1e-7, 3}),
	"i":   weft.From([]int64{7, -7, 2, -1}), "j": weft.From([][]int64{{2}, {-3}}), "b": weft.From([]int8{127, -128, 5}),
}

// roundTrip checks the export of an expression against weft's own result.
func roundTrip(t *testing.T, source string) export {
	t.Helper()
	e, types, in := must(expr.Parse(source))(t), weft.Types{}, weft.Values{}
	for _, name := range e.Inputs() {
		types[name], in[name] = samples[name].Type(), samples[name]
	}
	p := exported(t, must(e.Graph(types))(t))
	expect(t, p, in, must(e.EvalAll(in))(t)...)
	return p
}

func TestExportsComputeWhatWeftComputes(t *testing.T) {
	sources := []string{
		"odd / odd, odd - odd, odd == odd", "x + transpose(x)", "x @ x", "x @ y, y @ y, z @ x",
		"1 / x, 2 ** x, s - x, s * s",
		"x - z, z - x, y[:, None] * y", "trunc_divide(i, j), i // j, i % j, fmod(i, j), i / j",
		"b + b, -b, b * b, astype(i * 100, int8)",
		"astype(odd * 100, int8), astype(odd, bool), astype(x, float64) / 3",
		"where(x > 0, y, z), where(odd > 0, odd, 1), clip(x, y, 1)",
		"(x > 0) & (y > 0), (x > 0) + (y > 0), ~(x > 0)", "odd + [nan, inf, -inf, 1, 2, 3, 4, 5, 6]",
		"max(odd), min(x, 0), sum(z, [0, 2], True), prod(y), mean(x), sum(broadcast_to(y, [4, 3]), 0), any(x > 1)",
		"argmax(odd), argmin(x, 0), cumulative_sum(x, 1), cumulative_prod(y)", "softmax(x, 0), log_softmax(z)",
		"concat([x, y[None], x * 0 + 1]), stack([s, s]), concat([z, z], 1), concat([i, y])",
		"x[::-1, 1:], x[1], image[1, ::2, None, -1]",
		"reshape(transpose(image), [10, -1]), diagonal(x), tile(z, [2, 2, 1]), broadcast_to(s, [2, 1])",
		"take(image, i % 5 - 2, 2), take(x, [2, -3], 1)",
		"put(image, i % 2 - 1, odd[5:, None], 2), put_along_axis(x, [[2], [-3], [1]], s, 1), put(y, j[0, 0], 7)",
		"pad(x, [[1, 2], [0, 1]]), triu(x), roll(y, 1)", "x, x, 2, [1.5, 2.5]",
		"conv(image, w, groups=2, stride=[2, 1], dilation=[1, 2], padding=1)",
		"max_pool(image, [2, 3]), avg_pool(image, [2, 2])", "layer_norm(x)",
	}
	for name := range strings.FieldsSeq(`abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc
		exp exp2 expm1 floor gelu isfinite isinf isnan log log10 log1p log2 logical_not reciprocal relu round
		rsqrt sigmoid sign signbit sin sinh softplus sqrt square tan tanh trunc`) {
		sources = append(sources, name+"(odd[3:]), "+name+"(odd[0])")
	}
	for name := range strings.FieldsSeq(`atan2 copysign divide_no_nan fmod less_equal logaddexp logical_xor
		maximum minimum not_equal pow xlogy`) {
		sources = append(sources, name+"(odd[3:, None], odd[3:]), "+name+"(odd[0], odd[3:]), "+name+"(odd[3:], odd[0])")
	}
	for _, source := range sources {
		t.Run(source, func(t *testing.T) { roundTrip(t, source) })
	}
}

func TestSizesWindowsAndTheirGradientsExportOnceSizesAreBound(t *testing.T) {
	build := func(in weft.Values) weft.Values {
		x, window := in["x"], weft.Window(in["at"], 2)
		_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor { return x.Slice(weft.All(), window).Sin().Sum() }, x)
		return weft.Values{
			"a": x.ReshapeTo(x.Dim(0), x.Dim(1), 2, -1).Mul(weft.Arange(0, x.Dim(1), 1).ExpandDims(1, 2)),
			"b": x.Add(ramp(9, 4).Slice(weft.Between(0, x.Dim(1)))),
			"c": x.Slice(weft.All(), window, window),
			"d": x.With(ramp(2, 4), weft.At(1), window),
			"e": grad,
		}
	}
	g := must(weft.NewGraph(weft.Types{"x": floats("batch", "length", 4), "at": weft.Shaped(weft.Int64)}, build))(t)
	p := exported(t, must(g.BindSizes(map[string]int{"batch": 2, "length": 5}))(t))
	for _, at := range []int{0, 2, -3} {
		in := weft.Values{"x": ramp(2, 5, 4), "at": weft.From(at)}
		want := build(in)
		expect(t, p, in, want["a"], want["b"], want["c"], want["d"], want["e"])
	}
}

// Every value has sizes 1, 2 or 4, so that axes often meet in conflicting ways.
func TestRandomGraphsOfViewsAndJoinsExport(t *testing.T) {
	for seed := range uint64(200) {
		in := weft.Values{"a": ramp(4, 4), "b": ramp(4, 1, 4), "c": ramp(2, 4, 2)}
		build := func(in weft.Values) weft.Values {
			r := rand.New(rand.NewPCG(seed, 0))
			pool := []*weft.Tensor{in["a"], in["b"], in["c"], ramp(4, 4)}
			for len(pool) < 16 {
				x, y := pool[len(pool)-1-r.IntN(4)], pool[r.IntN(len(pool))]
				if next := randomOp(r, x, y); next.Err() == nil && !slices.Contains(next.Shape(), 0) {
					pool = append(pool, next)
				}
			}
			return weft.Values{"p": pool[14], "q": pool[15]}
		}
		g := must(weft.NewGraph(weft.Types{"a": in["a"].Type(), "b": in["b"].Type(), "c": in["c"].Type()}, build))(t)
		want := build(in)
		if expect(t, exported(t, g), in, want["p"], want["q"]); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func randomOp(r *rand.Rand, x, y *weft.Tensor) *weft.Tensor {
	rank := len(x.Shape())
	switch r.IntN(8) {
	case 0:
		return x.Transpose(r.Perm(rank)...)
	case 1:
		return x.Reshape([][]int{{-1}, {4, -1}, {-1, 2, 1}, {2, -1, 4}}[r.IntN(4)]...)
	case 2:
		return x.Slice([]weft.Index{weft.At(0), weft.Range(-2, 4), weft.All()}[r.IntN(3)], weft.At(-1))
	case 3:
		return x.BroadcastTo(append([]int{2}, x.Shape()...)...)
	case 4:
		return x.Sum(weft.Axes(r.IntN(3)))
	case 5:
		return x.MatMul(y)
	default:
		return x.Sub(y)
	}
}

// Vespa lays dimensions out by name, and d10 sorts before d2.
func TestElevenAxesKeepTheirOrder(t *testing.T) {
	in := weft.Values{"x": ramp(slices.Repeat([]int{2}, 11)...)}
	build := func(x weft.Values) weft.Values { return weft.Values{"y": x["x"].Transpose().Sub(in["x"])} }
	expect(t, exported(t, must(weft.NewGraph(weft.Types{"x": in["x"].Type()}, build))(t)), in, build(in)["y"])
}

func TestExpressionsStayPlain(t *testing.T) {
	for source, counts := range map[string]map[string]int{
		"x * x":            {"map(": 1, "join(": 0},
		"x - y":            {"join(": 1, "rename(": 1},
		"y - x":            {"join(": 1, "rename(": 1},
		"x + transpose(x)": {"rename(": 1},
		"x @ x":            {"join(": 1, "reduce(": 1, "tensor<float>(": 1},
		"tanh(tanh(x) @ astype([[1, 2, 3], [4, 5, 6], [7, 8, 9]], float32))[0]": {"function": 1, "constant(": 1},
		"reshape(transpose(reshape(image, [8, 30])), [3, 80])[1]":               {"function": 2},
	} {
		text := roundTrip(t, source).String()
		for word, want := range counts {
			if got := strings.Count(text, word); got != want {
				t.Errorf("%s has %q %d times, not %d:\n%s", source, word, got, want, text)
			}
		}
	}
}

func TestValuesUsedTwiceAreWrittenOnce(t *testing.T) {
	build := func(in weft.Values) weft.Values {
		x := in["x"]
		for range 200 {
			x = x.Tanh().Add(x).Mul(0.6)
		}
		return weft.Values{"y": x}
	}
	p := exported(t, must(weft.NewGraph(weft.Types{"x": samples["x"].Type()}, build))(t))
	if n := strings.Count(p.String(), "tanh("); n != 200 {
		t.Errorf("tanh is written %d times", n)
	}
	expect(t, p, samples, build(samples)["y"])
}

func floats(sizes ...any) weft.Type { return weft.Shaped(weft.Float32, sizes...) }

func vector(values ...float32) *weft.Tensor { return weft.From(values) }

func TestSizeOneStretchesAgainstUnboundSizes(t *testing.T) {
	p := exported(t, graphOf(t, "a + b + c", weft.Types{"a": floats(1), "b": floats("n"), "c": floats("m")}))
	expect(t, p, weft.Values{"a": vector(10), "b": vector(1, 2, 3), "c": vector(0, 0, 0)}, vector(11, 12, 13))
	if n := strings.Count(p.String(), "tensor<float>(d0[])"); n != 2 {
		t.Errorf("%d inputs are unbound in\n%s", n, p)
	}
}

func TestAnUnboundSizeTakesTheBoundOneThatItMeets(t *testing.T) {
	p := exported(t, graphOf(t, "a + b", weft.Types{"a": floats("batch", "n"), "b": floats(3)}))
	if got := p.Inputs[0].Type.String(); got != "tensor<float>(d0[],d1[3])" {
		t.Errorf("a is a %s", got)
	}
	expect(t, p, weft.Values{"a": weft.From([][]float32{{1, 2, 3}}), "b": vector(10, 20, 30)},
		weft.From([][]float32{{11, 22, 33}}))
}

// model returns an ONNX model of one node, whose inputs a and b have the given sizes.
func model(t *testing.T, opType string, opset int64, element weft.DType, shapes ...[]int64) *weft.Graph {
	t.Helper()
	g := &pb.Graph{
		Nodes:   []*pb.Node{{Name: "the/node", OpType: opType, Outputs: []string{"y"}}},
		Outputs: []*pb.ValueInfo{{Name: "y"}},
	}
	for i, sizes := range shapes {
		typ := &pb.TensorType{Element: pb.DataTypeOf(dtype.Type(element)), Shape: new(pb.Shape)}
		for _, n := range sizes {
			typ.Shape.Dims = append(typ.Shape.Dims, &pb.Dim{Size: &n})
		}
		g.Inputs = append(g.Inputs, &pb.ValueInfo{Name: "ab"[i : i+1], Type: &pb.Type{Tensor: typ}})
		g.Nodes[0].Inputs = append(g.Nodes[0].Inputs, "ab"[i:i+1])
	}
	return must(onnx.LoadBytes((&pb.Model{IRVersion: 8, Graph: g, Opsets: []*pb.Opset{{Version: opset}}}).Encode()))(t)
}

func TestSoftmaxFollowsItsOpset(t *testing.T) {
	in := weft.Values{"a": weft.Zeros(weft.Float32, 1, 2, 4)}
	for opset, share := range map[int64]float32{11: 1.0 / 8, 13: 1.0 / 4} {
		expect(t, exported(t, model(t, "Softmax", opset, weft.Float32, []int64{1, 2, 4})), in, in["a"].Add(share))
	}
}

func TestIntegerDivisionStaysIntegral(t *testing.T) {
	p := exported(t, model(t, "Div", 14, weft.Int64, []int64{3}, []int64{1}))
	expect(t, p, weft.Values{"a": weft.From([]int64{7, -7, 1<<40 + 1}), "b": weft.From([]int64{2})},
		weft.From([]int64{3, -3, 1 << 39}))
}

func TestNamesBecomeSafeAndStayApart(t *testing.T) {
	names := []string{
		"", "a b", "a/b", "A_b", "a_b_2", "d0", "sum", "7", "é", "x\n}\nfunction f() {",
		"../../up", strings.Repeat("long", 100),
	}
	types, in, want := weft.Types{}, weft.Values{}, []*weft.Tensor{}
	for i, name := range slices.Sorted(slices.Values(names)) {
		types[name], in[name], want = floats(2), vector(float32(i), 1), append(want, vector(float32(i), 2))
	}
	p := exported(t, must(weft.NewGraph(types, func(in weft.Values) weft.Values {
		out := weft.Values{}
		for name, x := range in {
			out[name] = x.Mul([]float32{1, 2})
		}
		return out
	}))(t))
	expect(t, p, in, want...)
	seen, safe := map[string]bool{}, regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,120}$`)
	for i, input := range p.Inputs {
		for _, name := range []string{input.Name, p.Functions[i].Name} {
			if !safe.MatchString(name) || seen[strings.ToLower(name)] || name == "sum" || name == "d0" {
				t.Errorf("%q is unsafe or taken", name)
			}
			seen[strings.ToLower(name)] = true
		}
	}
}

func TestWhatCannotBeExpressedIsRefusedByNameAndWritesNothing(t *testing.T) {
	for _, c := range []struct {
		g    *weft.Graph
		kind error
		says string
	}{
		{model(t, "Add", 14, weft.Float32, []int64{2}, []int64{3}), weft.ErrShape, "the/node"},
		{model(t, "BitwiseAnd", 18, weft.Int32, []int64{2}, []int64{2}), weft.ErrUnsupported, "the/node"},
		{graphOf(t, "-x", weft.Types{"x": floats(2, 0)}),
			weft.ErrUnsupported, `input "x" is float32[2 0], with a size 0`},
		{graphOf(t, "x[2:]", weft.Types{"x": floats(2)}), weft.ErrUnsupported, "size 0"},
		{graphOf(t, "sort(x)", weft.Types{"x": floats(2)}), weft.ErrUnsupported, "sort"},
		{graphOf(t, "x[x > 0]", weft.Types{"x": floats(2)}), weft.ErrUnsupported, "depends on the values"},
		{graphOf(t, "astype(x, float16)", weft.Types{"x": floats(2)}), weft.ErrUnsupported, "float16"},
		{graphOf(t, "x == 'a'", weft.Types{"x": weft.Shaped(weft.String, 2)}), weft.ErrUnsupported, "strings"},
		{graphOf(t, "real(x)", weft.Types{"x": weft.Shaped(weft.Complex64, 2)}), weft.ErrUnsupported, "complex"},
		{graphOf(t, "abs(complex(x, x))", weft.Types{"x": floats(2)}), weft.ErrUnsupported, "complex"},
		{graphOf(t, "mean(x, 0)", weft.Types{"x": floats("tokens", 2)}), weft.ErrShape, `"tokens"`},
		{graphOf(t, "x[:100]", weft.Types{"x": floats("tokens")}), weft.ErrShape, `"tokens"`},
		{graphOf(t, "-x", nil), weft.ErrShape, `input "x"`},
		{nil, weft.ErrArgument, "nil"},
	} {
		dir := t.TempDir()
		_, err := vespa.Export(t.Context(), c.g, dir)
		if !errors.Is(err, c.kind) || !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("got %v, want %v with %q", err, c.kind, c.says)
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("%s was written", files[0].Name())
		}
	}
	empty := graphOf(t, "1", nil)
	_, err := vespa.Export(t.Context(), empty, t.TempDir(), vespa.Schema("../s"))
	if !errors.Is(err, weft.ErrArgument) {
		t.Errorf("a path as a schema gives %v", err)
	}
}

func TestAScanOfKnownLengthIsUnrolledAndOtherLoopsAreRefused(t *testing.T) {
	over := func(fn func(x *weft.Tensor) *weft.Tensor, length any) *weft.Graph {
		return must(weft.NewGraph(weft.Types{"x": floats(length)}, func(in weft.Values) weft.Values {
			return weft.Values{"y": fn(in["x"])}
		}))(t)
	}
	horner := func(xs *weft.Tensor) *weft.Tensor {
		_, ys := weft.Scan(func(y, x *weft.Tensor) (*weft.Tensor, *weft.Tensor) {
			return y.Mul(10).Add(x), y
		}, weft.From(float32(0)), xs)
		return ys
	}
	expect(t, exported(t, over(horner, 4)), weft.Values{"x": vector(1, 2, 3, 4)}, vector(0, 1, 12, 123))

	small := func(x *weft.Tensor) *weft.Tensor { return x.Sum().Less(9) }
	exp := (*weft.Tensor).Exp
	for says, g := range map[string]*weft.Graph{
		`sizes that were not given: "steps"`: over(horner, "steps"),
		"while: cannot be exported": over(func(x *weft.Tensor) *weft.Tensor {
			return weft.While(small, exp, x)
		}, 2),
		"cond: cannot be exported": over(func(x *weft.Tensor) *weft.Tensor {
			return weft.Cond(small(x), exp, horner, x)
		}, 2),
	} {
		if _, err := vespa.Export(t.Context(), g, t.TempDir()); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}
