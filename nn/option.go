package nn

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
)

// Option adjusts a layer or a loss. Of two that set the same thing, the later holds.
type Option bridge.Option

func option(name, param string, value any) Option {
	return Option(bridge.NewOption(name, param, value))
}

// optional returns an option whose tensor may be nil, for none.
func optional(name, param string, t *weft.Tensor) Option {
	if t == nil {
		return option(name, param, nil)
	}
	return option(name, param, bridge.Value(t))
}

// Weight multiplies the result of a normalisation, unless it is nil.
func Weight(weight *weft.Tensor) Option { return optional("Weight", "weight", weight) }

// Bias is added to the result, unless it is nil.
func Bias(bias *weft.Tensor) Option { return optional("Bias", "bias", bias) }

// Stride sets the step between windows: one for all spatial axes, or one for each.
func Stride(steps ...int) Option { return option("Stride", "stride", slices.Clone(steps)) }

// Dilation sets the step between the cells of a window: one for all spatial axes,
// or one for each. The default is 1.
func Dilation(steps ...int) Option { return option("Dilation", "dilation", slices.Clone(steps)) }

// Padding widens the input at both ends of its spatial axes. Give one width for
// all, one for each axis, or the width before each axis and then the width after
// each. The default is 0.
func Padding(widths ...int) Option { return option("Padding", "padding", slices.Clone(widths)) }

// OutputPadding lengthens the result of [ConvTranspose] at the end of its spatial
// axes: by one width for all, or one for each.
func OutputPadding(widths ...int) Option {
	return option("OutputPadding", "output_padding", slices.Clone(widths))
}

// Groups splits the channels of a convolution into n runs that do not mix. With
// as many groups as channels it is depthwise.
func Groups(n int) Option { return option("Groups", "groups", n) }

// CeilMode lets the last window of a pool hang over the end of the input.
func CeilMode() Option { return option("CeilMode", "ceil_mode", true) }

// CountPadding makes [AvgPool] count the padding's zeros, as PyTorch does by default.
func CountPadding() Option { return option("CountPadding", "count_padding", true) }

// Axes sets the axes over which to normalise. The default is the last.
func Axes(axes ...int) Option { return option("Axes", "axis", slices.Clone(axes)) }

// Epsilon sets what a normalisation adds to the variance. The default is 1e-5.
func Epsilon(eps float64) Option { return option("Epsilon", "eps", eps) }

// Mask restricts [Attention]. It broadcasts to the scores, [..., queries, keys].
// A bool mask is true where a query may look, and any other is added to the scores.
// A nil mask hides nothing.
func Mask(mask *weft.Tensor) Option { return optional("Mask", "mask", mask) }

// Causal lets query i of [Attention] look only at the keys up to i.
func Causal() Option { return option("Causal", "offset", 0) }

// CausalFrom lets query i of [Attention] look only at the keys up to i+offset, as
// when offset earlier positions are in a cache. The offset is an integer, or a tensor
// of integers that broadcasts to the axes before the queries, such as [batch, 1].
// Make it an input of a compiled function, and a cache of fixed capacity needs one plan.
func CausalFrom(offset any) Option {
	v := bridge.Operand(offset)
	return option("CausalFrom", "offset", v.As(v.DType())) // A bare number would be compiled into eager calls.
}

// Scale sets the factor of [Attention]'s scores. The default is 1/√features.
func Scale(factor float64) Option { return option("Scale", "scale", factor) }

// PerExample makes a loss return that of each example instead of their mean.
func PerExample() Option { return option("PerExample", "reduce", false) }

// LabelSmoothing makes [CrossEntropy] spread a share of each target, from 0 to 1,
// evenly over the classes.
func LabelSmoothing(share float64) Option { return option("LabelSmoothing", "label_smoothing", share) }

// IgnoreLabel gives the examples with this label no loss in [CrossEntropy], and
// leaves them out of the mean. The mean of no examples is then 0.
func IgnoreLabel(label int) Option { return option("IgnoreLabel", "ignore_label", label) }

// apply calls an op with its leading arguments, and with options for the others.
func apply(o *graph.Op, opts []Option, leading ...any) *weft.Tensor {
	return bridge.Tensor(bridge.Apply(o, opts, leading...)[0])
}
