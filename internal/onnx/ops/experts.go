package ops

import (
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define(microsoft+"MoE", 1, "F, F, F, F?, F, F?, F?, F? -> F", func(n *Node) kernel {
		return mixture(n, -1, [3]layerInputs{{2, -1, 3, -1}, {4, -1, 5, -1}, {6, -1, 7, -1}}, denseLayer)
	})
	define(microsoft+"QMoE", 1, "F, F, uint8, G, F?, uint8, G, F?, uint8?, G?, F?, uint8?, uint8?, uint8?, F? -> F",
		func(n *Node) kernel {
			n.choice("quant_type", "int")
			n.ignore("weights_prepacked") // ONNX Runtime reads the weights as they are on a CPU.
			m := blockMatrix{bits: n.bits("expert_weight_bits"), block: n.int("block_size", 0), int8: rounds(n)}
			require(n.has(8) == n.has(9), fault.Format, "fc3_experts_weights and fc3_scales must be given together")
			return mixture(n, 14, [3]layerInputs{{2, 3, 4, 11}, {5, 6, 7, 12}, {8, 9, 10, 13}}, m.layer)
		})
}

// layerInputs is the positions of the inputs for one layer of every expert, or -1.
type layerInputs struct{ weights, scales, bias, zeros int }

// layerOf returns x times one expert's weights, given its operands, of which the last two may be nil.
type layerOf func(x, weights, scales, zeros *value) *value

func denseLayer(x, weights, _, _ *value) *value {
	return op.MatMul.Of(x, op.MatrixTranspose.Of(widened(weights)))
}

// layer is a [layerOf]. Without blocks, each row of the weights is one.
func (m blockMatrix) layer(x, weights, scales, zeros *value) *value {
	depth := x.Shape()[1]
	m.rows, m.blocks = weights.Shape()[0], 1
	if scales.Rank() == 2 {
		m.blocks = max(scales.Shape()[1], 1)
	} else if zeros != nil {
		zeros = op.As(codesOf(zeros, "the zero points", m.bits, 1, m.rows), scales.DType())
	}
	m.int8 = m.int8 && scales.Rank() == 2
	m.block = either(scales.Rank() == 2 && m.block > 0, m.block, ceilDiv(depth, m.blocks))
	return m.times(x, m.floats(weights, scales, zeros))
}

// experts is the networks of a mixture. Each is a graph of its own, with its share of the
// weights as constants, so only those that get tokens are run, or ever packed.
type experts struct {
	inputs   [3]layerInputs
	multiply layerOf
	activate func(first, third *value) *value

	// operands has, by position, the inputs that are constants, which are then no operands of the node.
	operands []*value
	varying  []int // The positions of the others, which each graph takes after its tokens.
	graphs   sync.Map
}

func mixture(n *Node, routing int, inputs [3]layerInputs, multiply layerOf) kernel {
	chosen, normalize := n.int("k", 1), n.flag("normalize_routing_weights", false)
	if n.flag("use_sparse_mixer", false) {
		n.refuse("use_sparse_mixer is not supported")
	}
	e := &experts{inputs: inputs, multiply: multiply, activate: expertActivation(n, n.has(inputs[2].weights))}
	e.operands = make([]*value, len(n.signature.in))
	for i := 2; i < len(n.Inputs); i++ {
		switch v := n.Inputs[i].Value; {
		case v == nil || i == routing:
		case v.Constant():
			e.operands[i], n.Inputs[i] = v, Operand{}
		default:
			e.varying = append(e.varying, i)
		}
	}
	return func(c *call) *value {
		dims, count := ranked(c.in[0], "the input", 2, 3), ranked(c.in[1], "router_probs", 2, 2)[1]
		x := reshape(c.in[0], shape.Size(dims[:len(dims)-1]), dims[len(dims)-1])
		logits := sizedOr(c.in[1], "router_probs", x.DType(), x.Shape()[0], count)
		require(chosen > 0 && chosen <= count, fault.Shape, "k is %d, and there are %d experts", chosen, count)
		withData(logits)
		routes := checked(op.Narrow(op.ArgSort.Of(logits, 1, true), 1, 0, chosen))
		// QMoE normalises the shares that it computes itself, whatever the attribute says.
		shares, toOne := op.Softmax.Of(logits, 1), normalize || routing >= 0
		if routing >= 0 && c.in[routing] != nil {
			shares, toOne = sizedOr(c.in[routing], "router_weights", x.DType(), logits.Shape()...), normalize
		}
		if shares = op.TakeAlongAxis.Of(shares, routes, 1); toOne {
			shares = op.Div.Of(shares, op.Sum.Of(shares, 1, true))
		}
		results := reshape(e.run(c, x, ints(routes), count), x.Shape()[0], chosen, x.Shape()[1])
		return reshape(op.Sum.Of(op.Mul.Of(results, op.ExpandDims.Of(shares, 2)), 1), dims...)
	}
}

// run returns a row for each route, of which each token has equally many. A route names an expert.
func (e *experts) run(c *call, x *value, routes []int, count int) *value {
	if len(routes) == 0 {
		return x
	}
	each, byExpert := len(routes)/x.Shape()[0], make([][]int, count)
	for route, expert := range routes {
		byExpert[expert] = append(byExpert[expert], route)
	}
	var results []*value
	for expert, own := range byExpert {
		if len(own) > 0 {
			tokens := op.Take.Of(x, indices(mapped(own, func(route int) int { return route / each })), 0)
			in := append([]*value{tokens}, shape.Pick(c.in, e.varying)...)
			results = append(results, must(c.outer.Run(e.graph(expert), in))[0])
		}
	}
	return op.Take.Of(op.Concat.Of(results, 0), indices(op.Inverse(slices.Concat(byExpert...))), 0)
}

// graph returns the network of an expert.
func (e *experts) graph(expert int) *graph.Graph {
	if g, ok := e.graphs.Load(expert); ok {
		return g.(*graph.Graph)
	}
	trace := graph.Record()
	in, positions := []*value{trace.Input("tokens", graph.Unknown)}, slices.Clone(e.varying)
	for _, i := range e.varying {
		in = append(in, trace.Input(strconv.Itoa(i), graph.Unknown))
	}
	for i, v := range e.operands {
		if v != nil {
			in, positions = append(in, v), append(positions, i)
		}
	}
	network := &graph.Op{Name: "expert", Concrete: true, Results: []graph.Type{graph.Unknown}}
	network.Compose = func(c *graph.Call) *value {
		y, err := e.apply(c.In[0], func(position int) *value {
			if i := slices.Index(positions, position); i >= 0 {
				return pick(c.In[1+i], 0, expert)
			}
			return nil
		})
		if err != nil {
			return graph.Carry(err)
		}
		return y
	}
	y := trace.Add(graph.Call{Op: network, In: in}, "expert "+strconv.Itoa(expert))[0]
	g, _ := e.graphs.LoadOrStore(expert, must(trace.Finish([]graph.Port{{Value: y}})))
	return g.(*graph.Graph)
}

// apply computes a network, given its part of each input by that input's position.
func (e *experts) apply(x *value, operand func(position int) *value) (y *value, err error) {
	defer rescue(&err)
	layer := func(x *value, in layerInputs) *value {
		weights := operand(in.weights)
		if weights == nil {
			return nil
		}
		ranked(weights, "an expert's weights", 2, 2)
		return checked(plus(e.multiply(x, weights, operand(in.scales), operand(in.zeros)), operand(in.bias)))
	}
	y = layer(checked(e.activate(layer(x, e.inputs[0]), layer(x, e.inputs[2]))), e.inputs[1])
	return sizedOr(y, "an expert's result", x.DType(), x.Shape()...), nil
}

// expertActivation returns what an expert makes of its first layer, and of its third if it has one.
func expertActivation(n *Node, hasThird bool) func(first, third *value) *value {
	kind, fusion := n.choice("activation_type", "relu", "gelu", "silu", "identity", "swiglu"), n.int("swiglu_fusion", 0)
	alpha, beta := n.float("activation_alpha", 1), n.float("activation_beta", 0)
	limit := n.float("swiglu_limit", float32(math.Inf(1)))
	require(kind != "swiglu" || fusion == 0 && hasThird || (fusion == 1 || fusion == 2) && !hasThird,
		fault.Format, "swiglu needs either a third layer or a swiglu_fusion of 1 or 2")
	simple := map[string]*graph.Op{"relu": &op.Relu, "gelu": &op.GeluTanh, "silu": &op.Silu, "identity": graph.Identity}
	return func(gate, linear *value) *value {
		switch dims := gate.Shape(); {
		case kind != "swiglu" && linear == nil:
			return simple[kind].Of(gate)
		case kind != "swiglu":
			return op.Mul.Of(simple[kind].Of(gate), linear)
		case fusion == 1:
			pairs := reshape(gate, dims[0], dims[1]/2, 2)
			gate, linear = pick(pairs, 2, 0), pick(pairs, 2, 1)
		case fusion == 2:
			halves := reshape(gate, dims[0], 2, dims[1]/2)
			gate, linear = pick(halves, 1, 0), pick(halves, 1, 1)
		}
		opening := swish(op.Minimum.Of(gate, limit), alpha, 0)
		return op.Mul.Of(opening, op.Add.Of(op.Clip.Of(linear, -limit, limit), beta))
	}
}
