package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The views, whose results share memory with their operands.
var Reshape, Transpose, MatrixTranspose, BroadcastTo, BroadcastLike, Slice, ExpandDims, Squeeze, Windows graph.Op

// shaped returns the type of a result with x's element type.
func shaped(x *value, dims []int, err error) (graph.Type, error) {
	return graph.Type{DType: x.DType(), Shape: dims}, err
}

func reshaped(_ *call, l shape.Layout, dims []int) (shape.Layout, bool) { return l.Reshape(dims) }

func reshapedBack(c *call, _, g *value, _ int) *value { return Reshape.Of(g, c.In[0].Shape()) }

func stretched(_ *call, l shape.Layout, dims []int) (shape.Layout, bool) {
	return l.BroadcastTo(dims), true
}

// toFirst is the gradient rule of an op that passes on its first operand.
func toFirst(_ *call, _, g *value, i int) *value {
	if i > 0 {
		return nil
	}
	return g
}

func init() {
	define(&Reshape, definition{
		Name: "reshape", Doc: "x's elements in row-major order under another shape, of which one size may be -1.",
		Params: params(graph.Tensor("x"), graph.Ints("shape")), View: reshaped, Grad: reshapedBack,
		Postponed: &ReshapeToSizes,
		Infer: func(c *call) (graph.Type, error) {
			dims, err := shape.Reshape(c.In[0].Shape(), c.Ints("shape"))
			return shaped(c.In[0], dims, err)
		},
	})
	define(&ExpandDims, definition{
		Name: "expand_dims", Synonyms: synonyms("unsqueeze"),
		Doc:    "x with axes of size 1 at the given positions of the result.",
		Params: params(graph.Tensor("x"), graph.Ints("axis").Or(0)),
		View:   reshaped, Grad: reshapedBack, Infer: expandedType,
	})
	define(&Squeeze, definition{
		Name: "squeeze", Doc: "x without the given axes of size 1, or without all such axes.",
		Params: params(graph.Tensor("x"), graph.Ints("axis").Or(nil)),
		View:   reshaped, Grad: reshapedBack, Infer: squeezedType,
	})
	define(&BroadcastTo, definition{
		Name: "broadcast_to", Doc: "x stretched to a shape.",
		Params: params(graph.Tensor("x"), graph.Ints("shape")), View: stretched, Grad: toFirst,
		Postponed: &BroadcastToSizes,
		Infer: func(c *call) (graph.Type, error) {
			dims := c.Ints("shape")
			if err := shape.Check(dims); err != nil {
				return graph.Type{}, err
			}
			return shaped(c.In[0], dims, shape.CheckStretch(c.In[0].Shape(), dims))
		},
	})
	define(&BroadcastLike, definition{
		Name: "broadcast_like", Synonyms: synonyms("expand_as"), Doc: "x stretched to the shape of like.",
		Params: params(graph.Tensor("x"), graph.Tensor("like")), Concrete: true,
		Compose: func(c *call) *value { return BroadcastTo.Of(c.In[0], c.In[1].Shape()) },
		Infer: func(c *call) (graph.Type, error) {
			return shaped(c.In[0], c.In[1].Shape(), shape.CheckStretch(c.In[0].Shape(), c.In[1].Shape()))
		},
	})
	define(&Slice, definition{
		Name: "slice", Params: params(graph.Tensor("x"), graph.Indices("at")),
		Infer: func(c *call) (graph.Type, error) {
			dims, err := shape.Slice(c.In[0].Shape(), c.Indices("at"))
			return shaped(c.In[0], dims, err)
		},
		View: func(c *call, l shape.Layout, _ []int) (shape.Layout, bool) {
			view, _ := l.Slice(c.Indices("at")) // The shape rule has accepted the subscript.
			return view, true
		},
		Grad: func(c *call, _, g *value, _ int) *value {
			return With.Of(ZerosOf(g.DType(), c.In[0].Shape()), g, c.Indices("at"))
		},
	})
	defineTransposes()
	defineWindows()
}

// sizes returns a copy of x's shape.
func sizes(x *value) []int { return slices.Clone(x.Shape()) }

func expandedType(c *call) (graph.Type, error) {
	x := c.In[0]
	axes, err := shape.Axes(c.Ints("axis"), x.Rank()+len(c.Ints("axis")))
	slices.Sort(axes)
	dims := sizes(x)
	for _, axis := range axes {
		dims = slices.Insert(dims, axis, 1)
	}
	return shaped(x, dims, err)
}

func squeezedType(c *call) (graph.Type, error) {
	x := c.In[0]
	if !c.Has("axis") {
		dims := slices.DeleteFunc(sizes(x), func(n int) bool { return n == 1 })
		return graph.Type{DType: x.DType(), Shape: dims, Unranked: !shape.Known(dims)}, nil
	}
	axes, _ := shape.Axes(c.Ints("axis"), x.Rank())
	for _, axis := range axes {
		if n := x.Shape()[axis]; n >= 0 && n != 1 {
			return graph.Type{}, fault.New(fault.Shape, "axis %d of %s has size %d, not 1",
				axis, shape.Format(x.Shape()), n)
		}
	}
	dims, err := c.Folded(false)
	return shaped(x, dims, err)
}

// Permutation returns the axes of a call of [Transpose].
func Permutation(c *graph.Call) ([]int, error) {
	rank := c.In[0].Rank()
	axes, err := shape.Axes(c.Ints("axes"), rank)
	if !c.Has("axes") {
		slices.Reverse(axes)
	}
	if err == nil && len(axes) != rank {
		return nil, fault.New(fault.Shape, "%v is not a permutation of the axes of %s",
			c.Ints("axes"), shape.Format(c.In[0].Shape()))
	}
	return axes, err
}

// Inverse returns the permutation that undoes axes.
func Inverse(axes []int) []int {
	inverse := make([]int, len(axes))
	for i, axis := range axes {
		inverse[axis] = i
	}
	return inverse
}

func defineTransposes() {
	define(&Transpose, definition{
		Name: "permute_dims", Synonyms: synonyms("transpose", "permute"),
		Doc:    "x with its axes in the given order, or else reversed.",
		Params: params(graph.Tensor("x"), graph.Ints("axes").Or(nil)),
		Infer: func(c *call) (graph.Type, error) {
			axes, err := Permutation(c)
			return shaped(c.In[0], shape.Pick(c.In[0].Shape(), axes), err)
		},
		View: func(c *call, l shape.Layout, _ []int) (shape.Layout, bool) {
			axes, _ := Permutation(c)
			return l.Permute(axes), true
		},
		Grad: func(c *call, _, g *value, _ int) *value {
			axes, _ := Permutation(c)
			return Transpose.Of(g, Inverse(axes))
		},
	})
	define(&MatrixTranspose, definition{
		Name: "matrix_transpose", Doc: "x with its last two axes exchanged.", Params: params(graph.Tensor("x")),
		Compose: func(c *call) *value {
			n := c.In[0].Rank()
			if n < 2 {
				return graph.Carry(errNoMatrix(c.In[0]))
			}
			return Transpose.Of(c.In[0], append(shape.Iota(n-2), n-1, n-2))
		},
	})
}

// defineWindows defines the view of sliding windows along one axis. That axis
// counts the windows in the result, and a new last axis runs through each.
func defineWindows() {
	define(&Windows, definition{
		Name: "sliding_window", Synonyms: synonyms("unfold"),
		Doc: "The windows of a size along an axis of x, on a new last axis; " +
			"step apart, and with their elements dilation apart.",
		Params: params(graph.Tensor("x"), graph.Int("size"), graph.Int("axis").Or(-1),
			graph.Int("step").Or(1), graph.Int("dilation").Or(1)),
		Infer: func(c *call) (graph.Type, error) {
			x, size, step, dilation := c.In[0], c.Int("size"), c.Int("step"), c.Int("dilation")
			axis, err := shape.Axis(c.Int("axis"), x.Rank())
			if err != nil {
				return graph.Type{}, err
			}
			dims := append(sizes(x), size)
			dims[axis], err = countWindows(dims[axis], 0, size, step, dilation)
			return shaped(x, dims, err)
		},
		View: func(c *call, l shape.Layout, dims []int) (shape.Layout, bool) {
			axis, _ := shape.Axis(c.Int("axis"), len(l.Shape))
			strides := append(slices.Clone(l.Strides), l.Strides[axis]*c.Int("dilation"))
			strides[axis] *= c.Int("step")
			return shape.Layout{Shape: dims, Strides: strides, Offset: l.Offset}, true
		},
		Grad: func(c *call, _, g *value, _ int) *value {
			x := c.In[0]
			axis, _ := shape.Axis(c.Int("axis"), x.Rank())
			s := sliding{axis, x.Shape()[axis], g.Shape()[axis], c.Int("size"), c.Int("step"), c.Int("dilation")}
			return untaped(func(in []*value) *value { return s.overlapAdd(in[0]) }, g)
		},
	})
}

// countWindows returns how many windows fit an axis of size n with its padding.
func countWindows(n, padding, size, step, dilation int) (int, error) {
	switch {
	case size < 1 || step < 1 || dilation < 1 || max(size, step, dilation, padding) > shape.MaxElements:
		return 0, fault.New(fault.Argument,
			"a window's size (%d), step (%d) and dilation (%d) must be positive and not huge",
			size, step, dilation)
	case n < 0:
		return shape.Unknown, nil
	case n+padding == 0 || (n+padding-1)/dilation < size-1:
		return 0, fault.New(fault.Shape, "a window of size %d and dilation %d does not fit an axis of size %d",
			size, dilation, n+padding)
	default:
		return (n+padding-1-(size-1)*dilation)/step + 1, nil
	}
}

// Along returns the subscript that applies an index to one axis, counted from 0.
func Along(axis int, index shape.Index) []shape.Index {
	return append(make([]shape.Index, axis, axis+1), index)
}

// Narrow returns the positions from start to stop along an axis of x, counted from 0.
func Narrow(x *graph.Value, axis, start, stop int) *graph.Value {
	return Slice.Of(x, Along(axis, shape.Index{Kind: shape.Span, Start: start, Stop: stop, Step: 1}))
}
