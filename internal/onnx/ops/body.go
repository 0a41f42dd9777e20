package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/parallel"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

// In a plan, a loop is one node of the engine where it can be. ONNX allows more than
// such a node holds: carried values that change shape or are sequences, scan outputs
// of unknown length, and sizes that differ from trip to trip. A loop whose node fails
// for any reason is applied trip by trip, which also reports a real error.

// maxUnrolled is the most nodes that such a loop adds to a plan. A longer one runs
// between two plans, with its body as a program of its own.
const maxUnrolled = 256

// body is a subgraph of a node.
type body struct {
	graph    *graph.Graph
	proto    *pb.Graph
	captured func(c *call) []*value
	trip     int // Where among the captured values that of [Host.Trip] is, or -1.
	contents
}

// contents sums up a node or a subgraph, with all the subgraphs inside it.
type contents struct {
	nodes, bytes int  // Of the subgraphs, and of their constants.
	draws        bool // It gives other numbers each time that it runs.
}

func (c *contents) add(other contents) {
	c.nodes += other.nodes
	c.bytes += other.bytes
	c.draws = c.draws || other.draws
}

// body loads a graph attribute that must have so many inputs and outputs.
func (n *Node) body(name string, inputs, outputs int) body {
	a := n.attribute(name, pb.KindGraph)
	require(a != nil && a.Graph != nil, fault.Format, "attribute %q is missing", name)
	g, outer, err := n.host.Subgraph(a.Graph)
	check(err)
	own := len(g.Inputs) - len(outer)
	require(own == inputs && len(g.Outputs) == outputs, fault.Format,
		"%s must have %d inputs and %d outputs, and has %d and %d", name, inputs, outputs, own, len(g.Outputs))
	trip := slices.IndexFunc(outer, func(o Operand) bool { return o.Trip })
	b := body{g, a.Graph, n.capture(outer...), trip, contents{nodes: len(g.Steps)}}
	for _, v := range g.Constants {
		b.bytes += v.Bytes()
	}
	for _, step := range g.Steps {
		if inner, ok := step.Op.Source.(*Node); ok {
			b.add(inner.holds)
		}
	}
	n.holds.add(b.contents)
	return b
}

func (b body) outputType(i int) graph.Type { return b.graph.Outputs[i].Value.Type() }

func (b body) outputPacking(i int) device.Packing { return b.proto.Outputs[i].Type.Packing() }

func (b body) run(c *call, in []*value) []*value {
	parallel.Yield()
	check(c.outer.Context().Err())
	return must(c.outer.Run(b.graph, slices.Concat(in, b.captured(c))))
}

// onTrip returns the call as it is for one trip of a loop.
func (b body) onTrip(c *call, trip int) *call {
	if b.trip < 0 {
		return c
	}
	// 2³² over the golden ratio. It is odd, so the trips of a loop differ in the low 32 bits, which seed a
	// generator. It also keeps them far from the trips of an outer loop, and from a neighbouring seed.
	const spread = 2654435761
	changed := *c
	changed.captured = slices.Clone(c.captured)
	outer := &b.captured(&changed)[b.trip]
	*outer = op.Mul.Of(op.Add.Of(*outer, trip), int64(spread))
	return &changed
}

// traced returns the body for a node of the engine. It takes the captured values last.
func (b body) traced(c *call) graph.Body {
	return func(in []*value) []*value {
		out, err := b.graph.Call(c.outer.Env, in)
		if err != nil {
			return []*value{graph.Carry(err)}
		}
		return out
	}
}

// fitsNode reports whether it is worth trying the call as a node of the engine.
//
// Work on constants alone stays readable if it is applied directly. A node may compute
// what is the same on every trip only once, and its gradient computes each trip again,
// so it cannot hold random numbers.
func (b body) fitsNode(c *call) bool {
	operands := slices.DeleteFunc(slices.Concat(c.in, c.captured), func(v *value) bool { return v == nil })
	staging := must(graph.StagingOf(operands))
	varies := slices.ContainsFunc(operands, func(v *value) bool { return !v.Constant() })
	return staging.Planned && staging.Loops != graph.UnrollShort &&
		varies && !b.draws && !slices.ContainsFunc(operands, isSequence)
}

// ready prepares to run the body so many times. If that is too many to unroll, it
// reads the operands, which waits for their data, and reports that it has.
func (b body) ready(c *call, trips int) bool {
	long := trips > maxUnrolled/max(b.nodes, 1)
	if long {
		c.in, c.captured = mapped(c.in, withData), mapped(c.captured, withData)
	}
	return long
}

// withData returns a value, which may be nil, as one that no plan is tracing.
func withData(v *value) *value {
	if v == nil {
		return nil
	}
	if list, is := v.Items(); is {
		return graph.Sequence(mapped(list, withData))
	}
	if v.Static() {
		return checked(v.Evaluate())
	}
	// What follows from sizes could be read now, but then each plan would keep the results.
	if v.Staged() {
		check(graph.ErrNeedsData)
	}
	return v
}

// gather appends one trip's values to the lists of all trips.
func gather(lists [][]*value, values []*value) {
	for i, v := range values {
		require(!isSequence(v), fault.DType, "the body gives a sequence where a tensor is needed")
		lists[i] = append(lists[i], v)
		admitValues(len(lists[i]), v.Bytes())
	}
}

// stacks joins what the trips gave for the last outputs of the body, along a new first
// axis. Without trips, only the declared type of an output tells its shape.
func (b body) stacks(scans [][]*value) []*value {
	out := make([]*value, len(scans))
	for i, trips := range scans {
		if len(trips) > 0 {
			out[i] = checked(op.Stack.Of(trips, 0))
			continue
		}
		output := len(b.graph.Outputs) - len(scans) + i
		t := b.outputType(output)
		require(t.DType != dtype.Invalid, fault.DType,
			"there is no trip, and the body does not declare the type of output %d", output)
		out[i] = zeros(t.DType, append([]int{0}, mapped(t.Shape, func(size int) int { return max(size, 0) })...)...)
	}
	return out
}
