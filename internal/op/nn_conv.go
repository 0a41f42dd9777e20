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
		Name: "conv_transpose",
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
	t, err := graph.Promote(operands...)
	return t.Partner(), err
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

func transposedConvType(c *call) (graph.Type, error) {
	x, filters, groups := c.In[0].Shape(), c.In[1].Shape(), c.Int("groups")
	t, err := floatResult(c.In...)
	if err != nil {
		return graph.Type{}, err
	}
	w, err := spatialWindow(c, c.Ints("stride"))
	if err != nil {
		return graph.Type{}, err
	}
	extra, err := perSpatialAxis("output padding", c.Ints("output_padding"), len(w.Strides), 0)
	if err != nil {
		return graph.Type{}, err
	}
	if len(filters) != len(x) {
		return graph.Type{}, weightFault(c, fault.Shape, "both need the same rank")
	}
	if channels, ok := shape.Unify(x[1], filters[0]); !ok {
		return graph.Type{}, weightFault(c, fault.Shape, "the input has %d channels, and %d are needed",
			x[1], filters[0])
	} else if groups < 1 || channels >= 0 && channels%groups != 0 ||
		shape.CheckLimits([]int{groups, filters[1]}) != nil {
		return graph.Type{}, weightFault(c, fault.Shape, "the channels do not divide into %d groups", groups)
	}
	dims := []int{x[0], shape.Mul(filters[1], groups)}
	for i, stride := range w.Strides {
		n, size := x[2+i], filters[2+i]
		if n < 0 || size < 0 {
			dims = append(dims, shape.Unknown)
			continue
		}
		if shape.CheckLimits([]int{n, stride}) != nil || shape.CheckLimits([]int{size, w.Dilations[i]}) != nil {
			return graph.Type{}, weightFault(c, fault.Limit, "axis %d of the result is too long", 2+i)
		}
		length := (n-1)*stride + (size-1)*w.Dilations[i] + 1 + extra[i] - w.Before[i] - w.After[i]
		if min(n, size) == 0 || length < 0 {
			return graph.Type{}, weightFault(c, fault.Shape,
				"axis %d is empty, or its padding crops more than there is", 2+i)
		}
		dims = append(dims, length)
	}
	return graph.Type{DType: t, Shape: dims}, checkChannels("bias", c.Tensor("bias"), dims)
}

// transposedConv uses that the outputs of one phase, which lie a stride apart,
// are a plain convolution of x with some of the taps. One convolution computes
// every phase as a channel of its own, and the phases are then interleaved.
func transposedConv(c *call, result graph.Type) *value {
	if shape.Size(result.Shape) == 0 {
		return ZerosOf(result.DType, result.Shape)
	}
	w, _ := spatialWindow(c, c.Ints("stride"))
	x, n := c.In[0], len(w.Strides)
	filters, dilations := phaseFilters(c.In[1], w, c.Int("groups"))
	if filters.Err() != nil {
		return filters
	}
	var bias any
	if b := c.Tensor("bias"); b != nil {
		bias = Reshape.Of(BroadcastTo.Of(ExpandDims.Of(b, 1), []int{b.Shape()[0], shape.Size(w.Strides)}), -1)
	}
	padding, crop := make([]int, 2*n), make([]shape.Index, 2+n)
	for i, stride := range w.Strides {
		reach := (filters.Shape()[2+i] - 1) * dilations[i]
		start, stop := w.Before[i], w.Before[i]+result.Shape[2+i]
		skipped := min(start/stride, reach)
		padding[i], padding[n+i] = reach-skipped, max(0, (stop+stride-1)/stride-x.Shape()[2+i])
		crop[2+i] = shape.Index{Kind: shape.Span, Start: start - skipped*stride, Stop: stop - skipped*stride, Step: 1}
	}
	y := Conv.Of(x, filters, bias, 1, padding, dilations, c.Int("groups"))
	if y.Err() != nil {
		return y
	}
	order, dims := []int{0, 1}, slices.Clone(result.Shape[:2])
	for i, stride := range w.Strides {
		order, dims = append(order, 2+n+i, 2+i), append(dims, y.Shape()[2+i]*stride)
	}
	y = Transpose.Of(Reshape.Of(y, slices.Concat(dims[:2], w.Strides, y.Shape()[2:])), order)
	return Positive.Of(Slice.Of(Reshape.Of(y, dims), crop)) // The result is dense, as any but a view's is.
}

// phaseFilters turns the weight of a transposed convolution into filters of shape
// [outputs × phases, channels/groups, taps...], and returns their dilations.
func phaseFilters(weight *value, w device.Window, groups int) (*value, []int) {
	n, dims := len(w.Strides), weight.Shape()
	dilations := slices.Clone(w.Dilations)
	split := []int{groups, dims[0] / groups, dims[1]}
	flip := make([]shape.Index, 3)
	var phases, taps []int
	for i, stride := range w.Strides {
		// Across several phases a dilation has no one step, so its gaps are spelt out.
		gap := 1
		if stride > 1 {
			gap, dilations[i] = dilations[i], 1
		}
		span := (dims[2+i]-1)*gap + 1
		count := (span + stride - 1) / stride
		if count*stride != dims[2+i] {
			spread := sizes(weight)
			spread[2+i] = count * stride
			weight = With.Of(ZerosOf(weight.DType(), spread), weight,
				Along(2+i, shape.Index{Kind: shape.Span, Stop: span, Step: gap}))
			if weight.Err() != nil {
				return weight, nil
			}
		}
		split = append(split, count, stride)
		flip = append(flip, shape.Index{Kind: shape.Span, Start: shape.Open, Stop: shape.Open, Step: -1}, shape.Index{})
		taps, phases = append(taps, 3+2*i), append(phases, 4+2*i)
	}
	weight = Transpose.Of(Slice.Of(Reshape.Of(weight, split), flip), slices.Concat([]int{0, 2}, phases, []int{1}, taps))
	if weight.Err() != nil {
		return weight, nil
	}
	return Reshape.Of(weight, append([]int{shape.Size(weight.Shape()[:2+n])}, weight.Shape()[2+n:]...)), dilations
}
