package op

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/order"
	"github.com/weft/weft/internal/graph"
)

// The sorting ops, all stable and with NaN as the greatest value. Their primitives go along
// the last axis. Ranking gives the positions of the first k elements, or of all, and Sorted
// the elements themselves, if they are numbers.
var Sort, ArgSort, TopK, Median, Ranking, Sorted graph.Op

var orderedTypes = dtype.All&^dtype.Floats | 1<<dtype.Float32 | 1<<dtype.Float64

// ordered returns x in a type that has [order.Routines].
func ordered(x *value) *value {
	if x.DType().IsNarrowFloat() {
		return widened(x)
	}
	return x
}

func init() {
	sorting := params(graph.Tensor("x"), graph.Int("axis").Or(-1),
		graph.Bool("descending").Or(false), graph.Bool("stable").Or(true))
	argSort := func(c *call, x *value, axis int) *value {
		return alongLast(c, &Ranking, ordered(x), axis, c.Bool("descending"))
	}
	define(&ArgSort, definition{
		Name:   "argsort",
		Doc:    "The positions that sort x along an axis. The sort is always stable, and NaN is greatest.",
		Params: sorting, Compose: alongAxis(argSort),
	})
	define(&Sort, definition{
		Name: "sort", Doc: "x sorted along an axis. The sort is always stable, and NaN is greatest.", Params: sorting,
		Compose: alongAxis(func(c *call, x *value, axis int) *value {
			if !Sorted.Types.Has(x.DType()) {
				return within(c, &Gather, x, argSort(c, x, axis), axis)
			}
			return alongLast(c, &Sorted, x, axis, c.Bool("descending"))
		}),
	})
	topPositions := alongAxis(func(c *call, x *value, axis int) *value {
		if err := checkChoice(x, axis, c.Int("k")); err != nil {
			return graph.Carry(err) // It names the axis as the caller has it.
		}
		return alongLast(c, &Ranking, ordered(x), axis, c.Bool("largest"), c.Int("k"))
	})
	define(&TopK, definition{
		Name: "top_k", Doc: "The k greatest or least elements along an axis, in order, and their positions.",
		Fields:  []string{"values", "indices"},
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
		Params: params(graph.Tensor("x"), graph.Bool("descending"), graph.Int("k").Or(nil)),
		Types:  orderedTypes, Infer: positional(firstOfLines),
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return order.Of(in[0].DType).Rank(x, asMatrix(out), asMatrix(in[0]), c.Bool("descending"))
		},
	})
	define(&Sorted, definition{
		Name: "sorted", Params: params(graph.Tensor("x"), graph.Bool("descending")),
		Types: orderedTypes &^ (1 << dtype.String), Infer: wholeLines,
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return order.Of(out.DType).(order.Sorter).Sort(x, asMatrix(out), asMatrix(in[0]), c.Bool("descending"))
		},
		Grad: func(c *call, _, g *value, _ int) *value {
			return Scatter.Of(ZerosOf(g.DType(), sizes(g)), Ranking.Of(c.In[0], c.Bool("descending")), g, -1)
		},
	})
}

// wholeLines is the shape rule of an op that rearranges the elements along the last axis.
func wholeLines(c *call) (graph.Type, error) {
	_, err := shape.Axis(-1, c.In[0].Rank())
	return c.In[0].Type(), err
}

// firstOfLines is that of one that keeps the first k of them, if k is given.
func firstOfLines(c *call) (graph.Type, error) {
	t, err := wholeLines(c)
	if err != nil || !c.Has("k") {
		return t, err
	}
	last, k := len(t.Shape)-1, c.Int("k")
	return shaped(c.In[0], spliced(t.Shape, last, 1, k), checkChoice(c.In[0], last, k))
}

// checkChoice returns an error if an axis of x is known to lack k elements.
func checkChoice(x *value, axis, k int) error {
	if n := x.Shape()[axis]; k < 0 || n >= 0 && k > n {
		return fault.New(fault.Argument, "cannot choose %d elements along axis %d of %s",
			k, axis, shape.Format(x.Shape()))
	}
	return nil
}

// alongLast applies a primitive for the last axis along any axis of x.
func alongLast(c *call, o *graph.Op, x *value, axis int, args ...any) *value {
	if axis == x.Rank()-1 {
		return within(c, o, append([]any{x}, args...)...)
	}
	return Clone.Of(SwapAxes.Of(alongLast(c, o, SwapAxes.Of(x, axis, -1), x.Rank()-1, args...), axis, -1))
}

// asMatrix returns a dense array with a row for each line along its last axis.
func asMatrix(a array.Array) array.Array {
	last := len(a.Shape) - 1
	l, _ := a.Reshape([]int{shape.Size(a.Shape[:last]), a.Shape[last]})
	return a.View(l)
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
