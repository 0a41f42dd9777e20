package ops

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("RNN", 1, "F, F, F, F?, int?, F? -> F?, F?", func(n *Node) kernels {
		return recurrent(n, 1, 1, []string{"Tanh"}, func(d direction) cell {
			back := transpose(d.recurrence, 1, 0)
			return cell{d.project(d.bias(1)), func(x *value, state []*value) []*value {
				return []*value{d.gate(0, op.Add.Of(op.MatMul.Of(state[0], back), x))}
			}}
		})
	})
	define("GRU", 1, "F, F, F, F?, int?, F? -> F?, F?", func(n *Node) kernels {
		linearFirst := n.flag("linear_before_reset", false)
		return recurrent(n, 3, 1, []string{"Sigmoid", "Tanh"}, either(linearFirst, gruResetAfter, gruResetBefore))
	})
	define("LSTM", 1, "F, F, F, F?, int?, F?, F?, F? -> F?, F?, F?", func(n *Node) kernels {
		coupled := n.flag("input_forget", false)
		return recurrent(n, 4, 2, []string{"Sigmoid", "Tanh", "Tanh"}, func(d direction) cell {
			return lstm(d, coupled)
		})
	})
	define(microsoft+"DynamicQuantizeLSTM", 1, "F, I, I, F?, int?, F?, F?, F?, F, I, F, I -> F?, F?, F?", quantizedLSTM)
}

// quantizedLSTM has weights in bytes, with their gates on the last axis. It rounds what it multiplies
// them by to bytes as well: the whole input at once, and the state in each step.
func quantizedLSTM(n *Node) kernels {
	const scales = 8 // The position of W's scale, which its zero point, R's scale and R's zero point follow.
	coupled := n.flag("input_forget", false)
	run := recurrent(n, 4, 2, []string{"Sigmoid", "Tanh", "Tanh"}, func(d direction) cell {
		times := func(weights *value, at int) func(*value) *value {
			scale, zero := pick(d.call.in[at], 0, d.way), pick(d.call.in[at+1], 0, d.way)
			return func(x *value) *value {
				a := quantizeToRange(x)
				return scaledProduct(a[0], a[1], a[2], transpose(weights, 1, 0), scale, zero)
			}
		}
		return lstmBy(d, coupled, op.Add.Of(times(d.weights, scales)(d.x), d.bias(4)), times(d.recurrence, scales+2))
	})
	return func(c *call) []*value {
		in := slices.Clone(c.in)
		in[1], in[2] = checked(op.MatrixTranspose.Of(in[1])), checked(op.MatrixTranspose.Of(in[2]))
		return run(c.on(in...))
	}
}

// cell is a recurrence.
type cell struct {
	inputs *value // [steps, batch, gates*hidden]
	// advance gives the next states, of which the first is the output, for one step's inputs.
	advance func(x *value, state []*value) []*value
}

// direction is the operands of one pass over the sequence. Whatever a cell makes
// of the weights is ops on constants, which are folded and packed once.
type direction struct {
	x                                      *value // [steps, batch, features]
	weights, recurrence, biases, peepholes *value
	call                                   *call
	way, hidden                            int
	clip                                   float64
	functions                              []func(*value) *value
}

// blocks returns the part of the last axis that belongs to some adjacent gates.
func (d direction) blocks(x *value, first, count int) *value {
	return op.Narrow(x, checked(x).Rank()-1, first*d.hidden, (first+count)*d.hidden)
}

// bias returns the sum of the input's and the recurrence's bias for the first gates.
func (d direction) bias(gates int) *value {
	return op.Add.Of(d.blocks(pick(d.biases, 0, 0), 0, gates), d.blocks(pick(d.biases, 0, 1), 0, gates))
}

// project returns what the input adds to the gates, for all steps in one product.
func (d direction) project(bias *value) *value {
	return op.Add.Of(op.MatMul.Of(d.x, transpose(d.weights, 1, 0)), bias)
}

// gate applies activation i to a clipped sum.
func (d direction) gate(i int, x *value) *value {
	if d.clip > 0 {
		x = op.Clip.Of(x, -d.clip, d.clip)
	}
	return d.functions[i](x)
}

func lstm(d direction, coupled bool) cell {
	back := transpose(d.recurrence, 1, 0)
	return lstmBy(d, coupled, d.project(d.bias(4)), func(h *value) *value { return op.MatMul.Of(h, back) })
}

// lstmBy returns a cell, given what the inputs add to the gates, and what the state does.
func lstmBy(d direction, coupled bool, inputs *value, recur func(h *value) *value) cell {
	return cell{inputs, func(x *value, state []*value) []*value {
		sums := op.Add.Of(recur(state[0]), x)
		opening := func(i int, memory *value) *value {
			sum := d.blocks(sums, i, 1)
			if d.peepholes != nil {
				sum = op.Add.Of(sum, op.Mul.Of(d.blocks(d.peepholes, i, 1), memory))
			}
			return d.gate(0, sum)
		}
		input := opening(0, state[1])
		forget := either(coupled, op.Sub.Of(1, input), opening(2, state[1]))
		memory := op.Add.Of(op.Mul.Of(forget, state[1]), op.Mul.Of(input, d.gate(1, d.blocks(sums, 3, 1))))
		return []*value{op.Mul.Of(opening(1, memory), d.functions[2](memory)), memory}
	}}
}

// gru returns a cell, given what the state adds to the update and reset gates,
// and what it adds to the candidate once the reset gate is known.
func gru(d direction, bias *value, recur func(h *value) (gates *value, candidate func(reset *value) *value)) cell {
	return cell{d.project(bias), func(x *value, state []*value) []*value {
		h := state[0]
		gates, candidate := recur(h)
		opening := func(i int) *value { return d.gate(0, op.Add.Of(d.blocks(gates, i, 1), d.blocks(x, i, 1))) }
		fresh := d.gate(1, op.Add.Of(candidate(opening(1)), d.blocks(x, 2, 1)))
		return []*value{op.Add.Of(fresh, op.Mul.Of(opening(0), op.Sub.Of(h, fresh)))}
	}}
}

func gruResetBefore(d direction) cell {
	back := transpose(d.recurrence, 1, 0)
	toGates, toCandidate := d.blocks(back, 0, 2), d.blocks(back, 2, 1)
	return gru(d, d.bias(3), func(h *value) (*value, func(*value) *value) {
		return op.MatMul.Of(h, toGates), func(reset *value) *value {
			return op.MatMul.Of(op.Mul.Of(reset, h), toCandidate)
		}
	})
}

func gruResetAfter(d direction) cell {
	back := transpose(d.recurrence, 1, 0)
	outer, inner := d.blocks(pick(d.biases, 0, 0), 2, 1), d.blocks(pick(d.biases, 0, 1), 2, 1)
	return gru(d, op.Concat.Of([]*value{d.bias(2), outer}), func(h *value) (*value, func(*value) *value) {
		sums := op.MatMul.Of(h, back)
		return sums, func(reset *value) *value { return op.Mul.Of(reset, op.Add.Of(d.blocks(sums, 2, 1), inner)) }
	})
}

// recurrent is what the recurrent operators share. Each direction is one scan, whose
// step is a small product and a fused loop or two.
func recurrent(n *Node, gates, states int, defaults []string, newCell func(direction) cell) kernels {
	n.ignore("output_sequence") // Before opset 7 it repeats whether Y is wanted.
	way := n.choice("direction", "forward", "reverse", "bidirectional")
	ways := either(way == "bidirectional", 2, 1)
	batchFirst, declared, clip := n.flag("layout", false), n.int("hidden_size", 0), n.float("clip", 0)
	functions := gateFunctions(n, slices.Repeat(defaults, ways))
	swapped := func(x *value) *value {
		if batchFirst {
			return checked(op.SwapAxes.Of(x, 0, 1))
		}
		return x
	}
	return func(c *call) []*value {
		dims, hidden := ranked(swapped(c.in[0]), "X", 3, 3), ranked(c.in[2], "R", 3, 3)[2]
		require(declared == 0 || declared == hidden,
			fault.Shape, "hidden_size is %d, and R has shape %v", declared, c.in[2].Shape())
		operand := func(i int, name string, dims ...int) *value {
			v := sizedOr(c.in[i], name, c.in[0].DType(), dims...)
			if x, _ := c.in[0].Data(); x.Remote != nil && !v.Traced() {
				return checked(v.To(c.in[0].Device())) // Otherwise each step would upload it.
			}
			return v
		}
		weights, recurrence := operand(1, "W", ways, gates*hidden, dims[2]), operand(2, "R", ways, gates*hidden, hidden)
		biases := reshape(operand(3, "B", ways, 2*gates*hidden), ways, 2, gates*hidden)
		lengths := sequenceLengths(c.in[4], dims[0], dims[1])
		stateDims := either(batchFirst, []int{dims[1], ways, hidden}, []int{ways, dims[1], hidden})

		results := make([][]*value, 1+states)
		for w := range ways {
			d := direction{
				x: swapped(c.in[0]), weights: pick(weights, 0, w), recurrence: pick(recurrence, 0, w),
				biases: pick(biases, 0, w), call: c, way: w,
				hidden: hidden, clip: clip, functions: functions[w*len(defaults):],
			}
			if n.has(7) {
				d.peepholes = pick(operand(7, "P", ways, 3*hidden), 0, w)
			}
			state := make([]*value, states)
			for i := range state {
				state[i] = pick(swapped(operand(5+i, "an initial state", stateDims...)), 0, w)
			}
			for i, y := range newCell(d).scan(c, state, lengths, w == 1 || way == "reverse", n.wants(0)) {
				results[i] = append(results[i], y)
			}
		}
		out := make([]*value, len(results))
		for i, perWay := range results {
			if !n.wants(i) {
				continue
			}
			out[i] = stacked(perWay, -3)
			if batchFirst {
				out[i] = op.MoveAxis.Of(out[i], -2, 0)
			}
		}
		return out
	}
}

// stacked is op.Stack that makes no copy of a single tensor.
func stacked(list []*value, axis int) *value {
	if len(list) == 1 {
		return checked(op.ExpandDims.Of(list[0], axis))
	}
	return checked(op.Stack.Of(list, axis))
}

// sizedOr returns an operand that must have these sizes, or zeros if it is left out.
func sizedOr(x *value, name string, t dtype.Type, dims ...int) *value {
	if x == nil {
		return zeros(t, dims...)
	}
	require(slices.Equal(x.Shape(), dims), fault.Shape, "%s must have shape %v, and has %v", name, dims, x.Shape())
	return x
}

// sequenceLengths returns the lengths as a column, or nil if no sequence ends early.
func sequenceLengths(lengths *value, steps, batch int) *value {
	if lengths == nil {
		return nil
	}
	known, err := sizedOr(lengths, "sequence_lens", dtype.Int64, batch).Ints()
	if err == nil && !slices.ContainsFunc(known, func(n int) bool { return n != steps }) {
		return nil
	}
	// This checks their range without making the plan wait for them.
	return reshape(op.Resolved(fromStart(lengths, steps+1), steps+1), batch, 1)
}

// lookUp returns rows of a table, by indices that may not count from the end.
func lookUp(table, rows *value) *value {
	return checked(op.Take.Of(table, fromStart(rows, ranked(table, "a table", 1, shape.MaxRank)[0]), 0))
}

// fromStart puts negative indices out of the range of an axis of size n.
func fromStart(indices *value, n int) *value {
	indices = op.As(indices, dtype.Int64)
	return op.Where.Of(op.Less.Of(indices, 0), op.Sub.Of(indices, n), indices)
}

// scan returns the outputs of all steps, or nil unless they are kept, and then each
// final state. Past its length, a sequence keeps its state and gives zeros.
func (r cell) scan(c *call, start []*value, lengths *value, backward, keep bool) []*value {
	sweep, states := op.Sweep{Carry: start, Sliced: []*value{checked(r.inputs)}, Reverse: backward}, len(start)
	steps := r.inputs.Shape()[0]
	ragged := lengths != nil && steps > 0
	if ragged {
		times := graph.Iota(graph.Leading([]*value{r.inputs, lengths}), steps)
		sweep.Sliced = append(sweep.Sliced, op.Greater.Of(lengths, along(times, 0, 3)))
	}
	out := must(op.Scan(c.outer.Env, sweep, func(in []*value) []*value {
		next := r.advance(in[states], in[:states])
		output := next[0]
		if ragged {
			running := in[states+1]
			output = op.Where.Of(running, output, 0)
			for i := range next {
				next[i] = op.Where.Of(running, next[i], in[i])
			}
		}
		return either(keep, append(next, output), next)
	}))
	var outputs *value
	if keep {
		outputs = out[states]
	}
	last := out[:states]
	if ragged {
		last = mapped(last, func(s *value) *value { return op.Where.Of(op.Greater.Of(lengths, 0), s, 0) })
	}
	return append([]*value{outputs}, last...)
}

// gateFunctions reads the activations. Each takes the next alpha and beta only if it has a use for them.
func gateFunctions(n *Node, defaults []string) []func(*value) *value {
	names, pending := n.texts("activations"), [2][]float32{n.floats("activation_alpha"), n.floats("activation_beta")}
	if len(names) == 0 {
		names = defaults
	}
	require(len(names) >= len(defaults), fault.Format, "%d activations are needed, not %q", len(defaults), names)
	return mapped(names, func(name string) func(*value) *value {
		var given []float32
		for i, otherwise := range namedFunctions[strings.ToLower(name)].defaults {
			given = append(given, otherwise)
			if len(pending[i]) > 0 {
				given[i], pending[i] = pending[i][0], pending[i][1:]
			}
		}
		return namedFunction(n, name, given)
	})
}
