package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

// maxUnrolled is the most nodes that a loop is unrolled into, so that it fuses
// with what surrounds it. A longer one runs its body as a program of its own.
const maxUnrolled = 256

func init() {
	define("If", 1, "bool -> any?...", func(n *Node) kernels {
		count := len(n.Proto.Outputs)
		then, otherwise := n.body("then_branch", 0, count), n.body("else_branch", 0, count)
		for i := range count {
			if t := then.outputType(i).DType; t == otherwise.outputType(i).DType {
				n.gives(i, t)
			}
		}
		return func(c *call) []*value { return either(intOr(c.in[0], 0) != 0, then, otherwise).run(c, nil) }
	})
	define("Loop", 1, "int?, bool?, any?... -> any?...", loop)
	define("SequenceMap", 17, "any... -> seq?...", func(n *Node) kernels {
		b := n.body("body", len(n.Inputs), len(n.Proto.Outputs))
		return func(c *call) []*value {
			count := len(items(c.in[0]))
			b.ready(c, count)
			results := make([][]*value, len(n.Proto.Outputs))
			for i := range count {
				gather(results, b.run(c, mapped(c.in, func(x *value) *value {
					if !isSequence(x) {
						return x
					}
					require(len(items(x)) == count, fault.Shape, "the sequences have lengths %d and %d", count, len(items(x)))
					return items(x)[i]
				})))
			}
			return mapped(results, graph.Sequence)
		}
	})
}

// body is a subgraph of a node.
type body struct {
	graph    *graph.Graph
	proto    *pb.Graph
	captured func(c *call) []*value
}

// body loads a graph attribute that must have so many inputs and outputs.
func (n *Node) body(name string, inputs, outputs int) body {
	a := n.attribute(name, pb.KindGraph)
	require(a != nil && a.Graph != nil, fault.Format, "attribute %q is missing", name)
	g, outer, err := n.host.Subgraph(a.Graph)
	check(err)
	require(len(g.Inputs)-len(outer) == inputs && len(g.Outputs) == outputs, fault.Format,
		"%s must have %d inputs and %d outputs, and has %d and %d", name, inputs, outputs, len(g.Inputs)-len(outer), len(g.Outputs))
	return body{g, a.Graph, n.capture(outer...)}
}

func (b body) outputType(i int) graph.Type { return b.graph.Outputs[i].Value.Type() }

func (b body) run(c *call, in []*value) []*value {
	check(c.outer.Context().Err())
	return must(c.outer.Run(b.graph, slices.Concat(in, b.captured(c))))
}

// ready prepares to run the body so many times. If that is too many to unroll,
// it reads the operands, which waits for their data.
func (b body) ready(c *call, trips int) {
	if trips > maxUnrolled/max(len(b.graph.Steps), 1) {
		c.in, c.captured = mapped(c.in, withData), mapped(c.captured, withData)
	}
}

func withData(v *value) *value {
	if v == nil {
		return nil
	}
	if list, is := v.Items(); is {
		return graph.Sequence(mapped(list, withData))
	}
	if _, has := v.Data(); has {
		return v
	}
	return graph.FromArray(must(v.Array()))
}

// gather appends one trip's values to the lists of all trips.
func gather(lists [][]*value, values []*value) {
	for i, v := range values {
		require(!isSequence(v), fault.DType, "the body gives a sequence where a tensor is needed")
		lists[i] = append(lists[i], v)
		admitValues(len(lists[i]), shape.Size(v.Shape())*v.DType().Size())
	}
}

// stack joins what the trips gave for an output of the body. Without trips, only
// its declared type tells the shape.
func (b body) stack(output int, trips []*value, axis int) *value {
	if len(trips) > 0 {
		return op.Stack.Of(trips, axis)
	}
	t := b.outputType(output)
	require(t.DType != dtype.Invalid, fault.DType, "there is no trip, and the body does not declare the type of output %d", output)
	dims := mapped(t.Shape, func(size int) int { return max(size, 0) })
	if t.Unranked {
		return zeros(t.DType, 0)
	}
	return zeros(t.DType, slices.Insert(dims, must(shape.Axis(axis, len(dims)+1)), 0)...)
}

// declared returns a scalar as a vector if the body declares input i as one.
func (b body) declared(i int, v *value) *value {
	if t := b.proto.Inputs[i].Type; t != nil && t.Tensor != nil && t.Tensor.Shape != nil && len(t.Tensor.Shape.Dims) == 1 {
		return reshape(v, 1)
	}
	return v
}

func loop(n *Node) kernels {
	carried, count := max(len(n.Inputs)-2, 0), len(n.Proto.Outputs)
	require(count >= carried, fault.Format, "has %d outputs for %d carried values", count, carried)
	for i := range carried {
		require(n.has(2+i), fault.Format, "input %d is missing", 2+i)
		n.gives(i, n.inputType(2+i))
	}
	b := n.body("body", 2+carried, 1+count)
	return func(c *call) []*value {
		trips, going := intOr(c.in[0], math.MaxInt), intOr(c.in[1], 1) != 0
		b.ready(c, trips)
		state, scans := slices.Clip(c.in[2:2+carried]), make([][]*value, count-carried)
		for trip := 0; trip < trips && going; trip++ {
			out := b.run(c, append([]*value{b.declared(0, integer(trip)), b.declared(1, graph.From(true))}, state...))
			going, state = !n.has(1) || intOr(out[0], 0) != 0, slices.Clip(out[1:1+carried])
			gather(scans, out[1+carried:])
		}
		for i, scan := range scans {
			state = append(state, b.stack(1+carried+i, scan, 0))
		}
		return state
	}
}
