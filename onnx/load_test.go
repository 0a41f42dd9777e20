package onnx_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

func TestAllThatIsUnsupportedIsListed(t *testing.T) {
	first := nodeOf("a = Pad x pads", "mode", "mirror", "colour", 1)
	first.Name = "frame"
	branch := graphOf("-> v", nodeOf("v = example:Magic a"))
	g := graphOf("x pads odd -> y", first, nodeOf("b = Cast a", "to", complexCode), nodeOf("c = Gelu b"),
		nodeOf("y = If c", "then_branch", branch, "else_branch", graphOf("-> x")))
	g.Inputs[2].Type = typeOf(complexCode, 1)
	err := loadError(modelOf(18, g))
	fails(t, err, weft.ErrUnsupported)
	const want = `model: 6 things are not supported:
  input "odd": element type complex64 is not supported
  node "frame" (Pad, opset 18): mode "mirror" is not supported
  node "frame" (Pad, opset 18): attribute "colour" is not supported
  node for "b" (Cast, opset 18): element type complex64 is not supported
  node for "c" (Gelu, opset 18): the operator is supported only from opset 20
  node for "v" (Magic, example opset 0): the operator is not supported`
	if err.Error() != want {
		t.Errorf("the error is\n%v\nwant\n%s", err, want)
	}
	list, _ := errors.AsType[*onnx.UnsupportedError](err)
	if item := list.Items[1]; item.Node != "frame" || item.OpType != "Pad" || item.Opset != 18 {
		t.Errorf("the second item is %#v", item)
	}
}

func TestRefusalsWithOneCauseShareALine(t *testing.T) {
	g := graphOf("x -> x")
	for i := range 200 {
		g.Nodes = append(g.Nodes, nodeOf(fmt.Sprintf("a%d = Magic x", i)), nodeOf(fmt.Sprintf("b%d = Spell x", i)))
	}
	err := loadError(modelOf(18, g))
	const want = `model: 2 things are not supported:
  node for "a0" (Magic, opset 18) and 199 more: the operator is not supported
  node for "b0" (Spell, opset 18) and 199 more: the operator is not supported`
	if list, _ := errors.AsType[*onnx.UnsupportedError](err); err.Error() != want || len(list.Items) != 400 {
		t.Errorf("the error has %d items, and is\n%v\nwant\n%s", len(list.Items), err, want)
	}
}

func TestOpsetFromTheFutureIsRefused(t *testing.T) {
	fails(t, loadError(modelOf(999, graphOf("x -> y", nodeOf("y = Relu x")))), weft.ErrUnsupported, "only up to opset")
}

func TestMalformedGraphsAreRefusedAtLoad(t *testing.T) {
	for phrase, g := range map[string]*pb.Graph{
		"has a cycle":           graphOf("x -> y", nodeOf("y = Add x z"), nodeOf("z = Neg y")),
		`defines the value "z"`: graphOf("x -> y", nodeOf("y = Neg z")),
		`defines the value "y"`: graphOf("x -> y"),
		"defined twice":         graphOf("x -> y", nodeOf("y = Neg x"), nodeOf("y = Abs x")),
		"two inputs":            graphOf("x x -> x"),
		"input 1 is missing":    graphOf("x -> y", nodeOf("y = Add x")),
		"at most 1":             graphOf("x -> y", nodeOf("y = Neg x x")),
		`"axis" is missing`:     graphOf("x -> y", nodeOf("y = Concat x x")),
		"must be an integer":    graphOf("x -> y", nodeOf("y = Softmax x", "axis", "last")),
		"must have 0 inputs":    graphOf("x -> y", nodeOf("y = If x", "then_branch", graphOf("a -> a"))),
		"needs 4000 bytes, and has 4": {
			Initializers: []*pb.Tensor{{Type: float32Code, Dims: []int64{1000}, Raw: make([]byte, 4)}},
		},
	} {
		t.Run(phrase, func(t *testing.T) { fails(t, loadError(modelOf(13, g)), weft.ErrFormat, phrase) })
	}
}

func TestFilesThatAreNotModelsAreNamed(t *testing.T) {
	whole := choosing().Encode()
	for phrase, file := range map[string]string{
		"empty":             "",
		"truncated":         string(whole[:len(whole)/2]),
		"Git LFS pointer":   "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
		"not an ONNX model": "<!DOCTYPE html>",
	} {
		_, err := onnx.LoadBytes([]byte(file))
		fails(t, err, weft.ErrFormat, phrase)
	}
	_, err := onnx.Load("testdata/absent.onnx")
	fails(t, err, fs.ErrNotExist, "absent.onnx")
}

func TestNestingAndExpansionAreBounded(t *testing.T) {
	deep := graphOf("-> x")
	for range 100 {
		deep = graphOf("-> y", nodeOf("y = If x", "then_branch", deep))
	}
	fails(t, loadError(modelOf(13, deep)), weft.ErrLimit, "nested")

	doubling := func(levels int, last string) *pb.Model {
		m := modelOf(13, graphOf("x -> y", nodeOf("y = local:F0 x")))
		for i := range levels {
			callee := fmt.Sprint("local:F", i+1)
			if i == levels-1 {
				callee = last
			}
			m.Functions = append(m.Functions, &pb.Function{
				Domain: "local", Name: fmt.Sprint("F", i), Inputs: []string{"x"}, Outputs: []string{"y"},
				Nodes: []*pb.Node{nodeOf("h = " + callee + " x"), nodeOf("y = " + callee + " h")},
			})
		}
		return m
	}
	gives(t, doubling(3, "Neg"), weft.Values{"x": f32(2)}, weft.Values{"y": f32(2)})
	fails(t, loadError(doubling(60, "Neg")), weft.ErrLimit, "expand to more than")
	fails(t, loadError(doubling(3, "local:F0")), weft.ErrFormat, "calls itself")
}

// chain adds 1 to its input once for each node, and lists the nodes backwards.
func chain(length int) *pb.Model {
	g := withConstants(graphOf(fmt.Sprint("v0 -> v", length)), weft.Values{"one": f32(1)})
	for i := length; i > 0; i-- {
		g.Nodes = append(g.Nodes, nodeOf(fmt.Sprintf("v%d = Add v%d one", i, i-1)))
	}
	return modelOf(13, g)
}

func TestLongUnsortedGraphRuns(t *testing.T) {
	gives(t, chain(50_000), weft.Values{"v0": f32(0)}, weft.Values{"v50000": f32(50_000)})
}

func TestInitializerListedAsInputIsConstantUnlessAskedFor(t *testing.T) {
	m := modelOf(13, withConstants(graphOf("x w -> y", nodeOf("y = Mul x w")), weft.Values{"w": f32(3)}))
	own, both := weft.Values{"x": f32(2)}, weft.Values{"x": f32(2), "w": f32(5)}
	gives(t, m, own, weft.Values{"y": f32(6)})
	fails(t, runError(t, m, both), weft.ErrArgument, `no input "w"`)
	gives(t, m, own, weft.Values{"y": f32(6)}, onnx.KeepInputs("w"))
	gives(t, m, both, weft.Values{"y": f32(10)}, onnx.KeepInputs("w"))
}

func TestKeptWeightsBecomeInputsThatCanBeTrainedAndSaved(t *testing.T) {
	const width = 1 << 15 // So wide a tensor is held as a weight.
	proto := graphOf("x -> y",
		nodeOf("b = Constant", "value", f32(1)), nodeOf("h = MatMul x w"), nodeOf("y = Add h b"))
	m := modelOf(13, withConstants(proto, weft.Values{"w": weft.Ones(weft.Float32, width, 1)}))
	keep := onnx.KeepInputs("w", "b", "x", "w")
	g, x := must(onnx.LoadBytes(m.Encode(), keep)), weft.Ones(weft.Float32, width).Mul(2)
	var file bytes.Buffer
	check(t, onnx.Write(&file, g))
	for _, g := range []*weft.Graph{g, must(onnx.LoadBytes(file.Bytes(), keep))} {
		graphGives(t, g, weft.Values{"x": x}, weft.Values{"y": f32(2*width + 1)})
		graphGives(t, g, weft.Values{"x": x, "w": x.Reshape(width, 1), "b": f32(5)}, weft.Values{"y": f32(4*width + 5)})
	}
	_, slope := weft.Grad(func(w *weft.Tensor) *weft.Tensor {
		return must(g.Call(t.Context(), weft.Values{"x": x, "w": w}))["y"].Sum()
	}, weft.Zeros(weft.Float32, width, 1))
	if !must(weft.Item[bool](slope.Equal(2).All())) {
		t.Errorf("the gradient is %v, want all 2", slope)
	}
}

func TestWrongInputNamesTheExpectedTypeAndShape(t *testing.T) {
	m := modelOf(13, graphOf("x:0 -> y", nodeOf("y = Relu x:0")))
	m.Graph.Inputs[0].Type = typeOf(float32Code, "batch", -1, 2)
	gives(t, m, weft.Values{"x:0": counting(3, 1, 2)}, weft.Values{"y": counting(3, 1, 2)})
	fails(t, runError(t, m, nil), weft.ErrArgument, `"x:0"`, "float32[batch ? 2]")
	fails(t, runError(t, m, weft.Values{"x:0": counting(1, 1, 3)}), weft.ErrShape, "float32[batch ? 2]")
	fails(t, runError(t, m, weft.Values{"x:0": i64(1, 2).Reshape(1, 1, 2)}), weft.ErrDType, "float32[batch ? 2]")
}

func TestMetadataIsKept(t *testing.T) {
	m := choosing()
	m.Metadata = []*pb.Entry{{Key: "licence", Value: "MIT"}}
	if got := must(onnx.LoadBytes(m.Encode())).Metadata(); got["licence"] != "MIT" {
		t.Errorf("the metadata is %v", got)
	}
}

func TestUsersOperatorServesOneLoad(t *testing.T) {
	m := modelOf(13, graphOf("x -> y", nodeOf("a = example:Scale x _", "by", f32(2)), nodeOf("y = example:Reverse a")))
	scale := onnx.CustomOperator("example", "Scale", func(n onnx.Node, in []*weft.Tensor) ([]*weft.Tensor, error) {
		if len(in) != 2 || in[1] != nil || n.Outputs != 1 {
			return nil, fmt.Errorf("called with %v for %v", in, n)
		}
		return []*weft.Tensor{in[0].Mul(n.Attributes["by"])}, nil
	})
	reverse := onnx.CustomOperator("example", "Reverse", func(_ onnx.Node, in []*weft.Tensor) ([]*weft.Tensor, error) {
		values, err := weft.ToSlice[float32](in[0])
		slices.Reverse(values)
		return []*weft.Tensor{weft.FromSlice(values)}, err
	})
	gives(t, m, weft.Values{"x": f32(1, 2)}, weft.Values{"y": f32(4, 2)}, scale, reverse)
	fails(t, loadError(m), weft.ErrUnsupported, "Scale", "Reverse")
}

func TestAPanicInAnOperatorIsAnErrorWithItsStack(t *testing.T) {
	m, in := modelOf(13, graphOf("x -> y", nodeOf("y = example:Buggy x"))), weft.Values{"x": f32(1)}
	for phrase, buggy := range map[string]onnx.Operator{
		"index out of range": func(_ onnx.Node, in []*weft.Tensor) ([]*weft.Tensor, error) {
			return in[:1], in[1].Err()
		},
		"no such luck": func(onnx.Node, []*weft.Tensor) ([]*weft.Tensor, error) { panic("no such luck") },
	} {
		g := must(onnx.LoadBytes(m.Encode(), onnx.CustomOperator("example", "Buggy", buggy)))
		_, called := g.Call(t.Context(), in)
		_, compiled := must(g.Compile(t.Context())).Run(t.Context(), in)
		for _, err := range []error{called, compiled} {
			want := regexp.MustCompile(`(?s)\(Buggy, example opset 0\): panic: .*` + phrase + `.*load_test\.go:\d+`)
			if !want.MatchString(fmt.Sprint(err)) || errors.Is(err, weft.ErrArgument) {
				t.Errorf("the error is %v, want one that matches %s and does not blame the arguments", err, want)
			}
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, length := range []int{5_000, 50_000} {
		file := chain(length).Encode()
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				must(onnx.LoadBytes(file))
			}
		})
	}
}

func TestSelectedOutputsAreAllThatIsComputedAndSaved(t *testing.T) {
	proto := graphOf("x -> a b c", nodeOf("a = Add x w"), nodeOf("b = Neg x"), nodeOf("c = Abs b"))
	g := must(onnx.LoadBytes(modelOf(13, withConstants(proto, weft.Values{"w": f32(1, 2, 3)})).Encode()))
	some := must(g.SelectOutputs("c", "b"))
	var file bytes.Buffer
	check(t, onnx.Write(&file, some))
	for _, g := range []*weft.Graph{some, must(onnx.LoadBytes(file.Bytes()))} {
		graphGives(t, g, weft.Values{"x": f32(4, -5)}, weft.Values{"c": f32(4, 5), "b": f32(-4, 5)})
		if got := g.Outputs(); len(got) != 2 || got[0].Name != "c" {
			t.Errorf("the outputs are %v", got)
		}
	}
	if saved := must(pb.DecodeModel(file.Bytes())).Graph; len(saved.Nodes) != 2 || len(saved.Initializers) != 0 {
		t.Errorf("%d nodes and %d weights are saved", len(saved.Nodes), len(saved.Initializers))
	}
	for phrase, names := range map[string][]string{`"a" "b" "c"`: {"d"}, "twice": {"a", "a"}, "no output": nil} {
		_, err := g.SelectOutputs(names...)
		fails(t, err, weft.ErrArgument, phrase)
	}
}
