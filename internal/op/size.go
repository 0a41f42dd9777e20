package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The views that take their sizes as operands, which a graph may compute from
// symbolic ones. Reshape and BroadcastTo are recorded as the first two when a size
// is a tracer. SliceBetween is one span of a subscript.
var ReshapeToSizes, BroadcastToSizes, SliceBetween graph.Op

func init() {
	defineResized(&ReshapeToSizes, "reshape_to_sizes", &Reshape, reshapedSizes)
	defineResized(&BroadcastToSizes, "broadcast_to_sizes", &BroadcastTo, stretchedSizes)
	bound := func(name string) graph.Param { return graph.Tensor(name).Or(nil) }
	define(&SliceBetween, definition{
		Name:     "slice_between",
		Params:   params(graph.Tensor("x"), graph.Int("axis"), bound("start"), bound("stop"), bound("step")),
		Concrete: true,
		Infer:    typeAlongAxis(func(c *call, n int) ([]int, error) { return boundsOf(c).count(n) }),
		Compose: alongAxis(func(c *call, x *value, axis int) *value {
			span, err := boundsOf(c).span()
			if err != nil {
				return graph.Carry(err)
			}
			return Slice.Of(x, Along(axis, span))
		}),
	})
}

// Dim returns the size of an axis of x as an int64 scalar, which is a constant if
// the size is known.
func Dim(x *graph.Value, axis int) *graph.Value {
	resolved, err := shape.Axis(axis, x.Rank())
	if err != nil || x.Shape()[resolved] < 0 {
		return Count.Of(x, axis)
	}
	return graph.From(x.Shape()[resolved])
}

// sizeOf returns the size that a scalar without data stands for, as a shape holds
// it: a number, a symbol or [shape.Unknown].
func sizeOf(v *value) int {
	if n := v.Node(); n != nil && n.Op == &Count && v.DType() == dtype.Int64 && !n.In[0].Type().Unranked {
		return folds(&n.Call)
	}
	return shape.Unknown
}

// leftOver is the -1 with which a caller leaves one size to a reshape. In a shape,
// -1 is taken by [shape.Unknown].
const leftOver = math.MinInt

// sizesOf returns what is known of the sizes in some integer scalars and vectors,
// whose lengths are known.
func sizesOf(operands []*value) ([]int, error) {
	var sizes []int
	for _, v := range operands {
		part, err := sizesIn(v)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, part...)
	}
	return sizes, nil
}

// sizesIn reads the sizes in v, or else follows them back to the ops that made them.
func sizesIn(v *value) ([]int, error) {
	sizes, err := v.Ints()
	if !graph.NeedsData(err) {
		for i, n := range sizes {
			if n < -1 {
				return nil, fault.New(fault.Shape, "the size %d is negative", n)
			}
			if n == -1 {
				sizes[i] = leftOver
			}
		}
		return sizes, err
	}
	switch n := v.Node(); {
	case v.Rank() == 0:
		return []int{sizeOf(v)}, nil
	case n != nil && (n.Op == &Stack || n.Op == &Concat || n.Op == &ExpandDims) && allCounted(n.In):
		return sizesOf(n.In)
	default:
		return slices.Repeat([]int{shape.Unknown}, v.Shape()[0]), nil
	}
}

// allCounted reports whether the number of elements of each value is known.
func allCounted(values []*value) bool {
	return !slices.ContainsFunc(values, func(v *value) bool { return !v.Type().Known() })
}

// checkSizes returns an error unless the operands can list the sizes of a shape.
func checkSizes(operands []*value) error {
	for _, v := range operands {
		switch {
		case v.Rank() > 1 || v.Rank() == 1 && len(operands) > 1:
			return fault.New(fault.Shape, "sizes must be scalars or one vector, not %s", shape.Format(v.Shape()))
		case !v.DType().IsInteger() && shape.Size(v.Shape()) != 0:
			return fault.New(fault.DType, "sizes must be integers, not %s", v.DType())
		case shape.Size(v.Shape()) > shape.MaxRank:
			return fault.New(fault.Limit, "rank %d is above the limit of %d", v.Shape()[0], shape.MaxRank)
		}
	}
	return nil
}

// defineResized defines o as the view plain, with the sizes of its result in
// operands. infer gives what is known of that result's shape.
func defineResized(o *graph.Op, name string, plain *graph.Op, infer func(from, to []int) ([]int, error)) {
	define(o, definition{
		Name: name, Params: params(graph.Tensor("x"), graph.Tensors("sizes")), Concrete: true,
		Infer: func(c *call) (graph.Type, error) {
			x, operands := c.In[0], c.Tensors("sizes")
			if err := checkSizes(operands); err != nil || !allCounted(operands) {
				return graph.Type{DType: x.DType(), Unranked: true}, err
			}
			to, err := sizesOf(operands)
			if err == nil {
				to, err = infer(x.Shape(), to)
			}
			return shaped(x, to, err)
		},
		Compose: func(c *call) *value {
			if err := checkSizes(c.Tensors("sizes")); err != nil {
				return graph.Carry(err)
			}
			dims := []int{}
			for _, v := range c.Tensors("sizes") {
				part, err := v.Ints()
				if err != nil {
					return graph.Carry(err)
				}
				dims = append(dims, part...)
			}
			return plain.Of(c.In[0], dims)
		},
	})
}

// reshapedSizes is [shape.Reshape] for sizes that may not be known. A symbol that
// is on both sides cancels, so what is left over is often known.
func reshapedSizes(from, to []int) ([]int, error) {
	free := slices.Index(to, leftOver)
	if free >= 0 {
		to[free] = shape.Unknown
	}
	if slices.Contains(to, leftOver) {
		return nil, fault.New(fault.Shape, "only one size may be -1")
	}
	have, want := slices.Clone(from), slices.Clone(to)
	for i, n := range to {
		if n >= 0 || i == free {
			continue
		}
		j := slices.Index(have, n)
		if n == shape.Unknown || j < 0 {
			return to, nil
		}
		have[j], want[i] = 1, 1
	}
	resolved, err := shape.Reshape(have, want)
	if err != nil {
		return nil, fault.New(fault.Shape, "cannot reshape %s to %s", shape.Format(from), shape.Format(to))
	}
	if free >= 0 {
		to[free] = resolved[free]
	}
	return to, nil
}

func stretchedSizes(from, to []int) ([]int, error) {
	if slices.Contains(to, leftOver) {
		return nil, fault.New(fault.Shape, "the size -1 is negative")
	}
	return to, shape.CheckStretch(from, to)
}

// Between is the entry start:stop:step of a subscript, with integer scalars for
// its bounds. A bound that is left out is nil.
type Between struct{ Start, Stop, Step *graph.Value }

func boundsOf(c *call) Between { return Between{c.Tensor("start"), c.Tensor("stop"), c.Tensor("step")} }

// span reads the bounds. If some have no data, it gives the rest with that error.
func (b Between) span() (shape.Index, error) {
	bounds := [3]int{shape.Open, shape.Open, 1}
	var unread error
	for i, v := range []*value{b.Start, b.Stop, b.Step} {
		if v == nil {
			continue
		}
		n, err := v.Ints()
		if err != nil && !graph.NeedsData(err) {
			return shape.Index{}, err
		}
		if err := checkPosition(v); err != nil {
			return shape.Index{}, err
		}
		if err != nil {
			unread = err
			continue
		}
		bounds[i] = n[0]
	}
	return shape.Index{Kind: shape.Span, Start: bounds[0], Stop: bounds[1], Step: bounds[2]}, unread
}

// count returns what is known of the number of positions on an axis of size n.
func (b Between) count(n int) ([]int, error) {
	span, err := b.span()
	if err != nil && !graph.NeedsData(err) {
		return nil, err
	}
	dims, invalid := shape.Slice([]int{n}, []shape.Index{span})
	if err == nil || invalid != nil {
		return dims, invalid
	}
	// A stop beyond the axis is clamped, so only the axis's own size is sure to be reached.
	if n != shape.Unknown && b.Stop != nil && sizeOf(b.Stop) == n && isOr(b.Start, 0) && isOr(b.Step, 1) {
		return []int{n}, nil
	}
	return []int{shape.Unknown}, nil
}

// isOr reports whether an optional scalar is left out or is known to be its default.
func isOr(v *value, fallback int) bool {
	if v == nil {
		return true
	}
	n, err := v.Ints()
	return err == nil && len(n) == 1 && n[0] == fallback
}

// checkPosition returns an error unless v, as far as its type is known, is an integer scalar.
func checkPosition(v *value) error {
	if v.Rank() != 0 {
		return fault.New(fault.Shape, "a position must be a scalar, not %s", shape.Format(v.Shape()))
	}
	if t := v.DType(); t != dtype.Invalid && !t.IsInteger() {
		return fault.New(fault.DType, "a position must be an integer, not %s", t)
	}
	return nil
}

// count returns what is known of the number of terms while some argument has no data.
func (p progression) count() int {
	if isOr(p.start, 0) && isOr(p.step, 1) {
		return sizeOf(p.stop)
	}
	return shape.Unknown
}
