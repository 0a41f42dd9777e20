package onnx_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

const (
	heads, groups, features = 4, 2, 32
	pastKey, pastValue      = "past_key_values.0.key", "past_key_values.0.value"
	caches                  = pastKey + " " + pastValue
	presents                = "present.0.key present.0.value"
)

// attentions are the ways in which exporters write y of q, k, v and a cache.
var attentions = map[string]func() []*pb.Node{
	"Attention": func() []*pb.Node {
		return []*pb.Node{nodeOf("y "+presents+" = Attention q k v _ "+caches,
			"q_num_heads", heads, "kv_num_heads", groups, "is_causal", 1)}
	},
	"GroupQueryAttention": func() []*pb.Node {
		return []*pb.Node{
			nodeOf("ends = ReduceSum attention_mask one"), nodeOf("last = Sub ends one"),
			nodeOf("total = Shape attention_mask", "start", 1),
			nodeOf("y "+presents+" = com.microsoft:GroupQueryAttention q k v "+caches+" last total",
				"num_heads", heads, "kv_num_heads", groups),
		}
	},
	"Concat": func() (nodes []*pb.Node) {
		for _, x := range []string{"q", "k", "v"} {
			nodes = append(nodes, nodeOf(x+"4 = Reshape "+x+" apart"),
				nodeOf(x+"h = Transpose "+x+"4", "perm", []int64{0, 2, 1, 3}))
		}
		for _, x := range []string{"key", "value"} {
			nodes = append(nodes, nodeOf("present.0."+x+" = Concat past_key_values.0."+x+" "+x[:1]+"h", "axis", 2),
				nodeOf(x+"5 = Unsqueeze present.0."+x+" two"), nodeOf(x+"r = Expand "+x+"5 repeats"),
				nodeOf(x+"s = Reshape "+x+"r repeated"))
		}
		return append(nodes, nodeOf("kt = Transpose keys", "perm", []int64{0, 1, 3, 2}), nodeOf("s = MatMul qh kt"),
			nodeOf("p = Softmax s"), nodeOf("o = MatMul p values"),
			nodeOf("ot = Transpose o", "perm", []int64{0, 2, 1, 3}), nodeOf("y = Reshape ot joined"))
	},
}

// oneLayer returns a decoder with some attention. If it is merged, all its nodes are under an If.
func oneLayer(attention string, element weft.DType, merged bool) *weft.Graph {
	const words, width = 50, heads * features
	weight := func(seed, rows, cols int) *weft.Tensor {
		return weft.RandomNormal(seed, weft.Float32, rows, cols).Div(16).Cast(element)
	}
	ports := " -> logits " + presents
	body := func(inputs string) *pb.Graph {
		return graphOf(inputs+ports, slices.Concat(
			nodesOf("x = Gather table input_ids; q = MatMul x wq; k = MatMul x wk; v = MatMul x wv"),
			attentions[attention](), nodesOf("logits = MatMul y head"))...)
	}
	g := body("input_ids attention_mask " + caches)
	if merged {
		g = graphOf("input_ids attention_mask "+caches+" use_cache_branch"+ports,
			nodeOf("logits "+presents+" = If use_cache_branch", "then_branch", body(""), "else_branch", body("")))
	}
	cache := typeOf(tensorProto("", weft.Zeros(element)).Type, "batch", groups, "past", features)
	types := []*pb.Type{
		typeOf(int64Code, "batch", "new"), typeOf(int64Code, "batch", "total"), cache, cache, typeOf(boolCode, 1),
	}
	for i, input := range g.Inputs {
		input.Type = types[i]
	}
	m := modelOf(23, withConstants(g, weft.Values{
		"table": weight(1, words, width).Mul(16), "wq": weight(2, width, width), "head": weight(3, width, 512),
		"wk": weight(4, width, groups*features), "wv": weight(5, width, groups*features),
		"one": i64(1), "two": i64(2), "apart": i64(0, 0, -1, features), "joined": i64(0, 0, -1),
		"repeats": i64(1, 1, heads/groups, 1, 1), "repeated": i64(0, heads, -1, features),
	}))
	m.Opsets = append(m.Opsets, &pb.Opset{Domain: "com.microsoft", Version: 1})
	return must(onnx.LoadBytes(m.Encode()))
}

// eachDecoder runs a test on each form of a decoder.
func eachDecoder(t *testing.T, test func(*testing.T, *weft.Graph)) {
	for attention := range attentions {
		t.Run(attention, func(t *testing.T) { test(t, oneLayer(attention, weft.Float32, false)) })
		t.Run(attention+" in float16", func(t *testing.T) { test(t, oneLayer(attention, weft.Float16, false)) })
		t.Run(attention+" merged", func(t *testing.T) { test(t, oneLayer(attention, weft.Float32, true)) })
	}
	for _, name := range append([]string{"published/decoder-gqa", "published/decoder-q4"}, decoders...) {
		t.Run(name, func(t *testing.T) { test(t, loadCase(t, name)) })
	}
}

// lastLogits returns a decoder that gives the logits of the last position only.
func lastLogits(t *testing.T, g *weft.Graph) *weft.Graph {
	types := weft.Types{}
	for _, port := range g.Inputs() {
		var sizes []any // Without their names, which files use for different sizes.
		for _, n := range port.Type.Shape() {
			sizes = append(sizes, n)
		}
		types[port.Name] = weft.Shaped(port.Type.DType(), sizes...)
	}
	return must(weft.NewGraph(types, func(in weft.Values) weft.Values {
		out := must(g.Call(t.Context(), in))
		out["logits"] = out["logits"].Slice(weft.All(), weft.At(-1))
		return out
	}))
}

// following returns inputs for so many tokens after a cache, which may be nil.
func following(g *weft.Graph, past weft.Values, tokens int) weft.Values {
	held := 0
	if past != nil {
		held = past[pastKey].Shape()[2]
	}
	in := request(g, 1, tokens, held)
	maps.Copy(in, past)
	return in
}

// cacheOf returns the presents among some outputs as the past.
func cacheOf(out weft.Values) weft.Values {
	past := weft.Values{}
	for name, x := range out {
		if layer, ok := strings.CutPrefix(name, "present"); ok {
			past["past_key_values"+layer] = x
		}
	}
	return past
}

func sameStart(a, b *weft.Tensor) bool {
	x, _ := bridge.Value(a).Data()
	y, _ := bridge.Value(b).Data()
	return x.At(x.Offset) == y.At(y.Offset)
}

func TestEveryFormOfCacheGrowsInPlaceAndChangesNoResult(t *testing.T) {
	eachDecoder(t, func(t *testing.T, loaded *weft.Graph) {
		for _, g := range []*weft.Graph{loaded, lastLogits(t, loaded)} {
			p := must(g.Compile(t.Context()))
			var past, copied weft.Values
			for i, tokens := range []int{5, 3, 1, 1, 1, 1, 4, 1, 1} {
				donated := slices.Collect(maps.Values(past))
				if i == 6 { // A second turn takes back three tokens.
					for name := range past {
						cut := []weft.Index{weft.All(), weft.All(), weft.Range(0, -3)}
						past[name], copied[name] = past[name].Slice(cut...), copied[name].Slice(cut...)
						donated = append(donated, past[name])
					}
				}
				want := must(p.Run(t.Context(), following(g, copied, tokens)))
				got := must(p.Run(t.Context(), following(g, past, tokens), weft.Donate(donated...)))
				check(t, spy.Outcome{Values: got}.Match(spy.Outcome{Values: want}, 0))
				for name, x := range past {
					if !sameStart(cacheOf(got)[name], x) {
						t.Fatalf("run %d moved %s", i, name)
					}
				}
				past, copied = cacheOf(got), cacheOf(want)
			}
		}
	})
}

func TestATokenWritesNothingAsLargeAsItsCache(t *testing.T) {
	eachDecoder(t, func(t *testing.T, g *weft.Graph) {
		work := func(prompt int) (written, cached int) {
			p := spy.On(g)
			past := cacheOf(must(p.Run(t.Context(), following(g, nil, prompt), true)))
			in := following(g, past, 1)
			p.Take()
			must(p.Run(t.Context(), in, true))
			for _, x := range past {
				cached += x.Size()
			}
			return p.Take().Written, cached
		}
		short, few := work(20)
		long, many := work(60)
		// Only the scores and the mask grow, which have no features.
		if long-short > (many-few)/2 {
			t.Errorf("a cache with %d more elements makes a token write %d more", many-few, long-short)
		}
	})
}

func TestAPromptMultipliesOnlyItsLastRowByTheVocabulary(t *testing.T) {
	eachDecoder(t, func(t *testing.T, g *weft.Graph) {
		const tokens = 9
		all := must(must(g.Compile(t.Context())).Run(t.Context(), following(g, nil, tokens)))["logits"]
		p := spy.On(lastLogits(t, g))
		got := spy.OutcomeOf(p.Run(t.Context(), following(g, nil, tokens), true))
		products := slices.DeleteFunc(p.Take().Prepared, func(t *device.Task) bool { return t.Kind != device.MatMul })
		if size, words := products[len(products)-1].Operands[0].Size(), all.Shape()[2]; size != words {
			t.Errorf("the last product has %d results for %d words", size, words)
		}
		check(t, got.Match(spy.Outcome{Values: weft.Values{"logits": all.Slice(weft.All(), weft.At(-1))}}, 0))
	})
}

func TestAPaddedBatchIsSplicedIntoItsDonatedCache(t *testing.T) {
	g := oneLayer("GroupQueryAttention", weft.Float32, false)
	p := must(g.Compile(t.Context()))
	for _, tokens := range []int{1, 5} {
		past := cacheOf(must(p.Run(t.Context(), request(g, 3, 8, 0), weft.Donate())))
		in := request(g, 3, tokens, 8)
		maps.Copy(in, past)
		// The sequences are 0, 2 and 7 positions shorter than the cache.
		in["attention_mask"] = weft.Arange(0, 8+tokens, 1).Less(i64(8, 6, 1).Add(tokens).Reshape(3, 1)).Cast(weft.Int64)
		want := spy.OutcomeOf(g.Call(t.Context(), in))
		check(t, spy.OutcomeOf(p.Run(t.Context(), in)).Match(want, 1e-5))
		got := spy.OutcomeOf(p.Run(t.Context(), in, weft.Donate()))
		check(t, got.Match(want, 1e-5))
		if !sameStart(got.Values["present.0.key"], past[pastKey]) {
			t.Errorf("%d tokens moved the cache", tokens)
		}
	}
	for _, each := range []int{0, 2} {
		in := request(g, 1, 1, 8)
		in["attention_mask"] = in["attention_mask"].Mul(each)
		_, err := p.Run(t.Context(), in, weft.Donate())
		fails(t, err, weft.ErrIndex, "GroupQueryAttention")
	}
}

func TestGradientsPassThroughACacheThatGrows(t *testing.T) {
	g := oneLayer("GroupQueryAttention", weft.Float32, false)
	in := request(g, 2, 2, 6)
	slope := func(keys *weft.Tensor) *weft.Tensor {
		_, grad := weft.Grad(func(keys *weft.Tensor) *weft.Tensor {
			with := maps.Clone(in)
			with[pastKey] = keys
			return must(g.Call(t.Context(), with))["logits"].Square().Sum()
		}, keys)
		return grad
	}
	want := weft.Values{"slope": slope(in[pastKey])}
	got := weft.Values{"slope": must(weft.Compile(slope).Run(t.Context(), in[pastKey]))}
	check(t, spy.Outcome{Values: got}.Match(spy.Outcome{Values: want}, 1e-4))
}

func TestAGraphThatCallsGroupedAttentionCanBeSaved(t *testing.T) {
	m := modelOf(23, withConstants(graphOf("q k past last -> y present",
		nodeOf("y present = com.microsoft:GroupQueryAttention q k k past past last total",
			"num_heads", heads, "kv_num_heads", groups)), weft.Values{"total": weft.From(4)}))
	m.Opsets = append(m.Opsets, &pb.Opset{Domain: "com.microsoft", Version: 1})
	g, types := must(onnx.LoadBytes(m.Encode())), weft.Types{}
	in := weft.Values{
		"q": weft.RandomNormal(1, weft.Float32, 1, 1, heads*features), "last": i64(3),
		"k":    weft.RandomNormal(2, weft.Float32, 1, 1, groups*features),
		"past": weft.RandomNormal(3, weft.Float32, 1, groups, 3, features),
	}
	for name, x := range in {
		types[name] = x.Type()
	}
	outer := must(weft.NewGraph(types, func(in weft.Values) weft.Values { return must(g.Call(t.Context(), in)) }))
	graphGives(t, must(onnx.LoadBytes(written(t, outer))), in, must(g.Call(t.Context(), in)))
}

func TestAnInputChoosesItsBranchInEveryRun(t *testing.T) {
	const width = 256 // That makes the branches large.
	w := weft.RandomNormal(1, weft.Float32, width, width)
	g := graphOf("x first -> y", nodeOf("y = If first",
		"then_branch", graphOf("-> a", nodeOf("a = MatMul x w")),
		"else_branch", graphOf("-> b", nodeOf("c = MatMul x w"), nodeOf("b = Neg c"))))
	p := must(must(onnx.LoadBytes(modelOf(13, withConstants(g, weft.Values{"w": w})).Encode())).Compile(t.Context()))
	for rows := 2; rows < 12; rows++ {
		x := weft.RandomNormal(rows, weft.Float32, rows, width)
		for first, want := range map[bool]*weft.Tensor{true: x.MatMul(w), false: x.MatMul(w).Neg()} {
			got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"x": x, "first": weft.From(first)}))
			check(t, got.Match(spy.Outcome{Values: weft.Values{"y": want}}, 1e-5))
		}
	}
}
