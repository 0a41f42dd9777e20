package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/graph"
)

// The norms of matrices. Norm is NumPy's, which is a vector's or a matrix's by its axes.
var MatrixNorm, Norm, Condition graph.Op

func init() {
	x, keep := graph.Tensor("x"), graph.Bool("keepdims").Or(false)
	define(&MatrixNorm, definition{
		Name: "matrix_norm", Params: params(x, keep, graph.Tensor("ord").Or("fro")), Types: anyNumber,
		Doc:     `The norm of each matrix: "fro", "nuc", or of order 1, 2 or inf. A negative order takes the least.`,
		Compose: func(c *call) *value { return matrixNorm(c, c.In[0], c.In[1], []int{-2, -1}, c.Bool("keepdims")) },
	})
	define(&Norm, definition{
		Name: "np.linalg.norm", Params: params(x, graph.Tensor("ord").Or(nil), graph.Ints("axis").Or(nil), keep),
		Doc:   "vector_norm along one axis, or matrix_norm along two. Without ord, it is the length of all elements.",
		Types: anyNumber,
		Compose: func(c *call) *value {
			x, order := c.In[0], c.Tensor("ord")
			axes, err := shape.Axes(c.Ints("axis"), x.Rank())
			switch {
			case err != nil:
				return graph.Carry(err)
			case order == nil:
				return within(c, &VectorNorm, x, axes, c.Bool("keepdims"))
			case len(axes) == 1:
				return within(c, &VectorNorm, x, axes, c.Bool("keepdims"), order)
			case len(axes) == 2:
				return matrixNorm(c, x, order, axes, c.Bool("keepdims"))
			default:
				return graph.Failf(fault.Shape, "a norm of some order needs one axis or two, not %d", len(axes))
			}
		},
	})
	defineSized(&Condition, definition{
		Name: "cond", Params: params(x, graph.Tensor("p").Or(2)), Types: anyNumber,
		Doc: "The condition number of each matrix, in the matrix_norm of order p. That of a singular one is infinite.",
		Infer: func(c *call) (graph.Type, error) {
			if c.In[0].Rank() < 2 {
				return graph.Type{}, errNoMatrix(c.In[0])
			}
			return graph.Type{DType: c.In[0].DType().Partner().Real(), Shape: batchAxes(c.In[0])}, nil
		},
	}, conditionNumber)
}

// normOrder returns the order of a matrix norm, which is a name or else a number.
func normOrder(order *value) (name string, p float64, err error) {
	a, err := order.Array()
	if err != nil {
		return "", 0, err
	}
	if a.Size() == 1 && a.DType == dtype.String {
		name = a.Get(a.Offset).(string)
	} else if a.Size() == 1 && dtype.Numbers.Has(a.DType) {
		p = a.Float(a.Offset)
	}
	if name != "fro" && name != "nuc" && !slices.Contains([]float64{1, 2, math.Inf(1)}, math.Abs(p)) {
		err = fault.New(fault.Argument,
			`the order of a matrix norm must be "fro", "nuc", or 1, 2 or inf with either sign`)
	}
	return name, p, err
}

func matrixNorm(c *call, x, order *value, axes []int, keepDims bool) *value {
	if x.Rank() < 2 {
		return graph.Carry(errNoMatrix(x))
	}
	name, p, err := normOrder(order)
	if err != nil {
		return graph.Carry(err)
	}
	a := widened(MoveAxis.Of(x, axes, []int{-2, -1}))
	var y *value
	switch {
	case name == "fro":
		y = within(c, &VectorNorm, a, []int{-2, -1})
	case name == "nuc":
		y = Sum.Of(within(c, &SVDVals, a), -1)
	case math.Abs(p) == 2:
		y = within(c, &SVDVals, a)
	case math.Abs(p) == 1:
		y = within(c, &VectorNorm, a, -2, false, 1)
	default:
		y = within(c, &VectorNorm, a, -1, false, 1)
	}
	switch {
	case y.Err() != nil:
		return y
	case p > 0:
		y = Squeeze.Of(peak(y, []int{y.Rank() - 1}), -1)
	case p < 0:
		y = Min.Of(y, -1)
	}
	if keepDims {
		y = ExpandDims.Of(y, axes)
	}
	return As(y, x.DType().Partner().Real())
}

func conditionNumber(c *call, result graph.Type) *value {
	a, order := inDouble(c.In[0]), c.In[1]
	_, p, err := normOrder(order)
	if err != nil {
		return graph.Carry(err)
	}
	var y *value
	if math.Abs(p) == 2 {
		s := singularValues(c, a)
		y = Pow.Of(Div.Of(Max.Of(s, -1), Min.Of(s, -1)), p/2)
	} else if _, err = squareType(c); err != nil {
		return graph.Carry(err)
	} else {
		inverse := solved(c, a, identityLike(a), factor.System{Lenient: true})
		regular := All.Of(IsFinite.Of(inverse), []int{-2, -1}, true)
		norm := func(a *value) *value { return within(c, &MatrixNorm, a, true, order) }
		y = Squeeze.Of(Where.Of(regular, Mul.Of(norm(a), norm(Where.Of(regular, inverse, 0))), math.NaN()),
			[]int{-2, -1})
	}
	singular := And.Of(IsNaN.Of(y), Not.Of(Any.Of(IsNaN.Of(a), []int{-2, -1})))
	return As(Where.Of(singular, math.Inf(1), y), result.DType)
}
