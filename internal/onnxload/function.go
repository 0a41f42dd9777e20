package onnxload

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/fault"
	"github.com/weft/weft/internal/onnxop"
	"github.com/weft/weft/internal/onnxpb"
)

// A small file can call functions to an exponential size or to any depth.
const (
	maxInlined   = 1 << 18
	maxCallDepth = 100
)

type functionName struct {
	onnxop.Name
	overload string
}

// inline adds the body of a function in place of the node that calls it.
func (s *scope) inline(f *onnxpb.Function, call *onnxop.Node, at Refusal) error {
	proto := call.Proto
	switch {
	case s.inlining[f]:
		return s.tolerate(at, fault.New(fault.Format, "the function calls itself"))
	case len(s.inlining) == maxCallDepth:
		return s.tolerate(at, fault.New(fault.Limit, "calls of functions are nested more than %d deep", maxCallDepth))
	case len(proto.Inputs) > len(f.Inputs) || len(proto.Outputs) > len(f.Outputs):
		return s.tolerate(at, fault.New(fault.Format, "the function has only %d inputs and %d outputs", len(f.Inputs), len(f.Outputs)))
	}
	for _, a := range proto.Attributes {
		// The names in a graph would be looked up in the callee.
		if declared := slices.Contains(f.Attributes, a.Name) || find(f.Defaults, a.Name) != nil; !declared || a.Graph != nil {
			_ = s.tolerate(at, fault.New(fault.Unsupported, "attribute %q is not supported", a.Name)) // It is only noted.
		}
	}
	s.inlining[f] = true
	defer delete(s.inlining, f)

	body := s.newScope(s.frame, nil, withOpsets(s.opsets, f.Opsets))
	body.arguments, body.prefix = slices.Concat(proto.Attributes, f.Defaults), s.prefix+cmp.Or(proto.Name, f.Name)+"/"
	for i, name := range f.Inputs {
		if body.values[name] = (onnxop.Operand{}); i < len(call.Inputs) {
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
	return s.name(proto.Outputs, at, func(i int) onnxop.Operand { return body.values[f.Outputs[i]] })
}

func find(attributes []*onnxpb.Attribute, name string) *onnxpb.Attribute {
	if i := slices.IndexFunc(attributes, func(a *onnxpb.Attribute) bool { return a.Name == name }); i >= 0 {
		return attributes[i]
	}
	return nil
}

// substitute returns a node of a function as this call of it makes it.
func (s *scope) substitute(proto *onnxpb.Node) *onnxpb.Node {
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
