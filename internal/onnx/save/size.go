package save

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// sizeForms are for the composites that need sizes, where those are symbolic.
var sizeForms = map[string]form{
	"shape": func(w *writer, c *call, _ graph.Type) term { return w.node("Shape", w.term(c.In[0])) },
	"size": func(w *writer, c *call, _ graph.Type) term {
		x, axes := w.term(c.In[0]), axesOf(c)
		if len(axes) == 1 {
			return w.length(x, axes[0])
		}
		return w.node("ReduceProd", w.node("Gather", w.node("Shape", x), axes), attrs{"keepdims", false})
	},
	"positions": func(w *writer, c *call, _ graph.Type) term {
		return w.node("Range", 0, w.length(w.term(c.In[0]), axisOf(c)), 1)
	},
	"reshape_like": func(w *writer, c *call, _ graph.Type) term {
		return w.reshape(w.term(c.In[0]), w.node("Shape", w.term(c.In[1])))
	},
	"broadcast_like": writeStretch, "stretch": writeStretch,
	"flatten": func(w *writer, c *call, y graph.Type) term {
		x := w.term(c.In[0])
		first, _ := shape.Axis(c.Int("start_dim"), c.In[0].Rank())
		end := first + c.In[0].Rank() - len(y.Shape) + 1
		merged := w.node("ReduceProd", w.node("Shape", x, attrs{"start", first, "end", end}))
		before, after := w.node("Shape", x, attrs{"end", first}), w.node("Shape", x, attrs{"start", end})
		return w.reshape(x, w.node("Concat", before, merged, after, attrs{"axis", 0}))
	},
	"section": func(w *writer, c *call, _ graph.Type) term {
		x, axis := w.term(c.In[0]), axisOf(c)
		width := w.flat(w.node("Div", w.length(x, axis), c.Int("count")))
		start, stop := w.node("Mul", width, c.Int("index")), w.node("Mul", width, c.Int("index")+1)
		return w.node("Slice", x, start, stop, []int{axis})
	},
	"tile": func(w *writer, c *call, y graph.Type) term {
		x := w.onAxes("Unsqueeze", w.term(c.In[0]), shape.Iota(len(y.Shape)-c.In[0].Rank()))
		times := c.Ints("repetitions")
		return w.node("Tile", x, append(slices.Repeat([]int{1}, len(y.Shape)-len(times)), times...))
	},
	"extend": func(w *writer, c *call, y graph.Type) term {
		widths := []int{c.Int("before"), c.Int("after")}
		return w.node("Pad", w.carried(c.In[0], y.DType), widths, 0, []int{axisOf(c)}, attrs{"mode", c.Text("mode")})
	},
}

func writeStretch(w *writer, c *call, _ graph.Type) term {
	x := w.term(c.In[0])
	for _, like := range c.In[1:] {
		x = w.node("Expand", x, w.node("Shape", w.term(like)))
	}
	return x
}

// resizings are the forms of the views whose sizes are operands.
var resizings = map[string]form{
	"reshape_to_sizes": func(w *writer, c *call, y graph.Type) term {
		return w.reshape(w.term(c.In[0]), w.sizes(c, y))
	},
	"broadcast_to_sizes": func(w *writer, c *call, y graph.Type) term {
		return w.node("Expand", w.term(c.In[0]), w.sizes(c, y))
	},
	"slice_between": writeBetween,
}

// sizes returns the shape of a call's result y, from the parameter "sizes".
func (w *writer) sizes(c *call, y graph.Type) term {
	if y.Unranked {
		w.refuse("for a number of sizes that is not known")
	}
	return w.integers(c.Tensors("sizes")...)
}

// integers joins integer scalars and vectors into one int64 vector.
func (w *writer) integers(values ...*value) term {
	parts := each(values, func(v *value) any {
		return w.onAxes("Unsqueeze", w.as(v, dtype.Int64), shape.Iota(1-v.Rank()))
	})
	if len(parts) == 1 {
		return parts[0].(term)
	}
	return w.node("Concat", append(parts, attrs{"axis", 0})...)
}

func writeBetween(w *writer, c *call, _ graph.Type) term {
	x, axis := w.term(c.In[0]), axisOf(c)
	var step, isBackward term
	stepped := c.Tensor("step") != nil
	if stepped {
		step = w.integers(c.Tensor("step"))
		isBackward = w.node("Less", step, 0)
	}
	// A bound that is left out depends on the direction.
	bound := func(name string, forward, backward int) term {
		switch {
		case c.Tensor(name) != nil:
			return w.integers(c.Tensor(name))
		case stepped:
			return w.node("Where", isBackward, w.vector([]int{backward}), []int{forward})
		default:
			return w.vector([]int{forward})
		}
	}
	start, stop := bound("start", 0, -1), bound("stop", math.MaxInt, math.MinInt)
	if !stepped {
		return w.node("Slice", x, start, stop, []int{axis})
	}
	// Going backward from before the first element, ONNX still takes that one.
	empty := w.node("And", isBackward, w.node("Less", start, w.node("Neg", w.length(x, axis))))
	return w.node("Slice", x, start, w.node("Where", empty, 0, stop), []int{axis}, step)
}

// put is op.Put for symbolic sizes.
func put(c *call) *value {
	x, indices, src := c.In[0], op.As(c.In[1], dtype.Int64), op.As(c.In[2], c.In[0].DType())
	if !c.Has("axis") {
		return op.ReshapeLike.Of(op.Put.Of(op.Reshape.Of(x, -1), indices, src, 0), x)
	}
	axis := axisOf(c)
	sizes := func(v *value) []any { return each(shape.Iota(v.Rank()), func(i int) any { return op.Dim(v, i) }) }
	src = op.BroadcastTo.Of(src, slices.Replace(sizes(x), axis, axis+1, sizes(indices)...))
	// One more axis lets a single index be merged like several.
	src = op.Flatten.Of(op.ExpandDims.Of(src, axis), axis, axis+indices.Rank())
	others := slices.Delete(shape.Iota(x.Rank()), axis, axis+1)
	return op.Scatter.Of(x, op.ExpandDims.Of(op.Flatten.Of(indices), others), src, axis)
}
