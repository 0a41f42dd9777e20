package onnx_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

var devices = map[string]*weft.Device{
	"cpu":      must(weft.OpenDevice("cpu")),
	"portable": must(weft.OpenDevice("portable")),
}

// must is for steps that only prepare a test.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks the kind of an error, and that its message has each of the phrases.
func fails(t testing.TB, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want one of kind %q", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error %q lacks %q", err, phrase)
		}
	}
}

func f32(values ...float32) *weft.Tensor { return weft.FromSlice(values) }

func i64(values ...int64) *weft.Tensor { return weft.FromSlice(values) }

// counting returns float32 0, 1, 2 and so on in a shape.
func counting(dims ...int) *weft.Tensor {
	t := weft.Zeros(weft.Float32, dims...)
	for i, values := 0, must(weft.View[float32](t)); i < len(values); i++ {
		values[i] = float32(i)
	}
	return t
}

func tensorProto(name string, t *weft.Tensor) *pb.Tensor {
	return pb.FromArray(name, must(bridge.Value(t).Dense()))
}

// nodeOf makes a node of text such as "y z = domain:Op a _ c", where "_" is left
// out, and of attributes as names and values in turn.
func nodeOf(text string, attributes ...any) *pb.Node {
	names := func(text string) []string {
		list := strings.Fields(text)
		for i := range list {
			list[i] = strings.TrimPrefix(list[i], "_")
		}
		return list
	}
	outputs, call, _ := strings.Cut(text, "=")
	n := &pb.Node{Outputs: names(outputs), OpType: names(call)[0], Inputs: names(call)[1:]}
	if domain, opType, ok := strings.Cut(n.OpType, ":"); ok {
		n.Domain, n.OpType = domain, opType
	}
	for pair := range slices.Chunk(attributes, 2) {
		var a pb.Attribute
		switch v := pair[1].(type) {
		case int:
			a.Kind, a.Int = pb.KindInt, int64(v)
		case float64:
			a.Kind, a.Float = pb.KindFloat, float32(v)
		case string:
			a.Kind, a.Text = pb.KindText, v
		case []int64:
			a.Kind, a.Ints = pb.KindInts, v
		case *weft.Tensor:
			a.Kind, a.Tensor = pb.KindTensor, tensorProto("", v)
		case *pb.Graph:
			a.Kind, a.Graph = pb.KindGraph, v
		default:
			a = v.(pb.Attribute)
		}
		a.Name = pair[0].(string)
		n.Attributes = append(n.Attributes, &a)
	}
	return n
}

// graphOf makes a graph whose inputs and outputs, as in "a b -> y", have no types.
func graphOf(ports string, nodes ...*pb.Node) *pb.Graph {
	infos := func(text string) (list []*pb.ValueInfo) {
		for name := range strings.FieldsSeq(text) {
			list = append(list, &pb.ValueInfo{Name: name})
		}
		return list
	}
	in, out, _ := strings.Cut(ports, "->")
	return &pb.Graph{Inputs: infos(in), Outputs: infos(out), Nodes: nodes}
}

func withConstants(g *pb.Graph, values weft.Values) *pb.Graph {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		g.Initializers = append(g.Initializers, tensorProto(name, values[name]))
	}
	return g
}

// typeOf makes a tensor type of sizes that are ints or names.
func typeOf(element pb.DataType, dims ...any) *pb.Type {
	shape := new(pb.Shape)
	for _, dim := range dims {
		if size, ok := dim.(int); ok {
			shape.Dims = append(shape.Dims, &pb.Dim{Size: new(int64(size))})
		} else {
			shape.Dims = append(shape.Dims, &pb.Dim{Name: dim.(string)})
		}
	}
	return &pb.Type{Tensor: &pb.TensorType{Element: element, Shape: shape}}
}

// The codes of element types.
const (
	float32Code = 1
	int64Code   = 7
	stringCode  = 8
	boolCode    = 9
	complexCode = 14
)

func modelOf(opset int64, g *pb.Graph) *pb.Model {
	return &pb.Model{IRVersion: 10, Graph: g, Opsets: []*pb.Opset{{Version: opset}}}
}

func loadError(m *pb.Model) error {
	_, err := onnx.LoadBytes(m.Encode())
	return err
}

func runError(t *testing.T, m *pb.Model, in weft.Values) error {
	_, err := must(must(onnx.LoadBytes(m.Encode())).Compile(t.Context())).Run(t.Context(), in)
	return err
}

// gives checks a model's outputs, op by op and compiled for each device.
func gives(t *testing.T, m *pb.Model, in, want weft.Values, opts ...onnx.Option) {
	t.Helper()
	g, err := onnx.LoadBytes(m.Encode(), opts...)
	check(t, err)
	graphGives(t, g, in, want)
}

func graphGives(t *testing.T, g *weft.Graph, in, want weft.Values) {
	t.Helper()
	compare := func(out weft.Values, err error) {
		t.Helper()
		check(t, err)
		for name, w := range want {
			tolerance := cases.Tolerance{Relative: 1e-5, Absolute: 1e-6}
			check(t, tolerance.Compare(name, bridge.Value(out[name]), bridge.Value(w)))
		}
	}
	compare(g.Call(t.Context(), in))
	for _, device := range devices {
		program, err := g.Compile(t.Context(), weft.On(device))
		check(t, err)
		compare(program.Run(t.Context(), in))
	}
}
