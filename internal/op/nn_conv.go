package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The convolutions, of x [batch, channels, space...]. A stride, a dilation or a
// padding is one number for all spatial axes or one for each. A padding may also
// list the width before each axis and then the width after each.
var Conv, ConvTranspose graph.Op

func convParams(others ...graph.Param) []graph.Param {
	return append(params(graph.Tensor("x"), graph.Tensor("weight"), graph.Tensor("bias").Or(nil),
		graph.Ints("stride").Or(1),
		graph.Ints("padding").Or(0), graph.Ints("dilation").Or(1), graph.Int("groups").Or(1)), others...)
}

func init() {
	define(&Conv, definition{
		Name: "conv", Fused: true, Synonyms: synonyms("convolution"),
		Doc: "The cross-correlation of x [batch, channels, space...] " +
			"with weight [outputs, channels/groups, window...], plus bias.",
		Params: convParams(), Types: dtype.Numeric, Compose: conv,
	})
	defineSized(&ConvTranspose, definition{
		Name: "conv_transpose", Fused: true,
		Doc: "The transpose of conv, with weight [channels, outputs/groups, window...]; " +
			"padding crops the result and output_padding extends it.",
		Params: convParams(graph.Ints("output_padding").Or(0)), Types: dtype.Numeric,
		Infer: transposedConvType,
	}, transposedConv)
}

// perSpatialAxis returns a list with an entry for each of n axes, none below least.
func perSpatialAxis(name string, list []int, n, least int) ([]int, error) {
	switch {
	case len(list) != 1 && len(list) != n:
		return nil, fault.New(fault.Argument, "the %s %v does not suit %d spatial axes", name, list, n)
	case slices.Min(list) < least || slices.Max(list) > shape.MaxElements:
		return nil, fault.New(fault.Argument, "the %s %v must be at least %d and not huge", name, list, least)
	}
	return slices.Repeat(list, n/len(list)), nil
}

// spatialWindow reads the padding and the dilation of a call on x [batch,
// channels, space...].
func spatialWindow(c *call, strides []int) (w device.Window, err error) {
	n := c.In[0].Rank() - 2
	if n < 1 {
		return w, fault.New(fault.Shape, "the input %s needs a batch axis, a channel axis and at least one more",
			shape.Format(c.In[0].Shape()))
	}
	before, after := c.Ints("padding"), c.Ints("padding")
	if len(before) == 2*n {
		before, after = before[:n], after[n:]
	}
	read := func(name string, list []int, least int) []int {
		if err == nil {
			list, err = perSpatialAxis(name, list, n, least)
		}
		return list
	}
	w.Strides, w.Dilations = read("stride", strides, 1), read("dilation", c.Ints("dilation"), 1)
	w.Before, w.After = read("padding", before, 0), read("padding", after, 0)
	return w, err
}

// floatResult returns the float type that the operands promote to.
func floatResult(operands ...*value) (dtype.Type, error) {
	t, err := inexactResult(operands...)
	if t.IsComplex() {
		err = fault.New(fault.DType, "real numbers are needed, not %s", t)
	}
	return t, err
}

// perChannel readies a vector, of type t, to broadcast along axis 1 of x.
func perChannel(name string, v, x *value, t dtype.Type) *value {
	if x.Err() != nil {
		return x
	}
	if err := checkChannels(name, v, x.Shape()); err != nil {
		return graph.Carry(err)
	}
	return ExpandDims.Of(As(v, t), shape.Iota(max(x.Rank()-1, 1))[1:])
}

// checkChannels returns an error unless v is absent, or has an entry for each
// position on axis 1 of dims.
func checkChannels(name string, v *value, dims []int) error {
	if len(dims) < 2 {
		return fault.New(fault.Shape, "the input %s needs a batch axis and a channel axis", shape.Format(dims))
	}
	if v == nil {
		return nil
	}
	if _, err := shape.Same(v.Shape(), dims[1:2]); err != nil {
		return fault.New(fault.Shape, "the %s is %s, and must be %s: one number for each channel",
			name, shape.Format(v.Shape()), shape.Format(dims[1:2]))
	}
	return nil
}

func conv(c *call) *value {
	t, err := floatResult(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	w, err := spatialWindow(c, c.Ints("stride"))
	if err != nil {
		return graph.Carry(err)
	}
	y := Correlate.Of(As(c.In[0], t.Wide()), As(c.In[1], t.Wide()),
		w.Strides, w.Dilations, w.Before, w.After, c.Int("groups"))
	if bias := c.Tensor("bias"); bias != nil {
		y = Add.Of(y, perChannel("bias", bias, y, t.Wide()))
	}
	return As(y, t)
}
