package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The ops that copy a tensor's elements into another arrangement. Extend pads one
// axis, counted from 0, with its own elements.
var Stack, Tile, Repeat, Roll, Pad, Diagonal, Extend graph.Op

func init() {
	define(&Stack, definition{
		Name: "stack", Doc: "The arrays, which have one shape, joined along a new axis in their common type.",
		Params: params(graph.Tensors("arrays"), graph.Int("axis").Or(0)), Compose: stack,
	})
	defineSized(&Tile, definition{
		Name: "tile", Doc: "x repeated as a whole, a number of times along each of the last axes.",
		Params: params(graph.Tensor("x"), graph.Ints("repetitions")), Infer: tiledType,
	}, tile)
	defineSized(&Repeat, definition{
		Name: "repeat", Synonyms: synonyms("repeat_interleave"),
		Doc:    "Each element along an axis, or of all, repeated: one number of times, or its own.",
		Params: params(graph.Tensor("x"), graph.Tensor("repeats"), graph.Int("axis").Or(nil)),
		Infer:  typeAlongAxis(repeatedSize),
	}, func(c *call, result graph.Type) *value {
		return alongAxis(func(c *call, x *value, axis int) *value { return repeat(c, x, axis, result.Shape[axis]) })(c)
	})
	defineSized(&Roll, definition{
		Name: "roll", Doc: "x shifted cyclically along axes, or in row-major order.",
		Params: params(graph.Tensor("x"), graph.Ints("shift"), graph.Ints("axis").Or(nil)), Infer: rolledType,
	}, roll)
	defineSized(&Diagonal, definition{
		Name: "diagonal", Doc: "The diagonal of two axes, or the one offset above it, on a new last axis.",
		Params: params(graph.Tensor("x"), graph.Int("offset").Or(0),
			graph.Int("axis1").Or(-2), graph.Int("axis2").Or(-1)),
		Infer: diagonalType,
	}, diagonal)
	definePadding()
}

func stack(c *call) *value {
	t, err := graph.Promote(c.In...)
	parts := make([]*value, len(c.In))
	for i := 0; i < len(parts) && err == nil; i++ {
		_, err = shape.Same(c.In[0].Shape(), c.In[i].Shape())
		parts[i] = ExpandDims.Of(c.In[i].As(t), c.Int("axis"))
	}
	if err != nil {
		return graph.Carry(err)
	}
	return Concat.Of(parts, c.Int("axis"))
}

// leftPadded returns dims with as many ones in front as make it rank long.
func leftPadded(dims []int, rank int) []int {
	return append(slices.Repeat([]int{1}, max(rank-len(dims), 0)), dims...)
}

func tiledType(c *call) (graph.Type, error) {
	x, counts := c.In[0], c.Ints("repetitions")
	if err := shape.Check(counts); err != nil {
		return graph.Type{}, fault.New(fault.Argument, "cannot repeat %v times: %w", counts, err)
	}
	dims := leftPadded(x.Shape(), len(counts))
	for i, count := range leftPadded(counts, len(dims)) {
		if err := shape.CheckLimits([]int{dims[i], count}); err != nil {
			return graph.Type{}, err
		}
		dims[i] = shape.Mul(dims[i], count)
	}
	return shaped(x, dims, nil)
}

func tile(c *call, result graph.Type) *value {
	var from, to []int
	dims := leftPadded(c.In[0].Shape(), len(result.Shape))
	for i, count := range leftPadded(c.Ints("repetitions"), len(dims)) {
		// Axes of size 1 are left out, to stay within the limit on rank.
		if count != 1 {
			from, to = append(from, 1), append(to, count)
		}
		if dims[i] != 1 {
			from, to = append(from, dims[i]), append(to, dims[i])
		}
	}
	return Reshape.Of(Clone.Of(BroadcastTo.Of(Reshape.Of(c.In[0], from), to)), result.Shape)
}

func repeatedSize(c *call, n int) ([]int, error) {
	repeats := c.In[1]
	if shape.CheckStretch(repeats.Shape(), []int{n}) != nil {
		return nil, fault.New(fault.Shape, "repeats %s must be one count, or one for each of %d elements",
			shape.Format(repeats.Shape()), n)
	}
	total := 0
	err := eachCount(c, func(_, count int) error {
		if count < 0 || count > shape.MaxElements-total {
			return fault.New(fault.Argument, "cannot repeat an element %d times", count)
		}
		total += count
		return nil
	})
	switch {
	case graph.NeedsData(err):
		return []int{shape.Unknown}, nil
	case err == nil && shape.Size(repeats.Shape()) == 1:
		return []int{shape.Mul(n, total)}, shape.CheckLimits([]int{n, total})
	default:
		return []int{total}, err
	}
}

// eachCount visits the counts of a call of [Repeat]. It reads a part at a time,
// since as ints they may take eight times the memory that they have.
func eachCount(c *call, visit func(i, count int) error) error {
	const part = 1 << 12
	all, err := c.In[1].Dense()
	if err != nil {
		return err
	}
	flat := Reshape.Of(graph.FromArray(all), -1)
	for lo := 0; lo < all.Size(); lo += part {
		counts, err := Narrow(flat, 0, lo, lo+part).Ints()
		err = cmp.Or(err, c.Context().Err())
		for i := 0; i < len(counts) && err == nil; i++ {
			err = visit(lo+i, counts[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func repeat(c *call, x *value, axis, total int) *value {
	if total == shape.Unknown {
		return graph.Carry(graph.ErrNeedsData)
	}
	if shape.Size(c.In[1].Shape()) == 1 {
		counts, err := c.In[1].Ints()
		if err != nil {
			return graph.Carry(err)
		}
		stretched := BroadcastTo.Of(ExpandDims.Of(x, axis+1), spliced(x.Shape(), axis+1, 0, counts[0]))
		return Flatten.Of(within(c, &Clone, stretched), axis, axis+1)
	}
	return takeComputed(c, x, axis, total, func(positions []int64) error {
		return eachCount(c, func(i, count int) error {
			for j := range positions[:count] {
				positions[j] = int64(i)
			}
			positions = positions[count:]
			return nil
		})
	})
}

// takeComputed takes from an axis of x at the n positions that fill writes.
func takeComputed(c *call, x *value, axis, n int, fill func(positions []int64) error) *value {
	positions, err := device.Scratch[int64](c.Executor(), n)
	if err == nil {
		err = fill(positions)
	}
	if err != nil {
		return graph.Carry(err)
	}
	dims := slices.Repeat([]int{1}, x.Rank())
	dims[axis] = n
	return within(c, &Gather, x, graph.Frozen(array.Wrap(positions, dims)), axis)
}

func rolledType(c *call) (graph.Type, error) {
	shifts, axes := c.Ints("shift"), c.Ints("axis")
	if !c.Has("axis") && len(shifts) != 1 || len(shifts) != 1 && len(shifts) != len(axes) {
		return graph.Type{}, fault.New(fault.Argument, "needs one shift, or one for each of the axes %v, not %v",
			axes, shifts)
	}
	for _, axis := range axes {
		if _, err := shape.Axis(axis, c.In[0].Rank()); err != nil {
			return graph.Type{}, err
		}
	}
	return c.In[0].Type(), nil
}

func roll(c *call, result graph.Type) *value {
	x, shifts := c.In[0], c.Ints("shift")
	if !c.Has("axis") {
		return Reshape.Of(Roll.Of(Reshape.Of(x, -1), shifts, 0), result.Shape)
	}
	if len(c.Ints("axis")) == 0 {
		return Clone.Of(x)
	}
	for i, axis := range c.Ints("axis") {
		axis, _ = shape.Axis(axis, len(result.Shape))
		shift, n := shifts[i%len(shifts)], max(result.Shape[axis], 1)
		cut := -shift % n
		x.Choose(shift / n)
		x = Concat.Of([]*value{Narrow(x, axis, cut, shape.Open), Narrow(x, axis, 0, cut)}, axis)
	}
	return x
}

// diagonalAxes returns the axes of a call of [Diagonal] and the corner at which it starts.
func diagonalAxes(c *call) (axes []int, row, column int, err error) {
	offset := max(c.Int("offset"), -math.MaxInt)
	axes, err = shape.Axes([]int{c.Int("axis1"), c.Int("axis2")}, c.In[0].Rank())
	return axes, max(-offset, 0), max(offset, 0), err
}

func diagonalType(c *call) (graph.Type, error) {
	x := c.In[0]
	if x.Rank() < 2 {
		return graph.Type{}, errNoMatrix(x)
	}
	axes, row, column, err := diagonalAxes(c)
	if err != nil {
		return graph.Type{}, err
	}
	n, rows, columns := shape.Unknown, x.Shape()[axes[0]], x.Shape()[axes[1]]
	if rows >= 0 && columns >= 0 {
		n = max(min(rows-row, columns-column), 0)
	} else if rows == columns && row == column {
		n = rows
	}
	return shaped(x, append(shape.Pick(x.Shape(), without(shape.Iota(x.Rank()), axes)), n), nil)
}

func diagonal(c *call, result graph.Type) *value {
	axes, row, column, _ := diagonalAxes(c)
	last := len(result.Shape) - 1
	n, columns := result.Shape[last], c.In[0].Shape()[axes[1]]
	cells := shape.Index{Kind: shape.Span, Step: columns + 1}
	if n > 0 {
		cells.Start = row*columns + column
		cells.Stop = cells.Start + n*cells.Step
	}
	return Clone.Of(Slice.Of(Flatten.Of(MoveAxis.Of(c.In[0], axes, []int{-2, -1}), last), Along(last, cells)))
}

// extensions maps each periodic mode of padding to the element of an axis of size n that
// stands at position i outside it.
var extensions = map[string]func(i, n int) int{
	"wrap": wrapped,
	"reflect": func(i, n int) int {
		i = wrapped(i, max(2*n-2, 1))
		return min(i, 2*n-2-i)
	},
	"symmetric": func(i, n int) int {
		i = wrapped(i, 2*n)
		return min(i, 2*n-1-i)
	},
}

func wrapped(i, n int) int { return (i%n + n) % n }

func definePadding() {
	define(&Pad, definition{
		Name: "pad",
		Doc: `x with cells added before and after each axis. pad_width broadcasts to a pair for each; ` +
			`mode is "constant", "edge", "reflect", "symmetric" or "wrap".`,
		Params: params(graph.Tensor("x"), graph.Tensor("pad_width"),
			graph.String("mode").Or("constant"), graph.Tensor("constant_values").Or(nil)),
		Compose: pad,
	})
	defineSized(&Extend, definition{
		Name: "extend",
		Params: params(graph.Tensor("x"), graph.Int("axis"),
			graph.Int("before"), graph.Int("after"), graph.String("mode")),
		Infer: typeAlongAxis(func(c *call, n int) ([]int, error) {
			if n == 0 {
				return nil, fault.New(fault.Shape, "axis %d of %s has no elements to pad with",
					c.Int("axis"), shape.Format(c.In[0].Shape()))
			}
			return []int{shape.Add(n, c.Int("before")+c.Int("after"))}, nil
		}),
	}, func(c *call, result graph.Type) *value {
		x, axis, source, before := c.In[0], c.Int("axis"), extensions[c.Text("mode")], c.Int("before")
		if n := x.Shape()[axis]; c.Text("mode") == "edge" || max(before, c.Int("after")) < n {
			return extendOnce(x, axis, before, c.Int("after"), c.Text("mode"))
		}
		return takeComputed(c, x, axis, result.Shape[axis], func(positions []int64) error {
			return device.InOrder(c.Context(), len(positions), func(lo, hi int) {
				for i := lo; i < hi; i++ {
					positions[i] = int64(source(i-before, x.Shape()[axis]))
				}
			})
		})
	})
}

// extendOnce is [Extend] by slices of x. Unless it repeats the edge, the padding must be shorter than the axis.
func extendOnce(x *value, axis, before, after int, mode string) *value {
	n := x.Shape()[axis]
	part := func(first, count int) *value { return Narrow(x, axis, first, first+count) }
	var left, right *value
	switch mode {
	case "edge":
		left = BroadcastTo.Of(part(0, 1), spliced(x.Shape(), axis, 1, before))
		right = BroadcastTo.Of(part(n-1, 1), spliced(x.Shape(), axis, 1, after))
	case "wrap":
		left, right = part(n-before, before), part(0, after)
	case "symmetric":
		left, right = Flip.Of(part(0, before), axis), Flip.Of(part(n-after, after), axis)
	default:
		left, right = Flip.Of(part(1, before), axis), Flip.Of(part(n-1-after, after), axis)
	}
	return Concat.Of([]*value{left, x, right}, axis)
}

func pad(c *call) *value {
	x, mode, fill := c.In[0], c.Text("mode"), c.Tensor("constant_values")
	switch {
	case mode != "constant" && mode != "edge" && extensions[mode] == nil:
		return graph.Failf(fault.Argument, `mode must be "constant", "edge", "reflect", "symmetric" or "wrap", not %q`,
			mode)
	case mode != "constant" && fill != nil:
		return graph.Failf(fault.Argument, "mode %q takes no constant", mode)
	case shape.CheckStretch(c.In[1].Shape(), []int{x.Rank(), 2}) != nil:
		return graph.Failf(fault.Shape, "widths of shape %s do not give a pair for each axis of %s",
			shape.Format(c.In[1].Shape()), shape.Format(x.Shape()))
	case fill == nil:
		fill = ZerosOf(x.DType(), nil)
	}
	widths, err := BroadcastTo.Of(c.In[1], []int{x.Rank(), 2}).Ints()
	if err != nil {
		return graph.Carry(err)
	}
	before, after, least := make([]int, x.Rank()), make([]int, x.Rank()), make([]int, x.Rank())
	for axis := range before {
		before[axis], after[axis] = widths[2*axis], widths[2*axis+1]
		if min(before[axis], after[axis]) < 0 || max(before[axis], after[axis]) > shape.MaxElements {
			return graph.Failf(fault.Argument, "axis %d cannot be padded by %d and %d", axis, before[axis], after[axis])
		}
		least[axis] = max(x.Shape()[axis], 0) + before[axis] + after[axis]
	}
	// The result grows axis by axis, so one that is too large is refused before the first.
	if err := graph.Admit(x.DType(), least); err != nil {
		return graph.Carry(err)
	}
	for axis := 0; mode != "constant" && axis < len(before); axis++ {
		if before[axis]+after[axis] > 0 {
			x = Extend.Of(x, axis, before[axis], after[axis], mode)
		}
	}
	if x != c.In[0] {
		return x
	}
	return Border.Of(x, fill, before, after)
}

// padAxis pads one axis of x, counted from 0, with a constant.
func padAxis(x *value, axis, before, after int, fill any) *value {
	if x.Err() != nil {
		return x
	}
	none := make([]int, x.Rank())
	return Border.Of(x, fill, spliced(none, axis, 1, before), spliced(none, axis, 1, after))
}
