package onnx_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

// onLength returns a model from a matrix x of two columns to y. The nodes have the
// number of rows in the vector n. A name that is a number is a vector of it, and
// the vectors table and short are 2 except at one position.
func onLength(nodes ...*pb.Node) *weft.Graph {
	constants := weft.Values{"table": weft.Full(2, weft.Int64, 5000).With(3, weft.At(37))}
	constants["short"] = constants["table"].Slice(weft.Range(30, 46))
	for _, n := range nodes {
		for _, name := range n.Inputs {
			if number, err := strconv.ParseInt(name, 10, 64); err == nil {
				constants[name] = i64(number)
			} else if number, err := strconv.ParseFloat(name, 32); err == nil {
				constants[name] = f32(float32(number))
			}
		}
	}
	g := withConstants(graphOf("x -> y", append([]*pb.Node{nodeOf("n = Shape x", "end", 1)}, nodes...)...), constants)
	g.Inputs[0].Type = typeOf(float32Code, "n", 2)
	m := modelOf(19, g)
	m.Opsets = append(m.Opsets, &pb.Opset{Domain: "ai.onnx.ml", Version: 3})
	return must(onnx.LoadBytes(m.Encode()))
}

// nodesOf makes nodes without attributes of texts that semicolons divide.
func nodesOf(texts string, more ...*pb.Node) (nodes []*pb.Node) {
	for text := range strings.SplitSeq(texts, ";") {
		nodes = append(nodes, nodeOf(text))
	}
	return append(nodes, more...)
}

func TestModelsThatComputeOnTheLengthAreRightAtEveryLength(t *testing.T) {
	branch := nodeOf("y = If c",
		"then_branch", graphOf("-> a", nodeOf("a = Neg x")), "else_branch", graphOf("-> b", nodeOf("b = Exp x")))
	drop := nodeOf("y = Slice x k n 0")
	toInt, toFloat := nodeOf("k = Cast f", "to", int64Code), nodeOf("real = Cast n", "to", float32Code)
	resize := func(mode string, inputs string) *pb.Node { return nodeOf("y = Resize x _ "+inputs, "mode", mode) }
	joined := func(text string) *pb.Node { return nodeOf(text, "axis", 0) }
	for name, nodes := range map[string][]*pb.Node{
		"if a multiple":    nodesOf("r = Mod n 8; c = Equal r 0", branch),
		"if equal":         nodesOf("c = Equal n 37", branch),
		"if between":       nodesOf("p = Greater n 30; q = Less n 40; c = And p q", branch),
		"if in a table":    nodesOf("d = Sub table n; d2 = Add d 30; e = Equal d2 0; c = Gather e 37", branch),
		"flag":             nodesOf("c = Equal n 37; m = Neg x; y = Where c x m"),
		"least":            nodesOf("k = Min n 50; y = Slice x 0 k 0"),
		"distance":         nodesOf("d = Sub n 37; k = Abs d", drop),
		"third":            nodesOf("k = Div n 3", drop),
		"root":             {toFloat, nodeOf("f = Sqrt real"), toInt, drop},
		"scaled":           {toFloat, nodeOf("f = Mul real 0.97"), toInt, drop},
		"divided by":       {toFloat, nodeOf("y = Div x real")},
		"square":           nodesOf("k = Mul n n; y = Range 0 k n"),
		"table":            nodesOf("k = Gather table n", drop),
		"short table":      nodesOf("k = Gather short n", drop),
		"table of tiles":   nodesOf("k = Gather table n", joined("r = Concat k 1"), nodeOf("y = Tile x r")),
		"tiled by itself":  {joined("r = Concat 1 n"), nodeOf("y = Tile x r")},
		"bounds that wrap": nodesOf("k = Sub n 37; y = Slice x k 30 0"),
		"backwards":        nodesOf("k = Sub 20 n; y = Slice x 30 k 0 -1"),
		"step":             nodesOf("k = Add n 1; y = Slice table 0 100 0 k"),
		"padded to a multiple": nodesOf("m = Neg n; k = Mod m 8",
			joined("pads = Concat 0 0 k 0"), nodeOf("y = Pad x pads")),
		"padded to a size":  nodesOf("k = Sub 40 n", joined("pads = Concat 0 0 k 0"), nodeOf("y = Pad x pads")),
		"reshaped":          {joined("s = Concat -1 6"), nodeOf("y = Reshape x s")},
		"halves":            {nodeOf("a y = Split x", "num_outputs", 2)},
		"split":             nodesOf("k = Sub n 9", joined("s = Concat 9 k"), nodeOf("a y = Split x s")),
		"nearest":           {joined("s = Concat 2.0 1.0"), resize("nearest", "s")},
		"linear":            {joined("s = Concat 1.5 1.0"), resize("linear", "s")},
		"resized to a size": {joined("s = Concat 16 2"), resize("linear", "_ s")},
		"top":               nodesOf("k = Sub n 3", nodeOf("y i = TopK x k", "axis", 0)),
		"one-hot": {
			joined("v = Concat 0 1"), nodeOf("h = OneHot 37 n v"), nodeOf("k = ReduceSum h 1", "keepdims", 0), drop,
		},
		"triangle": nodesOf("k = Sub 20 n; y = Trilu x k"),
		"distinct": {
			joined("v = Concat 0 37 n 9000"), nodeOf("u = Unique v", "sorted", 0), nodeOf("k = Shape u"), drop,
		},
		"encoded": {
			nodeOf("k = ai.onnx.ml:LabelEncoder n",
				"keys_int64s", []int64{37}, "values_int64s", []int64{1}, "default_int64", 0),
			drop,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, orders := onLength(nodes...), spy.Orders(0, 64)
			orders["jumps"] = []int{60, 61, 62, 63, 37, 36, 38, 33, 32, 2, 400, 401, 402, 403, 640, 37}
			for order, lengths := range orders {
				p, valid := spy.On(g), 0
				for _, n := range lengths {
					in := weft.Values{"x": weft.RandomNormal(n, weft.Float32, n, 2)}
					want := spy.OutcomeOf(g.Call(t.Context(), in))
					if err := spy.OutcomeOf(p.Run(t.Context(), in, false)).Match(want, 1e-5); err != nil {
						t.Fatalf("%s, at length %d: %v", order, n, err)
					}
					if want.Err == nil {
						valid++
					}
				}
				if valid == 0 {
					t.Fatal("the model takes no length")
				}
			}
		})
	}
}

// request returns inputs for a model with a batch of sequences, which follow so many cached tokens.
func request(g *weft.Graph, batch, length, past int) weft.Values {
	in := weft.Values{}
	for i, port := range g.Inputs() {
		dims, name := slices.Clone(port.Type.Shape()), port.Name
		for axis, size := range dims {
			if size < 0 {
				dims[axis] = []int{batch, length, past}[axis]
			}
		}
		switch {
		case name == "use_cache_branch":
			in[name] = weft.FromSlice([]bool{past > 0})
		case name == "attention_mask":
			in[name] = weft.Ones(weft.Int64, batch, past+length)
		case name == "lengths":
			in[name] = weft.RandomIntegers(length, 1, length+1, batch)
		case name == "token_type_ids":
			in[name] = weft.RandomIntegers(length, 0, 2, dims...)
		case port.Type.DType() == weft.Int64:
			in[name] = weft.RandomIntegers(i+length+past, 1, 20, dims...)
		default:
			in[name] = weft.RandomNormal(i+length+past, port.Type.DType(), dims...)
		}
	}
	return in
}

func loadCase(t *testing.T, name string) *weft.Graph {
	return must(onnx.Load(caseFolder(t, name+"/model.onnx")))
}

var decoders = []string{
	"models/gpt2-kv-ts-op17", "models/llama-kv-dynamo-op23", "published/decoder-merged",
}

func TestOneProgramServesRealModelsAtEveryLength(t *testing.T) {
	type sizes struct{ batch, length, past int }
	type model struct {
		name string
		most int
		at   func(n int) sizes
	}
	ofLength := func(n int) sizes { return sizes{3, n, 0} }
	models := []model{
		{"models/two-tower-dynamo-op19", 80, func(n int) sizes { return sizes{n, 7, 0} }},
		{"models/basic-pitch", 6, func(n int) sizes { return sizes{n, 0, 0} }},
	}
	for _, name := range strings.Fields(`bert-ts-op14 bert-dynamo-op18 bert-fp16 bert-int8-dynamic bert-ort-fused
		distilbert-ts-op11 lstm-classifier-ts-op14 two-tower-dynamo-op19`) {
		models = append(models, model{"models/" + name, 140, ofLength})
	}
	for _, name := range decoders {
		ofPast := func(n int) sizes { return sizes{1, 1, n} }
		models = append(models, model{name, 140, ofLength}, model{name, 140, ofPast})
	}
	for _, m := range models {
		t.Run(m.name, func(t *testing.T) {
			g, orders := loadCase(t, m.name), spy.Orders(1, m.most)
			if !spy.Long {
				orders = map[string][]int{"shuffled": orders["shuffled"][:min(m.most/2, 10)]}
			}
			wanted := map[int]spy.Outcome{}
			for order, lengths := range orders {
				p := must(g.Compile(t.Context()))
				for _, n := range lengths {
					s := m.at(n)
					in := request(g, s.batch, s.length, s.past)
					if _, ok := wanted[n]; !ok {
						wanted[n] = spy.OutcomeOf(must(g.Compile(t.Context())).Run(t.Context(), in))
					}
					if err := spy.OutcomeOf(p.Run(t.Context(), in)).Match(wanted[n], 1e-5); err != nil {
						t.Fatalf("%s, at %+v: %v", order, s, err)
					}
				}
			}
			succeeded := func(o spy.Outcome) bool { return o.Err == nil }
			if !slices.ContainsFunc(slices.Collect(maps.Values(wanted)), succeeded) {
				t.Errorf("the model took no input: %v", wanted)
			}
		})
	}
}

func TestATokenAtANewLengthIsNotPlanned(t *testing.T) {
	const tokens = 60
	for _, name := range decoders {
		g := loadCase(t, name)
		var plain []weft.Values
		for _, donate := range []bool{false, true} {
			p, in, planned := spy.On(g), request(g, 1, 1, 0), 0
			for past := range tokens {
				out, err := p.Run(t.Context(), in, donate)
				check(t, err)
				// Only a whole plan gives memory to buffers.
				if p.Take().Admitted > 0 {
					planned++
				}
				if !donate {
					plain = append(plain, out)
				} else if err := (spy.Outcome{Values: out}).Match(spy.Outcome{Values: plain[past]}, 1e-5); err != nil {
					t.Fatalf("%s: with donation, at token %d: %v", name, past, err)
				}
				in = request(g, 1, 1, past+1)
				for output, present := range out {
					if layer, ok := strings.CutPrefix(output, "present"); ok {
						in["past_key_values"+layer] = present
					}
				}
			}
			// A donated cache has other strides for each of its few capacities.
			if most := map[bool]int{false: 5, true: 16}[donate]; planned > most {
				t.Errorf("%s, donated %v: %d of %d tokens were planned, want at most %d",
					name, donate, planned, tokens, most)
			}
		}
	}
}

func TestRequestsOfAnySizeLeaveMemoryFlat(t *testing.T) {
	requests := 150
	if spy.Long {
		requests = 1000
	}
	for _, name := range []string{"lstm-classifier-ts-op14", "bert-ts-op14"} {
		g, random := loadCase(t, "models/"+name), rand.New(rand.NewPCG(1, 2))
		p, before := must(g.Compile(t.Context())), spy.LiveBytes()
		for range requests {
			_, err := p.Run(t.Context(), request(g, 1+random.IntN(32), 1+random.IntN(64), 0))
			check(t, err)
		}
		if live := spy.LiveBytes(p) - before; live > 32<<20 {
			t.Errorf("%s: %d requests leave %d bytes", name, requests, live)
		} else {
			t.Logf("%s: %d bytes", name, live)
		}
	}
}
