package op

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The ops that choose among values, or change their type.
var Where, Clip, Cast, clamp graph.Op

func init() {
	define(&Where, definition{
		Name: "where", Synonyms: synonyms("select"), Doc: "x1 where condition is nonzero, and x2 elsewhere.",
		Params: params(graph.Tensor("condition"), graph.Tensor("x1"), graph.Tensor("x2")),
		Element: &graph.Element{
			Promote: func(c *call) (graph.Signature, error) {
				t, err := graph.Promote(c.In[1:]...)
				if err == nil {
					_, err = dtype.Promote(c.In[0].DType(), dtype.Bool)
				}
				return graph.Signature{Operands: [3]dtype.Type{dtype.Bool, t, t}, Result: t}, err
			},
			Lower: func(_ dtype.Type, x []lane) lane { return x[0].Select(x[1], x[2]) },
		},
		Grad: func(c *call, _, g *value, i int) *value {
			switch i {
			case 1:
				return Where.Of(c.In[0], g, 0)
			case 2:
				return Where.Of(c.In[0], 0, g)
			default:
				return nil
			}
		},
	})
	define(&Clip, definition{
		Name: "clip", Synonyms: synonyms("clamp", "clip_by_value"),
		Doc:    "x limited to the range from min to max; NaN stays.",
		Params: params(graph.Tensor("x"), graph.Tensor("min").Or(nil), graph.Tensor("max").Or(nil)),
		Types:  dtype.Numeric, Compose: clip,
	})
	define(&clamp, definition{
		Name:   "clamp",
		Params: params(graph.Tensor("x"), graph.Tensor("min"), graph.Tensor("max")), Types: dtype.Numeric,
		Element: &graph.Element{
			Promote: promotion(same).signature,
			Lower:   func(_ dtype.Type, x []lane) lane { return x[0].Maximum(x[1]).Minimum(x[2]) },
		},
		Grad: func(c *call, _, g *value, i int) *value {
			x, low, high := c.In[0], c.In[1], c.In[2]
			switch i {
			case 0:
				return Where.Of(And.Of(GreaterEqual.Of(x, low), LessEqual.Of(x, high)), g, 0)
			case 1:
				return Where.Of(And.Of(Less.Of(x, low), LessEqual.Of(low, high)), g, 0)
			default:
				return Where.Of(Or.Of(Greater.Of(x, high), Greater.Of(low, high)), g, 0)
			}
		},
	})
	define(&Cast, definition{
		Name: "astype", Synonyms: synonyms("cast"),
		Doc:    "x in another type. A float becomes an integer by truncating and saturating, and NaN becomes 0.",
		Params: params(graph.Tensor("x"), graph.DType("dtype")),
		Element: &graph.Element{
			Promote: func(c *call) (graph.Signature, error) {
				t := c.DType("dtype")
				_, err := dtype.Promote(c.In[0].DType(), t)
				return graph.Signature{Operands: [3]dtype.Type{t}, Result: t}, err
			},
			Lower: func(_ dtype.Type, x []lane) lane { return x[0] },
		},
		Grad: func(_ *call, _, g *value, _ int) *value { return g },
	})
}

func clip(c *call) *value {
	t, err := graph.Promote(c.In...)
	if err = cmp.Or(err, c.Op.Allow(t)); err != nil {
		return graph.Carry(err)
	}
	least, greatest := Limits(t)
	bound := func(name string, open any, side *graph.Op) any {
		v := c.Tensor(name)
		if v == nil {
			return open
		}
		// A bare bound beyond the type's range on its own side limits nothing.
		if !v.Fits(t) {
			if beyond, _ := side.Of(v, 0).Ints(); beyond[0] == 1 {
				return open
			}
		}
		return v
	}
	return clamp.Of(c.In[0], bound("min", least, &Less), bound("max", greatest, &Greater))
}

// Limits returns the least and the greatest value of a numeric type, as numbers
// that an op takes as bare operands. Those of a float are infinite, if it has infinities.
func Limits(t dtype.Type) (least, greatest any) {
	switch {
	case t == dtype.Float8E8M0:
		return 0x1p-127, 0x1p127
	case t.IsFloat8() && !t.Minifloat().Infinite:
		return -t.Minifloat().Greatest, t.Minifloat().Greatest
	case t.IsFloat():
		return math.Inf(-1), math.Inf(1)
	case t == dtype.Bool:
		return false, true
	default:
		return t.Range()
	}
}

// As returns x in type t, which is x itself if it has that type and is not bare.
func As(x *graph.Value, t dtype.Type) *graph.Value {
	x = x.As(t)
	if x.DType() == t || x.Err() != nil {
		return x
	}
	return Cast.Of(x, t)
}

// inDouble returns x as a float64, or as a complex128 if it is complex.
func inDouble(x *value) *value {
	if x.IsComplex() {
		return As(x, dtype.Complex128)
	}
	return As(x, dtype.Float64)
}
