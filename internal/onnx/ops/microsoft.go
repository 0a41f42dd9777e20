package ops

import (
	"cmp"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// microsoft prefixes the operators that ONNX Runtime's optimisers write.
const microsoft = "com.microsoft:"

func init() {
	define(microsoft+"Gelu", 1, "F -> F", plain(func(c *call) *value { return op.Gelu.Of(c.in[0]) }))
	define(microsoft+"BiasGelu", 1, "F, F -> F", plain(func(c *call) *value {
		return op.Gelu.Of(plus(c.in[0], c.in[1]))
	}))
	define(microsoft+"FastGelu", 1, "F, F? -> F", plain(func(c *call) *value {
		return op.GeluTanh.Of(plus(c.in[0], c.in[1]))
	}))
	activation(microsoft+"QuickGelu", 1, swish, floatAttribute{"alpha", 1.702})
	defineFusedProducts()
	defineFusedNorms()
}

// plus adds a term that may be nil, and may not make x larger.
func plus(x, term *value) *value {
	if term == nil {
		return x
	}
	check(shape.CheckStretch(term.Shape(), checked(x).Shape()))
	return op.Add.Of(x, term)
}

func defineFusedProducts() {
	define(microsoft+"FusedMatMul", 1, "F, F -> F", func(n *Node) kernel {
		alpha := n.float("alpha", 1)
		factor := func(name string) func(x *value) *value {
			batchInside, transposed := n.flag("transBatch"+name, false), n.flag("trans"+name, false)
			return func(x *value) *value {
				if batchInside {
					x = op.MoveAxis.Of(x, 0, -2)
				}
				if transposed && x.Rank() > 1 {
					x = op.MatrixTranspose.Of(x)
				}
				return x
			}
		}
		left, right := factor("A"), factor("B")
		return func(c *call) *value { return scaled(op.MatMul.Of(left(c.in[0]), right(c.in[1])), alpha) }
	})
	define(microsoft+"FusedGemm", 1, "F, F, F? -> F", func(n *Node) kernel {
		gemm, name := must(Lookup(Name{Type: "Gemm"}, 13)).build(n), n.text("activation", "")
		// The attributes are those of the activation's own operator, behind a prefix.
		attributes := []string{"activation_alpha", either(name == "Selu", "activation_gamma", "activation_beta")}
		n.ignore("activation_alpha", "activation_beta", "activation_gamma") // Those that it does not have.
		var parameters []float32
		for i, otherwise := range namedFunctions[strings.ToLower(name)].defaults {
			parameters = append(parameters, float32(n.float(attributes[i], otherwise)))
		}
		activate := namedFunction(n, name, parameters)
		return func(c *call) *value { return activate(gemm(c)[0]) }
	})
	define(microsoft+"FusedConv", 1, "F, F, F?, F? -> F", func(n *Node) kernel {
		convolve, activate := convolution(n), namedFunction(n, n.text("activation", ""), n.floats("activation_params"))
		return func(c *call) *value { return activate(plus(convolve(c.in[0], c.in[1], c.in[2]), c.in[3])) }
	})
	define(microsoft+"MatMulIntegerToFloat", 1, "I, J, F, F, I?, J?, F? -> F", plain(func(c *call) *value {
		return plus(scaledProduct(c.in[0], c.in[2], c.in[4], c.in[1], c.in[3], c.in[5]), c.in[6])
	}))
	define(microsoft+"DynamicQuantizeMatMul", 1, "F, I, F, I?, F? -> F", plain(func(c *call) *value {
		a := quantizeToRange(c.in[0])
		return plus(scaledProduct(a[0], a[1], a[2], c.in[1], c.in[2], c.in[3]), c.in[4])
	}))
}

// scaledProduct returns the product of quantised matrices as floats.
func scaledProduct(a, aScale, aZero, b, bScale, bZero *value) *value {
	return op.Mul.Of(op.As(integerProduct(a, aZero, b, bZero), aScale.DType()),
		op.Mul.Of(perRow(aScale), perColumn(bScale)))
}

// inverseRoot returns 1 over the root mean square of x, which a norm multiplies by.
func inverseRoot(x *value, axes []int, epsilon float64) *value {
	return op.Rsqrt.Of(op.Add.Of(op.Mean.Of(op.Square.Of(x), axes, true), epsilon))
}

func defineFusedNorms() {
	// ONNX Runtime puts this operator of its own in the default domain.
	define("SimplifiedLayerNormalization", 1, "F, G -> G, _?", func(n *Node) kernels {
		axis, epsilon, stash := n.int("axis", -1), n.float("epsilon", 1e-5), stashType(n)
		n.gives(1, stash)
		return func(c *call) []*value {
			x, axes := stashed(c.in[0], stash), axesFrom(c.in[0], axis)
			return []*value{op.RMSNorm.Of(x, c.in[1], nil, axes, epsilon), inverseRoot(x, axes, epsilon)}
		}
	})
	skipping := func(norm *graph.Op, biasAt int) func(n *Node) kernels {
		return func(n *Node) kernels {
			epsilon := n.float("epsilon", 1e-12)
			n.gives(1, dtype.Float32)
			n.gives(2, dtype.Float32)
			return func(c *call) []*value {
				sum := plus(plus(c.in[0], c.in[1]), c.in[biasAt])
				y := norm.Of(sum, c.in[2], optional(either(biasAt == 3, nil, c.in[3])), -1, epsilon)
				if !n.wants(1) && !n.wants(2) {
					return []*value{y, nil, nil, sum}
				}
				mean := op.Mean.Of(sum, -1, true)
				centred := either(norm == &op.LayerNorm, op.Sub.Of(sum, mean), sum)
				return []*value{y, mean, inverseRoot(centred, []int{-1}, epsilon), sum}
			}
		}
	}
	define(microsoft+"SkipLayerNormalization", 1, "F, F, F, F?, F? -> F, _?, _?, F?", skipping(&op.LayerNorm, 4))
	define(microsoft+"SkipSimplifiedLayerNormalization", 1, "F, F, F, F? -> F, _?, _?, F?", skipping(&op.RMSNorm, 3))
	define(microsoft+"EmbedLayerNormalization", 1, "int, int?, F, F, F?, F, F, int?, int? -> F, int32?, F?", embedding)
}

// embedding sums the rows for words, positions and segments, and normalises that.
func embedding(n *Node) kernels {
	n.ignore("mask_index_type") // It says whether the second output is used.
	epsilon := n.float("epsilon", 1e-12)
	require(n.has(1) == n.has(4), fault.Format, "segment_ids and segment_embedding must be given together")
	return func(c *call) []*value {
		dims := ranked(c.in[0], "input_ids", 2, 2)
		positions := cmp.Or(c.in[8], graph.Iota(c.in[0], dims[1]))
		lengths := zeros(dtype.Int32, dims[0])
		sum := plus(lookUp(c.in[2], c.in[0]), lookUp(c.in[3], positions))
		if n.has(1) {
			sum = plus(sum, lookUp(c.in[4], c.in[1]))
		}
		if n.has(7) {
			lengths = op.Sum.Of(op.Equal.Of(sizedOr(c.in[7], "the mask", dtype.Int32, dims...), 1), 1)
		}
		return []*value{op.LayerNorm.Of(sum, c.in[5], c.in[6], -1, epsilon), lengths, sum}
	}
}
