package nn_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx"
)

type tensor = *weft.Tensor

func normal(seed int, dims ...int) tensor { return weft.RandomNormal(seed, weft.Float32, dims...) }

func casts(in []tensor, t weft.DType) (out []tensor) {
	for _, x := range in {
		out = append(out, x.Cast(t))
	}
	return out
}

// textbook is attention on four axes as it is defined, with the heads repeated and
// all the scores stored. in is the query, key and value, and perhaps a bias.
func textbook(in []tensor, sees tensor) tensor {
	q := in[0]
	heads := max(q.Shape()[1], in[1].Shape()[1])
	repeated := func(x tensor) tensor {
		d := x.Shape()
		x = x.Reshape(d[0], d[1], 1, d[2], d[3])
		return x.BroadcastTo(d[0], d[1], heads/d[1], d[2], d[3]).Reshape(d[0], heads, d[2], d[3])
	}
	scores := q.MatMul(repeated(in[1]).MatrixTranspose()).Div(math.Sqrt(float64(q.Shape()[3])))
	if len(in) > 3 {
		scores = scores.Add(in[3])
	}
	terms := scores.Exp().Mul(sees)
	return terms.Div(terms.Sum(weft.Axes(-1), weft.KeepDims()).Add(1e-100)).MatMul(repeated(in[2]))
}

// upTo is true where a key is no later than a query plus the offset.
func upTo(queries, keys int, offset any) tensor {
	return weft.Arange(0, keys, 1).LessEqual(weft.Arange(0, queries, 1).Reshape(queries, 1).Add(offset))
}

// alike requires a tensor to be within a share of the greatest element that is wanted.
func alike(t *testing.T, what string, got, want tensor, share float64) {
	t.Helper()
	off, err := weft.Item[float64](got.Cast(weft.Float64).Sub(want).Abs().Max().Div(want.Abs().Max().Add(1e-30)))
	if err != nil || !slices.Equal(got.Shape(), want.Shape()) || !(off <= share) {
		t.Errorf("%s: shape %v for %v, off by %g of the greatest, error %v", what, got.Shape(), want.Shape(), off, err)
	}
}

func withGradients(f layer) func([]tensor) []tensor {
	return func(in []tensor) []tensor {
		y, grads := weft.Grad(func(in []tensor) tensor { return f(in).Sin() }, in)
		return append(grads, y)
	}
}

// bothWays checks a function, eager and compiled, against its float64 results.
func bothWays(t *testing.T, f func([]tensor) []tensor, in, want []tensor, share float64) {
	t.Helper()
	compiled, err := weft.Compile(f).Run(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	for i, eager := range f(in) {
		alike(t, "eager", eager, want[i], share)
		alike(t, "compiled", compiled[i], want[i], share)
	}
}

func TestLongAttentionHasTheTextbooksValuesAndGradients(t *testing.T) {
	const queries, keys = 171, 203
	all, causal := weft.From(true), upTo(queries, keys, 0)
	padding := weft.Arange(0, keys, 1).Less(weft.From([]int{150, 0}).Reshape(2, 1, 1, 1))
	offsets := weft.From([][]int8{{32}, {-100}})
	for name, c := range map[string]struct {
		q, k, v [2]int // The batch and the heads.
		bias    []int
		opts    []nn.Option
		sees    tensor
	}{
		"causal":            {[2]int{2, 4}, [2]int{2, 4}, [2]int{2, 4}, nil, []nn.Option{nn.Causal()}, causal},
		"grouped, padded":   {[2]int{2, 4}, [2]int{2, 2}, [2]int{2, 2}, nil, []nn.Option{nn.Mask(padding)}, padding},
		"grouped otherwise": {[2]int{2, 6}, [2]int{1, 2}, [2]int{2, 3}, nil, nil, all},
		"one query head":    {[2]int{2, 1}, [2]int{1, 4}, [2]int{1, 2}, []int{keys}, nil, all},
		"more values": {[2]int{1, 8}, [2]int{1, 1}, [2]int{2, 8}, []int{8, 1, keys},
			[]nn.Option{nn.Causal()}, causal},
		"offsets": {[2]int{2, 4}, [2]int{2, 2}, [2]int{2, 2}, []int{4, queries, keys},
			[]nn.Option{nn.CausalFrom(offsets)}, upTo(queries, keys, offsets.Reshape(2, 1, 1, 1))},
	} {
		t.Run(name, func(t *testing.T) {
			in := []tensor{
				normal(1, c.q[0], c.q[1], queries, 8), normal(2, c.k[0], c.k[1], keys, 8),
				normal(3, c.v[0], c.v[1], keys, 5),
			}
			if c.bias != nil {
				in = append(in, normal(4, c.bias...))
			}
			attention := func(in []tensor) tensor {
				if c.bias != nil {
					return nn.Attention(in[0], in[1], in[2], append(c.opts, nn.Mask(in[3]))...)
				}
				return nn.Attention(in[0], in[1], in[2], c.opts...)
			}
			want := withGradients(func(in []tensor) tensor { return textbook(in, c.sees) })(casts(in, weft.Float64))
			bothWays(t, withGradients(attention), in, want, 1e-5)
		})
	}
}

func TestLongCausalAttentionSkipsOnlyHiddenScores(t *testing.T) {
	needsSpeed(t)
	const length = 1031
	for _, bias := range [][]int{{length}, {length, length}} {
		in := []tensor{normal(1, 1, 8, length, 4), normal(2, 1, 2, length, 4), normal(3, 1, 2, length, 3)}
		in = append(in, normal(4, bias...))
		attention := func(in []tensor) tensor { return nn.Attention(in[0], in[1], in[2], nn.Mask(in[3]), nn.Causal()) }
		reference := func(in []tensor) tensor { return textbook(in, upTo(length, length, 0)) }
		want := withGradients(reference)(casts(in, weft.Float64))
		bothWays(t, withGradients(attention), in, want, 1e-5)
	}
}

// needsSpeed skips a large test where there is no native code to run it in time.
func needsSpeed(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the sequences are long")
	}
}

func TestLongAttentionIsDifferentiatedTwiceAndInPart(t *testing.T) {
	const length = 257
	in := []tensor{normal(1, 1, 4, length, 4), normal(2, 1, 2, length, 4), normal(3, 1, 2, length, 3)}
	in = casts(in, weft.Float64)
	attention := func(in []tensor) tensor { return nn.Attention(in[0], in[1], in[2], nn.CausalFrom(-3)) }
	reference := func(in []tensor) tensor { return textbook(in, upTo(length, length, -3)) }
	twice := func(f layer) func([]tensor) []tensor {
		return withGradients(func(in []tensor) tensor {
			first := withGradients(f)(in)
			return first[0].Square().Mean().Add(first[1].Square().Mean()).Add(first[2].Square().Mean())
		})
	}
	bothWays(t, twice(attention), in, twice(reference)(in), 1e-10)

	want := withGradients(reference)(in)
	for i := range in {
		alone := func(x []tensor) tensor { return attention(slices.Replace(slices.Clone(in), i, i+1, x[0])) }
		bothWays(t, withGradients(alone), in[i:i+1], []tensor{want[i], want[3]}, 1e-10)
	}

	y, pullback := weft.VJP(attention, in)
	cotangent := y.Cos()
	if err := y.Assign(0); err != nil {
		t.Fatal(err)
	}
	bothWays(t, func(g []tensor) []tensor { return pullback(g[0]) }, []tensor{cotangent}, want, 1e-10)
}

func TestCausalFromSeesKeysUpToTheOffset(t *testing.T) {
	for _, queries := range []int{1, 3} {
		in := []tensor{normal(1, 2, 4, queries, 8), normal(2, 2, 2, 9, 8), normal(3, 2, 2, 9, 5)}
		traces := 0
		step := weft.Compile(func(in []tensor) tensor {
			traces++
			return nn.Attention(in[0], in[1], in[2], nn.CausalFrom(in[3]))
		})
		for _, offset := range []int64{math.MinInt64, -2, 0, 4, 8, 1 << 32, math.MaxInt64} {
			want := textbook(casts(in, weft.Float64), upTo(queries, 9, min(offset, 9)))
			alike(t, "a number", nn.Attention(in[0], in[1], in[2], nn.CausalFrom(offset)), want, 1e-5)
			got, err := step.Run(t.Context(), append(in[:3:3], weft.From(offset)))
			if err != nil {
				t.Fatal(err)
			}
			alike(t, "an input", got, want, 1e-5)
		}
		if traces != 1 {
			t.Errorf("the offsets took %d traces", traces)
		}
	}
	x := normal(1, 2, 3, 4)
	later := nn.Attention(x, x, x, nn.CausalFrom(2), nn.Causal())
	alike(t, "the later option", later, nn.Attention(x, x, x, nn.CausalFrom(0)), 0)
	wrong := map[error]any{weft.ErrDType: 1.5, weft.ErrShape: []int{1, 2, 3}, weft.ErrArgument: tensor(nil)}
	for kind, offset := range wrong {
		if err := nn.Attention(x, x, x, nn.CausalFrom(offset)).Err(); !errors.Is(err, kind) {
			t.Errorf("got %v, want %v", err, kind)
		}
	}
}

func TestAQueryThatSeesNoKeyGivesZerosWhateverItHolds(t *testing.T) {
	q, kv := weft.From([][]float64{{math.NaN()}, {1}}), weft.From([][]float64{{2}, {2}})
	sees := weft.From([][]bool{{false}, {true}})
	for _, mask := range []tensor{sees, weft.Where(sees, 0.0, math.Inf(-1))} {
		near(t, "masked", nn.Attention(q, kv, kv, nn.Mask(mask)), grid{[]int{2, 1}, []float64{0, 2}}, 0)
	}
	none := weft.Zeros(weft.Float64, 0, 1)
	near(t, "no keys", nn.Attention(q, none, none, nn.Causal()), zeros(2, 1), 0)
}

func TestAttentionOnACacheIsSavedWithSymbolicSizes(t *testing.T) {
	g, err := weft.NewGraph(weft.Types{
		"q":      weft.Shaped(weft.Float32, "batch", 4, "queries", 8),
		"cache":  weft.Shaped(weft.Float32, "batch", 2, "keys", 8),
		"offset": weft.Shaped(weft.Int64),
	}, func(in weft.Values) weft.Values {
		return weft.Values{"y": nn.Attention(in["q"], in["cache"], in["cache"], nn.CausalFrom(in["offset"]))}
	})
	if err != nil {
		t.Fatal(err)
	}
	g = savedAndLoaded(t, g)
	for _, c := range []struct{ batch, queries, keys, offset int }{{1, 1, 7, 4}, {3, 5, 6, -2}} {
		q, cache := normal(1, c.batch, 4, c.queries, 8), normal(2, c.batch, 2, c.keys, 8)
		out, err := g.Call(t.Context(), weft.Values{"q": q, "cache": cache, "offset": weft.From(c.offset)})
		if err != nil {
			t.Fatal(err)
		}
		want := textbook(casts([]tensor{q, cache, cache}, weft.Float64), upTo(c.queries, c.keys, c.offset))
		alike(t, "saved", out["y"], want, 1e-5)
	}
}

func TestADecodersStepTakesFewSteps(t *testing.T) {
	sees := weft.Arange(0, 100, 1).Less(70)
	for name, c := range map[string]struct {
		option func(tensor) nn.Option
		arg    tensor
	}{
		"bool":   {nn.Mask, sees},
		"float":  {nn.Mask, weft.Where(sees, 0.0, math.Inf(-1))},
		"offset": {func(x tensor) nn.Option { return nn.CausalFrom(x) }, weft.From(int32(69))},
	} {
		in := []tensor{normal(1, 1, 4, 1, 16), normal(2, 1, 2, 100, 16), normal(3, 1, 2, 100, 16)}
		step := weft.Compile(func(in []tensor) tensor { return nn.Attention(in[0], in[1], in[2], c.option(in[3])) })
		var steps []weft.Timing
		got, err := step.Run(t.Context(), append(in, c.arg), weft.Profile(&steps))
		if err != nil || len(steps) > 5 {
			t.Fatalf("%s: %d steps, want two products, a maximum, an exponential and a sum (%v)", name, len(steps), err)
		}
		alike(t, name, got, textbook(casts(in, weft.Float64), sees), 1e-5)
	}
}

func TestTheGradientOfLongAttentionIsSaved(t *testing.T) {
	needsSpeed(t)
	x := normal(1, 1, 8, 1024, 2)
	gradient := func(in weft.Values) weft.Values {
		_, grad := weft.Grad(func(x tensor) tensor { return nn.Attention(x, x, x, nn.Causal()) }, in["x"])
		return weft.Values{"y": grad}
	}
	g, err := weft.NewGraph(weft.Types{"x": x.Type()}, gradient)
	if err != nil {
		t.Fatal(err)
	}
	got, err := savedAndLoaded(t, g).Call(t.Context(), weft.Values{"x": x})
	if err != nil {
		t.Fatal(err)
	}
	alike(t, "saved", got["y"], gradient(weft.Values{"x": x.Cast(weft.Float64)})["y"], 1e-5)
}

func savedAndLoaded(t *testing.T, g *weft.Graph) *weft.Graph {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	err := onnx.Save(path, g)
	if err == nil {
		g, err = onnx.Load(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestOneProgramAttendsAtManyLengths(t *testing.T) {
	needsSpeed(t)
	attention := func(in weft.Values) weft.Values {
		return weft.Values{"y": nn.Attention(in["x"], in["x"], in["x"], nn.Causal())}
	}
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float32, 1, 8, "length", 4)}, attention)
	if err != nil {
		t.Fatal(err)
	}
	p, err := g.Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, length := range []int{1, 2, 3, 4, 5, 70, 1022, 1023, 1024, 1025, 1026, 1279, 1280, 2047, 2048, 1500} {
		x := normal(length, 1, 8, length, 4)
		got, err := p.Run(t.Context(), weft.Values{"x": x})
		if err != nil {
			t.Fatal(err)
		}
		// An offset that is a tensor takes neither bands nor a plan for many lengths.
		alike(t, fmt.Sprint(length), got["y"], nn.Attention(x, x, x, nn.CausalFrom(weft.From(0))), 1e-5)
	}
}
