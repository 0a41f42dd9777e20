package op

import (
	"cmp"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The products and sums of linear algebra, other than [MatMul] and [Einsum].
var TensorDot, Dot, VecDot, Outer, Cross, Trace graph.Op

func init() {
	x1, x2 := graph.Tensor("x1"), graph.Tensor("x2")
	define(&TensorDot, definition{
		Name:   "tensordot",
		Doc:    "The product summed over axes: that many last ones of x1 and first ones of x2, or a list for each.",
		Params: params(x1, x2, graph.Tensor("axes").Or(2)), Types: anyNumber, Compose: tensorDot,
	})
	define(&Dot, definition{
		Name: "dot", Doc: "The product summed over the last axis of x1 and the last but one, or the only one, of x2.",
		Params: params(x1, x2), Types: anyNumber,
		Compose: func(c *call) *value {
			a, b := c.In[0], c.In[1]
			if a.Rank() == 0 || b.Rank() == 0 {
				return Mul.Of(a, b)
			}
			return contractAxes(a, b, []int{-1}, []int{max(b.Rank()-2, 0)})
		},
	})
	define(&VecDot, definition{
		Name: "vecdot", Fused: true,
		Doc:    "The dot product along an axis of each operand, broadcasting the others. A complex x1 is conjugated.",
		Params: params(x1, x2, graph.Int("axis").Or(-1)), Types: anyNumber, Compose: vecDot,
	})
	define(&Outer, definition{
		Name:   "outer",
		Doc:    "The matrix of the products of each element of x1 with each element of x2.",
		Params: params(x1, x2), Types: anyNumber,
		Compose: func(c *call) *value {
			return Mul.Of(ExpandDims.Of(Reshape.Of(c.In[0], -1), 1), Reshape.Of(c.In[1], -1))
		},
	})
	define(&Cross, definition{
		Name: "cross", Fused: true, Doc: "The cross product of the vectors of 3 along an axis of each operand.",
		Params: params(x1, x2, graph.Int("axis").Or(-1)), Types: dtype.Numbers | dtype.Complexes, Compose: cross,
	})
	define(&Trace, definition{
		Name: "trace", Doc: "The sum of the diagonal of the last two axes, or of the one offset above it.",
		Params: params(graph.Tensor("x"), graph.Int("offset").Or(0), graph.DType("dtype").Or(nil)),
		Types:  anyNumber,
		Compose: func(c *call) *value {
			return Sum.Of(Diagonal.Of(c.In[0], c.Int("offset")), -1, false, c.Attr("dtype"))
		},
	})
}

func tensorDot(c *call) *value {
	a, b, given := c.In[0], c.In[1], c.In[2]
	axes, err := given.Ints()
	switch {
	case err != nil:
		return graph.Carry(err)
	case given.Rank() == 0 && axes[0] >= 0 && axes[0] <= min(a.Rank(), b.Rank()):
		return contractAxes(a, b, axesFrom(a.Rank()-axes[0], axes[0]), shape.Iota(axes[0]))
	case (given.Rank() == 1 || given.Rank() == 2) && given.Shape()[0] == 2:
		return contractAxes(a, b, axes[:len(axes)/2], axes[len(axes)/2:])
	default:
		return graph.Failf(fault.Argument,
			"axes must be a number of axes that both %s and %s have, or a list of axes for each, not %v",
			shape.Format(a.Shape()), shape.Format(b.Shape()), axes)
	}
}

// contractAxes multiplies a and b, and sums over pairs of their axes.
func contractAxes(a, b *value, ofA, ofB []int) *value {
	ofA, err := shape.Axes(ofA, a.Rank())
	if err != nil {
		return graph.Carry(err)
	}
	if ofB, err = shape.Axes(ofB, b.Rank()); err != nil {
		return graph.Carry(err)
	}
	// Enough for two operands of the greatest rank.
	letters := []rune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZαβγδεζηθικλμ")
	left, right := letters[:a.Rank()], letters[a.Rank():][:b.Rank()]
	for i := range ofA {
		if err := checkContracted(a, b, ofA[i], ofB[i]); err != nil {
			return graph.Carry(err)
		}
		right[ofB[i]] = left[ofA[i]]
	}
	return Einsum.Of(string(left)+","+string(right)+"->"+string(without(left, right))+string(without(right, left)),
		[]*value{a, b})
}

// checkContracted returns an error unless axis i of a and axis j of b have one size.
func checkContracted(a, b *value, i, j int) error {
	if _, ok := shape.Unify(a.Shape()[i], b.Shape()[j]); !ok {
		return fault.New(fault.Shape, "axis %d of %s and axis %d of %s differ in size",
			i, shape.Format(a.Shape()), j, shape.Format(b.Shape()))
	}
	return nil
}

func vecDot(c *call) *value {
	a, b := c.In[0], c.In[1]
	t, err := graph.Promote(a, b)
	i, errA := shape.Axis(c.Int("axis"), a.Rank())
	j, errB := shape.Axis(c.Int("axis"), b.Rank())
	if err = cmp.Or(err, errA, errB); err == nil {
		err = checkContracted(a, b, i, j)
	}
	if err != nil {
		return graph.Carry(err)
	}
	return Sum.Of(Mul.Of(MoveAxis.Of(ordered(As(conjugate(a), t)), i, -1), MoveAxis.Of(ordered(As(b, t)), j, -1)),
		-1, false, t)
}

func cross(c *call) *value {
	var vectors [2][3]*value
	for i, x := range c.In {
		axis, err := shape.Axis(c.Int("axis"), x.Rank())
		if err != nil {
			return graph.Carry(err)
		}
		if _, ok := shape.Unify(x.Shape()[axis], 3); !ok {
			return graph.Failf(fault.Shape, "axis %d of %s must have 3 elements", axis, shape.Format(x.Shape()))
		}
		copy(vectors[i][:], graph.Results(Split.All(x, 3, axis), 3))
		for k, component := range vectors[i] {
			vectors[i][k] = Squeeze.Of(component, axis)
		}
	}
	a, b, components := vectors[0], vectors[1], make([]*value, 3)
	for k := range components {
		i, j := (k+1)%3, (k+2)%3
		components[k] = Sub.Of(Mul.Of(a[i], b[j]), Mul.Of(a[j], b[i]))
	}
	return Stack.Of(components, c.Int("axis"))
}
