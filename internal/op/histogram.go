package op

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// The ops that sort numbers into bins.
var Histogram, BinCount, Digitize graph.Op

func init() {
	weights := graph.Tensor("weights").Or(nil)
	define(&Histogram, definition{
		Name: "histogram", Fields: []string{"hist", "bin_edges"},
		Doc: "The count or the weight of the elements in each bin, and the edges. bins is those edges, " +
			"or a number of equal bins over range or else over the data. Only the last bin includes its right edge.",
		Params: params(graph.Tensor("a"), graph.Tensor("bins").Or(10), graph.Tensor("range").Or(nil),
			graph.Bool("density").Or(nil), weights),
		Types: dtype.Numeric, Results: []graph.Type{graph.Unknown, graph.Unknown}, ComposeAll: histogram,
	})
	define(&BinCount, definition{
		Name: "bincount", Doc: "How often each integer from 0 up occurs in the vector x, or its weight as a float.",
		Params:   params(graph.Tensor("x"), weights, graph.Int("minlength").Or(0)),
		Concrete: true, Infer: binCountType, Compose: binCount,
	})
	define(&Digitize, definition{
		Name: "digitize",
		Doc: "The number of the bin that holds each element, for edges that ascend or descend; 0 before the first. " +
			"A bin includes its lesser edge, or with right its greater.",
		Params: params(graph.Tensor("x"), graph.Tensor("bins"), graph.Bool("right").Or(false)),
		Types:  dtype.Numeric, Compose: digitize,
	})
}

func histogram(c *call) []*value {
	x, bins, weights := Flatten.Of(c.In[0]), c.In[1], c.Tensor("weights")
	err := checkShape("weights", weights, c.In[0].Shape()...)
	if bins.Rank() > 0 {
		err = cmp.Or(err, checkVector("bins", bins, 2))
	}
	if err != nil {
		return failed(err)
	}
	// A slot counts the edges that an element has reached, so the first and the last are outside the bins.
	var edges, slots *value
	if bins.Rank() == 0 {
		edges = equalEdges(x, bins, c.Tensor("range"))
		slots = within(c, &equalSlots, x, edges)
	} else {
		edges = provided(bins, ascending(bins), "the edges in bins must ascend")
		closing := Equal.Of(x, Narrow(edges, 0, -1, shape.Open))
		slots = Sub.Of(within(c, &SearchSorted, edges, x, "right"), closing)
	}
	terms := graph.From(1)
	if weights != nil {
		terms = As(Flatten.Of(weights), weights.DType().Total())
	}
	empty := padAxis(BroadcastLike.Of(ZerosOf(terms.DType(), nil), edges), 0, 0, 1, 0)
	totals := Narrow(within(c, &Scatter, empty, slots, terms, 0, kernel.Sum), 0, 1, -1)
	if !c.Bool("density") || totals.Err() != nil {
		return []*value{Clone.Of(totals), edges}
	}
	t, err := inexactResult(totals, edges)
	if err != nil {
		return failed(err)
	}
	totals = inDouble(totals)
	return []*value{As(Div.Of(Div.Of(totals, Sum.Of(totals)), Diff.Of(inDouble(edges))), t), edges}
}

// equalEdges returns the edges of a number of bins between two ends, which may be nil, or else over x.
func equalEdges(x, bins, ends *value) *value {
	if !bins.DType().IsInteger() {
		return graph.Failf(fault.DType, "bins must be an integer or a vector of edges, not one %s", bins.DType())
	}
	counts, err := bins.Ints()
	switch err = cmp.Or(err, checkShape("range", ends, 2)); {
	case err != nil:
		return graph.Carry(err)
	case counts[0] < 1 || counts[0] >= shape.MaxElements:
		return graph.Failf(fault.Argument, "bins must be positive and not huge, not %d", counts[0])
	case ends == nil && vacant(x, []int{0}):
		ends = graph.From([]int{0, 1})
	case ends == nil:
		ends = Stack.Of([]*value{Min.Of(x), Max.Of(x)})
	}
	// The edges are rounded step by step as NumPy's are, so that an element on one falls in the same bin.
	if t := ends.DType(); t != dtype.Float16 && t != dtype.Float32 {
		ends = As(ends, dtype.Float64)
	}
	ends = provided(ends, IsFinite.Of(ends), "the range, or without one the data, must be finite")
	ends = provided(ends, ascending(ends), "the range must not end before it starts")
	low, high := Take.Of(ends, 0), Take.Of(ends, 1)
	margin := Mul.Of(As(Equal.Of(low, high), ends.DType()), 0.5)
	low, high = Sub.Of(low, margin), Add.Of(high, margin)
	lefts := Add.Of(Mul.Of(graph.Iota(ends, counts[0]), Div.Of(Sub.Of(high, low), counts[0])), low)
	edges := As(Concat.Of([]*value{lefts, ExpandDims.Of(high, 0)}), x.DType().Partner())
	return provided(edges, Less.Of(neighbours(edges, 0)),
		fmt.Sprintf("%s cannot divide the range into %d bins", edges.DType(), counts[0]))
}

// equalSlots finds the slots of a histogram with equal bins by arithmetic. Rounding may leave
// that one bin off, which a look at the edges mends.
var equalSlots = graph.Op{
	Name: "histogram", Params: params(graph.Tensor("x"), graph.Tensor("edges")), Fused: true,
	Compose: func(c *call) *value {
		edges := StopGradient.Of(c.In[1])
		x, n := As(StopGradient.Of(c.In[0]), edges.DType()), edges.Shape()[0]-1
		low, high := inDouble(Narrow(edges, 0, 0, 1)), inDouble(Narrow(edges, 0, n, n+1))
		guess := Mul.Of(Div.Of(Sub.Of(x, low), Sub.Of(high, low)), n)
		bin := As(Clip.Of(filled(guess, 0), 0, n-1), dtype.Int64)
		lefts, rights := neighbours(edges, 0)
		reached := GreaterEqual.Of(x, Gather.Of(lefts, bin, 0))
		passed := And.Of(GreaterEqual.Of(x, Gather.Of(rights, bin, 0)), NotEqual.Of(x, high))
		return Add.Of(Add.Of(bin, reached), passed)
	},
}

func binCountType(c *call) (graph.Type, error) {
	x, weights := c.In[0], c.Tensor("weights")
	result := graph.Type{DType: dtype.Int64, Shape: []int{shape.Unknown}}
	err := cmp.Or(checkVector("x", x, 0), checkShape("weights", weights, x.Shape()...))
	if x.DType() != dtype.Bool {
		err = cmp.Or(err, checkIndices(x))
	}
	if weights != nil {
		result.DType = weights.DType().Partner()
	}
	if c.Int("minlength") < 0 {
		err = fault.New(fault.Argument, "minlength must not be negative, and is %d", c.Int("minlength"))
	}
	return result, err
}

func binCount(c *call) *value {
	result, err := binCountType(c)
	if err != nil {
		return graph.Carry(err)
	}
	x := asIndices(As(c.In[0], c.In[0].DType().Total()))
	least, n, err := extentOf(x)
	n = max(n, c.Int("minlength"))
	if err = cmp.Or(err, graph.Admit(result.DType, []int{n})); err != nil {
		return graph.Carry(err)
	}
	if least < 0 {
		return graph.Failf(fault.Argument, "cannot count the negative number %d", least)
	}
	terms := As(cmp.Or(c.Tensor("weights"), graph.Operand(1)), result.DType)
	return within(c, &Scatter, ZerosOf(result.DType, []int{n}), x, terms, 0, kernel.Sum)
}

// extentOf reads the least of some int64 indices, and the size of an axis that holds the greatest.
func extentOf(indices *value) (least, size int, err error) {
	if vacant(indices, []int{0}) {
		return 0, 0, nil
	}
	ends, err := Stack.Of([]*value{Min.Of(indices), Max.Of(indices)}).Ints()
	if err != nil {
		return 0, 0, err
	}
	return ends[0], min(max(ends[1], -1), shape.MaxElements) + 1, nil
}

func digitize(c *call) *value {
	x, bins, side := c.In[0], c.In[1], "right"
	if err := checkVector("bins", bins, 0); err != nil {
		return graph.Carry(err)
	}
	if c.Bool("right") {
		side = "left"
	}
	descends := Any.Of(Greater.Of(neighbours(bins, 0)))
	edges := Where.Of(descends, Flip.Of(bins), bins)
	at := within(c, &SearchSorted, provided(edges, ascending(edges), "bins must ascend or descend"), x, side)
	return Where.Of(descends, Sub.Of(Count.Of(bins), at), at)
}
