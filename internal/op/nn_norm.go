package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The normalisations. They compute half floats in float32, and their results
// have the float type of x whatever those of the other operands are.
var LayerNorm, RMSNorm, BatchNorm, BatchMoments, GroupNorm graph.Op

func init() {
	x, weight, bias := graph.Tensor("x"), graph.Tensor("weight").Or(nil), graph.Tensor("bias").Or(nil)
	axis, eps := graph.Ints("axis").Or(-1), graph.Float("eps").Or(1e-5)
	define(&LayerNorm, definition{
		Name: "layer_norm", Fused: true, Doc: "x with mean 0 and variance 1 over axes, times weight, plus bias.",
		Params: params(x, weight, bias, axis, eps), Types: dtype.Numeric,
		Compose: func(c *call) *value {
			return affine(c, standardized(widened(c.In[0]), c.Ints("axis"), c.Float("eps")), stretchable)
		},
	})
	define(&RMSNorm, definition{
		Name: "rms_norm", Fused: true, Doc: "x divided by its root mean square over axes, times weight, plus bias.",
		Params: params(x, weight, bias, axis, eps), Types: dtype.Numeric,
		Compose: func(c *call) *value {
			return affine(c, unitPower(widened(c.In[0]), c.Ints("axis"), c.Float("eps")), stretchable)
		},
	})
	define(&BatchNorm, definition{
		Name: "batch_norm", Fused: true,
		Doc:    "x less mean, over the root of variance, times weight, plus bias: vectors along axis 1 of x.",
		Params: params(x, graph.Tensor("mean"), graph.Tensor("variance"), weight, bias, eps),
		Types:  dtype.Numeric, Compose: batchNorm,
	})
	define(&BatchMoments, definition{
		Name: "batch_moments", Fused: true,
		Doc:    "The mean and the population variance of each channel of x [batch, channels, ...].",
		Params: params(x),
		Types:  dtype.Numeric, ComposeAll: batchMoments, Results: []graph.Type{graph.Unknown, graph.Unknown},
	})
	defineSized(&GroupNorm, definition{
		Name: "group_norm", Fused: true,
		Doc: "x [batch, channels, ...] with mean 0 and variance 1 in each group of channels, " +
			"times weight, plus bias.",
		Params: params(x, graph.Int("groups"), weight, bias, eps), Types: dtype.Numeric,
		Infer: groupNormType,
	}, groupNorm)
}

func unitPower(x *value, axes []int, eps float64) *value {
	scale := Rsqrt.Of(Add.Of(Mean.Of(Square.Of(x), axes, true), eps))
	return steered(unitPowerRule, Mul.Of(x, scale), x, scale, axes)
}

// unitPowerRule applies the scale once. Op by op it would be cubed, and might vanish.
var unitPowerRule = gradientRule("rms_norm", func(c *call, y, g *value) []*value {
	return []*value{Mul.Of(lessProduct(y, Mean.Of(Mul.Of(g, y), c.Ints("axis"), true), g), c.Tensor("scale"))}
}, graph.Tensor("x"), graph.Tensor("scale"), graph.Ints("axis"))

// batchNormRule centres x before it sums, so a large mean costs no accuracy.
var batchNormRule = gradientRule("batch_norm", func(c *call, _, g *value) []*value {
	x, mean, scale := c.Tensor("x"), c.Tensor("mean"), c.Tensor("scale")
	partials := []*value{Mul.Of(g, scale), Neg.Of(Mul.Of(fit(g, mean), scale)), Mul.Of(g, Sub.Of(x, mean)), g}
	return partials[:len(c.In)-1]
}, graph.Tensor("x"), graph.Tensor("mean"), graph.Tensor("scale"), graph.Tensor("bias").Or(nil))

// standardized centres x before it squares it, so a large mean costs no accuracy.
func standardized(x *value, axes []int, eps float64) *value {
	return unitPower(Sub.Of(x, Mean.Of(x, axes, true)), axes, eps)
}

// stretchable returns v in type t, if it broadcasts to the shape of x.
func stretchable(name string, v, x *value, t dtype.Type) *value {
	if err := shape.CheckStretch(v.Shape(), x.Shape()); err != nil {
		return graph.Failf(fault.Shape, "the %s does not fit: %w", name, err)
	}
	return As(v, t)
}

// affine applies a call's weight and bias to y, once align has readied them.
func affine(c *call, y *value, align func(name string, v, x *value, t dtype.Type) *value) *value {
	if weight := c.Tensor("weight"); weight != nil {
		y = Mul.Of(y, align("weight", weight, y, y.DType()))
	}
	if bias := c.Tensor("bias"); bias != nil {
		y = Add.Of(y, align("bias", bias, y, y.DType()))
	}
	return As(y, c.In[0].DType().Partner())
}

// batchNorm gathers the parameters into one scale and one shift, which fold to
// constants when the parameters are.
func batchNorm(c *call) *value {
	x := widened(c.In[0])
	vector := func(name string) *value { return perChannel(name, c.Tensor(name), x, x.DType()) }
	scale := Rsqrt.Of(Add.Of(vector("variance"), c.Float("eps")))
	if c.Tensor("weight") != nil {
		scale = Mul.Of(scale, vector("weight"))
	}
	mean := vector("mean")
	shift, operands := Neg.Of(Mul.Of(mean, scale)), []any{x, mean, scale}
	if c.Tensor("bias") != nil {
		bias := vector("bias")
		shift, operands = Add.Of(shift, bias), append(operands, bias)
	}
	return As(steered(batchNormRule, Add.Of(Mul.Of(x, scale), shift), operands...), c.In[0].DType().Partner())
}

func batchMoments(c *call) []*value {
	x, t := widened(c.In[0]), c.In[0].DType().Partner()
	if err := checkChannels("", nil, x.Shape()); err != nil {
		return []*value{graph.Carry(err)}
	}
	others := slices.Delete(shape.Iota(x.Rank()), 1, 2)
	mean := Mean.Of(x, others, true)
	return []*value{As(Squeeze.Of(mean, others), t), As(Mean.Of(Square.Of(Sub.Of(x, mean)), others), t)}
}

func groupNormType(c *call) (graph.Type, error) {
	dims, groups := c.In[0].Shape(), c.Int("groups")
	err := cmp.Or(checkChannels("weight", c.Tensor("weight"), dims), checkChannels("bias", c.Tensor("bias"), dims))
	if err == nil && (groups < 1 || dims[1] >= 0 && dims[1]%groups != 0) {
		err = fault.New(fault.Shape, "the channels of %s do not divide into %d groups", shape.Format(dims), groups)
	}
	return graph.Type{DType: c.In[0].DType().Partner(), Shape: dims}, err
}

func groupNorm(c *call, result graph.Type) *value {
	dims, groups := result.Shape, c.Int("groups")
	grouped := Reshape.Of(widened(c.In[0]), []int{dims[0], groups, shape.Size(dims[1:]) / groups})
	return affine(c, Reshape.Of(standardized(grouped, []int{2}, c.Float("eps")), dims), perChannel)
}
