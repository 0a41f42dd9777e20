package op

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/order"
	"github.com/weft/weft/internal/graph"
)

// The ops that treat a tensor as a set. Each NaN is a value of its own. Member is the
// primitive behind IsIn, for a set that is a vector of the values' type.
var UniqueValues, UniqueCounts, UniqueInverse, UniqueAll, IsIn, Member graph.Op

func init() {
	x := params(graph.Tensor("x"))
	define(&UniqueValues, definition{
		Name: "unique_values", Synonyms: synonyms("unique"),
		Doc:     "The distinct elements of x, sorted. Each NaN is distinct.",
		Params:  x,
		Compose: func(c *call) *value { return runsIn(c, within(c, &Sort, Reshape.Of(c.In[0], -1))).values() },
	})
	parts := map[string]func(runs) *value{
		"values": runs.values, "indices": runs.firsts, "inverse_indices": runs.inverse, "counts": runs.counts,
	}
	defineUnique := func(o *graph.Op, name, doc string, fields ...string) {
		define(o, definition{Name: name, Doc: doc, Params: x, Fields: fields, ComposeAll: func(c *call) []*value {
			r := runsOf(c)
			return several(len(fields), func(i int) *value { return parts[fields[i]](r) })
		}})
	}
	defineUnique(&UniqueCounts, "unique_counts", "The distinct elements of x, and how often each occurs.",
		"values", "counts")
	defineUnique(&UniqueInverse, "unique_inverse",
		"The distinct elements of x, and for each element of x its position among them.", "values", "inverse_indices")
	defineUnique(&UniqueAll, "unique_all",
		"The distinct elements of x, where each first occurs, "+
			"and the second results of unique_inverse and unique_counts.",
		"values", "indices", "inverse_indices", "counts")
	define(&IsIn, definition{
		Name: "isin", Doc: "Whether each element of x1 equals some element of x2, or with invert, none.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2"), graph.Bool("invert").Or(false)),
		Compose: func(c *call) *value {
			found := isIn(c, c.In[0], c.In[1])
			if c.Bool("invert") {
				return Not.Of(found)
			}
			return found
		},
	})
	define(&Member, definition{
		Name: "member", Params: params(graph.Tensor("set"), graph.Tensor("values")), Types: orderedTypes,
		Infer: func(c *call) (graph.Type, error) { return graph.Type{DType: dtype.Bool, Shape: c.In[1].Shape()}, nil },
		Routine: func(_ *call, x device.Executor, out array.Array, in []array.Array) error {
			return order.Of(in[0].DType).Contains(x, array.Elements[bool](out), in[0], in[1])
		},
	})
}

func isIn(c *call, x, set *value) *value {
	if set.Rank() == 0 {
		return Equal.Of(x, set)
	}
	t, err := comparedIn(set, x)
	if err != nil {
		return graph.Carry(err)
	}
	return within(c, &Member, ordered(As(Reshape.Of(set, -1), t)), ordered(As(x, t)))
}

// runs is the elements of x, sorted into runs of equal ones.
type runs struct {
	c             *call
	order, sorted *value
	opens, starts *value // Whether each sorted element begins a run, and where those are.
}

func runsOf(c *call) runs {
	flat := Reshape.Of(c.In[0], -1)
	order := within(c, &ArgSort, flat)
	r := runsIn(c, within(c, &Gather, flat, order, 0))
	r.order = order
	return r
}

// runsIn returns the runs of a sorted vector, without the order that sorted it.
func runsIn(c *call, sorted *value) runs {
	opens := Or.Of(Equal.Of(Positions.Of(sorted, 0), 0), NotEqual.Of(sorted, Roll.Of(sorted, 1)))
	return runs{c: c, sorted: sorted, opens: opens, starts: within(c, &FlatNonZero, opens)}
}

func (r runs) values() *value { return within(r.c, &Gather, r.sorted, r.starts, 0) }

func (r runs) firsts() *value { return within(r.c, &Gather, r.order, r.starts, 0) }

func (r runs) counts() *value { return Diff.Of(r.starts, 1, 0, nil, Count.Of(r.c.In[0])) }

func (r runs) inverse() *value {
	numbers := Sub.Of(within(r.c, &CumSum, r.opens), 1)
	return ReshapeLike.Of(within(r.c, &Scatter, r.order, r.order, numbers, 0), r.c.In[0])
}
