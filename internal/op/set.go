package op

import "github.com/weft/weft/internal/graph"

// The ops that treat a tensor as a set. Each NaN is a value of its own.
var UniqueValues, UniqueCounts, UniqueInverse, UniqueAll, IsIn graph.Op

func init() {
	x := params(graph.Tensor("x"))
	define(&UniqueValues, definition{
		Name: "unique_values", Synonyms: synonyms("unique"), Doc: "The distinct elements of x, sorted. Each NaN is distinct.", Params: x,
		Compose: func(c *call) *value { return runsOf(c.In[0]).values() },
	})
	defineUnique := func(o *graph.Op, name, doc string, parts ...func(runs) *value) {
		define(o, definition{Name: name, Doc: doc, Params: x, ComposeAll: func(c *call) []*value {
			r := runsOf(c.In[0])
			results := []*value{r.values()}
			for _, part := range parts {
				results = append(results, part(r))
			}
			return results
		}})
	}
	defineUnique(&UniqueCounts, "unique_counts", "The distinct elements of x, and how often each occurs.", runs.counts)
	defineUnique(&UniqueInverse, "unique_inverse", "The distinct elements of x, and for each element of x its position among them.", runs.inverse)
	defineUnique(&UniqueAll, "unique_all", "The distinct elements of x, where each first occurs, and the second results of unique_inverse and unique_counts.",
		runs.firsts, runs.inverse, runs.counts)
	define(&IsIn, definition{
		Name: "isin", Doc: "Whether each element of x1 equals some element of x2, or with invert, none.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2"), graph.Bool("invert").Or(false)),
		Compose: func(c *call) *value {
			x, set := c.In[0], c.In[1]
			var found *value
			if set.Rank() == 0 {
				found = Equal.Of(x, set)
			} else {
				sorted := Sort.Of(Reshape.Of(set, -1))
				// NaN sorts beside NaN, but is not equal to it.
				found = And.Of(Equal.Of(x, x), Less.Of(SearchSorted.Of(sorted, x), SearchSorted.Of(sorted, x, "right")))
			}
			if c.Bool("invert") {
				return Not.Of(found)
			}
			return found
		},
	})
}

// runs is the elements of x, sorted into runs of equal ones.
type runs struct {
	x, order, sorted *value
	opens, starts    *value // Whether each sorted element begins a run, and where those are.
}

func runsOf(x *value) runs {
	flat := Reshape.Of(x, -1)
	r := runs{x: x, order: ArgSort.Of(flat)}
	r.sorted = Gather.Of(flat, r.order, 0)
	r.opens = Or.Of(Equal.Of(Positions.Of(flat, 0), 0), NotEqual.Of(r.sorted, Roll.Of(r.sorted, 1)))
	r.starts = FlatNonZero.Of(r.opens)
	return r
}

func (r runs) values() *value { return Gather.Of(r.sorted, r.starts, 0) }

func (r runs) firsts() *value { return Gather.Of(r.order, r.starts, 0) }

func (r runs) counts() *value { return Diff.Of(r.starts, 1, 0, nil, Count.Of(r.x)) }

func (r runs) inverse() *value {
	return ReshapeLike.Of(Scatter.Of(r.order, r.order, Sub.Of(CumSum.Of(r.opens), 1), 0), r.x)
}
