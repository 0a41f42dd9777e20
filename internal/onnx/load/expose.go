package load

import (
	"slices"

	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// exposeWeights gives the named weights of a graph the form in which ONNX lets a caller
// replace them: an initializer that is also an input. A saved model then has them so too.
func exposeWeights(g *pb.Graph, names []string) {
	hidden := map[string]bool{}
	for _, name := range names {
		hidden[name] = name != ""
	}
	for _, info := range g.Inputs {
		delete(hidden, info.Name)
	}
	// Some exporters write their weights as Constant nodes.
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *pb.Node) bool {
		constant := ops.NameOf(n.Domain, n.OpType) == ops.Name{Type: "Constant"}
		value := find(n.Attributes, "value")
		if !constant || len(n.Outputs) != 1 || !hidden[n.Outputs[0]] || value == nil || value.Tensor == nil {
			return false
		}
		value.Tensor.Name = n.Outputs[0]
		g.Initializers = append(g.Initializers, value.Tensor)
		return true
	})
	expose := func(t *pb.Tensor, dims []int64) {
		if t == nil || !hidden[t.Name] {
			return
		}
		delete(hidden, t.Name)
		typ := &pb.TensorType{Element: t.Type, Shape: &pb.Shape{}}
		for _, size := range dims {
			typ.Shape.Dims = append(typ.Shape.Dims, &pb.Dim{Size: &size})
		}
		g.Inputs = append(g.Inputs, &pb.ValueInfo{Name: t.Name, Type: &pb.Type{Tensor: typ}})
	}
	for _, t := range g.Initializers {
		expose(t, t.Dims)
	}
	for _, t := range g.SparseInitializers {
		expose(t.Values, t.Dims)
	}
}
