package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// These are the ops on complex numbers that are the same op, or a few others, on real ones.

// again applies the op of a call to other operands, with any complex type among its arguments made real.
func again(c *call, in ...*value) *value {
	attrs := slices.Clone(c.Attrs)
	for i, attr := range attrs {
		if t, ok := attr.(dtype.Type); ok {
			attrs[i] = t.Real()
		}
	}
	return (&call{Op: c.Op, In: in, Attrs: attrs, Env: c.Env}).Apply()[0]
}

// splitting applies an op once to the real parts and once to the imaginary ones, in the type t,
// of the operands at some positions.
func splitting(c *call, t dtype.Type, split func(position int) bool) pair {
	re, im := slices.Clone(c.In), slices.Clone(c.In)
	for i, x := range c.In {
		if !split(i) {
			continue
		}
		z := partsAs(x, t)
		if c.Op.Element == nil && shape.Known(x.Shape()) {
			z.im = BroadcastTo.Of(z.im, x.Shape())
		}
		re[i], im[i] = z.re, z.im
	}
	return pair{again(c, re...), again(c, im...)}
}

// complexType returns the type in which a call computes with some of its operands.
func complexType(c *call, operands []*value) (dtype.Type, error) {
	t, err := graph.Promote(operands...)
	for _, attr := range c.Attrs {
		if asked, ok := attr.(dtype.Type); ok {
			err, t = cmp.Or(err, checkCast(t, asked)), asked
		}
	}
	return t, err
}

// checkCast refuses to drop imaginary parts, which NumPy does with a warning.
func checkCast(from, to dtype.Type) error {
	_, err := dtype.Promote(from, to)
	if from.IsComplex() && !to.IsComplex() && err == nil {
		return fault.New(fault.DType, "%s has no room for the imaginary part of %s: take real or abs first", to, from)
	}
	return err
}

// byPartsFrom is the rule of an op that is linear in its operands from a position on.
func byPartsFrom(first int) func(*call) *value {
	return func(c *call) *value {
		t, err := complexType(c, c.In[first:])
		if err != nil {
			return graph.Carry(err)
		}
		for i, condition := range c.In[:first] {
			c.In[i] = As(condition, dtype.Bool)
		}
		if !t.IsComplex() {
			return again(c, c.In...)
		}
		return splitting(c, t, func(i int) bool { return i >= first }).joined()
	}
}

func byParts(c *call) *value { return byPartsFrom(0)(c) }

// assignByParts is the rule of an op that casts its second operand to the type of its first.
func assignByParts(c *call) *value {
	t := c.In[0].DType()
	if err := checkCast(c.In[1].DType(), t); err != nil {
		return graph.Carry(err)
	}
	return splitting(c, t, func(int) bool { return true }).joined()
}

// indexByParts is the rule of [Gather] and [Scatter].
func indexByParts(c *call) *value {
	if _, err := c.Op.Infer(c); err != nil {
		return graph.Carry(err)
	}
	if c.Op == &Scatter && c.Attr("fold") != kernel.NoFold && c.Attr("fold") != kernel.Sum {
		return graph.Failf(fault.DType, "complex numbers can only replace others or be added to them")
	}
	return splitting(c, c.In[0].DType(), func(i int) bool { return i != 1 }).joined()
}

func castComplex(c *call) *value {
	x, t := c.In[0], c.DType("dtype")
	if t == dtype.Bool {
		return NotEqual.Of(x, 0)
	}
	if err := checkCast(x.DType(), t); err != nil {
		return graph.Carry(err)
	}
	if x.IsComplex() && !x.Staged() {
		return AsComplex.Of(again(c, AsPairs.Of(x))) // One pass does both parts.
	}
	return partsAs(x, t).joined()
}

// eachPart is the rule of a test, whose outcomes for the two parts an op combines.
func eachPart(combine *graph.Op) func(*call) *value {
	return func(c *call) *value {
		t, err := graph.Promote(c.In...)
		if err != nil {
			return graph.Carry(err)
		}
		outcomes := splitting(c, t, func(int) bool { return true })
		return combine.Of(outcomes.re, outcomes.im)
	}
}

// bilinear is the rule of a product of two operands. It takes four real products, or two if one is real.
func bilinear(c *call) *value {
	t, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	a, b := partsAs(c.In[0], t), partsAs(c.In[1], t)
	switch {
	case !c.In[0].IsComplex():
		return Complex.Of(again(c, a.re, b.re), again(c, a.re, b.im))
	case !c.In[1].IsComplex():
		return Complex.Of(again(c, a.re, b.re), again(c, a.im, b.re))
	default:
		return Complex.Of(
			Sub.Of(again(c, a.re, b.re), again(c, a.im, b.im)), Add.Of(again(c, a.re, b.im), again(c, a.im, b.re)))
	}
}

// complexMatMul multiplies complex matrices by one real product. A row of pairs, times a matrix that
// has each row of b and then i times that row, is a row of pairs again.
func complexMatMul(c *call) *value {
	a, b := c.In[0], c.In[1]
	if !a.IsComplex() || !b.IsComplex() || min(a.Rank(), b.Rank()) < 2 || !a.Type().Known() || !b.Type().Known() {
		return bilinear(c)
	}
	t := dtype.Join(a.DType(), b.DType())
	a, b = As(a, t), As(b, t)
	result, err := productType(&call{Op: &BatchProduct, In: []*value{a, b}, Attrs: []any{1, 1, t}})
	if err != nil {
		return graph.Carry(err)
	}
	merged := func(z *value) *value { return Flatten.Of(AsPairs.Of(z), -2) }
	rows := Stack.Of([]*value{merged(b), merged(partsOf(b).timesI().joined())}, -2)
	return AsComplex.Of(Reshape.Of(again(c, merged(a), Flatten.Of(rows, -3, -2)), append(result.Shape, 2)))
}

// complexProduct multiplies one half of the factors by the other, until one is left.
func complexProduct(c *call) *value {
	result, err := c.Op.Infer(c)
	if err != nil {
		return graph.Carry(err)
	}
	axes, _ := shape.Axes(c.Ints("axis"), c.In[0].Rank())
	n, x := folds(c), MoveAxis.Of(As(c.In[0], result.DType), axes, shape.Iota(len(axes)))
	if n == 0 {
		return Ones.Of(result.Shape, result.DType)
	}
	x = Reshape.Of(x, []int{n, shape.Size(result.Shape)})
	for ; n > 1; n = (n + 1) / 2 {
		half := n / 2
		x = Concat.Of([]*value{Mul.Of(Narrow(x, 0, 0, half), Narrow(x, 0, half, 2*half)), Narrow(x, 0, 2*half, n)})
	}
	return Clone.Of(Reshape.Of(x, result.Shape))
}

// runningComplexProduct doubles, in each round, the number of factors that each element has taken in.
func runningComplexProduct(c *call) *value {
	x, axis := Clone.Of(c.In[0]), c.Int("axis")
	for n, by := c.In[0].Shape()[axis], 1; by < n; by *= 2 {
		x = Concat.Of([]*value{Narrow(x, axis, 0, by), Mul.Of(Narrow(x, axis, 0, n-by), Narrow(x, axis, by, n))}, axis)
	}
	return x
}

func complexVariance(c *call) *value {
	z := partsOf(c.In[0])
	return Add.Of(again(c, z.re), again(c, z.im))
}

func complexDeviation(c *call) *value {
	z := partsOf(c.In[0])
	return Hypot.Of(again(c, z.re), again(c, z.im))
}

func onMagnitudes(c *call) *value { return again(c, Abs.Of(c.In[0])) }

// argSortComplex orders by the real parts, and where those are equal by the imaginary ones, as NumPy does.
func argSortComplex(c *call) *value {
	z, axis := partsOf(c.In[0]), c.Int("axis")
	minor := within(c, &ArgSort, z.im, axis, c.Bool("descending"))
	major := within(c, &ArgSort, Gather.Of(z.re, minor, axis), axis, c.Bool("descending"))
	return Gather.Of(minor, major, axis)
}

func sortComplex(c *call) *value { return Gather.Of(c.In[0], argSortComplex(c), c.Int("axis")) }
