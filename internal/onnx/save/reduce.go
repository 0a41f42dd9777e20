package save

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

// reductions are the forms of the ops that fold or order an axis. ONNX does not
// say what its operators make of NaN, so these deal with it themselves.
var reductions = map[string]form{
	"sum": writeTotal("ReduceSum"), "prod": writeTotal("ReduceProd"),
	"max": writeExtreme("ReduceMax"), "min": writeExtreme("ReduceMin"),
	"running_sum": func(w *writer, c *call, y graph.Type) term {
		return w.node("CumSum", w.carried(c.In[0], y.DType), w.number(axisOf(c), dtype.Int64))
	},
	"extreme": func(w *writer, c *call, _ graph.Type) term {
		x, along := w.ordered(c.In[0]), attrs{"axis", axisOf(c), "keepdims", false}
		at := w.node(map[bool]string{true: "ArgMax", false: "ArgMin"}[c.Bool("greatest")], x, along)
		if !x.t.IsFloat() {
			return at
		}
		return w.node("Where", w.anyNaN(x, []int{axisOf(c)}, false), w.node("ArgMax", w.marksOfNaN(x), along), at)
	},
	"ranking": writeRanking,
}

func writeTotal(opType string) form {
	return func(w *writer, c *call, y graph.Type) term {
		return w.onAxes(opType, w.carried(c.In[0], y.DType), axesOf(c), "keepdims", c.Bool("keepdims"))
	}
}

func writeExtreme(opType string) form {
	return func(w *writer, c *call, y graph.Type) term {
		x, axes, keep := w.ordered(c.In[0]), axesOf(c), c.Bool("keepdims")
		switch found := w.onAxes(opType, x, axes, "keepdims", keep); {
		case y.DType == dtype.Uint64:
			return w.node("BitwiseXor", found, int64(math.MinInt64))
		case y.DType.IsFloat():
			return w.node("Where", w.anyNaN(x, axes, keep), math.NaN(), found)
		default:
			return found
		}
	}
}

// ordered returns numbers in a type that can be searched, in which they have the same order.
func (w *writer) ordered(v *value) term {
	switch v.DType() {
	case dtype.String:
		w.refuse("for strings")
	case dtype.Uint64:
		return w.node("BitwiseXor", w.as(v, dtype.Int64), int64(math.MinInt64))
	}
	return w.carried(v, v.DType())
}

func (w *writer) marksOfNaN(x term) term { return w.convert(w.node("IsNaN", x), dtype.Int32) }

func (w *writer) anyNaN(x term, axes []int, keep bool) term {
	return w.convert(w.onAxes("ReduceMax", w.marksOfNaN(x), axes, "keepdims", keep), dtype.Bool)
}

// writeRanking relies on TopK being stable: floats are sorted by value, and then by whether they are NaN.
func writeRanking(w *writer, c *call, _ graph.Type) term {
	last := c.In[0].Rank() - 1
	x, along := w.ordered(c.In[0]), attrs{"axis", last}
	top := func(keys, k term) term {
		order := append(attrs{"largest", c.Bool("descending")}, along...)
		return term{w.emit("TopK", []string{keys.name, k.name}, order, 2)[1], dtype.Int64}
	}
	all := w.flat(w.length(x, last))
	k := all
	if c.Has("k") {
		k = w.vector([]int{c.Int("k")})
	}
	if !x.t.IsFloat() {
		return top(x, k)
	}
	byValue := top(w.node("Where", w.node("IsNaN", x), 0, x), all)
	return w.node("GatherElements", byValue, top(w.node("GatherElements", w.marksOfNaN(x), byValue, along), k), along)
}
