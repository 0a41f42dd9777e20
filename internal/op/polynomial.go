package op

import (
	"cmp"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The ops on polynomials, whose coefficients run from the highest power down.
var PolyVal, Vander graph.Op

// maxCoefficients bounds the nodes that one call of polyval can add to a plan.
const maxCoefficients = 1 << 12

func init() {
	defineSized(&PolyVal, definition{
		Name: "polyval", Fused: true, Types: anyNumber,
		Doc:    "The values at x of the polynomial with the coefficients p, from the highest power down.",
		Params: params(graph.Tensor("p"), graph.Tensor("x")), Infer: polynomialType,
	}, func(c *call, result graph.Type) *value {
		p, x := ordered(As(c.In[0], result.DType)), ordered(As(c.In[1], result.DType))
		y := Zeros.Of(result.Shape, x.DType())
		for _, coefficient := range Unstack.All(p) {
			y = within(c, &Add, Mul.Of(y, x), coefficient)
		}
		return As(y, result.DType)
	})
	define(&Vander, definition{
		Name: "vander", Fused: true, Types: anyNumber,
		Doc: "A row for each element of the vector x, with its powers below N, or below the length of x. " +
			"They fall unless increasing is set.",
		Params: params(graph.Tensor("x"), graph.Int("N").Or(nil), graph.Bool("increasing").Or(false)),
		Compose: func(c *call) *value {
			x, t := c.In[0], c.In[0].DType().Total()
			if err := checkVector("x", x, 0); err != nil {
				return graph.Carry(err)
			}
			powers := Positions.Of(x, 0)
			if c.Has("N") {
				powers = graph.Iota(x, c.Int("N"))
			}
			if !c.Bool("increasing") {
				powers = Flip.Of(powers)
			}
			x = ordered(As(x, t))
			return As(Pow.Of(ExpandDims.Of(x, 1), As(powers, x.DType())), t)
		},
	})
}

func polynomialType(c *call) (graph.Type, error) {
	p := c.In[0].Shape()
	switch {
	case len(p) == 0:
		return graph.Type{}, fault.New(fault.Shape, "the coefficients need an axis")
	case p[0] > maxCoefficients:
		return graph.Type{}, fault.New(fault.Limit, "%d coefficients are above the limit of %d", p[0], maxCoefficients)
	}
	t, err := commonType(c)
	dims, misfit := shape.Broadcast(p[1:], c.In[1].Shape())
	return graph.Type{DType: t, Shape: dims}, cmp.Or(err, misfit)
}
