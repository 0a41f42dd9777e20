package weft

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Graph is an immutable computation with named inputs and outputs. Graphs come
// from Go functions, expressions and ONNX files.
type Graph graph.Handle

// CompileOption is an option of [Compile] and [Graph.Compile].
type CompileOption interface {
	target() (device.Device, error)
}

type on struct{ device *Device }

func (o on) target() (device.Device, error) { return o.device.open() }

// On compiles for a device. Inputs on the host are moved there, and outputs stay there.
func On(d *Device) CompileOption { return on{d} }

func targetOf(opts []CompileOption) (d device.Device, err error) {
	for _, o := range opts {
		if o != nil && err == nil {
			d, err = o.target()
		}
	}
	return d, err
}

// RunOption is an option of one run of a [Func] or a [Program].
type RunOption interface{ adjust(*compile.Options) }

// Timing is the time that one step of a run took.
type Timing struct {
	Ops      []string // The ops that were fused into the step.
	Source   string   // The [Node.Source] of the first of them.
	Duration time.Duration
	// OnHost says that a program on a GPU needed the CPU for the step, because the
	// op has no GPU kernel or because what follows depends on its operands' values.
	OnHost bool
}

type profile struct{ steps *[]Timing }

func (p profile) adjust(o *compile.Options) {
	if p.steps != nil {
		o.Profile = func(t compile.Timing) {
			*p.steps = append(*p.steps, Timing{Ops: t.Ops, Source: t.Where, Duration: t.Time, OnHost: t.OnHost})
		}
	}
}

// Profile appends the time of each step of the run to *steps. On a GPU it waits
// for each step, so the run as a whole is slower.
func Profile(steps *[]Timing) RunOption { return profile{steps} }

type donation struct{ tensors []*Tensor }

func (d donation) adjust(o *compile.Options) {
	earlier := o.Donated
	o.Donated = func(v *graph.Value) bool {
		return len(d.tensors) == 0 || slices.Contains(d.tensors, tensor(v)) || earlier != nil && earlier(v)
	}
}

// Donate gives the memory of some inputs to the run. Without arguments, or with an
// empty list, it gives that of all.
//
// An output that updates a donated input, as [Tensor.With] does, is written in place.
// One that continues it, as [Concat] does, grows like a Go slice: it has spare
// capacity, which a later run uses if that output is donated in turn. Such an output
// may not be dense, so read it with [ToSlice] rather than [View].
//
// The elements of a donated tensor, and of its views, are unspecified afterwards,
// even if the run fails. Donation never changes a result: where it does not apply, as
// for memory that two inputs share, the run copies as usual.
func Donate(inputs ...*Tensor) RunOption { return donation{inputs} }

func runOptions(opts []RunOption, into []*graph.Value) compile.Options {
	if len(opts) == 0 {
		return compile.Options{Into: into}
	}
	options := &compile.Options{Into: into}
	for _, o := range opts {
		if o != nil {
			o.adjust(options)
		}
	}
	return *options
}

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
	d, err := targetOf(opts)
	switch {
	case err != nil:
		return nil, err
	case g == nil:
		return nil, errNilGraph
	case ctx == nil:
		return nil, errNilContext
	}
	engine := compile.New(g.engine(), d)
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
	named := make(Values, len(out))
	for i, port := range p.engine.Graph().Outputs {
		named[port.Name] = tensor(out[i])
	}
	return named, nil
}

// RunInto is [Program.Run] that writes each output that dst names into the
// tensor there, which has the output's type and shape and may be an input. With
// all outputs named, steady runs allocate nothing large.
func (p *Program) RunInto(ctx context.Context, dst, in Values, opts ...RunOption) error {
	if len(dst) == 0 {
		return fault.New(fault.Argument, "there is no destination to run into")
	}
	_, err := p.run(ctx, dst, in, opts)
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
