package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/toy"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"weft": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"refused": refused},
		Setup: func(env *testscript.Env) error {
			serveHub(env)
			odder := linearModel("Frobnicate")
			odder.Graph.Nodes[1].OpType = "Frobnicate"
			return errors.Join(writeToys(env.WorkDir),
				os.WriteFile(filepath.Join(env.WorkDir, "append.onnx"), appendingModel().Encode(), 0o600),
				os.WriteFile(filepath.Join(env.WorkDir, "odder.onnx"), odder.Encode(), 0o600),
				os.WriteFile(filepath.Join(env.WorkDir, "linear.onnx"), linearModel("Add").Encode(), 0o600),
				os.WriteFile(filepath.Join(env.WorkDir, "odd.onnx"), linearModel("Frobnicate").Encode(), 0o600))
		},
	})
}

func writeToys(dir string) error {
	masked := toy.Tokens("input_ids", "attention_mask")
	return errors.Join(
		toy.Write(filepath.Join(dir, "encoder"), masked, toy.Encoder, nil),
		toy.Write(filepath.Join(dir, "labeller"), masked, toy.Counter(4, 5), nil),
		toy.Write(filepath.Join(dir, "counter"), toy.Tokens("input_ids", "token_type_ids"), toy.Counter(4, 5), nil),
		toy.Write(filepath.Join(dir, "decoder"), toy.DecoderInputs(), toy.Decoder, toy.Chat))
}

// refused is the script command "refused MESSAGE ARGUMENT...". It holds that weft
// prints nothing but one line with that text on standard error, and exits with 1.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("weft", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		ts.Fatalf("got %v, want exit status 1", err)
	}
	message := ts.ReadFile("stderr")
	if !strings.Contains(message, args[0]) || strings.Count(message, "\n") != 1 ||
		strings.Contains(message, ".go:") || ts.ReadFile("stdout") != "" {
		ts.Fatalf("got %q, want just one line with %q", message, args[0])
	}
}

// linearModel returns y = last(x @ [[1, 2], [3, 4]], bias), where bias is an input
// that defaults to [10, 20].
func linearModel(last string) *pb.Model {
	two := int64(2)
	floats := func(name string, dims ...*pb.Dim) *pb.ValueInfo {
		t := &pb.TensorType{
			Element: pb.DataTypeOf(dtype.Float32),
			Shape:   &pb.Shape{Dims: append(dims, &pb.Dim{Size: &two})},
		}
		return &pb.ValueInfo{Name: name, Type: &pb.Type{Tensor: t}}
	}
	batch := &pb.Dim{Name: "batch"}
	return &pb.Model{IRVersion: 8, Opsets: []*pb.Opset{{Version: 17}}, Graph: &pb.Graph{
		Inputs:  []*pb.ValueInfo{floats("x", batch), floats("bias")},
		Outputs: []*pb.ValueInfo{floats("y", batch)},
		Initializers: []*pb.Tensor{
			pb.FromArray("w", array.Wrap([]float32{1, 2, 3, 4}, []int{2, 2})),
			pb.FromArray("bias", array.Wrap([]float32{10, 20}, []int{2})),
		},
		Nodes: []*pb.Node{
			{Name: "<last>", OpType: last, Inputs: []string{"h", "bias"}, Outputs: []string{"y"}},
			{Name: "product", OpType: "MatMul", Inputs: []string{"x", "w"}, Outputs: []string{"h"}},
		},
	}}
}

// appendingModel returns longer, which is the sequence list with x at its end.
func appendingModel() *pb.Model {
	item := &pb.Type{Tensor: &pb.TensorType{Element: pb.DataTypeOf(dtype.Float32)}}
	list := &pb.Type{Sequence: &pb.ContainerType{Element: item}}
	return &pb.Model{IRVersion: 8, Opsets: []*pb.Opset{{Version: 17}}, Graph: &pb.Graph{
		Inputs:  []*pb.ValueInfo{{Name: "list", Type: list}, {Name: "x", Type: item}},
		Outputs: []*pb.ValueInfo{{Name: "longer", Type: list}},
		Nodes:   []*pb.Node{{OpType: "SequenceInsert", Inputs: []string{"list", "x"}, Outputs: []string{"longer"}}},
	}}
}
