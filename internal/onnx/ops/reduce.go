package ops

import (
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// folding reduces x over resolved axes, and keeps them.
type folding func(x *value, axes []int) *value

func sumOver(x *value, axes []int) *value { return op.Sum.Of(x, axes, true) }

func init() {
	for name, fold := range map[string]folding{
		"ReduceSum":       sumOver,
		"ReduceMean":      meanOver,
		"ReduceMax":       extremeOver(&op.Max),
		"ReduceMin":       extremeOver(&op.Min),
		"ReduceProd":      func(x *value, axes []int) *value { return op.Prod.Of(x, axes, true) },
		"ReduceL1":        func(x *value, axes []int) *value { return sumOver(op.Abs.Of(x), axes) },
		"ReduceL2":        func(x *value, axes []int) *value { return op.VectorNorm.Of(exact(x), axes, true) },
		"ReduceSumSquare": func(x *value, axes []int) *value { return sumOver(op.Square.Of(x), axes) },
		"ReduceLogSum":    func(x *value, axes []int) *value { return op.Log.Of(sumOver(x, axes)) },
		"ReduceLogSumExp": func(x *value, axes []int) *value { return op.LogSumExp.Of(exact(x), axes, true) },
	} {
		define(name, 1, "T, int? -> T", func(n *Node) kernel {
			given := n.list("axes", either(name == "ReduceSum", 13, 18), false)
			keep, emptyIsNone := n.flag("keepdims", true), n.flag("noop_with_empty_axes", false)
			return func(c *call) *value {
				x := widened(c.in[0])
				axes := distinctAxes(x, given(c))
				if len(axes) == 0 && !emptyIsNone {
					axes = shape.Iota(x.Rank())
				}
				if keep {
					return fold(x, axes)
				}
				return op.Squeeze.Of(fold(x, axes), axes)
			}
		})
	}
	define("CumSum", 11, "N, int -> N", cumulative(&op.CumSum, 0))
	define("CumProd", 26, "N, int -> N", cumulative(&op.CumProd, 1))
}

// exact returns integers as the float type that loses least of them.
func exact(x *value) *value {
	if x.DType().IsInteger() {
		return op.As(x, dtype.Float64)
	}
	return x
}

func meanOver(x *value, axes []int) *value {
	if x.DType().IsInteger() {
		return op.TruncDiv.Of(sumOver(x, axes), max(shape.Size(shape.Pick(x.Shape(), axes)), 1))
	}
	return op.Mean.Of(x, axes, true)
}

// extremeOver gives the type's far limit where there is nothing to choose from.
func extremeOver(o *graph.Op) folding {
	return func(x *value, axes []int) *value {
		if shape.Size(shape.Pick(x.Shape(), axes)) > 0 {
			return o.Of(x, axes, true)
		}
		total := checked(sumOver(x, axes))
		least, greatest := op.Limits(x.DType())
		return op.FullLike.Of(total, either(o == &op.Max, least, greatest), x.DType())
	}
}

func cumulative(o *graph.Op, identity int) func(*Node) kernel {
	return func(n *Node) kernel {
		exclusive, reverse := n.flag("exclusive", false), n.flag("reverse", false)
		return func(c *call) *value {
			x, axis := c.in[0], axisOf(c.in[0], intOr(c.in[1], 0))
			directed := func(x *value) *value { return op.Flip.Of(x, either(reverse, []int{axis}, []int{})) }
			y := checked(o.Of(directed(x), axis))
			if exclusive && x.Shape()[axis] > 0 {
				y = pad(y, []int{1, -1}, []int{axis}, "constant", op.As(integer(identity), y.DType()))
			}
			return directed(y)
		}
	}
}
