package save

import (
	"slices"
	"strings"
	"unicode"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// layers are the forms of products, and of the composites that runtimes have kernels for.
var layers = map[string]form{
	"batch_product": func(w *writer, c *call, y graph.Type) term { return w.node("MatMul", w.operands(c, y)...) },
	"einsum": func(w *writer, c *call, y graph.Type) term {
		return w.node("Einsum", append(w.operands(c, y), attrs{"equation", c.Text("subscripts")})...)
	},
	"cross_correlation": func(w *writer, c *call, y graph.Type) term {
		pads := slices.Concat(c.Ints("before"), c.Ints("after"))
		return w.node("Conv", append(w.operands(c, y), attrs{
			"strides", c.Ints("strides"), "dilations", c.Ints("dilations"),
			"pads", pads, "group", c.Int("groups"),
		})...)
	},
	"conv": func(w *writer, c *call, y graph.Type) term {
		return w.node("Conv", append(w.operands(c, y), window(c, "stride"), attrs{"group", c.Int("groups")})...)
	},
	"conv_transpose": func(w *writer, c *call, y graph.Type) term {
		own := attrs{"group", c.Int("groups"), "output_padding", spatial(c, "output_padding", 1)}
		return w.node("ConvTranspose", append(w.operands(c, y), window(c, "stride"), own)...)
	},
	"avg_pool": func(w *writer, c *call, y graph.Type) term {
		return w.node("AveragePool", w.carried(c.In[0], y.DType), poolWindow(c),
			attrs{"count_include_pad", c.Bool("count_padding")})
	},
	"max_pool": func(w *writer, c *call, y graph.Type) term {
		return w.node("MaxPool", w.carried(c.In[0], y.DType), poolWindow(c))
	},
	"softmax": writeSoftmax("Softmax"), "log_softmax": writeSoftmax("LogSoftmax"),
	"layer_norm": func(w *writer, c *call, y graph.Type) term {
		return w.node("LayerNormalization", append(w.operands(c, y), attrs{"epsilon", c.Float("eps")})...)
	},
}

// suitsOperator reports whether the ONNX operator in an op's form covers a call.
// A composite that it does not cover is expanded.
func suitsOperator(c *call) bool {
	switch c.Op {
	case &op.Softmax, &op.LogSoftmax:
		return len(axesOf(c)) == 1
	case &op.LayerNorm:
		dims := c.In[0].Shape()
		misfit := func(v *value) bool { return v.Rank() != 1 || v.Shape()[0] != dims[len(dims)-1] }
		return slices.Equal(axesOf(c), []int{len(dims) - 1}) && c.Tensor("weight") != nil &&
			!slices.ContainsFunc(c.In[1:], misfit) && c.In[0].DType() != dtype.Float64
	case &op.MaxPool, &op.AvgPool:
		// Runtimes refuse padding that fills a window, and disagree on a window that ceil_mode adds.
		disputed := c.In[0].Type().Known() && c.Bool("ceil_mode")
		return c.In[0].DType().IsFloat() && c.In[0].Rank() <= 5 && !disputed &&
			slices.Max(c.Ints("padding")) < slices.Min(c.Ints("size"))
	case &op.Extend:
		return c.Text("mode") == "edge" // Runtimes limit the others by a size that is not known.
	case &op.ConvTranspose:
		return slices.Max(c.Ints("output_padding")) < slices.Min(c.Ints("stride"))
	case &op.Einsum:
		// Known sizes give matrix products, which more runtimes have.
		open := slices.ContainsFunc(c.In, func(v *value) bool { return !shape.Known(v.Shape()) })
		return open && !strings.ContainsFunc(c.Text("subscripts"), func(r rune) bool { return r > unicode.MaxASCII })
	default:
		return true
	}
}

// operands returns all the operands of a call, in the carrier of its result's type.
func (w *writer) operands(c *call, y graph.Type) []any {
	return each(c.In, func(v *value) any { return w.carried(v, y.DType) })
}

func writeSoftmax(opType string) form {
	return func(w *writer, c *call, y graph.Type) term {
		return w.node(opType, w.carried(c.In[0], y.DType), attrs{"axis", axesOf(c)[0]})
	}
}

// spatial returns a parameter with so many entries for each spatial axis.
func spatial(c *call, name string, entries int) []int {
	list := c.Ints(name)
	return slices.Repeat(list, entries*(c.In[0].Rank()-2)/len(list))
}

func window(c *call, stride string) attrs {
	return attrs{
		"strides", spatial(c, stride, 1), "dilations", spatial(c, "dilation", 1), "pads", spatial(c, "padding", 2),
	}
}

func poolWindow(c *call) attrs {
	stride := "size"
	if c.Has("stride") {
		stride = "stride"
	}
	return append(window(c, stride), "kernel_shape", spatial(c, "size", 1), "ceil_mode", c.Bool("ceil_mode"))
}
