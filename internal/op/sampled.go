package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops on a function that is known only by its values at some points.
var Interp, Trapezoid, NumericalGradient graph.Op

func init() {
	optional := func(name string) graph.Param { return graph.Tensor(name).Or(nil) }
	define(&Interp, definition{
		Name: "interp", Fused: true, Types: dtype.Numeric, Compose: interp,
		Doc: "The values at x of the straight lines through the points (xp, fp), for an ascending xp. " +
			"Beyond those they are left and right, or else the ends of fp, or they repeat with a period.",
		Params: params(graph.Tensor("x"), graph.Tensor("xp"), graph.Tensor("fp"), optional("left"), optional("right"),
			graph.Float("period").Or(nil)),
	})
	define(&Trapezoid, definition{
		Name: "trapezoid", Synonyms: synonyms("trapz"), Fused: true, Types: anyNumber, Compose: alongAxis(trapezoid),
		Doc:    "The integral along an axis, by the trapezoidal rule, of values at the points x or else dx apart.",
		Params: params(graph.Tensor("y"), optional("x"), graph.Tensor("dx").Or(1), graph.Int("axis").Or(-1)),
	})
	define(&NumericalGradient, definition{
		Name: "gradient", Fused: true, Types: anyNumber, Compose: numericalGradient,
		Doc: "The slopes of f by central differences along an axis, or stacked for several or all. " +
			"varargs is one spacing, or for each axis a spacing or the coordinates.",
		Params: params(graph.Tensor("f"), graph.Tensors("varargs").Or(nil), graph.Ints("axis").Or(nil),
			graph.Int("edge_order").Or(1)),
	})
}

// neighbours returns x without its last position along an axis, and x without its first.
func neighbours(x *value, axis int) (earlier, later *value) {
	return Narrow(x, axis, 0, -1), Narrow(x, axis, 1, shape.Open)
}

// lerp returns the point at a fraction t of the way from a to b. It is exact at both ends,
// even if the other is not finite, and between equal ones.
func lerp(a, b, t *value) *value {
	gap, rest := Sub.Of(b, a), Sub.Of(1, t)
	stepped := Where.Of(Less.Of(t, 0.5), Add.Of(a, Mul.Of(gap, t)), Sub.Of(b, Mul.Of(gap, rest)))
	mixed := Add.Of(Mul.Of(Where.Of(Equal.Of(t, 1), 0, a), rest), Mul.Of(Where.Of(Equal.Of(t, 0), 0, b), t))
	return Where.Of(IsFinite.Of(gap), stepped, mixed)
}

func interp(c *call) *value {
	x, xp, fp := c.In[0], c.In[1], c.In[2]
	t, err := inexactResult(x, xp, fp)
	if err = cmp.Or(err, checkVector("xp", xp, 1), checkShape("fp", fp, xp.Shape()...)); err != nil {
		return graph.Carry(err)
	}
	// Coordinates such as times need their digits even where the values do not.
	x, xp, fp = As(x, dtype.Float64), As(xp, dtype.Float64), inDouble(fp)
	if c.Has("period") {
		period := math.Abs(c.Float("period"))
		if period == 0 {
			return graph.Failf(fault.Argument, "the period is zero")
		}
		x, xp = Remainder.Of(x, period), Remainder.Of(xp, period)
		order := within(c, &ArgSort, xp)
		xp, fp = wrappedAround(Take.Of(xp, order), period), wrappedAround(Take.Of(fp, order), 0)
	}
	xp = provided(xp, ascending(xp), "xp must ascend")
	first, last := Take.Of(xp, 0), Take.Of(xp, -1)
	after := Clip.Of(within(c, &SearchSorted, xp, x, "right"), 1, Sub.Of(Count.Of(xp), 1))
	before := Maximum.Of(Sub.Of(after, 1), 0)
	start := Take.Of(xp, before)
	width := Sub.Of(Take.Of(xp, after), start)
	// Where the last two points coincide, the later holds.
	coincide := As(Equal.Of(width, 0), dtype.Float64)
	fraction := Div.Of(Add.Of(Sub.Of(Clip.Of(x, first, last), start), coincide), Add.Of(width, coincide))
	y := lerp(Take.Of(fp, before), Take.Of(fp, after), fraction)
	beyond := func(name string, end int) *value {
		v := c.Tensor(name)
		if err := checkShape(name, v); err != nil {
			return graph.Carry(err)
		}
		return As(cmp.Or(v, Take.Of(fp, end)), fp.DType())
	}
	return As(Where.Of(Less.Of(x, first), beyond("left", 0), Where.Of(Greater.Of(x, last), beyond("right", -1), y)), t)
}

// wrappedAround continues a vector at each end with the element at the other, a shift away.
func wrappedAround(v *value, shift float64) *value {
	return Concat.Of([]*value{Sub.Of(Narrow(v, 0, -1, shape.Open), shift), v, Add.Of(Narrow(v, 0, 0, 1), shift)})
}

// stepsAlong returns the distances between coordinates for an axis of y, in type t and ready to
// broadcast against y. It subtracts first, since large coordinates may lie close together.
func stepsAlong(coordinates, y *value, axis int, t dtype.Type) *value {
	if err := checkShape("the coordinates", coordinates, y.Shape()[axis]); err != nil {
		return graph.Carry(err)
	}
	return ExpandDims.Of(As(exactDiff(coordinates, 0), t), without(shape.Iota(y.Rank()), []int{axis}))
}

// exactDiff is [Diff] in which integers neither wrap at their own width nor are rounded.
func exactDiff(x *value, axis int) *value {
	if !x.DType().IsInexact() {
		x = As(x, dtype.Int64)
	}
	return Diff.Of(ordered(x), 1, axis)
}

func trapezoid(c *call, y *value, axis int) *value {
	t, err := inexactResult(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	widths := As(c.Tensor("dx"), t.Wide())
	if x := c.Tensor("x"); x != nil && x.Rank() > 1 {
		widths = As(exactDiff(x, axis-y.Rank()), t.Wide())
	} else if x != nil {
		widths = stepsAlong(x, y, axis, t.Wide())
	}
	areas := Mul.Of(Add.Of(neighbours(Mul.Of(As(y, t.Wide()), 0.5), axis)), widths)
	return As(Sum.Of(areas, axis-y.Rank()), t)
}

func numericalGradient(c *call) *value {
	f, spacings, order := c.In[0], c.Tensors("varargs"), c.Int("edge_order")
	t, errType := inexactResult(c.In...)
	axes, err := shape.Axes(c.Ints("axis"), f.Rank())
	switch err = cmp.Or(errType, err); {
	case err != nil:
		return graph.Carry(err)
	case order != 1 && order != 2:
		return graph.Failf(fault.Argument, "edge_order must be 1 or 2, not %d", order)
	case len(axes) == 0:
		return graph.Failf(fault.Shape, "there is no axis along which to take slopes")
	case len(spacings) == 0:
		spacings = []*value{graph.Operand(1)}
	case len(axes) == 1 && len(spacings) > 1:
		// A list of coordinates arrives as its members.
		t, spacings = f.DType().Partner(), []*value{Stack.Of(spacings)}
		if spacings[0].Err() != nil {
			return spacings[0]
		}
	}
	if len(spacings) == 1 && spacings[0].Rank() == 0 {
		spacings = slices.Repeat(spacings, len(axes))
	}
	if len(spacings) != len(axes) {
		return graph.Failf(fault.Argument, "needs one spacing, or one for each of %d axes, not %d",
			len(axes), len(spacings))
	}
	slopes := several(len(axes), func(i int) *value {
		return As(centralDifferences(As(f, t.Wide()), spacings[i], axes[i], order), t)
	})
	if len(slopes) == 1 {
		return slopes[0]
	}
	return Stack.Of(slopes)
}

// centralDifferences gives each element the slope of the parabola through it and its neighbours.
func centralDifferences(f, spacing *value, axis, edgeOrder int) *value {
	if f.Err() != nil {
		return f
	}
	if n := f.Shape()[axis]; n >= 0 && n <= edgeOrder {
		return graph.Failf(fault.Shape, "axis %d of %s needs at least %d elements",
			axis, shape.Format(f.Shape()), edgeOrder+1)
	}
	var chords, inner *value
	if spacing.Rank() == 0 {
		step := As(spacing, f.DType())
		chords = Div.Of(Diff.Of(f, 1, axis), step)
		inner = Div.Of(Sub.Of(Narrow(f, axis, 2, shape.Open), Narrow(f, axis, 0, -2)), Mul.Of(step, 2))
	} else {
		steps := stepsAlong(spacing, f, axis, f.DType())
		chords = Div.Of(Diff.Of(f, 1, axis), steps)
		behind, ahead := neighbours(steps, axis)
		entering, leaving := neighbours(chords, axis)
		both := Add.Of(behind, ahead)
		inner = Add.Of(Mul.Of(entering, Div.Of(ahead, both)), Mul.Of(leaving, Div.Of(behind, both)))
	}
	end := func(start, stop int) *value {
		chord := Narrow(chords, axis, start, stop)
		if edgeOrder == 1 {
			return chord
		}
		// The slope of a parabola's chord is the mean of the slopes at its ends.
		return Sub.Of(Mul.Of(chord, 2), Narrow(inner, axis, start, stop))
	}
	return Concat.Of([]*value{end(0, 1), inner, end(-1, shape.Open)}, axis)
}
