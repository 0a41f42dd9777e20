//go:build !race

// The race detector empties pools at random, so scratch memory would be allocated again and again.

package onnx_test

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

func TestAttentionOperatorsTakeMemoryLinearInTheLength(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the sequences are long")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	const length, seen, features, mostBytes = 6001, 5000, 8, 16 << 20 // A mask of bools has 34 MiB.
	x := weft.RandomNormal(1, weft.Float32, 1, length, features)
	heads := []any{"q_num_heads", 2, "kv_num_heads", 1, "is_causal", 1}
	twice, padding := weft.Concat(2, x, x), weft.Arange(0, length, 1).Less(seen).Reshape(1, length)
	fused := []any{"num_heads", 1, "unidirectional", 1}
	identity := weft.Arange(0, features, 1).Reshape(features, 1).Equal(weft.Arange(0, features, 1)).Cast(weft.Float32)
	for name, c := range map[string]struct {
		example
		softcap float64
	}{
		"masked":  {row(23, nodeOf("y = Attention q k v mask", heads...), twice, x, x, padding), 0},
		"lengths": {row(24, nodeOf("y = Attention q k v _ _ _ lengths", heads...), twice, x, x, i64(seen)), 0},
		"capped": {row(24, nodeOf("y = Attention q k v mask", append(heads, "softcap", 2.0)...),
			twice, x, x, weft.Zeros(weft.Float32, seen)), 2},
		"multi-head": {row(1, nodeOf("y = com.microsoft:MultiHeadAttention q k v _ mask", fused...),
			x, x, x, padding.Cast(weft.Int32)), 0},
		"projected": {row(1, nodeOf("y = com.microsoft:Attention x w _ mask", fused...),
			x, weft.Concat(1, identity, identity, identity), weft.From([]int32{seen})), 0},
	} {
		keys := x.Slice(weft.At(0), weft.Range(0, seen)).Cast(weft.Float64)
		scores := keys.MatMul(x.Slice(weft.At(0), weft.At(-1)).Cast(weft.Float64)).Div(math.Sqrt(features))
		if c.softcap != 0 {
			scores = scores.Div(c.softcap).Tanh().Mul(c.softcap)
		}
		want := scores.Softmax(0).MatMul(keys)
		for _, static := range []bool{false, true} {
			m, in, _ := c.inDomain(static)
			g := must(onnx.LoadBytes(m.Encode()))
			for way, run := range map[string]func() (weft.Values, error){
				"called":   func() (weft.Values, error) { return g.Call(t.Context(), in) },
				"compiled": func() (weft.Values, error) { return must(g.Compile(t.Context())).Run(t.Context(), in) },
			} {
				var y *weft.Tensor
				if bytes := spy.AllocatedBytes(func() { y = must(run())["y"] }); bytes > mostBytes {
					t.Errorf("%s, %s, with constants %t: %d MiB", name, way, static, bytes>>20)
				}
				got := y.Slice(weft.At(0), weft.At(-1), weft.Range(0, features))
				near := must(weft.Item[bool](got.IsClose(want, 1e-5, 1e-5).All()))
				if !near || !slices.Equal(y.Shape(), c.values[0].Shape()) {
					t.Errorf("%s, %s: the last row of %v is %v, want %v", name, way, y.Shape(), got, want)
				}
			}
		}
	}
}

func TestLongCausalAttentionOnAPastHasTheGradientsOfItsScores(t *testing.T) {
	if testing.Short() {
		t.Skip("the sequences are long")
	}
	const past, fresh = 37, 601
	part := func(seed, length int) *weft.Tensor { return weft.RandomNormal(seed, weft.Float64, 1, 1, length, 4) }
	at := weft.Values{
		"q": part(1, fresh), "k": part(2, fresh), "v": part(3, fresh), "pk": part(4, past), "pv": part(5, past),
	}
	node := nodeOf("y = Attention q k v _ pk pv", "is_causal", 1, "softcap", 2.0)
	g := must(onnx.LoadBytes(modelOf(23, graphOf("q k v pk pv->y", node)).Encode()))
	y, got := weft.Grad(func(in weft.Values) *weft.Tensor { return must(g.Call(t.Context(), in))["y"].Sin() }, at)
	wantY, want := weft.Grad(func(in weft.Values) *weft.Tensor {
		k, v := weft.Concat(2, in["pk"], in["k"]), weft.Concat(2, in["pv"], in["v"])
		scores := in["q"].MatMul(k.MatrixTranspose()).Div(2).Div(2).Tanh().Mul(2)
		sees := weft.Arange(0, past+fresh, 1).LessEqual(weft.Arange(past, past+fresh, 1).Reshape(fresh, 1))
		return weft.Where(sees, scores, math.Inf(-1)).Softmax(-1).MatMul(v).Sin()
	}, at)
	got["y"], want["y"] = y, wantY
	for name := range want {
		if !must(weft.Item[bool](got[name].IsClose(want[name], 1e-10, 1e-10).All())) {
			t.Errorf("%s: got %v, want %v", name, got[name], want[name])
		}
	}
}

// ONNX Runtime has the forms in this test only on a GPU, so each is compared with the plain form.
func TestMultiHeadAttentionTakesPackedOperandsAndBeams(t *testing.T) {
	const batch, length, heads, width = 2, 3, 2, 4
	attend := func(text string, in weft.Values) spy.Outcome {
		g := graphOf(strings.Join(slices.Collect(maps.Keys(in)), " ")+" -> y",
			nodeOf("y = com.microsoft:MultiHeadAttention "+text, "num_heads", heads))
		p := must(must(onnx.LoadBytes(modelOf(17, g).Encode())).Compile(t.Context()))
		return spy.OutcomeOf(p.Run(t.Context(), in))
	}
	all := weft.RandomNormal(1, weft.Float32, batch, length, heads, 3, width)
	part := func(i int) *weft.Tensor {
		return all.Slice(weft.Ellipsis(), weft.At(i), weft.All()).Reshape(batch, length, heads*width)
	}
	in := weft.Values{"q": part(0), "k": part(1), "v": part(2)}
	want := attend("q k v", in)
	check(t, want.Err)
	check(t, attend("qkv", weft.Values{"qkv": all}).Match(want, 1e-6))
	keysAndValues := all.Slice(weft.Ellipsis(), weft.Range(1, 3), weft.All())
	check(t, attend("q kv", weft.Values{"q": part(0), "kv": keysAndValues}).Match(want, 1e-6))

	// Both beams come from the second, whose cache has two positions and room for more.
	cache := weft.RandomNormal(2, weft.Float32, batch, heads, 6, width)
	in["past"] = cache.Slice(weft.Range(1, 2), weft.All(), weft.Range(0, 2)).BroadcastTo(batch, heads, 2, width)
	want = attend("q k v _ _ _ past past", in)
	check(t, want.Err)
	in["past"], in["length"], in["origins"] = cache, weft.Full(2, weft.Int32, 1), weft.Ones(weft.Int32, 1, batch, 6)
	check(t, attend("q k v _ _ _ past past length origins", in).Match(want, 1e-6))
}
