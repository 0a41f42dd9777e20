package load

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// A small file can call functions to an exponential size or to any depth.
const (
	maxInlined   = 1 << 20
	maxCallDepth = 100
)

type functionName struct {
	ops.Name
	overload string
}

// inline adds the body of a function in place of the node that calls it.
func (s *scope) inline(f *pb.Function, call *ops.Node, at Refusal) error {
	proto := call.Proto
	if err := s.admitCall(f, proto); err != nil {
		return cmp.Or(s.tolerate(at, err), s.name(proto.Outputs, at, s.unknown))
	}
	s.inlining[f] = true
	defer delete(s.inlining, f)

	body := s.newScope(s.frame, nil, withOpsets(s.opsets, f.Opsets))
	body.arguments, body.prefix = slices.Concat(proto.Attributes, f.Defaults), s.prefix+cmp.Or(proto.Name, f.Name)+"/"
	for i, name := range f.Inputs {
		body.values[name] = (ops.Operand{})
		if i < len(call.Inputs) {
			body.values[name] = call.Inputs[i]
		}
	}
	for i, name := range proto.Outputs {
		if typ, ok := s.declared[name]; ok {
			body.declared[f.Outputs[i]] = typ
		}
	}
	if err := body.addNodes(f.Nodes); err != nil {
		return err
	}
	return s.name(proto.Outputs, at, func(i int) ops.Operand { return body.values[f.Outputs[i]] })
}

func (l *loader) admitCall(f *pb.Function, call *pb.Node) error {
	if len(l.inlining) == 0 {
		l.inlined += l.expansion(f, 0)
	}
	switch {
	case l.inlining[f]:
		return fault.New(fault.Format, "the function calls itself")
	case l.inlined > maxInlined:
		return fault.New(fault.Limit, "the model's functions expand to more than %d nodes or %d levels",
			maxInlined, maxCallDepth)
	case len(call.Inputs) > len(f.Inputs) || len(call.Outputs) > len(f.Outputs):
		return fault.New(fault.Format, "the function has only %d inputs and %d outputs", len(f.Inputs), len(f.Outputs))
	}
	for _, a := range slices.Concat(call.Attributes, f.Defaults) {
		declared := slices.Contains(f.Attributes, a.Name) || find(f.Defaults, a.Name) != nil
		// The names in a graph would be looked up in the callee.
		if !declared || a.Graph != nil {
			return fault.New(fault.Unsupported, "attribute %q is not supported", a.Name)
		}
	}
	return nil
}

// expansion returns how many nodes a call adds, counting to just past the limit.
func (l *loader) expansion(f *pb.Function, depth int) int {
	if _, known := l.expansions[f]; !known && depth >= maxCallDepth {
		return maxInlined + 1
	} else if !known {
		l.expansions[f] = 0 // A cycle ends here, and is reported when it is inlined.
		l.expansions[f] = l.count(f.Nodes, depth+1)
	}
	return l.expansions[f]
}

func (l *loader) count(nodes []*pb.Node, depth int) (total int) {
	add := func(n int) { total = min(total+n, maxInlined+1) }
	for _, n := range nodes {
		add(1)
		if f := l.function(n); f != nil {
			add(l.expansion(f, depth))
		}
		for _, a := range n.Attributes {
			if a.Graph != nil {
				add(l.count(a.Graph.Nodes, depth))
			}
		}
	}
	return total
}

// function returns the model's function that a node names, or nil.
func (l *loader) function(n *pb.Node) *pb.Function {
	return l.functions[functionName{ops.NameOf(n.Domain, n.OpType), n.Overload}]
}

func find(attributes []*pb.Attribute, name string) *pb.Attribute {
	if i := slices.IndexFunc(attributes, func(a *pb.Attribute) bool { return a.Name == name }); i >= 0 {
		return attributes[i]
	}
	return nil
}

// substitute returns a node of a function as this call of it makes it.
func (s *scope) substitute(proto *pb.Node) *pb.Node {
	node := *proto
	node.Inputs, node.Attributes = slices.Clone(proto.Inputs), nil
	for i, name := range node.Inputs {
		if s.leftOut(name) {
			node.Inputs[i] = ""
		}
	}
	for _, a := range proto.Attributes {
		if a.Ref == "" {
			node.Attributes = append(node.Attributes, a)
		} else if given := find(s.arguments, a.Ref); given != nil {
			renamed := *given
			renamed.Name = a.Name
			node.Attributes = append(node.Attributes, &renamed)
		}
	}
	return &node
}

// leftOut reports whether a name is that of an input which the caller did not give.
func (s *scope) leftOut(name string) bool {
	for ; s != nil; s = s.parent {
		if v, ok := s.values[name]; ok {
			return v.Value == nil
		}
	}
	return false
}
