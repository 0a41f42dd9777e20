package onnx_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// recorded returns the graph of a function of x, which is float32 [batch 2].
func recorded(f func(x *weft.Tensor) *weft.Tensor) *weft.Graph {
	trace := graph.Record()
	x := trace.Input("x", graph.Type{DType: bridge.Value(f32()).DType(), Shape: []int{trace.Symbol("batch"), 2}})
	return bridge.Publish(must(trace.Finish([]graph.Port{{Name: "y", Value: bridge.Value(f(bridge.Tensor(x)))}})))
}

func TestSavedGraphKeepsItsSymbolicSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	check(t, onnx.Save(path, recorded(func(x *weft.Tensor) *weft.Tensor { return x.Sub(x.Mean(weft.Axes(0))) })))
	g := must(onnx.Load(path))
	if got := g.Inputs()[0].Type.String(); got != "float32[batch 2]" {
		t.Errorf("the input is %s", got)
	}
	graphGives(t, g, weft.Values{"x": counting(2, 2)}, weft.Values{"y": f32(-1, -1, 1, 1).Reshape(2, 2)})
	graphGives(t, g, weft.Values{"x": counting(3, 2)}, weft.Values{"y": f32(-2, -2, 0, 0, 2, 2).Reshape(3, 2)})
}

func TestLoadedModelIsSavedWithItsOwnNodesInOrder(t *testing.T) {
	var file bytes.Buffer
	m := modelOf(11, graphOf("x -> y", nodeOf("y = Softmax z"), nodeOf("z = Neg x")))
	check(t, onnx.Write(&file, must(onnx.LoadBytes(m.Encode()))))
	saved := must(pb.DecodeModel(file.Bytes()))
	if nodes := saved.Graph.Nodes; saved.Opsets[0].Version != 11 || len(nodes) != 2 || nodes[0].OpType != "Neg" {
		t.Errorf("the model has opset %d and %d nodes, starting with %s",
			saved.Opsets[0].Version, len(nodes), nodes[0].OpType)
	}
}

func TestWhatCannotBeSavedIsNamedAndLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	check(t, os.WriteFile(path, []byte("old"), 0o644))
	own := weft.Op{
		Name:  "exp",
		Infer: func(in []weft.Type) (weft.Type, error) { return in[0], nil },
		Run:   func(_ context.Context, in []*weft.Tensor) (*weft.Tensor, error) { return in[0], nil },
	}
	fails(t, onnx.Save(path, recorded(func(x *weft.Tensor) *weft.Tensor { return own.Apply(x) })),
		weft.ErrUnsupported, "exp", "no operator")

	grad := recorded(func(x *weft.Tensor) *weft.Tensor {
		_, slope := weft.Grad(func(x *weft.Tensor) *weft.Tensor { return x.Mul(x).Sum() }, x)
		return slope
	})
	fails(t, onnx.Save(path, grad), weft.ErrShape, "gradient")
	if kept := must(os.ReadFile(path)); string(kept) != "old" {
		t.Errorf("the file holds %q", kept)
	}
	check(t, onnx.Save(path, must(grad.BindSizes(map[string]int{"batch": 1}))))
	graphGives(t, must(onnx.Load(path)),
		weft.Values{"x": f32(3, 4).Reshape(1, 2)}, weft.Values{"y": f32(6, 8).Reshape(1, 2)})
}
