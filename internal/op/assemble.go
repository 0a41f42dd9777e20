package op

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops that put a tensor together from copies of others. Border pads with a
// constant.
var With, Concat, Border graph.Op

// ZerosOf returns a read-only tensor of zeros, which takes no memory.
func ZerosOf(t dtype.Type, dims []int) *graph.Value {
	zero := array.Zeros(t, nil)
	return graph.Frozen(zero.View(zero.BroadcastTo(dims)))
}

// Copy is NumPy's copy, and with a source it is [With].
var Copy graph.Op

func init() {
	define(&Copy, definition{
		Name: "copy", Doc: "clone, or with src, assign.",
		Params: params(graph.Tensor("x"), graph.Tensor("src").Or(nil), graph.Indices("at").Or(nil)),
		Compose: func(c *call) *value {
			if src := c.Tensor("src"); src != nil {
				return With.Of(c.In[0], src, c.Attr("at"))
			}
			if c.Has("at") {
				return graph.Failf(fault.Argument, "the argument src is missing")
			}
			return Clone.Of(c.In[0])
		},
	})
	define(&With, definition{
		Name: "assign", Synonyms: synonyms("set", "with"),
		Doc:    "A copy of x whose cells, or those at a subscript, hold src, broadcast and cast.",
		Params: params(graph.Tensor("x"), graph.Tensor("src"), graph.Indices("at").Or(nil)),
		Infer: func(c *call) (graph.Type, error) {
			x, src := c.In[0], c.In[1]
			window, err := shape.Slice(x.Shape(), c.Indices("at"))
			if err == nil {
				_, err = dtype.Promote(x.DType(), src.DType())
			}
			if err == nil {
				err = shape.CheckStretch(src.Shape(), window)
			}
			return x.Type(), err
		},
		Parts: func(c *call, l shape.Layout) []graph.Part {
			window, _ := l.Slice(c.Indices("at"))
			if window.Size() == l.Size() {
				return []graph.Part{{In: 1, Window: window}}
			}
			return []graph.Part{{In: 0, Window: l}, {In: 1, Window: window}}
		},
		Grad: func(c *call, _, g *value, i int) *value {
			if i == 0 {
				return With.Of(g, 0, c.Indices("at"))
			}
			return Slice.Of(g, c.Indices("at"))
		},
	})
	define(&Concat, definition{
		Name: "concat", Synonyms: synonyms("concatenate", "cat"),
		Doc:    "The arrays joined along an axis, in their common type.",
		Params: params(graph.Tensors("arrays"), graph.Int("axis").Or(0)),
		Infer:  concatType,
		Parts: func(c *call, l shape.Layout) []graph.Part {
			axis, _ := shape.Axis(c.Int("axis"), len(l.Shape))
			parts, start := make([]graph.Part, len(c.In)), 0
			for i, x := range c.In {
				parts[i] = graph.Part{In: i, Window: l.Narrow(axis, start, x.Shape()[axis])}
				start += x.Shape()[axis]
			}
			return parts
		},
		Grads: func(c *call, _, g *value) []*value {
			axis, _ := shape.Axis(c.Int("axis"), g.Rank())
			grads, start := make([]*value, len(c.In)), 0
			for i, x := range c.In {
				grads[i] = Narrow(g, axis, start, start+x.Shape()[axis])
				start += x.Shape()[axis]
			}
			return grads
		},
	})
	define(&Border, definition{
		Name:   "border",
		Params: params(graph.Tensor("x"), graph.Tensor("value"), graph.Ints("before"), graph.Ints("after")),
		Infer:  borderType,
		Parts: func(c *call, l shape.Layout) []graph.Part {
			var parts []graph.Part
			for axis, n := range c.In[0].Shape() {
				before := c.Ints("before")[axis]
				parts = append(parts,
					graph.Part{In: 1, Window: l.Narrow(axis, 0, before)},
					graph.Part{In: 1, Window: l.Narrow(axis, before+n, c.Ints("after")[axis])})
				l = l.Narrow(axis, before, n)
			}
			return append(parts, graph.Part{In: 0, Window: l})
		},
		Grad: func(c *call, _, g *value, i int) *value {
			if i == 0 {
				return Slice.Of(g, inside(c.In[0], c.Ints("before")))
			}
			return With.Of(g, 0, inside(c.In[0], c.Ints("before")))
		},
	})
}

// inside returns the subscript at which x lies once it has been padded by so much before each axis.
func inside(x *value, before []int) []shape.Index {
	at := make([]shape.Index, len(before))
	for axis, start := range before {
		at[axis] = shape.Index{Kind: shape.Span, Start: start, Stop: start + x.Shape()[axis], Step: 1}
	}
	return at
}

func concatType(c *call) (graph.Type, error) {
	if len(c.In) == 0 {
		return graph.Type{}, fault.New(fault.Argument, "needs at least one array")
	}
	first := c.In[0]
	t, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Type{}, err
	}
	axis, err := shape.Axis(c.Int("axis"), first.Rank())
	if err != nil {
		return graph.Type{}, err
	}
	dims := sizes(first)
	for _, x := range c.In[1:] {
		agree := x.Rank() == len(dims)
		for i := 0; agree && i < len(dims); i++ {
			if i == axis {
				dims[i] = min(shape.Add(dims[i], x.Shape()[i]), 2*shape.MaxElements)
			} else {
				dims[i], agree = shape.Unify(dims[i], x.Shape()[i])
			}
		}
		if !agree {
			return graph.Type{}, fault.New(fault.Shape, "cannot join %s and %s along axis %d: their other axes differ",
				shape.Format(first.Shape()), shape.Format(x.Shape()), axis)
		}
	}
	return graph.Type{DType: t, Shape: dims}, nil
}

func borderType(c *call) (graph.Type, error) {
	x, fill, before, after := c.In[0], c.In[1], c.Ints("before"), c.Ints("after")
	if len(before) != x.Rank() || len(after) != x.Rank() || fill.Rank() != 0 {
		return graph.Type{}, fault.New(fault.Shape, "padding %s needs two widths for each axis and one value",
			shape.Format(x.Shape()))
	}
	dims := sizes(x)
	for i := range dims {
		if min(before[i], after[i]) < 0 || max(before[i], after[i]) > shape.MaxElements {
			return graph.Type{}, fault.New(fault.Argument, "axis %d cannot be padded by %d and %d",
				i, before[i], after[i])
		}
		dims[i] = shape.Add(dims[i], before[i]+after[i])
	}
	_, err := dtype.Promote(x.DType(), fill.DType())
	return shaped(x, dims, err)
}
