package load

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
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
		t := constantTensor(n)
		if t == nil || !hidden[n.Outputs[0]] {
			return false
		}
		t.Name = n.Outputs[0]
		g.Initializers = append(g.Initializers, t)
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

// exposeValues adds the named values to the outputs of a graph, with the types that it states for them.
func exposeValues(g *pb.Graph, names []string) error {
	if len(names) == 0 {
		return nil
	}
	types := map[string]*pb.Type{} // Nil for a value whose type is not stated.
	for name := range weightsOf(g) {
		types[name] = nil
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			types[name] = nil
		}
	}
	for _, info := range g.Values {
		if _, defined := types[info.Name]; defined {
			types[info.Name] = info.Type
		}
	}
	for _, info := range g.Inputs {
		types[info.Name] = info.Type
	}
	for _, name := range names {
		typ, defined := types[name]
		if !defined || name == "" {
			return noSuchValue(g, name)
		}
		if !slices.ContainsFunc(g.Outputs, func(info *pb.ValueInfo) bool { return info.Name == name }) {
			g.Outputs = append(g.Outputs, &pb.ValueInfo{Name: name, Type: typ})
		}
	}
	return nil
}

// noSuchValue helps whoever has the name of a node, as errors and profiles give it.
func noSuchValue(g *pb.Graph, name string) error {
	if i := slices.IndexFunc(g.Nodes, func(n *pb.Node) bool { return n.Name == name }); i >= 0 && name != "" {
		return fault.New(fault.Argument, "%q is a node, not a value: its outputs are %q", name, g.Nodes[i].Outputs)
	}
	return fault.New(fault.Argument, "there is no value %q outside the model's subgraphs", name)
}
