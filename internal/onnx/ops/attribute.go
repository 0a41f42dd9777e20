package ops

import (
	"errors"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/onnx/pb"
)

// refuse notes something that is not supported, and lets loading go on to find the rest.
func (n *Node) refuse(format string, args ...any) {
	n.Refusals = append(n.Refusals, fault.New(fault.Unsupported, format, args...))
}

// tolerate notes an error that only says what is not supported, and returns any other.
func (n *Node) tolerate(err error) error {
	if !errors.Is(err, fault.Unsupported) {
		return err
	}
	n.Refusals = append(n.Refusals, err)
	return nil
}

// ignore accepts attributes that cannot affect the results.
func (n *Node) ignore(names ...string) { n.read = append(n.read, names...) }

func (n *Node) find(name string) int {
	return slices.IndexFunc(n.Proto.Attributes, func(a *pb.Attribute) bool { return a.Name == name })
}

// given reports whether the node has an attribute.
func (n *Node) given(name string) bool { return n.find(name) >= 0 }

// need gives up unless the node has all these attributes.
func (n *Node) need(names ...string) {
	for _, name := range names {
		require(n.given(name), fault.Format, "attribute %q is missing", name)
	}
}

// attribute marks an attribute as read and returns it, or nil if it is absent.
func (n *Node) attribute(name string, kind pb.AttributeKind) *pb.Attribute {
	i := n.find(name)
	if i < 0 {
		return nil
	}
	n.read = append(n.read, name)
	a := n.Proto.Attributes[i]
	require(a.Kind == kind || a.Kind == 0, fault.Format, "attribute %q must be %s, and is %s", name, kind, a.Kind)
	return a
}

func (n *Node) int(name string, otherwise int) int {
	if a := n.attribute(name, pb.KindInt); a != nil {
		return pb.Int(a.Int)
	}
	return otherwise
}

// int64 is [Node.int] for data, which must keep all its bits.
func (n *Node) int64(name string, otherwise int64) int64 {
	if a := n.attribute(name, pb.KindInt); a != nil {
		return a.Int
	}
	return otherwise
}

// flag returns an integer attribute that stands for true or false.
func (n *Node) flag(name string, otherwise bool) bool {
	if a := n.attribute(name, pb.KindInt); a != nil {
		return a.Int != 0
	}
	return otherwise
}

// float returns a float attribute. The default is rounded as a given value would be.
func (n *Node) float(name string, otherwise float32) float64 {
	if a := n.attribute(name, pb.KindFloat); a != nil {
		return float64(a.Float)
	}
	return float64(otherwise)
}

func (n *Node) text(name, otherwise string) string {
	if a := n.attribute(name, pb.KindText); a != nil {
		return a.Text
	}
	return otherwise
}

// choice returns a string attribute that must be one of the options, of which
// the first is the default.
func (n *Node) choice(name string, options ...string) string {
	text := n.text(name, options[0])
	if !slices.Contains(options, text) {
		n.refuse("%s %q is not supported", name, text)
		return options[0]
	}
	return text
}

// ints returns a list attribute, which is nil only if it is absent.
func (n *Node) ints(name string) []int {
	if a := n.attribute(name, pb.KindInts); a != nil {
		return mapped(a.Ints, pb.Int)
	}
	return nil
}

// int64s is [Node.ints] for a list of data, which must keep all its bits.
func (n *Node) int64s(name string) []int64 {
	if a := n.attribute(name, pb.KindInts); a != nil {
		return a.Ints
	}
	return nil
}

func (n *Node) floats(name string) []float32 {
	if a := n.attribute(name, pb.KindFloats); a != nil {
		return a.Floats
	}
	return nil
}

func (n *Node) texts(name string) []string {
	if a := n.attribute(name, pb.KindTexts); a != nil {
		return a.Texts
	}
	return nil
}

// tensor returns a tensor attribute as frozen data, or nil if it is absent.
func (n *Node) tensor(name string) *value {
	a := n.attribute(name, pb.KindTensor)
	if a == nil {
		return nil
	}
	require(a.Tensor != nil, fault.Format, "attribute %q has no tensor", name)
	return must(n.host.Tensor(a.Tensor))
}

// dtype returns an attribute that names an element type. The code 0 counts as absent.
func (n *Node) dtype(name string, otherwise dtype.Type) dtype.Type {
	a := n.attribute(name, pb.KindInt)
	if a == nil || a.Int == 0 {
		return otherwise
	}
	t, err := n.code(name).DType()
	check(n.tolerate(err))
	return t
}

// code returns such an attribute as the file has it.
func (n *Node) code(name string) pb.DataType {
	return pb.DataType(min(max(n.int64(name, 0), -1), 1<<30))
}

// attributes reads every attribute that has a plain value, in the Go type of the file.
func (n *Node) attributes() map[string]any {
	values := map[string]any{}
	for _, a := range n.Proto.Attributes {
		var v any
		switch a.Kind {
		case pb.KindInt:
			v = a.Int
		case pb.KindFloat:
			v = a.Float
		case pb.KindText:
			v = a.Text
		case pb.KindInts:
			v = a.Ints
		case pb.KindFloats:
			v = a.Floats
		case pb.KindTexts:
			v = a.Texts
		case pb.KindTensor:
			v = n.tensor(a.Name)
		default:
			continue
		}
		values[a.Name], n.read = v, append(n.read, a.Name)
	}
	return values
}
