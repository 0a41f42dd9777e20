package op

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// The ops that make numbers with a constant ratio.
var Logspace, Geomspace graph.Op

func init() {
	spaced := func(others ...graph.Param) []graph.Param {
		return slices.Concat(params(graph.Tensor("start"), graph.Tensor("stop"), graph.Int("num").Or(50),
			graph.Bool("endpoint").Or(true)), others, params(graph.DType("dtype").Or(nil)))
	}
	define(&Logspace, definition{
		Name: "logspace", Doc: "base to the powers that linspace gives.",
		Params: spaced(graph.Float("base").Or(10)), Types: dtype.Numeric,
		Compose: betweenEnds(func(c *call, start, stop *value) *value {
			return powersBetween(c, c.Float("base"), start, stop)
		}),
	})
	define(&Geomspace, definition{
		Name: "geomspace", Doc: "num numbers from start to stop with a constant ratio, on a new first axis.",
		Params: spaced(), Types: dtype.Numeric, Compose: betweenEnds(geomspace),
	})
}

// betweenEnds adapts a composite that takes start and stop as float64s.
func betweenEnds(compose func(c *call, start, stop *value) *value) func(*call) *value {
	return func(c *call) *value {
		t, err := commonType(c)
		if err != nil {
			return graph.Carry(err)
		}
		return As(compose(c, inDouble(c.In[0]), inDouble(c.In[1])), typeOr(c, t.Partner()))
	}
}

func powersBetween(c *call, base float64, start, stop *value) *value {
	return Pow.Of(base, Linspace.Of(start, stop, c.Int("num"), nil, c.Bool("endpoint")))
}

func geomspace(c *call, start, stop *value) *value {
	sign := Sign.Of(start)
	sign = provided(sign, Greater.Of(Mul.Of(sign, stop), 0), "start and stop must be both positive or both negative")
	y := Mul.Of(powersBetween(c, 10, Log10.Of(Abs.Of(start)), Log10.Of(Abs.Of(stop))), sign)
	if y.Err() != nil {
		return y
	}
	// The logarithms have rounded the ends.
	at := ExpandDims.Of(Positions.Of(y, 0), axesFrom(1, y.Rank()-1))
	if c.Bool("endpoint") {
		y = Where.Of(Equal.Of(at, c.Int("num")-1), stop, y)
	}
	return Where.Of(Equal.Of(at, 0), start, y)
}
