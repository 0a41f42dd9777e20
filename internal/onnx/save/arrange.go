package save

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

// arrangements are the forms of the ops that move elements. They take sizes from
// the operands when the model runs, so symbolic ones stay symbolic.
var arrangements = map[string]form{
	"reshape": func(w *writer, c *call, _ graph.Type) term { return w.reshape(w.term(c.In[0]), c.Ints("shape")) },
	"broadcast_to": func(w *writer, c *call, _ graph.Type) term {
		return w.node("Expand", w.term(c.In[0]), c.Ints("shape"))
	},
	"expand_dims": func(w *writer, c *call, _ graph.Type) term {
		return w.onAxes("Unsqueeze", w.term(c.In[0]), c.Ints("axis"))
	},
	"squeeze": func(w *writer, c *call, _ graph.Type) term {
		if !c.Has("axis") {
			return w.node("Squeeze", w.term(c.In[0]))
		}
		return w.onAxes("Squeeze", w.term(c.In[0]), c.Ints("axis"))
	},
	"permute_dims": func(w *writer, c *call, _ graph.Type) term {
		axes, _ := op.Permutation(c) // The shape rule has accepted the call.
		return w.transpose(w.term(c.In[0]), axes)
	},
	"slice": func(w *writer, c *call, _ graph.Type) term {
		return w.slice(w.term(c.In[0]), c.In[0].Shape(), c.Indices("at"))
	},
	"concat": func(w *writer, c *call, y graph.Type) term {
		parts := each(c.In, func(v *value) any { return w.as(v, y.DType) })
		return w.node("Concat", append(parts, attrs{"axis", c.Int("axis")})...)
	},
	"border": func(w *writer, c *call, y graph.Type) term {
		if len(y.Shape) == 0 {
			return w.term(c.In[0])
		}
		return w.node("Pad", w.carried(c.In[0], y.DType), slices.Concat(c.Ints("before"), c.Ints("after")),
			w.carried(c.In[1], y.DType))
	},
	"take": func(w *writer, c *call, _ graph.Type) term {
		x := w.term(c.In[0])
		if !c.Has("axis") {
			x = w.flat(x)
		}
		return w.node("Gather", x, w.as(c.In[1], dtype.Int64), attrs{"axis", c.Int("axis")})
	},
	"gather": func(w *writer, c *call, y graph.Type) term {
		x, axis := w.term(c.In[0]), axisOf(c)
		indices := w.stretchBeside(w.term(c.In[1]), x, axis, len(y.Shape))
		return w.node("GatherElements", w.stretchBeside(x, indices, axis, len(y.Shape)), indices, attrs{"axis", axis})
	},
	"scatter": writeScatter,
	"assign": func(w *writer, c *call, y graph.Type) term {
		x := w.term(c.In[0])
		dims := w.node("Shape", x)
		cells := w.slice(w.reshape(w.node("Range", 0, w.node("Size", x), 1), dims), y.Shape, c.Indices("at"))
		src := w.node("Expand", w.as(c.In[1], y.DType), w.node("Shape", cells))
		return w.reshape(w.node("ScatterElements", w.flat(x), w.flat(cells), w.flat(src)), dims)
	},
	"sliding_window": func(w *writer, c *call, y graph.Type) term {
		x, axis := w.term(c.In[0]), axisOf(c)
		taps := each(shape.Iota(c.Int("size")), func(i int) int { return i * c.Int("dilation") })
		starts := w.node("Range", 0, w.node("Sub", w.length(x, axis), taps[len(taps)-1]), c.Int("step"))
		windows := w.node("Gather", x, w.node("Add", w.node("Unsqueeze", starts, []int{1}), taps), attrs{"axis", axis})
		return w.transpose(windows, append(slices.Delete(shape.Iota(len(y.Shape)), axis+1, axis+2), axis+1))
	},
	"arange": func(w *writer, c *call, _ graph.Type) term {
		t, _ := graph.Promote(c.In...) // The shape rule has accepted the call.
		bounds := each(c.In, func(v *value) any { return w.carried(v, t) })
		if len(bounds) == 2 {
			bounds = append([]any{0}, bounds...)
		}
		return w.node("Range", bounds...)
	},
	"flatnonzero": func(w *writer, c *call, _ graph.Type) term {
		return w.flat(w.node("NonZero", w.flat(w.as(c.In[0], dtype.Bool))))
	},
}

// axisOf returns the axis of a call that its shape rule has accepted, counted from 0.
func axisOf(c *call) int {
	axis, _ := shape.Axis(c.Int("axis"), c.In[0].Rank())
	return axis
}

// axesOf is [axisOf] for a list, which is all the axes if it is absent.
func axesOf(c *call) []int {
	axes, _ := shape.Axes(c.Ints("axis"), c.In[0].Rank())
	return axes
}

func (w *writer) reshape(x term, dims any) term {
	return w.node("Reshape", x, dims, attrs{"allowzero", true})
}

func (w *writer) flat(x term) term { return w.node("Reshape", x, []int{-1}) }

// length returns the size of an axis as a scalar.
func (w *writer) length(x term, axis int) term { return w.node("Gather", w.node("Shape", x), axis) }

// onAxes applies an operator, unless there are no axes, which it would take for all.
func (w *writer) onAxes(opType string, x term, axes []int, attributes ...any) term {
	if len(axes) == 0 {
		return x
	}
	return w.node(opType, x, axes, attrs(attributes))
}

func (w *writer) transpose(x term, axes []int) term {
	if slices.IsSorted(axes) {
		return x
	}
	return w.node("Transpose", x, attrs{"perm", axes})
}

func (w *writer) slice(x term, dims []int, at []shape.Index) term {
	at, _ = shape.Expand(at, len(dims)) // The shape rule has accepted the subscript.
	var starts, stops, axes, steps, dropped, added []int
	for i, index := range at {
		axis := i - len(added)
		switch index.Kind {
		case shape.NewAxis:
			added = append(added, i-len(dropped))
			continue
		case shape.Point:
			dropped = append(dropped, axis)
			index = shape.Index{Kind: shape.Span, Start: index.Start, Stop: index.Start + 1, Step: 1}
			if index.Stop == 0 {
				index.Stop = shape.Open
			}
		case shape.Span:
			// Going backward from before the first element, ONNX still takes that one.
			if _, count := index.Resolve(dims[axis]); count == 0 {
				index = shape.Index{Kind: shape.Span, Step: 1}
			}
		default:
			continue
		}
		first, last := 0, math.MaxInt
		if index.Step < 0 {
			first, last = -1, math.MinInt
		}
		if index.Start != shape.Open {
			first = index.Start
		}
		if index.Stop != shape.Open {
			last = index.Stop
		}
		starts, stops = append(starts, first), append(stops, last)
		axes, steps = append(axes, axis), append(steps, index.Step)
	}
	if axes != nil {
		x = w.node("Slice", x, starts, stops, axes, steps)
	}
	return w.onAxes("Unsqueeze", w.onAxes("Squeeze", x, dropped), added)
}

// stretchBeside broadcasts x against another tensor of its rank, on all axes but one.
func (w *writer) stretchBeside(x, other term, axis, rank int) term {
	keep, one := slices.Repeat([]int{1}, rank), make([]int, rank)
	keep[axis], one[axis] = 0, 1
	return w.node("Expand", x, w.node("Add", w.node("Mul", w.node("Shape", other), keep), one))
}

func writeScatter(w *writer, c *call, y graph.Type) term {
	x, axis := w.carried(c.In[0], y.DType), axisOf(c)
	for i, n := range c.In[1].Shape() {
		if i != axis && y.Shape[i] == 1 && n != 1 {
			w.refuse("for indices that stretch the tensor")
		}
	}
	indices := w.stretchBeside(w.term(c.In[1]), x, axis, len(y.Shape))
	updates := w.node("Expand", w.carried(c.In[2], y.DType), w.node("Shape", indices))
	reduction := map[kernel.Fold]string{
		kernel.NoFold: "none", kernel.Sum: "add", kernel.Product: "mul", kernel.Greatest: "max", kernel.Least: "min",
	}
	return w.node("ScatterElements", x, indices, updates,
		attrs{"axis", axis, "reduction", reduction[c.Attr("fold").(kernel.Fold)]})
}
