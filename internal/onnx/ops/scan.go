package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Scan", 8, "int?, _... -> _?...", batchedScan)
	define("Scan", 9, "_... -> _?...", func(n *Node) kernels {
		s := readScan(n, len(n.Inputs), "scan_input_directions")
		return func(c *call) []*value { return s.over(c, c.in) }
	})
}

// scanner runs a body over slices of its inputs, and carries states from one to the next.
type scanner struct {
	body
	states                           int
	inAxes, inBack, outAxes, outBack []int
}

func readScan(n *Node, inputs int, directions string) scanner {
	scanned, outputs := n.int("num_scan_inputs", 0), len(n.Proto.Outputs)
	states := inputs - scanned
	require(scanned > 0 && states >= 0 && states <= outputs,
		fault.Format, "num_scan_inputs = %d does not suit %d inputs and %d outputs", scanned, inputs, outputs)
	each := func(name string, count int) []int {
		list := either(n.given(name), n.ints(name), make([]int, count))
		require(len(list) == count, fault.Format, "%s %v must have %d entries", name, list, count)
		return list
	}
	return scanner{
		n.body("body", inputs, outputs), states, each("scan_input_axes", scanned), each(directions, scanned),
		each("scan_output_axes", outputs-states), each("scan_output_directions", outputs-states),
	}
}

func (s scanner) over(c *call, in []*value) []*value {
	state, sliced := in[:s.states], make([]*value, len(s.inAxes))
	for i, x := range in[s.states:] {
		sliced[i] = reversedIf(s.inBack[i] != 0, checked(op.MoveAxis.Of(x, axisOf(x, s.inAxes[i]), 0)))
		first, length := sliced[0].Shape()[0], sliced[i].Shape()[0]
		require(length == first, fault.Shape, "the scanned inputs have lengths %d and %d", first, length)
	}
	out := s.sweep(c, state, sliced)
	for i, y := range out[s.states:] {
		out[s.states+i] = op.MoveAxis.Of(reversedIf(s.outBack[i] != 0, y), 0, s.outAxes[i])
	}
	return out
}

func reversedIf(reversed bool, x *value) *value {
	if reversed {
		return checked(op.Flip.Of(x, 0))
	}
	return x
}

// sweep returns the last states, and the scan outputs along their first axis.
func (s scanner) sweep(c *call, state, sliced []*value) []*value {
	length := sliced[0].Shape()[0]
	// Without steps, a trace of the body knows more of its outputs than their declarations do.
	if length == 0 || length > 1 && s.fitsNode(c) {
		sweep := op.Sweep{Carry: state, Sliced: sliced, Fixed: s.captured(c)}
		if out, err := op.Scan(c.outer.Env, sweep, s.traced(c)); err == nil {
			return out
		}
	}
	if s.ready(c, length) {
		state, sliced = mapped(state, withData), mapped(sliced, withData)
	}
	scans := make([][]*value, len(s.outAxes))
	for step := range length {
		rows := mapped(sliced, func(x *value) *value { return pick(x, 0, step) })
		out := s.run(s.onTrip(c, step), slices.Concat(state, rows))
		state = out[:s.states]
		gather(scans, out[s.states:])
	}
	return slices.Concat(state, s.stacks(scans))
}

// batchedScan is the form of opset 8, in which every operand has a batch axis
// first and each sequence may have its own length.
func batchedScan(n *Node) kernels {
	s := readScan(n, len(n.Inputs)-1, "directions")
	return func(c *call) []*value {
		dims, lengths := ranked(c.in[len(c.in)-1], "a scanned input", 2, shape.MaxRank), ints(c.in[0])
		require(lengths == nil || len(lengths) == dims[0],
			fault.Shape, "there are %d lengths for a batch of %d", len(lengths), dims[0])
		s.ready(c, dims[0]*max(dims[1], 1))
		results := make([][]*value, len(n.Proto.Outputs))
		for b := range dims[0] {
			in, length := mapped(c.in[1:], func(x *value) *value { return pick(x, 0, b) }), dims[1]
			if lengths != nil {
				length = lengths[b]
				require(length >= 0 && length <= dims[1],
					fault.Index, "the length %d is out of range for %v", length, dims)
			}
			for i := s.states; i < len(in); i++ {
				in[i] = checked(op.Narrow(in[i], 0, 0, length))
			}
			out := s.over(s.onTrip(c, b), in)
			for i := s.states; i < len(out); i++ {
				out[i] = checked(pad(checked(out[i]), []int{0, dims[1] - length}, []int{0}, "constant", nil))
			}
			gather(results, out)
		}
		return mapped(results, func(batch []*value) *value { return op.Stack.Of(batch, 0) })
	}
}
