package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// frame is a graph that is being recorded: the model's, or a subgraph.
type frame struct {
	trace    *graph.Trace
	outer    *frame
	inputs   int
	captured []ops.Operand // The values of the outer frame that are extra inputs.
	inner    map[*graph.Value]*graph.Value
	trip     *graph.Value // The input for [ops.Host.Trip], once a node has asked for it.
}

func newFrame(outer *frame) *frame {
	return &frame{trace: graph.Record(), outer: outer, inner: map[*graph.Value]*graph.Value{}}
}

func (f *frame) input(name string, typ graph.Type) *graph.Value {
	if f.inputs++; f.outer != nil {
		name = fmt.Sprintf("%d:%s", f.inputs, name) // A captured name may be that of an input.
	}
	return f.trace.Input(name, typ)
}

// reach returns how this frame sees a value of one that encloses it. It uses
// constants as they are, so that they can be folded.
func (f *frame) reach(owner *frame, name string, v ops.Operand) ops.Operand {
	if f == owner || v.Value.Constant() {
		return v
	}
	v = f.outer.reach(owner, name, v)
	if f.inner[v.Value] == nil {
		f.inner[v.Value] = f.input(name, graph.Type{DType: v.Value.DType(), Unranked: true})
		f.captured = append(f.captured, v)
	}
	return ops.Operand{Value: f.inner[v.Value], Packing: v.Packing}
}

// tripNumber is [ops.Host.Trip]. A subgraph takes it as an input, even if the outer one is a constant.
func (f *frame) tripNumber() ops.Operand {
	if f.outer == nil {
		return ops.Operand{Value: graph.Frozen(array.Scalar(dtype.Int64, int64(0))), Static: true, Trip: true}
	}
	if f.trip == nil {
		f.trip = f.input("trip", graph.Type{DType: dtype.Int64})
		f.captured = append(f.captured, f.outer.tripNumber())
	}
	return ops.Operand{Value: f.trip, Trip: true}
}

// scope is the names of one graph, or of one call of a function. It is the
// [ops.Host] of its nodes.
type scope struct {
	*loader
	frame    *frame
	parent   *scope // Whose names a subgraph sees.
	opsets   map[string]int
	values   map[string]ops.Operand
	declared map[string]declaration
	// arguments are the attributes of the call that is being inlined, and prefix its name.
	arguments []*pb.Attribute
	prefix    string
}

// declaration is what a model states of a value.
type declaration struct {
	graph.Type
	packing device.Packing
}

func (l *loader) newScope(f *frame, parent *scope, opsets map[string]int) *scope {
	return &scope{
		loader: l, frame: f, parent: parent, opsets: opsets,
		values: map[string]ops.Operand{}, declared: map[string]declaration{},
	}
}

func withOpsets(outer map[string]int, imports []*pb.Opset) map[string]int {
	opsets := maps.Clone(outer)
	for _, opset := range imports {
		opsets[ops.NameOf(opset.Domain, "").Domain] = pb.Int(opset.Version)
	}
	return opsets
}

func (s *scope) lookup(name string) (ops.Operand, error) {
	for owner := s; owner != nil; owner = owner.parent {
		if v, ok := owner.values[name]; ok && v.Value != nil {
			return s.frame.reach(owner.frame, name, v), nil
		}
	}
	return ops.Operand{}, fault.New(fault.Format, "nothing in the model defines the value %q", name)
}

// Subgraph implements [ops.Host].
func (s *scope) Subgraph(proto *pb.Graph) (*graph.Graph, []ops.Operand, error) {
	inner := s.newScope(newFrame(s.frame), s, s.opsets)
	inner.arguments, inner.prefix = s.arguments, s.prefix
	g, err := inner.build(proto)
	if err != nil {
		return nil, nil, err
	}
	g.Loose, g.Source = true, proto
	return g, inner.frame.captured, nil
}

// Varying implements [ops.Host].
func (s *scope) Varying() (ops.Operand, bool) {
	if s.varying.Value == nil {
		return s.varying, false
	}
	root := s.frame
	for root.outer != nil {
		root = root.outer
	}
	return s.frame.reach(root, "", s.varying), true
}

// Trip implements [ops.Host].
func (s *scope) Trip() ops.Operand { return s.frame.tripNumber() }

// Note implements [ops.Host].
func (l *loader) Note(key, text string) bool {
	earlier := cmp.Or(l.notes[key], text)
	l.notes[key] = text
	return earlier == text
}

func (s *scope) addNodes(nodes []*pb.Node) error {
	sorted, err := SortNodes(nodes)
	if err != nil {
		return err
	}
	for _, proto := range sorted {
		if err := s.addNode(proto); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) addNode(proto *pb.Node) error {
	name := ops.NameOf(proto.Domain, proto.OpType)
	opset, imported := s.opsets[name.Domain]
	if !imported && name.Domain != "" {
		opset = ops.Newest(name.Domain) // Optimisers add nodes without importing their domain.
	}
	at := Refusal{
		Where: s.label(proto, name, opset), Node: proto.Name, Domain: proto.Domain, OpType: proto.OpType, Opset: opset,
	}
	n := &ops.Node{Opset: opset}
	var err error
	if n.Proto, n.Inputs, err = s.resolve(proto); err != nil {
		return s.tolerate(at, err)
	}
	operator := s.Operators[name]
	if f := s.function(proto); operator == nil && f != nil {
		// A model may carry a standard operator's definition, which the built-in one outruns.
		operator, _ = ops.Lookup(name, opset)
		if operator == nil || name.Domain != "" {
			return s.inline(f, n, at)
		}
	}
	if operator == nil {
		if operator, err = ops.Lookup(name, opset); !imported && name.Domain == "" {
			err = fault.New(fault.Format, "the model does not say which opset it uses")
		}
	}
	if err == nil {
		err = operator.Bind(n, s)
	}
	problems := append(n.Refusals, err)
	for _, problem := range problems {
		if err := s.tolerate(at, problem); err != nil {
			return err
		}
	}
	if problems[0] != nil {
		return s.name(proto.Outputs, at, s.unknown)
	}
	return s.name(proto.Outputs, at, s.record(n, at.Where))
}

// unknown stands in for an output of a node that has been refused.
func (s *scope) unknown(int) ops.Operand {
	return ops.Operand{Value: s.frame.trace.Placeholder(graph.Unknown)}
}

// record adds a bound node to the graph, and returns its outputs by position.
func (s *scope) record(n *ops.Node, label string) func(i int) ops.Operand {
	if n.Constant != nil {
		return func(int) ops.Operand { return ops.Operand{Value: n.Constant, Static: true, Packing: n.Packings[0]} }
	}
	var types []graph.Type
	result := make([]int, len(n.Proto.Outputs))
	for i, name := range n.Proto.Outputs {
		if name == "" {
			continue
		}
		declared, ok := s.declared[name]
		typ := declared.Type
		n.Packings[i] = cmp.Or(n.Packings[i], declared.packing)
		typ.DType, typ.Unranked = cmp.Or(n.Types[i], typ.DType), typ.Unranked || !ok
		result[i], types = len(types), append(types, typ)
	}
	c, static := graph.Call{Op: n.Op(types)}, true
	for _, in := range n.Operands() {
		c.In, static = append(c.In, in.Value), static && in.Static
	}
	out := s.frame.trace.Add(c, label)
	return func(i int) ops.Operand {
		return ops.Operand{Value: out[result[i]], Static: static, Packing: n.Packings[i], Producer: n}
	}
}

// name binds the names of a node's outputs.
func (s *scope) name(outputs []string, at Refusal, value func(i int) ops.Operand) error {
	for i, name := range outputs {
		if name == "" {
			continue
		}
		if _, taken := s.values[name]; taken {
			return fault.New(fault.Format, "%s: the value %q is defined twice", at.Where, name)
		}
		s.values[name] = value(i)
	}
	return nil
}

// resolve finds a node's inputs. Inside a function it returns a copy of the node
// that has the caller's attributes, and lacks the inputs that the caller left out.
func (s *scope) resolve(proto *pb.Node) (*pb.Node, []ops.Operand, error) {
	if len(s.inlining) > 0 {
		proto = s.substitute(proto)
	} else if i := slices.IndexFunc(proto.Attributes, func(a *pb.Attribute) bool { return a.Ref != "" }); i >= 0 {
		return nil, nil, fault.New(fault.Format, "attribute %q refers to a caller, outside any function",
			proto.Attributes[i].Name)
	}
	inputs := make([]ops.Operand, len(proto.Inputs))
	for i, name := range proto.Inputs {
		if name == "" {
			continue
		}
		var err error
		if inputs[i], err = s.lookup(name); err != nil {
			return nil, nil, err
		}
	}
	return proto, inputs, nil
}

// label names a node in errors and profiles.
func (s *scope) label(proto *pb.Node, name ops.Name, opset int) string {
	domain := ""
	if name.Domain != "" {
		domain = printable(name.Domain) + " "
	}
	return fmt.Sprintf("%s (%s, %sopset %d)", describe(s.prefix, proto), printable(name.Type), domain, opset)
}

// describe refers to a node by its name, or else by its first output.
func describe(prefix string, proto *pb.Node) string {
	if proto.Name == "" {
		return fmt.Sprintf("node for %q", prefix+cmp.Or(proto.Outputs...))
	}
	return fmt.Sprintf("node %q", prefix+proto.Name)
}

// printable escapes what would not be text on a terminal.
func printable(text string) string {
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}
