package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Conv", 1, "F, F, F? -> F", func(n *Node) kernel {
		convolve := convolution(n)
		return func(c *call) *value { return convolve(c.in[0], c.in[1], c.in[2]) }
	})
	define("ConvTranspose", 1, "F, F, F? -> F", transposedConvolution)
}

// window is how a convolution or a pool slides. pads has the width before each
// spatial axis, and then the width after each.
type window struct {
	autoPad                        string
	size, strides, dilations, pads []int
}

func readWindow(n *Node) window {
	w := window{"NOTSET", n.ints("kernel_shape"), n.ints("strides"), n.ints("dilations"), n.ints("pads")}
	if n.text("auto_pad", "") != "" {
		w.autoPad = n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	}
	return w
}

// spatial returns a list of count entries, none below least, which is also the default.
func spatial(name string, list []int, count, least int) []int {
	if len(list) == 0 {
		return slices.Repeat([]int{least}, count)
	}
	require(len(list) == count, fault.Shape, "%s %v must have %d entries", name, list, count)
	require(slices.Min(list) >= least && slices.Max(list) <= 1<<24,
		fault.Argument, "%s %v must be at least %d and not huge", name, list, least)
	return slices.Clone(list)
}

// complete returns the window with every list in full, for x [batch, channels,
// space...] and filters, which are nil for a pool.
func (w window) complete(x, filters *value) window {
	count := len(ranked(x, "the input", 3, shape.MaxRank)) - 2
	if filters != nil {
		size := ranked(filters, "the weight", count+2, count+2)[2:]
		require(len(w.size) == 0 || slices.Equal(w.size, size),
			fault.Shape, "kernel_shape %v is not that of the weight %v", w.size, filters.Shape())
		w.size = size
	}
	return window{
		w.autoPad, spatial("kernel_shape", w.size, count, 1), spatial("strides", w.strides, count, 1),
		spatial("dilations", w.dilations, count, 1),
		spatial("pads", either(w.autoPad == "NOTSET", w.pads, nil), 2*count, 0),
	}
}

// over is [window.complete] with the padding that auto_pad asks for.
func (w window) over(x, filters *value) window {
	w = w.complete(x, filters)
	for i, length := range x.Shape()[2:] {
		if stride := w.strides[i]; w.same() {
			w.share(i, max((length-1)/stride*stride+w.span(i)-length, 0))
		}
	}
	return w
}

func (w window) same() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

// span returns how far the window reaches along spatial axis i.
func (w window) span(i int) int { return (w.size[i]-1)*w.dilations[i] + 1 }

// share divides padding between the ends of spatial axis i.
func (w window) share(i, total int) {
	w.pads[i] = either(w.autoPad == "SAME_UPPER", total/2, total-total/2)
	w.pads[len(w.size)+i] = total - w.pads[i]
}

// convolution reads the attributes of Conv. The bias may be nil.
func convolution(n *Node) func(x, filters, bias *value) *value {
	given, groups := readWindow(n), n.int("group", 1)
	return func(x, filters, bias *value) *value {
		w := given.over(x, filters)
		return op.Conv.Of(x, filters, optional(bias), w.strides, w.pads, w.dilations, groups)
	}
}

func transposedConvolution(n *Node) kernel {
	given, groups := readWindow(n), n.int("group", 1)
	outputPadding, outputShape := n.ints("output_padding"), n.ints("output_shape")
	return func(c *call) *value {
		x, w := c.in[0], given.complete(c.in[0], c.in[1])
		count := len(w.size)
		extra := spatial("output_padding", outputPadding, count, 0)
		wanted := spatial("output_shape", outputShape[max(len(outputShape)-count, 0):], count, 0)
		for i, length := range x.Shape()[2:] {
			if len(outputShape) == 0 {
				wanted[i] = length * w.strides[i]
			}
			if len(outputShape) > 0 || w.same() {
				excess := (length-1)*w.strides[i] + w.span(i) + extra[i] - wanted[i]
				w.share(i, max(excess, 0))
				extra[i] += max(-excess, 0)
			}
		}
		return op.ConvTranspose.Of(x, c.in[1], optional(c.in[2]), w.strides, w.pads, w.dilations, groups, extra)
	}
}
