package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

// These are ONNX Runtime's operators on bytes. Each is a float operator between a dequantisation
// and a quantisation, which fuse with it, so that only bytes pass from one layer to the next.
func init() {
	for name, o := range map[string]func(args ...any) *value{"Add": op.Add.Of, "Mul": op.Mul.Of} {
		define(microsoft+"QLinear"+name, 1, "I, F, I?, I, F, I?, F, I? -> I", plain(func(c *call) *value {
			return c.quantizedBy(6, o(c.dequantized(0), c.dequantized(3)))
		}))
	}
	for _, name := range []string{"LeakyRelu", "Sigmoid", "Softmax", "AveragePool", "GlobalAveragePool"} {
		define(microsoft+"QLinear"+name, 1, "I, F, I?, F, I? -> I", func(n *Node) kernel {
			opset, channelsLast := 13, false
			switch name {
			case "Softmax":
				opset = n.int("opset", opset)
			case "AveragePool", "GlobalAveragePool":
				channelsLast = n.flag("channels_last", false)
			}
			inner := must(Lookup(Name{Type: name}, opset)).build(n)
			return func(c *call) *value {
				x := c.dequantized(0)
				if !channelsLast {
					return c.quantizedBy(3, inner(c.on(x))[0])
				}
				return c.quantizedBy(3, op.MoveAxis.Of(inner(c.on(checked(op.MoveAxis.Of(x, -1, 1))))[0], 1, -1))
			}
		})
	}
	define(microsoft+"QLinearReduceMean", 1, "I, F, I?, F, I? -> I", func(n *Node) kernel {
		inner := must(Lookup(Name{Type: "ReduceMean"}, 13))
		mean := inner.build(n.reading(1, 13))
		n.ignore("axes", "keepdims")
		return func(c *call) *value { return c.quantizedBy(3, mean(c.on(c.dequantized(0)))[0]) }
	})
	define(microsoft+"QLinearWhere", 1, "bool, I, F, I, I, F, I, F, I -> I", plain(func(c *call) *value {
		return c.quantizedBy(7, op.Where.Of(c.in[0], c.dequantized(1), c.dequantized(4)))
	}))
	define(microsoft+"QLinearConcat", 1, "F, I, _... -> I", func(n *Node) kernel {
		n.need("axis")
		require(len(n.Inputs)%3 == 2, fault.Format, "each tensor must come with a scale and a zero point")
		axis := n.int("axis", 0)
		return func(c *call) *value {
			var parts []*value
			for i := 2; i < len(c.in); i += 3 {
				parts = append(parts, op.As(c.quantizedBy(0, c.dequantized(i)), c.in[1].DType()))
			}
			return op.Concat.Of(parts, axis)
		}
	})
	define(microsoft+"QGemm", 1, "I, F, I, J, F, J?, int32?, F?, T? -> _", quantizedGemm)
	define(microsoft+"QEmbedLayerNormalization", 1,
		"int, int?, I, I, I?, I, I, int?, F, F, F?, F, F, I, I, I?, I, I -> F, int32?", func(n *Node) kernels {
			const tables, scales, zeros = 2, 8, 13
			embed := embedding(n)
			return func(c *call) []*value {
				in := slices.Clone(c.in[:scales])
				for i, x := range c.in[tables : scales-1] {
					if x != nil {
						in[tables+i] = dequantized(x, scalar(c.need(scales+i)), scalar(c.need(zeros+i)))
					}
				}
				return embed(c.on(append(in, nil)...))
			}
		})
}

// on returns the call with other inputs, for the kernel of another operator.
func (c *call) on(in ...*value) *call {
	other := *c
	other.in = append(in, make([]*value, max(0, len(c.in)-len(in)))...)
	return &other
}

// reading returns the node as one of an opset that has only its first inputs.
func (n *Node) reading(inputs, opset int) *Node {
	other := *n
	other.Inputs, other.Opset = n.Inputs[:inputs], opset
	return &other
}

// need returns an optional input that the others make necessary.
func (c *call) need(i int) *value {
	require(c.in[i] != nil, fault.Format, "input %d is missing", i)
	return c.in[i]
}

// scalarOrNil is [scalar] that passes nil on.
func scalarOrNil(v *value) *value {
	if v == nil {
		return nil
	}
	return scalar(v)
}

// dequantized returns input i as floats, by the scale and the zero point that follow it.
func (c *call) dequantized(i int) *value {
	requireBytes(c.in[i])
	require(c.in[i+1].DType().IsFloat(), fault.DType, "a scale is %s, and must be a float", c.in[i+1].DType())
	return dequantized(c.in[i], scalar(widened(c.in[i+1])), scalarOrNil(c.in[i+2]))
}

// quantizedBy returns x in steps of the scale that is input i, from the zero point that follows it.
func (c *call) quantizedBy(i int, x *value) *value {
	return stepsFrom(scalarOrNil(c.in[i+1]), op.Div.Of(x, scalar(c.in[i])))
}

func quantizedGemm(n *Node) kernel {
	alpha, transposed := n.float("alpha", 1), [2]bool{n.flag("transA", false), n.flag("transB", false)}
	require(n.has(7) == n.has(8), fault.Format, "y_scale and y_zero_point must be given together")
	n.gives(0, either(n.has(8), n.inputType(8), dtype.Float32))
	return func(c *call) *value {
		factors := [2]*value{c.in[0], c.in[3]}
		for i, x := range factors {
			if ranked(x, "a factor", 2, 2); transposed[i] {
				factors[i] = transpose(x, 1, 0)
			}
		}
		sums := plus(integerProduct(factors[0], scalar(c.in[2]), factors[1], c.in[5]), c.in[6])
		unit := op.Mul.Of(scaled(scalar(c.in[1]), alpha), perColumn(c.in[4]))
		check(shape.CheckStretch(unit.Shape(), checked(sums).Shape()))
		if !n.has(7) {
			return op.Mul.Of(op.As(sums, dtype.Float32), unit)
		}
		return op.As(requantized(sums, unit, scalar(c.in[7]), scalar(c.in[8])), c.in[8].DType())
	}
}
