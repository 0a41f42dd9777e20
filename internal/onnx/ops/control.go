package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// An If is a node of the engine only if its branches are this small together. Both are
// then planned and packed, where otherwise only one that is taken would be.
const maxBranchNodes, maxBranchBytes = 64, 64 << 10

// maxCounted is the most trips for which a loop without scan outputs is a scan, which
// lists their numbers.
const maxCounted = 1 << 20

func init() {
	define("If", 1, "bool -> any?...", branch)
	define("Loop", 1, "int?, bool?, any?... -> any?...", loop)
	define("SequenceMap", 17, "any... -> seq?...", func(n *Node) kernels {
		b := n.body("body", len(n.Inputs), len(n.Proto.Outputs))
		return func(c *call) []*value {
			count := len(items(c.in[0]))
			b.ready(c, count)
			results := make([][]*value, len(n.Proto.Outputs))
			for i := range count {
				gather(results, b.run(b.onTrip(c, i), mapped(c.in, func(x *value) *value {
					if !isSequence(x) {
						return x
					}
					require(len(items(x)) == count,
						fault.Shape, "the sequences have lengths %d and %d", count, len(items(x)))
					return items(x)[i]
				})))
			}
			return mapped(results, graph.Sequence)
		}
	})
}

func branch(n *Node) kernels {
	count := len(n.Proto.Outputs)
	then, otherwise := n.body("then_branch", 0, count), n.body("else_branch", 0, count)
	for i := range count {
		if t := then.outputType(i).DType; t == otherwise.outputType(i).DType {
			n.gives(i, t)
		}
		n.Packings[i] = cmp.Or(then.outputPacking(i), otherwise.outputPacking(i))
	}
	large := func(captured []*value) bool {
		bytes := n.holds.bytes
		for _, v := range captured {
			if v.Static() {
				bytes += v.Bytes()
			}
		}
		return n.holds.nodes > maxBranchNodes || bytes > maxBranchBytes
	}
	n.decides = large(mapped(n.Captured, func(o Operand) *value { return o.Value }))
	then.graph.Extracted, otherwise.graph.Extracted = n.decides, n.decides
	return func(c *call) []*value {
		holds := scalar(c.in[0])
		if large(c.captured) || holds.Constant() || !then.fitsNode(c) || !otherwise.fitsNode(c) {
			return either(intOr(holds, 0) != 0, then, otherwise).run(c, nil)
		}
		split := len(then.captured(c))
		return must(op.Cond(holds, c.captured,
			func(in []*value) []*value { return then.traced(c)(in[:split]) },
			func(in []*value) []*value { return otherwise.traced(c)(in[split:]) }))
	}
}

// looper is a Loop. Its inputs are a count and a condition, which may both be left out,
// and the carried values.
type looper struct {
	body
	carried, scans int
}

func loop(n *Node) kernels {
	carried, count := max(len(n.Inputs)-2, 0), len(n.Proto.Outputs)
	require(count >= carried, fault.Format, "has %d outputs for %d carried values", count, carried)
	for i := range carried {
		require(n.has(2+i), fault.Format, "input %d is missing", 2+i)
		n.gives(i, n.inputType(2+i))
	}
	l := looper{n.body("body", 2+carried, 1+count), carried, count - carried}
	for i := range count {
		n.Packings[i] = cmp.Or(n.packing(2+i), l.outputPacking(1+i))
	}
	return func(c *call) []*value {
		if l.fitsNode(c) {
			for _, asNode := range []func(*call) ([]*value, error){l.asScan, l.asWhile} {
				if out, err := asNode(c); err == nil {
					return out
				}
			}
		}
		return l.tripByTrip(c)
	}
}

func (l looper) start(c *call) []*value { return c.in[2 : 2+l.carried] }

// inputs returns those of the body for a trip.
func (l looper) inputs(trip *value, rest []*value) []*value {
	in := append([]*value{trip, graph.From(true)}, rest...)
	for i, info := range l.proto.Inputs[:2] {
		// Some exporters declare the two scalars as vectors.
		if t := info.Type; t != nil && t.Tensor != nil && t.Tensor.Shape != nil && len(t.Tensor.Shape.Dims) == 1 {
			in[i] = reshape(in[i], 1)
		}
	}
	return in
}

// asScan is for a known count, and a condition that is known to stay true.
func (l looper) asScan(c *call) ([]*value, error) {
	count, conditional := c.in[0], c.in[1] != nil
	surely := func(holds *value) bool { return !conditional || holds.Constant() && intOr(holds, 0) != 0 }
	if count == nil || !count.Constant() || !surely(c.in[1]) {
		return nil, graph.ErrNeedsData
	}
	trips := intOr(count, 0)
	if trips <= 1 || trips > maxCounted && l.scans == 0 {
		return nil, graph.ErrNeedsData
	}
	numbers := graph.Iota(graph.Leading(slices.Concat(l.start(c), c.captured, []*value{count})), trips)
	sweep := op.Sweep{Carry: l.start(c), Sliced: []*value{numbers}, Fixed: l.captured(c)}
	return op.Scan(c.outer.Env, sweep, func(in []*value) []*value {
		out := l.traced(c)(l.inputs(in[l.carried], slices.Concat(in[:l.carried], in[l.carried+1:])))
		if out[0].Err() != nil || !surely(out[0]) {
			return []*value{graph.Carry(graph.ErrNeedsData)}
		}
		return out[1:]
	})
}

// asWhile is for a loop without scan outputs. It carries the number of the trip too.
func (l looper) asWhile(c *call) ([]*value, error) {
	count := c.in[0]
	if l.scans > 0 || count != nil && count.Constant() && intOr(count, 0) <= 1 {
		return nil, graph.ErrNeedsData
	}
	going := func(trip, holds *value) *value {
		if c.in[1] == nil {
			holds = graph.From(true)
		}
		holds = op.As(op.Reshape.Of(holds, []int{}), dtype.Bool)
		if count == nil {
			return holds
		}
		return op.And.Of(holds, op.Less.Of(trip, scalar(count)))
	}
	first := integer(0)
	carry := append([]*value{first}, l.start(c)...)
	out, err := op.While(c.outer.Env, going(first, c.in[1]), carry, l.captured(c), func(in []*value) []*value {
		out := l.traced(c)(l.inputs(in[0], in[1:]))
		next := op.Add.Of(in[0], 1)
		return append([]*value{either(out[0].Err() != nil, out[0], going(next, out[0])), next}, out[1:]...)
	})
	if err != nil {
		return nil, err
	}
	return out[1:], nil
}

func (l looper) tripByTrip(c *call) []*value {
	trips, going := intOr(c.in[0], math.MaxInt), intOr(c.in[1], 1) != 0
	l.ready(c, trips)
	state, scans := l.start(c), make([][]*value, l.scans)
	for trip := 0; trip < trips && going; trip++ {
		out := l.run(l.onTrip(c, trip), l.inputs(integer(trip), state))
		going, state = c.in[1] == nil || intOr(out[0], 0) != 0, out[1:1+l.carried]
		gather(scans, out[1+l.carried:])
	}
	return slices.Concat(state, l.stacks(scans))
}
