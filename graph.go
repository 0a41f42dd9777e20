package weft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

var (
	errNilGraph    = fault.New(fault.Argument, "the graph is nil")
	errNilFunction = fault.New(fault.Argument, "the function is nil")
)

// NewGraph records what fn computes from inputs of the given types.
//
// fn is called once, with tracers that have types but no data, and the type of each
// result is inferred as far as the inputs allow. Tensors that fn captures are
// copied as constants. Inputs and outputs are in order of their names.
//
// A symbolic size is -1 in [Tensor.Shape] and [Tensor.Size], so compute with
// [Tensor.Dim]. Where NewGraph can tell that such a -1 has become part of the graph,
// it fails with [ErrTrace].
func NewGraph(inputs Types, fn func(Values) Values) (*Graph, error) {
	if fn == nil {
		return nil, errNilFunction
	}
	trace := graph.Record()
	defer trace.Close()
	in := make(Values, len(inputs))
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if err := inputs[name].err; err != nil {
			return nil, inputFault(name, err)
		}
		in[name] = tensor(trace.Input(name, inputs[name].engine(trace.Symbol)))
	}
	out := fn(in)
	var ports []graph.Port
	for _, name := range slices.Sorted(maps.Keys(out)) {
		ports = append(ports, graph.Port{Name: name, Value: out[name].value()})
	}
	g, err := trace.Finish(ports)
	if err == nil {
		err = op.CheckGuesses(g, trace.Misuse())
	}
	if err != nil {
		return nil, err
	}
	return publish(g), nil
}

func inputFault(name string, err error) error { return fmt.Errorf("input %q: %w", name, err) }

// Port is an input or an output of a graph or of one of its nodes.
type Port struct {
	Name string
	Type Type
	// Value is a read-only tensor: the default of an input that may be left out, or
	// a constant that a node takes. It is nil otherwise.
	Value *Tensor
}

// publish returns a graph that will not change any more as a public one.
func publish(g *graph.Graph) *Graph { return (*Graph)(g.Handle()) }

// engine returns g for the engine. A nil graph reads as an empty one.
func (g *Graph) engine() *graph.Graph { return cmp.Or((*graph.Handle)(g).Graph(), new(graph.Graph)) }

// Inputs returns the graph's inputs, in order.
func (g *Graph) Inputs() []Port { return g.ports(g.engine().Inputs) }

// Outputs returns the graph's outputs, in order.
func (g *Graph) Outputs() []Port { return g.ports(g.engine().Outputs) }

func (g *Graph) ports(list []graph.Port) []Port {
	ports := make([]Port, len(list))
	for i, port := range list {
		ports[i] = Port{port.Name, publicType(port.Value.Type(), g.engine().Symbols), tensor(port.Default)}
		if c := port.Container; c != nil {
			ports[i].Type = publicType(c.Element, g.engine().Symbols)
			ports[i].Type.sequence, ports[i].Type.optional = c.Sequence, c.Optional
		}
	}
	return ports
}

// Metadata returns a copy of what the graph's file says about it, such as its producer.
func (g *Graph) Metadata() map[string]string { return maps.Clone(g.engine().Metadata) }

// Bind returns a graph whose inputs are also known to have the given types, with
// all other types inferred again. Sizes that an op cannot take are an error that
// names its node.
//
// A size that is given for a symbol holds for the other inputs too, except in an
// ONNX model, where one name is often used for different sizes.
func (g *Graph) Bind(inputs Types) (*Graph, error) {
	if g == nil {
		return nil, errNilGraph
	}
	e, trace := g.engine(), g.successor()
	given := make(map[string]*graph.Value, len(e.Inputs))
	for _, port := range e.Inputs {
		given[port.Name] = port.Value
	}
	for name, t := range inputs {
		if t.err != nil {
			return nil, g.locate(inputFault(name, t.err))
		}
		given[name] = trace.Placeholder(t.engine(trace.Symbol))
	}
	in, err := graph.Arrange(e, given, func(v *graph.Value) *graph.Value { return v })
	if err == nil {
		err = e.Check(in)
	}
	if err != nil {
		return nil, g.locate(err)
	}
	types := make([]graph.Type, len(in))
	for i, v := range in {
		types[i] = v.Type().Or(e.Inputs[i].Value.Type())
	}
	if g.engine().Loose {
		return g.retype(trace, types, nil, nil)
	}
	return g.retype(trace, types, e.SizesOfSymbols(in), nil)
}

// BindSizes is [Graph.Bind] for symbolic sizes by their names.
func (g *Graph) BindSizes(sizes map[string]int) (*Graph, error) {
	if g == nil {
		return nil, errNilGraph
	}
	types := g.inputTypes()
	bound := map[int]int{}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		i := slices.Index(g.engine().Symbols, name)
		uses := func(t graph.Type) bool { return slices.Contains(t.Shape, shape.Symbol(i)) }
		if i < 0 || !slices.ContainsFunc(types, uses) {
			return nil, g.locate(fault.New(fault.Argument, "no input has a size named %q", name))
		}
		bound[shape.Symbol(i)] = sizes[name]
		if sizes[name] < 0 {
			return nil, g.locate(fault.New(fault.Shape, "the size %q cannot be %d", name, sizes[name]))
		}
	}
	return g.retype(g.successor(), types, bound, nil)
}

// SelectOutputs returns a graph with only the named outputs, in that order, and
// without the nodes that they do not need. It has the same inputs.
func (g *Graph) SelectOutputs(names ...string) (*Graph, error) {
	if g == nil {
		return nil, errNilGraph
	}
	if len(names) == 0 {
		return nil, g.locate(fault.New(fault.Argument, "no output is named"))
	}
	var known []string
	for _, port := range g.engine().Outputs {
		known = append(known, port.Name)
	}
	kept := make([]int, len(names))
	for i, name := range names {
		kept[i] = slices.Index(known, name)
		switch {
		case kept[i] < 0:
			return nil, g.locate(fault.New(fault.Argument, "there is no output %q: the outputs are %q", name, known))
		case slices.Contains(names[:i], name):
			return nil, g.locate(fault.New(fault.Argument, "output %q is named twice", name))
		}
	}
	return g.retype(g.successor(), g.inputTypes(), nil, kept)
}

// Vmap returns the graph for many sets of inputs at once, as [Vmap] does for a function. Each input and output
// gets a new first axis of open size, and each position along it has the result that g gives for it alone. So it
// batches any model safely, even one with a fixed batch size or one that mixes its rows. It shares g's weights.
//
// No input may be left out. A sequence or an optional has no such axis, and gives [ErrUnsupported].
func (g *Graph) Vmap() (*Graph, error) {
	if g == nil {
		return nil, errNilGraph
	}
	e, trace := g.engine(), g.successor()
	defer trace.Close()
	for _, port := range slices.Concat(e.Inputs, e.Outputs) {
		if port.Container != nil {
			return nil, g.locate(fault.New(fault.Unsupported, "%q is a sequence or an optional", port.Name))
		}
	}
	name := "examples"
	for slices.Contains(e.Symbols, name) {
		name += "'"
	}
	examples, in := trace.Symbol(name), make([]*graph.Value, len(e.Inputs))
	for i, t := range g.inputTypes() {
		if e.Loose { // One name may stand for several sizes.
			t.Shape = publicType(t, nil).Shape()
		}
		if !t.Unranked {
			t.Shape = append([]int{examples}, t.Shape...)
		}
		in[i] = trace.Input(e.Inputs[i].Name, t)
	}
	var failed error
	out, err := op.Vmap(eager, in, func(example []*graph.Value) (out []*graph.Value) {
		out, failed = e.Inline(eager, example)
		return out
	})
	if err = cmp.Or(failed, err); err != nil {
		return nil, g.locate(err)
	}
	outputs := make([]graph.Port, len(out))
	for i, v := range out {
		outputs[i] = graph.Port{Name: e.Outputs[i].Name, Value: v}
	}
	mapped, err := trace.Finish(outputs)
	if err != nil {
		return nil, g.locate(err)
	}
	mapped.Name, mapped.Metadata = e.Name, e.Metadata
	return publish(mapped), nil
}

func (g *Graph) inputTypes() []graph.Type {
	types := make([]graph.Type, len(g.engine().Inputs))
	for i, port := range g.engine().Inputs {
		types[i] = port.Value.Type()
	}
	return types
}

// successor starts a recording in which g's symbols keep their meaning.
func (g *Graph) successor() *graph.Trace {
	trace := graph.Record()
	for _, name := range g.engine().Symbols {
		trace.Symbol(name)
	}
	return trace
}

// retype records g again for inputs of other types, in which it replaces some symbols.
// Unless kept is nil, it has the positions of the outputs to keep.
func (g *Graph) retype(trace *graph.Trace, types []graph.Type, sizes map[int]int, kept []int) (*Graph, error) {
	e := g.engine()
	in := make([]*graph.Value, len(types))
	for i, t := range types {
		t.Shape = slices.Clone(t.Shape)
		for axis, n := range t.Shape {
			if size, ok := sizes[n]; ok && size != shape.Unknown {
				t.Shape[axis] = size
			}
		}
		if err := shape.CheckLimits(t.Shape); err != nil {
			return nil, g.locate(inputFault(e.Inputs[i].Name, err))
		}
		in[i] = trace.Input(e.Inputs[i].Name, t)
	}
	out, err := trace.Inline(nil, e, in)
	if err != nil {
		return nil, g.locate(err)
	}
	outputs := slices.Clone(e.Outputs)
	for i := range outputs {
		outputs[i].Value = out[i]
	}
	if kept != nil {
		outputs = shape.Pick(outputs, kept)
	}
	bound, err := trace.Finish(outputs)
	if err != nil {
		return nil, g.locate(err)
	}
	for i, port := range e.Inputs {
		bound.Inputs[i].Default, bound.Inputs[i].Container = port.Default, port.Container
	}
	bound.Loose, bound.Name, bound.Metadata, bound.Source = e.Loose, e.Name, e.Metadata, e.Source
	return publish(bound), nil
}

// locate adds the file that the graph came from to an error.
func (g *Graph) locate(err error) error {
	if g.engine().Name == "" {
		return err
	}
	return &graph.Error{Where: g.engine().Name, Err: err}
}

// Call applies the graph's ops one by one, as if they were written in Go at this
// place. So it computes eagerly on plain tensors, and it joins [Grad], [Compile] or
// [NewGraph] on traced ones. An output may be a view of an input or a constant.
func (g *Graph) Call(ctx context.Context, in Values) (Values, error) {
	switch {
	case g == nil:
		return nil, errNilGraph
	case ctx == nil:
		return nil, errNilContext
	}
	e := g.engine()
	inputs, err := graph.Arrange(e, in, (*Tensor).value)
	if err != nil {
		return nil, g.locate(err)
	}
	out, err := e.Inline(compile.Eager(ctx), inputs)
	if err != nil {
		return nil, g.locate(err)
	}
	return resultsOf(e, out), nil
}
