package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// weight is where a graph stores a weight. One of the fields is set.
type weight struct {
	dense  *pb.Tensor
	sparse *pb.SparseTensor
}

// weightsOf finds a graph's own initializers and the tensors of its Constant nodes, by name.
func weightsOf(g *pb.Graph) map[string]weight {
	weights := map[string]weight{}
	for _, t := range g.Initializers {
		weights[t.Name] = weight{dense: t}
	}
	for _, t := range g.SparseInitializers {
		if t.Values != nil {
			weights[t.Values.Name] = weight{sparse: t}
		}
	}
	for _, n := range g.Nodes {
		if t := constantTensor(n); t != nil {
			weights[n.Outputs[0]] = weight{dense: t}
		}
	}
	delete(weights, "")
	return weights
}

// constantTensor returns the tensor of a Constant node that has one, and otherwise nil.
func constantTensor(n *pb.Node) *pb.Tensor {
	value := find(n.Attributes, "value")
	if ops.NameOf(n.Domain, n.OpType) != (ops.Name{Type: "Constant"}) || len(n.Outputs) != 1 || value == nil {
		return nil
	}
	return value.Tensor
}

// eachWeight calls use for the named weights of a graph, or for all if none is named.
func eachWeight(g *pb.Graph, names []string, use func(name string, w weight) error) error {
	weights := weightsOf(g)
	all := slices.Sorted(maps.Keys(weights))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		w, ok := weights[name]
		if !ok {
			return fault.New(fault.Argument, "there is no weight %q: the weights are %s", name, format.List(all))
		}
		if err := use(name, w); err != nil {
			return fmt.Errorf("weight %q: %w", name, err)
		}
	}
	return nil
}

// Weights returns the named weights of a graph that has been loaded, or all if none is named.
func Weights(g *pb.Graph, names []string) (map[string]array.Array, error) {
	arrays := map[string]array.Array{}
	err := eachWeight(g, names, func(name string, w weight) (err error) {
		if w.sparse != nil {
			arrays[name], err = w.sparse.Array(graph.Admit)
		} else {
			arrays[name], err = w.dense.Array()
		}
		return err
	})
	return arrays, err
}

// replaceWeights stores other elements for some weights of a graph, whose own external data is then never read.
func replaceWeights(g *pb.Graph, values map[string]*graph.Value) error {
	if len(values) == 0 {
		return nil
	}
	return eachWeight(g, slices.Sorted(maps.Keys(values)), func(name string, w weight) error {
		if w.sparse != nil {
			w.dense = &pb.Tensor{Name: name, Type: w.sparse.Values.Type, Dims: w.sparse.Dims}
			g.Initializers = append(g.Initializers, w.dense)
			g.SparseInitializers = slices.DeleteFunc(g.SparseInitializers,
				func(t *pb.SparseTensor) bool { return t == w.sparse })
		}
		return overwrite(w.dense, values[name])
	})
}

func overwrite(t *pb.Tensor, v *graph.Value) error {
	a, err := v.Dense()
	if err != nil {
		return err
	}
	typ, dims, err := t.Header()
	switch {
	case err != nil:
		return err
	case t.Type.Packing().Bits > 0:
		return fault.New(fault.Unsupported, "elements of type %s cannot be replaced", t.Type)
	case a.DType != typ:
		return fault.New(fault.DType, "the elements must be %s, not %s", typ, a.DType)
	case !slices.Equal(a.Shape, dims):
		return fault.New(fault.Shape, "the shape must be %v, not %v", dims, a.Shape)
	}
	*t = *t.With(a)
	return nil
}
