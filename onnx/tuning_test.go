package onnx_test

import (
	"bytes"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensorio"
)

// weighty computes h = x*dense + node and y = h + sparse, with a weight stored in each of three ways.
func weighty() *pb.Model {
	g := graphOf("x -> y", nodeOf("node = Constant", "value", f32(3, 4)),
		nodeOf("product = Mul x dense"), nodeOf("h = Add product node"), nodeOf("y = Add h sparse"))
	g.Nodes[2].Name, g.Doc = "adder", "what it does"
	g.Inputs[0].Type, g.Outputs[0].Type = typeOf(float32Code, "batch", 2), typeOf(float32Code, "batch", 2)
	g.Values = []*pb.ValueInfo{{Name: "h", Type: typeOf(float32Code, "batch", 2)}}
	g.SparseInitializers = []*pb.SparseTensor{
		{Values: tensorProto("sparse", f32(5)), Indices: tensorProto("", i64(1)), Dims: []int64{2}},
	}
	m := modelOf(12, withConstants(g, weft.Values{"dense": f32(1, 2)}))
	m.Graph.Name, m.ProducerName, m.Metadata = "weighty", "someone", []*pb.Entry{{Key: "author", Value: "them"}}
	return m
}

func sameValues(t *testing.T, got, want weft.Values) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	for name, w := range want {
		check(t, cases.Tolerance{}.Compare(name, bridge.Value(got[name]), bridge.Value(w)))
	}
}

func written(t *testing.T, g *weft.Graph) []byte {
	var file bytes.Buffer
	check(t, onnx.Write(&file, g))
	return file.Bytes()
}

// inONNXRuntime returns the outputs of a model file, which must also pass ONNX's checker.
func inONNXRuntime(t *testing.T, model string, in weft.Values) weft.Values {
	t.Helper()
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		t.Skip("WEFT_PYTHON does not name a Python with onnx and onnxruntime")
	}
	inputs, outputs := filepath.Join(t.TempDir(), "in.npz"), filepath.Join(t.TempDir(), "out.npz")
	check(t, tensorio.Save(inputs, in))
	run := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "run.py"), model, inputs, outputs)
	if printed, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return must(tensorio.Load(outputs))
}

func TestWeightsAreListedHoweverTheyAreStored(t *testing.T) {
	want := weft.Values{"dense": f32(1, 2), "node": f32(3, 4), "sparse": f32(0, 5)}
	for _, kept := range [][]string{nil, {"dense", "node", "sparse"}} {
		g := must(onnx.LoadBytes(weighty().Encode(), onnx.KeepInputs(kept...)))
		sameValues(t, must(onnx.Weights(g)), want)
		one := must(onnx.Weights(g, "dense"))
		sameValues(t, one, weft.Values{"dense": f32(1, 2)})
		fails(t, one["dense"].Assign(0), weft.ErrReadOnly)
		_, err := onnx.Weights(g, "x")
		fails(t, err, weft.ErrArgument, `no weight "x"`, `"dense", "node", "sparse"`)
	}
	_, err := onnx.Weights(recorded((*weft.Tensor).Neg))
	fails(t, err, weft.ErrArgument, "not loaded from ONNX")
}

func TestAWeightIsListedAfterItHasBeenPacked(t *testing.T) {
	want := weft.Values{"w": counting(512, 512)}
	g := must(onnx.LoadBytes(modelOf(13, withConstants(graphOf("x -> y", nodeOf("y = MatMul x w")), want)).Encode()))
	must(must(g.Compile(t.Context())).Run(t.Context(), weft.Values{"x": counting(8, 512)}))
	heapStats() // The plain elements last until a collection.
	sameValues(t, must(onnx.Weights(g)), want)
}

func TestReplacedWeightsAreCopiedAndSaved(t *testing.T) {
	weights := weft.Values{"dense": f32(20, 10).Flip(0), "node": f32(7).BroadcastTo(2), "sparse": f32(100, 200)}
	g := must(onnx.LoadBytes(weighty().Encode(), onnx.ReplaceWeights(weights)))
	check(t, weights["sparse"].Assign(0))
	for _, g := range []*weft.Graph{g, must(onnx.LoadBytes(written(t, g)))} {
		graphGives(t, g, weft.Values{"x": counting(2, 2)}, weft.Values{"y": f32(107, 227, 127, 267).Reshape(2, 2)})
	}
}

func TestAModelWithNewWeightsIsOtherwiseSavedAsItWas(t *testing.T) {
	weights := weft.Values{"dense": f32(8, 9), "node": f32(6, 7)}
	g := must(onnx.LoadBytes(weighty().Encode(), onnx.ReplaceWeights(weights)))
	want := weighty()
	want.Graph.Initializers[0] = tensorProto("dense", f32(8, 9))
	want.Graph.Nodes[0] = nodeOf("node = Constant", "value", f32(6, 7))
	if !bytes.Equal(written(t, g), want.Encode()) {
		t.Errorf("the file is\n%q, want\n%q", written(t, g), want.Encode())
	}
}

func TestOnlyATensorLikeTheWeightReplacesIt(t *testing.T) {
	m := weighty()
	const int4Code = 22
	m.Graph.Initializers = append(m.Graph.Initializers,
		&pb.Tensor{Name: "packed", Type: int4Code, Dims: []int64{2}, Raw: []byte{0x21}})
	for _, test := range []struct {
		name   string
		tensor *weft.Tensor
		kind   error
		phrase string
	}{
		{"h", f32(1, 2), weft.ErrArgument, "no weight"},
		{"dense", nil, weft.ErrArgument, "nil"},
		{"node", i64(1, 2), weft.ErrDType, "must be float32, not int64"},
		{"sparse", f32(1), weft.ErrShape, "must be [2], not [1]"},
		{"packed", weft.Zeros(weft.Int8, 2), weft.ErrUnsupported, "int4"},
	} {
		_, err := onnx.LoadBytes(m.Encode(), onnx.ReplaceWeights(weft.Values{test.name: test.tensor}))
		fails(t, err, test.kind, `"`+test.name+`"`, test.phrase)
	}
}

func TestInnerValuesBecomeOutputsThatCanBeSaved(t *testing.T) {
	g := must(onnx.LoadBytes(weighty().Encode(), onnx.KeepOutputs("h", "y", "product", "dense", "x", "h")))
	x := f32(10, 10).Reshape(1, 2)
	for _, g := range []*weft.Graph{g, must(onnx.LoadBytes(written(t, g)))} {
		if out := g.Outputs(); len(out) != 5 || out[1].Name != "h" || out[1].Type.String() != "float32[batch 2]" {
			t.Errorf("the outputs are %v", out)
		}
		graphGives(t, g, weft.Values{"x": x}, weft.Values{
			"product": f32(10, 20).Reshape(1, 2), "h": f32(13, 24).Reshape(1, 2), "y": f32(13, 29).Reshape(1, 2),
			"dense": f32(1, 2), "x": x,
		})
	}
	for name, phrase := range map[string]string{"z": `no value "z"`, "adder": `its outputs are ["h"]`} {
		_, err := onnx.LoadBytes(weighty().Encode(), onnx.KeepOutputs(name))
		fails(t, err, weft.ErrArgument, phrase)
	}
}

func TestKeptWeightsAreNotFoldedAndReachSubgraphs(t *testing.T) {
	m := choosing()
	m.Graph.Initializers[0].Name = "w"
	m.Graph.Nodes = append(m.Graph.Nodes, nodeOf("k = Mul w w"))
	want := map[string]weft.Values{"k": {"y": f32(15), "slope": f32(3)}, "w": {"y": f32(75), "slope": f32(30)}}
	for kept, m := range map[string]*pb.Model{"k": choosing(), "w": m} {
		g := must(onnx.LoadBytes(m.Encode(), onnx.KeepInputs(kept)))
		gradient := func(in weft.Values) weft.Values {
			y, slopes := weft.Grad(func(in weft.Values) *weft.Tensor { return must(g.Call(t.Context(), in))["y"] }, in)
			return weft.Values{"y": y, "slope": slopes[kept]}
		}
		in := weft.Values{"p": weft.From(true), "q": weft.From(false), "x": f32(3), kept: f32(5)}
		sameValues(t, gradient(in), want[kept])
		sameValues(t, must(weft.Compile(gradient).Run(t.Context(), in)), want[kept])
	}
}

func TestAModelTooLargeForOneFileIsSavedWithExternalData(t *testing.T) {
	proto := graphOf("x -> y", nodeOf("h = MatMul x a"), nodeOf("k = MatMul h b"), nodeOf("y = Add k c"))
	proto.Inputs[0].Type, proto.Outputs[0].Type = typeOf(float32Code, "batch", 3), typeOf(float32Code, "batch", 5)
	weights := weft.Values{"a": counting(3, 101), "b": counting(101, 5), "c": counting(5)}
	g, path := must(onnx.LoadBytes(modelOf(13, withConstants(proto, weights)).Encode())), t.TempDir()+"/large.onnx"

	onnx.LimitModelBytes(t, 100)
	fails(t, onnx.Save(path, g), weft.ErrLimit, "less than 2 GiB")
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) > 0 {
		t.Errorf("the failure leaves %v", left)
	}
	onnx.LimitModelBytes(t, 1000)
	fails(t, onnx.Write(io.Discard, g), weft.ErrLimit, "less than 2 GiB")
	check(t, onnx.Save(path, g))
	sameValues(t, must(onnx.Weights(must(onnx.Load(path)))), weights)
	in := weft.Values{"x": counting(2, 3)}
	graphGives(t, g, in, inONNXRuntime(t, path, in))
}

func TestAFineTunedResNetRunsInONNXRuntimeAtAnotherBatchSize(t *testing.T) {
	original := caseFolder(t, "models/resnet-ts-op12/model.onnx")
	names := []string{"m.classifier.1.weight", "m.classifier.1.bias"}
	g := must(onnx.Load(original, onnx.KeepInputs(names...)))
	images, labels := weft.RandomNormal(1, weft.Float32, 8, 3, 32, 32), weft.Arange(0, 8, 1)
	loss := func(g *weft.Graph, weights weft.Values) *weft.Tensor {
		in := weft.Values{"input": images}
		maps.Copy(in, weights)
		return nn.CrossEntropy(must(g.Call(t.Context(), in))["logits"], labels)
	}
	type training struct {
		Weights weft.Values
		State   optim.State
	}
	adam := optim.Adam[weft.Values](0.02)
	step := weft.Compile(func(s training) training {
		_, grads := weft.Grad(func(weights weft.Values) *weft.Tensor { return loss(g, weights) }, s.Weights)
		s.Weights, s.State = adam.Step(s.Weights, grads, s.State)
		return s
	})
	weights := must(onnx.Weights(g, names...))
	s := training{weights, adam.Init(weights)}
	for range 100 {
		s = must(step.Run(t.Context(), s, weft.Donate()))
	}
	path := filepath.Join(t.TempDir(), "tuned.onnx")
	check(t, onnx.Save(path, must(onnx.Load(original, onnx.ReplaceWeights(s.Weights)))))

	saved := must(onnx.Load(path))
	before, after := must(weft.Item[float32](loss(g, nil))), must(weft.Item[float32](loss(saved, nil)))
	if !(after < before/10) {
		t.Errorf("the loss goes from %v to %v", before, after)
	}
	if in := saved.Inputs(); len(in) != 1 || in[0].Type.String() != "float32[batch 3 height width]" {
		t.Errorf("the inputs are %v", in)
	}
	in := weft.Values{"input": weft.RandomNormal(2, weft.Float32, 3, 3, 40, 48)}
	theirs := inONNXRuntime(t, path, in)["logits"]
	maps.Copy(in, s.Weights)
	ours := must(g.Call(t.Context(), in))["logits"]
	tolerance := cases.Tolerance{Relative: 1e-4, Absolute: 1e-4}
	check(t, tolerance.Compare("logits", bridge.Value(ours), bridge.Value(theirs)))
}

// A small step along the gradient must change the loss by its length times the gradient's norm.
func TestGradientsReachTheInnerWeightsOfModels(t *testing.T) {
	ids := weft.RandomIntegers(1, 0, 128, 2, 5)
	text := weft.Values{"input_ids": ids, "attention_mask": weft.OnesLike(ids), "token_type_ids": weft.ZerosLike(ids)}
	for _, test := range []struct {
		model, weight string
		in            weft.Values
	}{
		{"resnet-ts-op12", "onnx::Conv_223", weft.Values{"input": weft.RandomNormal(1, weft.Float32, 2, 3, 32, 32)}},
		{"bert-ts-op14", "m.encoder.layer.0.attention.self.query.bias", text},
		{"bert-dynamo-op18", "m.embeddings.word_embeddings.weight", text},
		{"bert-ort-fused", "onnx::MatMul_295", text},
	} {
		g := must(onnx.Load(caseFolder(t, "models/"+test.model+"/model.onnx"), onnx.KeepInputs(test.weight)))
		loss := func(w *weft.Tensor) *weft.Tensor {
			in := maps.Clone(test.in)
			in[test.weight] = w
			y := must(g.Call(t.Context(), in))[g.Outputs()[0].Name]
			return y.Mul(weft.RandomNormal(2, weft.Float64, y.Shape()...)).Sum()
		}
		w := must(onnx.Weights(g, test.weight))[test.weight]
		grad := must(weft.Compile(func(w *weft.Tensor) *weft.Tensor {
			_, grad := weft.Grad(loss, w)
			return grad
		}).Run(t.Context(), w))
		const length = 2e-3
		norm := grad.VectorNorm(2)
		shift := grad.Div(norm).Mul(length / 2)
		ratio := must(weft.Item[float64](loss(w.Add(shift)).Sub(loss(w.Sub(shift))).Div(norm.Mul(length))))
		if !(math.Abs(ratio-1) < 0.02) {
			t.Errorf("%s: the loss changes %v times as much as the gradient of %s says", test.model, ratio, test.weight)
		}
	}
}
