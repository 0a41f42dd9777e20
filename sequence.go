package weft

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
)

// Sequence returns a list of tensors as one value, for a model that takes an ONNX sequence.
// They have one element type, and may differ in shape. It shares them. No op takes a sequence.
func Sequence(tensors ...*Tensor) *Tensor {
	items := make([]*graph.Value, len(tensors))
	for i, t := range tensors {
		items[i] = t.value()
		_, nested := items[i].Items()
		if items[i].Err() == nil && items[0].Err() == nil && (nested || t.DType() != tensors[0].DType()) {
			return tensor(graph.Failed("sequence", fault.New(fault.DType,
				"item %d is %s, and all must be tensors of one element type", i, t.Type())))
		}
	}
	return tensor(graph.Sequence(items))
}

// Sequence returns the tensors in t, and whether t is a sequence.
func (t *Tensor) Sequence() ([]*Tensor, bool) {
	items, is := t.value().Items()
	tensors := slices.Grow([]*Tensor(nil), len(items))
	for _, item := range items {
		tensors = append(tensors, tensor(item))
	}
	return tensors, is
}

// resultsOf names the outputs of a graph, and leaves out each optional that is empty.
func resultsOf(g *graph.Graph, out []*graph.Value) Values {
	named := make(Values, len(out))
	for i, port := range g.Outputs {
		if !out[i].IsNone() {
			named[port.Name] = tensor(out[i])
		}
	}
	return named
}
