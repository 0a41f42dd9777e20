package onnx

import (
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/pb"
)

var errNilGraph = fault.New(fault.Argument, "the graph is nil")

// Weights returns the named weights of a graph that was loaded from ONNX, or all of
// them if none is named. [KeepInputs] says what a weight is.
//
// The tensors are read-only, and may share the graph's memory: clone one to update it in
// place. Those that a program has packed are restored, which takes their size again.
// Elements of fewer than 8 bits get a byte each.
func Weights(g *weft.Graph, names ...string) (weft.Values, error) {
	if g == nil {
		return nil, errNilGraph
	}
	model, loaded := bridge.Graph(g).Source.(*pb.Model)
	if !loaded {
		return nil, fault.New(fault.Argument, "the graph was not loaded from ONNX, so its weights have no names")
	}
	arrays, err := load.Weights(model.Graph, names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bridge.Graph(g).Name, err)
	}
	weights := make(weft.Values, len(arrays))
	for name, a := range arrays {
		weights[name] = bridge.Tensor(graph.Frozen(a))
	}
	return weights, nil
}
