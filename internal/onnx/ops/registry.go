package ops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
)

type (
	value = graph.Value
	// kernel computes the one result of a node.
	kernel = func(c *call) *value
	// kernels computes several. One that the node does not want may be nil or left off.
	kernels = func(c *call) []*value
)

// newest is the last opset of each domain whose changes are accounted for.
var newest = map[string]int{
	"": 27, "ai.onnx.ml": 5, "ai.onnx.preview": 1, "ai.onnx.preview.training": 1, "com.microsoft": 1,
}

// Newest returns the last opset of a domain that is supported, or 0 if none is.
func Newest(domain string) int { return newest[domain] }

// Name identifies an operator. The default domain is "".
type Name struct{ Domain, Type string }

// NameOf returns the name of an operator, whichever way the default domain is spelled.
func NameOf(domain, opType string) Name {
	if domain == "ai.onnx" {
		domain = ""
	}
	return Name{domain, opType}
}

// Operator is the meaning of an operator from one opset until it next changes.
type Operator struct {
	since     int
	signature signature
	build     func(n *Node) kernels
}

// registry holds the versions of each operator, newest first.
var registry = map[Name][]*Operator{}

// define enters an operator from an opset on, until that of its next definition.
// Outside the default domain, the name is written as "ai.onnx.ml:ZipMap".
func define[R *value | []*value](name string, since int, types string, build func(n *Node) func(c *call) R) {
	key := Name{Type: name}
	if domain, opType, qualified := strings.Cut(name, ":"); qualified {
		key = Name{domain, opType}
	}
	o := &Operator{since: since, signature: parseSignature(types), build: func(n *Node) kernels {
		run := any(build(n))
		if one, ok := run.(kernel); ok {
			return func(c *call) []*value { return []*value{one(c)} }
		}
		return run.(kernels)
	}}
	registry[key] = append(registry[key], o)
	slices.SortFunc(registry[key], func(a, b *Operator) int { return b.since - a.since })
}

// plain is the first stage of an operator that has no attributes.
func plain[R any](run func(c *call) R) func(*Node) func(*call) R {
	return func(*Node) func(*call) R { return run }
}

// Lookup returns what an operator means in an opset of its domain.
func Lookup(name Name, opset int) (*Operator, error) {
	versions := registry[name]
	switch i := slices.IndexFunc(versions, func(o *Operator) bool { return o.since <= opset }); {
	case versions == nil:
		return nil, fault.New(fault.Unsupported, "the operator is not supported")
	case opset > newest[name.Domain]:
		return nil, fault.New(fault.Unsupported, "the operator is supported only up to opset %d", newest[name.Domain])
	case i < 0:
		return nil, fault.New(fault.Unsupported, "the operator is supported only from opset %d",
			versions[len(versions)-1].since)
	default:
		return versions[i], nil
	}
}

// Support is the range of opsets in which an operator is defined.
type Support struct {
	Name
	First, Last int
}

// Supported lists the operators by domain and type.
func Supported() []Support {
	var list []Support
	for _, name := range slices.SortedFunc(maps.Keys(registry), func(a, b Name) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Type, b.Type))
	}) {
		versions := registry[name]
		list = append(list, Support{name, versions[len(versions)-1].since, newest[name.Domain]})
	}
	return list
}

// Custom returns a user's operator. Its first stage gets the node and the values
// of all its attributes, and its second the operands, with nil for one left out.
func Custom(build func(n *Node, attributes map[string]any) func(in []*graph.Value) ([]*graph.Value, error)) *Operator {
	return &Operator{signature: parseSignature("_?... -> _?..."), build: func(n *Node) kernels {
		run := build(n, n.attributes())
		return func(c *call) []*value { return must(run(c.in)) }
	}}
}
