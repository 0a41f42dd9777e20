package weft

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
)

// Graph is an immutable computation with named inputs and outputs. Graphs come
// from Go functions, expressions and ONNX files.
type Graph graph.Handle

// Program is a compiled [Graph]. It is safe for concurrent use.
//
// It plans its loops and memory for the shapes that it meets, and keeps those plans
// up to a bound in bytes. Where a size keeps changing, one plan serves a range of it.
// Code and packed weights serve all plans.
type Program struct{ engine *compile.Program }

var (
	errNilContext = fault.New(fault.Argument, "the context is nil")
	errNilProgram = fault.New(fault.Argument, "the program is nil")
)

// Compile returns a program for the graph, independent of any other. If all
// input sizes are known it also plans the run, and reports a mismatch now.
func (g *Graph) Compile(ctx context.Context, opts ...CompileOption) (*Program, error) {
	target := targetOf(opts)
	switch {
	case target.err != nil:
		return nil, target.err
	case g == nil:
		return nil, errNilGraph
	case ctx == nil:
		return nil, errNilContext
	}
	engine := target.shared.Program(g.engine(), target.device)
	if err := cmp.Or(ctx.Err(), engine.Prepare(ctx)); err != nil {
		return nil, err
	}
	return &Program{engine}, nil
}

// Warm does ahead of time what the first run on inputs of the given types would: it
// plans, generates code and packs weights, up to the first node whose shape depends
// on data. The types must leave nothing open, and an input whose type the graph
// fixes may be left out. Later runs on other sizes reuse the code and the weights.
func (p *Program) Warm(ctx context.Context, inputs Types) error {
	switch {
	case p == nil || p.engine == nil:
		return errNilProgram
	case ctx == nil:
		return errNilContext
	}
	g, trace := p.engine.Graph(), graph.Record()
	defer trace.Close()
	given := map[string]*graph.Value{}
	for _, port := range g.Inputs {
		if port.Value.Type().Known() && port.Default == nil {
			given[port.Name] = port.Value
		}
	}
	for name, t := range inputs {
		given[name] = trace.Placeholder(t.engine(trace.Symbol))
		if t.err == nil && !given[name].Type().Known() {
			t.err = fault.New(fault.Shape, "%s leaves something open", t)
		}
		if t.err != nil {
			return p.engine.Locate(inputFault(name, t.err))
		}
	}
	in, err := graph.Arrange(g, given, func(v *graph.Value) *graph.Value { return v })
	if err != nil {
		return p.engine.Locate(err)
	}
	return p.engine.Warm(ctx, in)
}

// Run computes the outputs, which the caller owns.
func (p *Program) Run(ctx context.Context, in Values, opts ...RunOption) (Values, error) {
	out, err := p.run(ctx, nil, in, opts)
	if err != nil {
		return nil, err
	}
	return resultsOf(p.engine.Graph(), out), nil
}

// RunInto is [Program.Run] that writes each output that dst names into the
// tensor there, under the rules of [Func.RunInto]. With all outputs named, steady
// runs allocate nothing large.
func (p *Program) RunInto(ctx context.Context, dst, in Values, opts ...RunOption) error {
	if len(dst) == 0 {
		return fault.New(fault.Argument, "there is no destination to run into")
	}
	_, err := p.run(ctx, dst, in, opts)
	if err != nil {
		noteLostWrite(err, dst, in)
	}
	return err
}

func (p *Program) run(ctx context.Context, dst, in Values, opts []RunOption) ([]*graph.Value, error) {
	if p == nil || p.engine == nil {
		return nil, errNilProgram
	}
	g := p.engine.Graph()
	inputs, err := graph.Arrange(g, in, (*Tensor).value)
	var into []*graph.Value
	if err == nil && dst != nil {
		into, err = destinations(g, dst)
	}
	if err == nil {
		err = checkRun(ctx, inputs)
	}
	if err != nil {
		return nil, p.engine.Locate(err)
	}
	return p.engine.Run(ctx, inputs, runOptions(opts, into))
}

// noteLostWrite tells any trace that the destinations or the inputs of a failed
// RunInto belong to.
func noteLostWrite[Out, In any](err error, dst Out, in In) {
	into, _ := flatten(dst) // An invalid structure gives the leaves before its fault.
	inputs, _ := flatten(in)
	graph.NoteLostWrite(err, slices.Concat(into.leaves, inputs.leaves)...)
}

func checkRun(ctx context.Context, inputs []*graph.Value) error {
	if ctx == nil {
		return errNilContext
	}
	if slices.ContainsFunc(inputs, (*graph.Value).Traced) {
		return cmp.Or(graph.Escaped(inputs),
			fault.New(fault.Trace, "a program cannot run on traced tensors; call its graph on them instead"))
	}
	return graph.FirstError(inputs)
}

func destinations(g *graph.Graph, dst Values) ([]*graph.Value, error) {
	into := make([]*graph.Value, len(g.Outputs))
	found := 0
	for i, port := range g.Outputs {
		if t, ok := dst[port.Name]; ok {
			into[i] = t.value()
			found++
		}
	}
	if found >= len(dst) {
		return into, nil
	}
	for name := range dst {
		if !slices.ContainsFunc(g.Outputs, func(port graph.Port) bool { return port.Name == name }) {
			return nil, fault.New(fault.Argument, "there is no output %q to run into", name)
		}
	}
	return into, nil
}
