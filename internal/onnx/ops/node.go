package ops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

// Node is one use of an operator in a model. It is the Source of the op that
// stands for it in the graph.
type Node struct {
	Proto *pb.Node
	Opset int
	// Inputs has an entry for each input of Proto, with no value for one left out.
	Inputs []Operand

	// The rest is set by [Operator.Bind].

	Captured []Operand        // What the node uses besides its inputs, in its subgraphs for one.
	Types    []dtype.Type     // The element type of each output, or Invalid if it is not known.
	Packings []device.Packing // That of each output, as in [Operand].
	Constant *graph.Value     // The output, if the node only holds a tensor.
	Refusals []error          // What is not supported.

	host      Host
	read      []string
	operator  *Operator
	signature signature
	run       kernels
	holds     contents
	decides   bool // See [graph.Op.Decides].
}

// Operand is a value as it is known at load: frozen data, or a tracer.
type Operand struct {
	Value  *graph.Value
	Static bool // It does not depend on the model's inputs.
	Trip   bool // It is from [Host.Trip], and a loop changes it for each run of its body.
	// Packing is that of the value's type in the model, if its elements share bytes there.
	// The value itself has a byte for each, which holds a number of that type.
	Packing  device.Packing
	Producer *Node // The node of the same graph that gives it, or nil.
}

// Host is the loader, as a node sees it.
type Host interface {
	// Tensor returns a tensor's data, wherever it is kept.
	Tensor(t *pb.Tensor) (*graph.Value, error)
	// Weight is Tensor for what becomes a constant of the graph, which may be static.
	Weight(t *pb.Tensor) (*graph.Value, error)
	// Sparse returns a sparse tensor as dense data.
	Sparse(t *pb.SparseTensor) (*graph.Value, error)
	// Subgraph loads a graph. After its own inputs, it takes the returned outer values.
	Subgraph(g *pb.Graph) (*graph.Graph, []Operand, error)
	// Varying returns a value that is not known until the model runs, if there is one.
	Varying() (Operand, bool)
	// Trip returns an int64 that differs on each trip of the loops around the node, and is 0 on the first.
	Trip() Operand
	// Note adds an entry to the graph's metadata, and reports false if a node has noted another for the key.
	Note(key, text string) bool
}

// Bind runs the operator's first stage on a node. The error is for a node that
// is malformed; what is merely not supported goes into its Refusals.
func (o *Operator) Bind(n *Node, host Host) error {
	n.host, n.operator, n.signature, n.Types = host, o, o.signature, make([]dtype.Type, len(n.Proto.Outputs))
	n.Packings = make([]device.Packing, len(n.Types))
	err := n.bind(o)
	n.host = nil
	return n.tolerate(err)
}

func (n *Node) bind(o *Operator) (err error) {
	defer rescue(&err)
	o.signature.in.admit("input", n.Proto.Inputs)
	o.signature.out.admit("output", n.Proto.Outputs)
	var types binding
	for i, in := range n.Inputs {
		if in.Value != nil {
			types.bind(o.signature.in.at(i), i, in.Value.DType())
		}
	}
	for i := range n.Types {
		out := o.signature.out.at(i)
		n.Types[i] = types.of(out)
		for j, in := range n.Inputs {
			if in.Value != nil && o.signature.in.at(j).name == out.name && (out.variable() || out.name == "any") {
				n.Packings[i] = cmp.Or(n.Packings[i], in.Packing)
			}
		}
	}
	n.run = o.build(n)
	n.ignore("consumed_inputs") // Before opset 6, a hint on reusing memory.
	for _, a := range n.Proto.Attributes {
		if !slices.Contains(n.read, a.Name) {
			n.refuse("attribute %q is not supported", a.Name)
		}
	}
	return nil
}

// trimmed returns names without those at the end that are left out.
func trimmed(names []string) []string {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}

// has reports whether input i is given.
func (n *Node) has(i int) bool { return i < len(n.Inputs) && n.Inputs[i].Value != nil }

// static reports whether input i is given and does not depend on the model's
// inputs, so that a kernel can read it at no cost.
func (n *Node) static(i int) bool { return n.has(i) && n.Inputs[i].Static }

// inputType returns the element type of input i, or Invalid if it is not known yet.
func (n *Node) inputType(i int) dtype.Type {
	if !n.has(i) {
		return dtype.Invalid
	}
	return n.Inputs[i].Value.DType()
}

// packing returns that of input i, which is zero if it is left out.
func (n *Node) packing(i int) device.Packing {
	if !n.has(i) {
		return device.Packing{}
	}
	return n.Inputs[i].Packing
}

// wants reports whether output i has a name.
func (n *Node) wants(i int) bool { return i < len(n.Proto.Outputs) && n.Proto.Outputs[i] != "" }

// gives states the element type of output i where the signature leaves it open.
// The kernel's result is cast to it.
func (n *Node) gives(i int, t dtype.Type) {
	if i < len(n.Types) {
		n.Types[i] = t
	}
}

// capture makes outer values operands of the node, and returns how a kernel finds them.
func (n *Node) capture(outer ...Operand) func(c *call) []*value {
	first := len(n.Captured)
	n.Captured = append(n.Captured, outer...)
	return func(c *call) []*value { return c.captured[first : first+len(outer)] }
}

// Operands returns the operands of the node's op: the inputs that are given, and
// then what it has captured.
func (n *Node) Operands() []Operand {
	return slices.DeleteFunc(slices.Concat(n.Inputs, n.Captured), func(in Operand) bool { return in.Value == nil })
}

// Op returns the op that stands for a bound node. It has a result, of the given
// type, for each output that has a name.
func (n *Node) Op(results []graph.Type) *graph.Op {
	return &graph.Op{Name: n.Proto.OpType, Concrete: true, Decides: n.decides, Results: results, Source: n,
		ComposeAll: func(c *graph.Call) []*value {
			out, err := n.compose(c)
			if err != nil {
				return []*value{graph.Carry(err)}
			}
			return out
		}}
}

// call is one run of a kernel.
type call struct {
	// in has the inputs by position, with nil for one that is left out. It is at
	// least as long as the signature's list.
	in       []*value
	captured []*value
	outer    *graph.Call
}

// stored returns input i, which may be left out, before narrow floats were widened.
func (n *Node) stored(c *call, i int) *value {
	if !n.has(i) {
		return nil
	}
	return c.outer.In[len(slices.DeleteFunc(slices.Clone(c.in[:i]), func(v *value) bool { return v == nil }))]
}

func (n *Node) compose(outer *graph.Call) (out []*value, err error) {
	defer rescue(&err)
	terms := n.signature.in
	c := &call{in: make([]*value, max(len(trimmed(n.Proto.Inputs)), len(terms))), captured: outer.In, outer: outer}
	var types binding
	for i := range c.in {
		if !n.has(i) {
			continue
		}
		v, t := c.captured[0], terms.at(i)
		c.captured = c.captured[1:]
		if _, isSequence := v.Items(); isSequence && t.name != "seq" && t.name != "any" {
			failf(fault.DType, "input %d must be a tensor, not a sequence", i)
		}
		types.bind(t, i, v.DType())
		c.in[i] = v.As(v.DType())
		if t.types == dtype.Floats {
			c.in[i] = widened(v)
		}
	}
	results := n.run(c)
	for _, y := range results {
		if y != nil {
			checked(y)
		}
	}
	for i := range n.Proto.Outputs {
		if !n.wants(i) {
			continue
		}
		require(i < len(results) && results[i] != nil, fault.Shape, "there is no result for output %d", i)
		y := results[i]
		out = append(out, op.As(y, cmp.Or(types.of(n.signature.out.at(i)), n.Types[i], y.DType())))
	}
	return out, nil
}
