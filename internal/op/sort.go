package op

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The sorting ops, all stable and with NaN as the greatest value. Ranking is their
// primitive: the positions of the first k elements, or of all, along an axis
// counted from 0.
var Sort, ArgSort, TopK, Median, Ranking graph.Op

func init() {
	sorting := params(graph.Tensor("x"), graph.Int("axis").Or(-1),
		graph.Bool("descending").Or(false), graph.Bool("stable").Or(true))
	argSort := func(c *call, x *value, axis int) *value {
		return within(c, &Ranking, ordered(x), axis, c.Bool("descending"))
	}
	define(&ArgSort, definition{
		Name:   "argsort",
		Doc:    "The positions that sort x along an axis. The sort is always stable, and NaN is greatest.",
		Params: sorting, Compose: alongAxis(argSort),
	})
	define(&Sort, definition{
		Name: "sort", Doc: "x sorted along an axis. The sort is always stable, and NaN is greatest.", Params: sorting,
		Compose: alongAxis(func(c *call, x *value, axis int) *value {
			return within(c, &Gather, x, argSort(c, x, axis), axis)
		}),
	})
	topPositions := alongAxis(func(c *call, x *value, axis int) *value {
		return within(c, &Ranking, ordered(x), axis, c.Bool("largest"), c.Int("k"))
	})
	define(&TopK, definition{
		Name: "top_k", Doc: "The k greatest or least elements along an axis, in order, and their positions.",
		Params:  params(graph.Tensor("x"), graph.Int("k"), graph.Int("axis").Or(-1), graph.Bool("largest").Or(true)),
		Results: []graph.Type{graph.Unknown, {DType: dtype.Int64, Unranked: true}},
		ComposeAll: func(c *call) []*value {
			at := topPositions(c)
			return []*value{Gather.Of(c.In[0], at, c.Int("axis")), at}
		},
	})
	defineReduction(&Median, definition{
		Name: "median", Doc: "The middle value over axes, or over all, as a float; NaN if any is.",
	}, median)
	define(&Ranking, definition{
		Name:   "ranking",
		Params: params(graph.Tensor("x"), graph.Int("axis"), graph.Bool("descending"), graph.Int("k").Or(nil)),
		Types:  orderedTypes,
		Infer: positional(typeAlongAxis(func(c *call, n int) ([]int, error) {
			switch k := c.Int("k"); {
			case !c.Has("k"):
				return []int{n}, nil
			case k < 0 || n >= 0 && k > n:
				return nil, fault.New(fault.Argument, "cannot choose %d elements along axis %d of %s",
					k, c.Int("axis"), shape.Format(c.In[0].Shape()))
			default:
				return []int{k}, nil
			}
		})),
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			axis, positions := c.Int("axis"), array.Elements[int64](out)
			k, descending := out.Shape[axis], c.Bool("descending")
			return orderings[in[0].DType].rank(x, linesOf(in[0], axis), positions, in[0], k, descending)
		},
	})
}

// positional adapts a shape rule to an op that returns positions instead of elements.
func positional(infer func(*call) (graph.Type, error)) func(*call) (graph.Type, error) {
	return func(c *call) (graph.Type, error) {
		t, err := infer(c)
		t.DType = dtype.Int64
		return t, err
	}
}

func median(c *call, x *value, axes []int) *value {
	t := x.DType().Partner()
	if len(axes) == 0 || vacant(x, axes) {
		return As(average(x, axes), t)
	}
	last := x.Rank() - len(axes)
	sorted := within(c, &Sort, Flatten.Of(MoveAxis.Of(widened(x), axes, axesFrom(last, len(axes))), last))
	n := Count.Of(x, axes)
	low, high := Take.Of(sorted, FloorDiv.Of(Sub.Of(n, 1), 2), -1), Take.Of(sorted, FloorDiv.Of(n, 2), -1)
	greatest := Take.Of(sorted, -1, -1)
	middle := Add.Of(Mul.Of(low, 0.5), Mul.Of(high, 0.5))
	return ExpandDims.Of(As(Where.Of(IsNaN.Of(greatest), greatest, middle), t), axes)
}
