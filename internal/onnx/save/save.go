// Package save turns a graph into an ONNX model.
//
// It replays the graph. An op on constants is computed. Otherwise the op is
// rewritten as simpler ones, or written by its form, or expanded if it is a
// composite, and whatever that gives is replayed in the same way.
package save

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

type (
	value = graph.Value
	call  = graph.Call
)

// The oldest opset that has everything the forms use, and its file format.
const (
	opset     = 19
	irVersion = 9
)

// Model returns the model that computes a graph. It shares the graph's weights.
func Model(g *graph.Graph) (*pb.Model, error) {
	if source, loaded := g.Source.(*pb.Model); loaded {
		return reissue(source, g)
	}
	trace := graph.Record()
	defer trace.Close()
	w := newWriter(g, trace)
	for _, port := range slices.Concat(g.Inputs, g.Outputs) {
		if t := port.Value.DType(); t == dtype.Float8E8M0 {
			return nil, fault.New(fault.Unsupported, "%q is %s, which opset %d lacks", port.Name, t, opset)
		}
		w.taken[port.Name] = true
	}
	in := make([]*value, len(g.Inputs))
	for i, port := range g.Inputs {
		t := port.Value.Type()
		if port.Name == "" || t.Unranked || t.DType == dtype.Invalid {
			return nil, fault.New(fault.Unsupported, "input %q is %s, and needs a name, an element type and a rank",
				port.Name, g.Format(t))
		}
		in[i], w.out.Inputs = w.named(port.Name, t), append(w.out.Inputs, describe(g, port.Name, t))
		if port.Default != nil {
			w.store(w.root, port.Name, port.Default)
		}
	}
	out, err := w.run(g, in)
	if err != nil {
		return nil, err
	}
	if err := w.finish(g, out); err != nil {
		return nil, err
	}
	m := &pb.Model{IRVersion: irVersion, ProducerName: "weft", Graph: w.out, Opsets: []*pb.Opset{{Version: opset}}}
	for _, key := range slices.Sorted(maps.Keys(g.Metadata)) {
		m.Metadata = append(m.Metadata, &pb.Entry{Key: key, Value: g.Metadata[key]})
	}
	return m, nil
}

// run writes the steps of a graph, and returns its outputs.
func (w *writer) run(g *graph.Graph, in []*value) ([]*value, error) {
	slots := g.Start(in)
	for slot, v := range g.Constants {
		slots[slot] = w.data(v)
	}
	for _, s := range g.Steps {
		c := call{Op: s.Op, Attrs: s.Attrs, In: shape.Pick(slots, s.Args)}
		if slices.ContainsFunc(slices.Concat(s.In, s.Out), func(v *value) bool { return v.DType().IsFloat8() }) {
			return nil, s.Blame(fault.New(fault.Unsupported, "%s cannot be saved for float8", s.Op.Name))
		}
		out, err := w.apply(c, func(int) bool { return true })
		if err != nil {
			return nil, s.Blame(err)
		}
		copy(slots[s.First:], out)
	}
	return g.Collect(slots), nil
}

// reissue returns the model that a graph was loaded from, with its nodes in order,
// the types that its inputs have been bound to, and the outputs that have been selected.
func reissue(source *pb.Model, g *graph.Graph) (*pb.Model, error) {
	m, body := *source, *source.Graph
	m.Graph, body.Name, body.Inputs = &body, cmp.Or(body.Name, "graph"), slices.Clone(body.Inputs)
	for _, port := range g.Inputs {
		i := slices.IndexFunc(body.Inputs, func(info *pb.ValueInfo) bool { return info.Name == port.Name })
		// A map is a matrix only in weft, and only there do the narrowest numbers have a byte each.
		declared := cmp.Or(body.Inputs[i].Type, new(pb.Type))
		if declared.Map != nil || port.Container != nil {
			continue
		}
		body.Inputs[i] = describe(g, port.Name, port.Value.Type())
		if t := declared.Tensor; t != nil && t.Element.Packing().Bits > 0 {
			body.Inputs[i].Type.Tensor.Element = t.Element
		}
	}
	var err error
	body.Nodes, err = load.SortNodes(body.Nodes)
	body.Outputs = nil
	for _, port := range g.Outputs {
		i := slices.IndexFunc(source.Graph.Outputs, func(info *pb.ValueInfo) bool { return info.Name == port.Name })
		body.Outputs = append(body.Outputs, source.Graph.Outputs[i])
	}
	if len(body.Outputs) < len(source.Graph.Outputs) {
		prune(&body)
	}
	return &m, err
}

// prune drops the nodes, which are in order, and the weights that a graph's outputs do not need.
func prune(g *pb.Graph) {
	needed := map[string]bool{}
	for _, info := range slices.Concat(g.Inputs, g.Outputs) {
		needed[info.Name] = true
	}
	isNeeded := func(name string) bool { return name != "" && needed[name] }
	var nodes []*pb.Node
	for _, n := range slices.Backward(g.Nodes) {
		if slices.ContainsFunc(n.Outputs, isNeeded) {
			nodes = append(nodes, n)
			for _, name := range load.Needs(n) {
				needed[name] = true
			}
		}
	}
	slices.Reverse(nodes)
	g.Nodes = nodes
	g.Initializers = slices.DeleteFunc(slices.Clone(g.Initializers), func(t *pb.Tensor) bool { return !needed[t.Name] })
}

// finish gives the outputs their names.
func (w *writer) finish(g *graph.Graph, results []*value) error {
	named := map[string]bool{"": true}
	for _, port := range g.Inputs {
		named[port.Name] = true
	}
	for i, port := range g.Outputs {
		if result := w.term(results[i]); result.name != port.Name {
			if named[port.Name] {
				return fault.New(fault.Unsupported, "output %q needs a name that no input or other output has",
					port.Name)
			}
			w.out.Nodes = append(w.out.Nodes, &pb.Node{
				OpType: "Identity", Inputs: []string{result.name}, Outputs: []string{port.Name},
			})
		}
		named[port.Name], w.out.Outputs = true, append(w.out.Outputs, describe(g, port.Name, results[i].Type()))
	}
	return w.err
}

func describe(g *graph.Graph, name string, t graph.Type) *pb.ValueInfo {
	typ := &pb.TensorType{Element: pb.DataTypeOf(t.DType)}
	if !t.Unranked {
		typ.Shape = &pb.Shape{Dims: each(t.Shape, func(n int) *pb.Dim {
			if symbol, ok := shape.SymbolIndex(n); ok && symbol < len(g.Symbols) {
				return &pb.Dim{Name: g.Symbols[symbol]}
			} else if n < 0 {
				return &pb.Dim{}
			}
			return &pb.Dim{Size: new(int64(n))}
		})}
	}
	return &pb.ValueInfo{Name: name, Type: &pb.Type{Tensor: typ}}
}

func each[A, B any](list []A, f func(A) B) []B {
	out := make([]B, len(list))
	for i, x := range list {
		out[i] = f(x)
	}
	return out
}

// builtin holds the ops whose names mean what the tables here take them to.
// Anyone may give another op the same name.
var builtin = op.Registered()

// apply writes a call whose operands are constants or have been written, and returns its
// results. One that is not wanted may be nil.
func (w *writer) apply(c call, wanted func(result int) bool) ([]*value, error) {
	traced := slices.ContainsFunc(c.In, (*value).Traced)
	if !traced && (c.Op.Composite() || c.Op.Routine == nil || slices.Contains(builtin, c.Op)) {
		out := c.Apply()
		return out, graph.FirstError(out)
	}
	out, err := w.translate(&c, wanted)
	if err = cmp.Or(err, w.err); err != nil {
		return nil, graph.Blame(c.Op.Name, err)
	}
	return out, nil
}

var errComplex = fault.New(fault.Unsupported, "cannot be saved, as ONNX has no operators for complex numbers")

func (w *writer) translate(c *call, wanted func(result int) bool) ([]*value, error) {
	sized := !slices.ContainsFunc(c.In, func(v *value) bool { return !v.Type().Known() })
	if slices.ContainsFunc(c.In, func(v *value) bool { return v.Type().Unranked }) {
		return nil, fault.New(fault.Unsupported, "cannot be saved, as the rank of an operand is not known")
	}
	if slices.ContainsFunc(c.In, (*value).IsComplex) || c.Op == &op.Complex || c.Op == &op.AsComplex {
		return nil, errComplex
	}
	if slices.Contains(builtin, c.Op) {
		if y := rewrite(c, sized); y != nil {
			return w.replay([]*value{y}, map[*value]*value{})
		}
		if write := formOf(c, sized); write != nil {
			y := (&call{Op: c.Op, Attrs: c.Attrs, In: slices.Clone(c.In)}).Apply()[0]
			if y.IsComplex() {
				return nil, errComplex
			}
			if y.Err() == nil {
				w.terms[y] = w.cast(write(w, c, y.Type()), y.DType())
			}
			return []*value{y}, y.Err()
		}
	}
	switch {
	case c.Op.Control != nil:
		return w.control(c, wanted)
	case c.Op.View != nil && (c.Op.Grads != nil || c.Op.Pullback != nil),
		c.Op == graph.Identity, c.Op == &op.StopGradient, c.Op == &op.Afresh, c.Op == &op.Spliced:
		return []*value{c.In[0]}, nil // These only steer gradients or the compiler.
	case !c.Op.Composite():
		return nil, fault.New(fault.Unsupported, "cannot be saved, as ONNX has no operator for it")
	case !c.Op.Concrete && c.Op.Compose != nil:
		return w.replay([]*value{c.Op.Compose(c)}, map[*value]*value{})
	case !c.Op.Concrete:
		return w.replay(c.Op.ComposeAll(c), map[*value]*value{})
	case !sized:
		return nil, fault.New(fault.Unsupported, "%w",
			fault.New(fault.Shape, "can be saved only when the sizes of its operands are known"))
	default:
		return w.plan(c)
	}
}

// plan writes a composite as the primitives and the loops that it becomes for known sizes.
func (w *writer) plan(c *call) ([]*value, error) {
	var out []*value
	written := map[*value]*value{}
	// A loop that ONNX's operators cannot hold, or cannot differentiate, may still unroll.
	for _, loops := range []graph.Looping{graph.KeepLoops, graph.UnrollAll} {
		plan, planned := graph.Plan(graph.Target{Loops: loops}), call{Op: c.Op, Attrs: c.Attrs, In: slices.Clone(c.In)}
		defer plan.Close()
		for i, v := range c.In {
			if v.Traced() {
				planned.In[i] = plan.Placeholder(v.Type())
				written[planned.In[i]] = v
			}
		}
		out = planned.Apply()
		if !graph.NeedsData(graph.FirstError(out)) {
			break
		}
	}
	return w.replay(out, written)
}

// replay writes the nodes that lead to some values, and returns what those become.
// written holds what any placeholders among their operands stand for.
func (w *writer) replay(values []*value, written map[*value]*value) ([]*value, error) {
	if err := graph.FirstError(values); graph.NeedsData(err) {
		return nil, fault.New(fault.Unsupported, "cannot be saved, as its shape or its steps depend on the data")
	} else if err != nil {
		return nil, err
	}
	resolve := func(v *value) *value { return cmp.Or(written[v], w.data(v)) }
	nodes := graph.History(values, func(v *value) bool { return v.Static() || w.terms[v] != term{} })
	used := map[*value]bool{}
	for _, operands := range append(each(nodes, func(n *graph.Node) []*value { return n.In }), values) {
		for _, v := range operands {
			used[v] = true
		}
	}
	for _, n := range nodes {
		wanted := func(result int) bool { return used[n.Out[result]] }
		out, err := w.apply(call{Op: n.Op, Attrs: n.Attrs, In: each(n.In, resolve)}, wanted)
		if err != nil {
			return nil, err
		}
		for i, v := range n.Out {
			written[v] = out[i]
		}
	}
	return each(values, resolve), nil
}
