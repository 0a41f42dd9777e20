package main

import (
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// hostSteps returns the steps for which a GPU needs the CPU. Which they are is
// known only from a run, so it tries one on zeros, with 1 for each open size. If
// that fails, the last entry says so.
func hostSteps(ctx context.Context, s *shared, args []string) []string {
	var steps []weft.Timing
	j := &job{in: weft.Values{}}
	g, err := s.inspectedGraph(ctx, args)
	if err == nil {
		for _, port := range g.Inputs() {
			dims := port.Type.Shape()
			for i, n := range dims {
				dims[i] = max(n, -n)
			}
			if port.Value == nil {
				j.in[port.Name] = weft.Zeros(port.Type.DType(), dims...)
			}
		}
		j.graph = func() (*weft.Graph, error) { return g, nil }
		_, err = j.run(ctx, s, false, weft.Profile(&steps))
	}
	names := []string{}
	for _, step := range steps {
		if name := opNames(step) + " at " + step.Source; step.OnHost && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if err != nil {
		names = append(names, "perhaps more, since a run on zeros fails: "+err.Error())
	}
	return names
}

func (s *shared) inspectedGraph(ctx context.Context, args []string) (*weft.Graph, error) {
	if isModel(ctx, args) {
		path, err := s.modelFile(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return onnx.Load(path)
	}
	return expressionGraph(args)
}
