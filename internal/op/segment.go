package op

import (
	"cmp"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// The ops that combine the values which their indices send to one cell.
var ScatterReduce, SegmentSum, SegmentProd, SegmentMax, SegmentMin graph.Op

var foldsByName = map[string]kernel.Fold{
	"sum": kernel.Sum, "prod": kernel.Product, "max": kernel.Greatest, "min": kernel.Least,
}

func init() {
	define(&ScatterReduce, definition{
		Name: "scatter_reduce", Types: anyNumber,
		Doc: `put_along_axis that combines each cell with all the values for it, by "sum", "prod", "max" or "min".`,
		Params: params(graph.Tensor("x"), graph.Tensor("indices"), graph.Tensor("values"),
			graph.Int("axis").Or(-1), graph.String("reduce").Or("sum")),
		Compose: func(c *call) *value {
			fold, known := foldsByName[c.Text("reduce")]
			if !known {
				return graph.Failf(fault.Argument, `reduce must be "sum", "prod", "max" or "min", not %q`,
					c.Text("reduce"))
			}
			x := c.In[0]
			return scatterFolded(c, x, asIndices(c.In[1]), As(c.In[2], x.DType()), c.Int("axis"), fold)
		},
	})
	defineSegment(&SegmentSum, "sum", anyNumber,
		"The sum of the slices along the first axis that have each id, up to num_segments or the greatest id. "+
			"A slice whose id is negative or beyond that is left out.")
	defineSegment(&SegmentProd, "prod", dtype.Numeric, "segment_sum for the product.")
	defineSegment(&SegmentMax, "max", dtype.Numeric,
		"segment_sum for the greatest element. An empty segment has the least value of the type.")
	defineSegment(&SegmentMin, "min", dtype.Numeric,
		"segment_sum for the least element. An empty segment has the greatest value of the type.")
}

// scatterFolded is [Scatter] that rounds narrow floats once.
func scatterFolded(c *call, x, indices, updates *value, axis int, fold kernel.Fold) *value {
	return As(within(c, &Scatter, ordered(x), indices, ordered(updates), axis, fold), x.DType())
}

func defineSegment(o *graph.Op, name string, types dtype.Set, doc string) {
	fold := foldsByName[name]
	defineSized(o, definition{
		Name: "segment_" + name, Doc: doc, Types: types,
		Params: params(graph.Tensor("data"), graph.Tensor("segment_ids"), graph.Int("num_segments").Or(nil)),
		Infer:  func(c *call) (graph.Type, error) { return segmentedType(c, fold) },
	}, func(c *call, result graph.Type) *value {
		ids, n := asIndices(c.In[1]), result.Shape[0]
		if n == shape.Unknown {
			var err error
			if _, n, err = extentOf(ids); err != nil {
				return graph.Carry(err)
			}
		}
		least, greatest := Limits(result.DType.Real())
		identity := map[kernel.Fold]any{
			kernel.Sum: 0, kernel.Product: 1, kernel.Greatest: least, kernel.Least: greatest,
		}[fold]
		// One more segment takes the slices that are left out.
		start := BroadcastTo.Of(As(graph.Operand(identity), result.DType), spliced(result.Shape, 0, 1, n+1))
		ids = Where.Of(Less.Of(ids, 0), n, Minimum.Of(ids, n))
		y := scatterFolded(c, start, indexVector(ids, c.In[0], 0), As(c.In[0], result.DType), 0, fold)
		return Narrow(y, 0, 0, n)
	})
}

func segmentedType(c *call, fold kernel.Fold) (graph.Type, error) {
	data, ids, n := c.In[0], c.In[1], c.Int("num_segments")
	switch {
	case data.Rank() == 0:
		return graph.Type{}, fault.New(fault.Shape, "a scalar has no slices to put in segments")
	case n < 0:
		return graph.Type{}, fault.New(fault.Argument, "num_segments must not be negative, and is %d", n)
	case !c.Has("num_segments"):
		n = shape.Unknown
	}
	result := graph.Type{DType: data.DType(), Shape: spliced(data.Shape(), 0, 1, n)}
	if fold == kernel.Sum || fold == kernel.Product {
		result.DType = result.DType.Total()
	}
	return result, cmp.Or(checkIndices(ids), checkShape("segment_ids", ids, data.Shape()[0]))
}
