package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The views that are composed of others. ReshapeLike gives x the shape of like,
// Stretch broadcasts the first of its operands against the rest, and Section is one
// of the equal parts of an axis.
var (
	Flip, MoveAxis, SwapAxes, Flatten, Split, Unstack, BroadcastArrays, Meshgrid graph.Op
	ReshapeLike, Stretch, Section                                                graph.Op
)

func init() {
	define(&Flip, definition{
		Name: "flip", Synonyms: synonyms("reverse"),
		Doc:    "x with the order of its elements reversed along axes, or along all.",
		Params: params(graph.Tensor("x"), graph.Ints("axis").Or(nil)),
		Compose: func(c *call) *value {
			axes, err := shape.Axes(c.Ints("axis"), c.In[0].Rank())
			if err != nil {
				return graph.Carry(err)
			}
			at := make([]shape.Index, c.In[0].Rank())
			for _, axis := range axes {
				at[axis] = shape.Index{Kind: shape.Span, Start: shape.Open, Stop: shape.Open, Step: -1}
			}
			return Slice.Of(c.In[0], at)
		},
	})
	define(&MoveAxis, definition{
		Name: "moveaxis", Synonyms: synonyms("movedim"),
		Doc:    "x with the axes in source moved to the positions in destination.",
		Params: params(graph.Tensor("x"), graph.Ints("source"), graph.Ints("destination")), Compose: moveAxis,
	})
	define(&SwapAxes, definition{
		Name: "swapaxes", Doc: "x with two axes exchanged.",
		Params: params(graph.Tensor("x"), graph.Int("axis1"), graph.Int("axis2")),
		Compose: func(c *call) *value {
			a, b, err := twoAxes(c, "axis1", "axis2", c.In[0].Rank())
			if err != nil {
				return graph.Carry(err)
			}
			order := shape.Iota(c.In[0].Rank())
			order[a], order[b] = b, a
			return Transpose.Of(c.In[0], order)
		},
	})
	reshape := func(c *call, result graph.Type) *value { return Reshape.Of(c.In[0], result.Shape) }
	defineSized(&Flatten, definition{
		Name: "flatten", Synonyms: synonyms("ravel"), Doc: "x with the axes from start_dim to end_dim merged into one.",
		Params: params(graph.Tensor("x"), graph.Int("start_dim").Or(0), graph.Int("end_dim").Or(-1)),
		Infer:  flattenedType,
	}, reshape)
	defineSized(&ReshapeLike, definition{
		Name: "reshape_like", Params: params(graph.Tensor("x"), graph.Tensor("like")),
		Infer: func(c *call) (graph.Type, error) { return shaped(c.In[0], c.In[1].Shape(), nil) },
	}, reshape)
	defineSplits()
	defineBroadcasts()
}

// twoAxes resolves two parameters that are each an axis.
func twoAxes(c *call, first, second string, rank int) (a, b int, err error) {
	if a, err = shape.Axis(c.Int(first), rank); err == nil {
		b, err = shape.Axis(c.Int(second), rank)
	}
	return a, b, err
}

func moveAxis(c *call) *value {
	x := c.In[0]
	from, err := shape.Axes(c.Ints("source"), x.Rank())
	if err != nil {
		return graph.Carry(err)
	}
	to, err := shape.Axes(c.Ints("destination"), x.Rank())
	if err != nil {
		return graph.Carry(err)
	}
	if len(from) != len(to) {
		return graph.Failf(fault.Argument, "source %v and destination %v differ in length", from, to)
	}
	order, rest := make([]int, x.Rank()), without(shape.Iota(x.Rank()), from)
	for axis := range order {
		if i := slices.Index(to, axis); i >= 0 {
			order[axis] = from[i]
		} else {
			order[axis], rest = rest[0], rest[1:]
		}
	}
	return Transpose.Of(x, order)
}

// without returns the members of list that are not among others, in order.
func without[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return slices.Contains(others, v) })
}

func flattenedType(c *call) (graph.Type, error) {
	dims := c.In[0].Shape()
	if len(dims) == 0 {
		dims = []int{1}
	}
	first, last, err := twoAxes(c, "start_dim", "end_dim", len(dims))
	if err != nil {
		return graph.Type{}, err
	}
	if first > last {
		return graph.Type{}, fault.New(fault.Argument, "the first axis to merge, %d, comes after the last, %d",
			first, last)
	}
	return shaped(c.In[0], spliced(dims, first, last+1-first, shape.Size(dims[first:last+1])), nil)
}

func defineSplits() {
	define(&Split, definition{
		Name:       "split",
		Doc:        "The parts of x along an axis: a number of equal ones, or those between a list of positions.",
		Params:     params(graph.Tensor("x"), graph.Tensor("indices_or_sections"), graph.Int("axis").Or(0)),
		ComposeAll: split,
	})
	defineSized(&Section, definition{
		Name: "section", Params: params(graph.Tensor("x"), graph.Int("axis"), graph.Int("index"), graph.Int("count")),
		Infer: typeAlongAxis(func(c *call, n int) ([]int, error) {
			switch count := c.Int("count"); {
			case n < 0:
				return []int{shape.Unknown}, nil
			case n%count != 0:
				return nil, fault.New(fault.Shape, "axis %d of %s does not divide into %d equal parts",
					c.Int("axis"), shape.Format(c.In[0].Shape()), count)
			default:
				return []int{n / count}, nil
			}
		}),
	}, func(c *call, result graph.Type) *value {
		axis, i := c.Int("axis"), c.Int("index")
		return Narrow(c.In[0], axis, i*result.Shape[axis], (i+1)*result.Shape[axis])
	})
	define(&Unstack, definition{
		Name: "unstack", Synonyms: synonyms("unbind"), Doc: "The slices of x at each position along an axis.",
		Params: params(graph.Tensor("x"), graph.Int("axis").Or(0)),
		ComposeAll: func(c *call) []*value {
			x := c.In[0]
			axis, err := shape.Axis(c.Int("axis"), x.Rank())
			if err != nil {
				return failed(err)
			}
			if x.Shape()[axis] < 0 {
				return failed(fault.New(fault.Shape,
					"the size of axis %d of %s is the number of results, so it must be known",
					axis, shape.Format(x.Shape())))
			}
			return several(x.Shape()[axis], func(i int) *value {
				return Slice.Of(x, Along(axis, shape.Index{Kind: shape.Point, Start: i}))
			})
		},
	})
}

// MaxResults bounds the results of one op, since even a view takes memory.
const MaxResults = 1 << 22

// several returns n results, or the first that fails.
func several(n int, result func(i int) *value) []*value {
	if n > MaxResults {
		return failed(fault.New(fault.Limit, "%d results are above the limit of %d", n, MaxResults))
	}
	results := make([]*value, n)
	for i := range results {
		results[i] = result(i)
		if results[i].Err() != nil {
			return results[i : i+1]
		}
	}
	return results
}

func split(c *call) []*value {
	x, given := c.In[0], c.In[1]
	axis, err := shape.Axis(c.Int("axis"), x.Rank())
	if err != nil {
		return failed(err)
	}
	cuts, err := given.Ints()
	switch {
	case graph.NeedsData(err):
		return failed(fault.New(fault.Trace,
			"the sections or positions decide the number of results, so they cannot be traced"))
	case err != nil:
		return failed(err)
	case given.Rank() == 1:
		cuts = slices.Concat([]int{0}, cuts, []int{shape.Open})
		return several(len(cuts)-1, func(i int) *value { return Narrow(x, axis, cuts[i], cuts[i+1]) })
	case given.Rank() == 0 && cuts[0] > 0:
		return several(cuts[0], func(i int) *value { return Section.Of(x, axis, i, cuts[0]) })
	default:
		return failed(fault.New(fault.Argument, "needs a positive number of sections or a list of positions"))
	}
}

func defineBroadcasts() {
	defineSized(&Stretch, definition{
		Name: "stretch", Params: params(graph.Tensor("x"), graph.Tensors("others")),
		Infer: func(c *call) (graph.Type, error) {
			dims, err := graph.Broadcast(c.In...)
			return shaped(c.In[0], dims, err)
		},
	}, func(c *call, result graph.Type) *value { return BroadcastTo.Of(c.In[0], result.Shape) })
	stretchAll := func(arrays []*value) []*value {
		return several(len(arrays), func(i int) *value { return Stretch.Of(arrays[i], arrays) })
	}
	define(&BroadcastArrays, definition{
		Name: "broadcast_arrays", Synonyms: synonyms("broadcast_tensors"),
		Doc:    "The arrays, each stretched to their common shape.",
		Params: params(graph.Tensors("arrays")), ComposeAll: func(c *call) []*value { return stretchAll(c.In) },
	})
	define(&Meshgrid, definition{
		Name: "meshgrid",
		Doc: `The vectors, each stretched along its own axis of a grid. ` +
			`Indexing "xy" exchanges the first two axes, and "ij" does not.`,
		Params: params(graph.Tensors("arrays"), graph.String("indexing").Or("xy")),
		ComposeAll: func(c *call) []*value {
			axes := shape.Iota(len(c.In))
			switch indexing := c.Text("indexing"); {
			case indexing != "xy" && indexing != "ij":
				return failed(fault.New(fault.Argument, `indexing must be "xy" or "ij", not %q`, indexing))
			case indexing == "xy" && len(axes) > 1:
				axes[0], axes[1] = 1, 0
			}
			return stretchAll(several(len(axes), func(i int) *value {
				return ExpandDims.Of(Reshape.Of(c.In[i], -1), without(axes, axes[i:i+1]))
			}))
		},
	})
}
