// Package roundtrip runs a graph by way of its export to Vespa, to check that export.
package roundtrip

import (
	"context"
	"os"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/vespa"
)

// Graph returns a graph with g's inputs and outputs. Each run of it exports g for
// the sizes of that run's inputs, reads the files back and evaluates them.
func Graph(g *weft.Graph) (*weft.Graph, error) {
	source := bridge.Graph(g)
	detour := &graph.Op{
		Declared: true, Results: slices.Repeat([]graph.Type{graph.Unknown}, len(source.Outputs)),
		ComposeAll: func(c *graph.Call) []*graph.Value {
			if slices.ContainsFunc(c.In, (*graph.Value).Traced) {
				return []*graph.Value{graph.Carry(graph.ErrNeedsData)}
			}
			out, err := run(c.Context(), *source, c.In)
			if err != nil {
				return []*graph.Value{graph.Carry(err)}
			}
			return out
		},
	}
	trace := graph.Record()
	in := make([]*graph.Value, len(source.Inputs))
	for i, port := range source.Inputs {
		in[i] = trace.Input(port.Name, graph.Unknown)
	}
	outputs := slices.Clone(source.Outputs)
	for i, v := range trace.Add(graph.Call{Op: detour, In: in}, "") {
		outputs[i].Value = v
	}
	via, err := trace.Finish(outputs)
	if err != nil {
		return nil, err
	}
	for i, port := range source.Inputs {
		via.Inputs[i].Default = port.Default
	}
	return bridge.Publish(via), nil
}

// run takes g by value, to give its inputs the types of the data.
func run(ctx context.Context, g graph.Graph, in []*graph.Value) ([]*graph.Value, error) {
	if err := g.Check(in); err != nil {
		return nil, err
	}
	g.Inputs = slices.Clone(g.Inputs)
	for i, v := range in {
		g.Inputs[i].Value, g.Inputs[i].Default = v, nil
	}
	dir, err := os.MkdirTemp("", "weft-vespa-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	const schema, name = "doc", "model"
	if _, err := vespa.Export(ctx, bridge.Publish(&g), dir, vespa.Schema(schema), vespa.Name(name)); err != nil {
		return nil, err
	}
	p, err := rankprofile.Read(dir, schema, name)
	if err != nil {
		return nil, err
	}
	return p.Evaluate(ctx, in)
}
