package named

import (
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/algebra"
	"github.com/weft/weft/internal/vespa/syntax"
)

var errNilLambda = fault.New(fault.Argument, "the function is nil")

// cellwise adapts a Go lambda, and checks that it kept to its operands' shape.
func cellwise(isNil bool, f func(x []*weft.Tensor) *weft.Tensor) algebra.Func {
	return algebra.Func{Apply: func(t dtype.Type, x []*graph.Value) *graph.Value {
		dims, err := graph.Broadcast(x...)
		switch {
		case graph.FirstError(x) != nil:
			return graph.Carry(graph.FirstError(x))
		case err != nil:
			return graph.Carry(err)
		case isNil:
			return graph.Carry(errNilLambda)
		}
		args := make([]*weft.Tensor, len(x))
		for i, v := range x {
			args[i] = bridge.Tensor(v)
		}
		y := graph.Operand(bridge.Value(f(args)))
		if y.Err() == nil && shape.CheckStretch(y.Shape(), dims) != nil {
			return graph.Failf(fault.Shape, "the function must work cell by cell, and it turns %v into %v",
				dims, y.Shape())
		}
		return op.As(y, t)
	}}
}

func binary(f func(a, b *weft.Tensor) *weft.Tensor) algebra.Func {
	return cellwise(f == nil, func(x []*weft.Tensor) *weft.Tensor { return f(x[0], x[1]) })
}

// Map applies f to each cell. Like every lambda here, f is called once, with all
// the cells as float64 in a layout of this package's choosing, so it must use
// only elementwise ops.
func (t *Tensor) Map(f func(x *weft.Tensor) *weft.Tensor) *Tensor {
	apply := func(x []*weft.Tensor) *weft.Tensor { return f(x[0]) }
	return result("map", algebra.Map(t.unwrap(), cellwise(f == nil, apply)), t)
}

// Join applies f to each pair of cells that agree on the shared dimensions. The
// result has the dimensions of both.
func (t *Tensor) Join(u *Tensor, f func(a, b *weft.Tensor) *weft.Tensor) *Tensor {
	return t.join("join", u, binary(f))
}

func (t *Tensor) join(function string, u *Tensor, f algebra.Func) *Tensor {
	return result(function, algebra.Join(t.unwrap(), u.unwrap(), f), t, u)
}

// Add is the join by +.
func (t *Tensor) Add(u *Tensor) *Tensor { return t.join("add", u, algebra.Operators["+"]) }

// Sub is the join by -.
func (t *Tensor) Sub(u *Tensor) *Tensor { return t.join("subtract", u, algebra.Operators["-"]) }

// Mul is the join by *. [Tensor.MatMul] also sums, and is much faster than the two steps.
func (t *Tensor) Mul(u *Tensor) *Tensor { return t.join("multiply", u, algebra.Operators["*"]) }

// Div is the join by /.
func (t *Tensor) Div(u *Tensor) *Tensor { return t.join("divide", u, algebra.Operators["/"]) }

// Merge returns the cells of two tensors with the same dimensions, and f of both
// where both have one.
func (t *Tensor) Merge(u *Tensor, f func(a, b *weft.Tensor) *weft.Tensor) *Tensor {
	return result("merge", algebra.Merge(t.unwrap(), u.unwrap(), binary(f)), t, u)
}

// Aggregator is a way to reduce.
type Aggregator string

// The aggregators. Each gives 0 for no cells. Max and Min pass over NaN.
const (
	Avg    Aggregator = "avg"
	Count  Aggregator = "count"
	Max    Aggregator = "max"
	Median Aggregator = "median"
	Min    Aggregator = "min"
	Prod   Aggregator = "prod"
	Sum    Aggregator = "sum"
)

// Reduce aggregates over dimensions, or over all if none is named.
func (t *Tensor) Reduce(how Aggregator, dims ...string) *Tensor {
	return result("reduce", algebra.Reduce(t.unwrap(), string(how), dims...), t)
}

func pairs(m map[string]string) (keys, values []string) {
	keys = slices.Sorted(maps.Keys(m))
	for _, key := range keys {
		values = append(values, m[key])
	}
	return keys, values
}

// Rename gives the dimensions that are keys the names that are values, all at once.
func (t *Tensor) Rename(names map[string]string) *Tensor {
	from, to := pairs(names)
	return result("rename", algebra.Rename(t.unwrap(), from, to), t)
}

// Concat appends u along an indexed dimension, which counts as size 1 where it is
// absent. The other dimensions are joined.
func (t *Tensor) Concat(u *Tensor, dim string) *Tensor {
	return result("concat", algebra.Concat(t.unwrap(), u.unwrap(), dim), t, u)
}

// Slice returns the part at an address, without its dimensions. A missing label
// gives zeros, or no cells if mapped dimensions remain.
func (t *Tensor) Slice(address map[string]string) *Tensor {
	dims, labels := pairs(address)
	coordinates := make([]algebra.Coordinate, len(dims))
	for i := range dims {
		coordinates[i] = algebra.Coordinate{Dim: dims[i], Label: labels[i]}
	}
	return result("slice", algebra.Slice(t.unwrap(), coordinates), t)
}

// Generate returns a tensor of a type whose dimensions are all bound. f gets the
// index in each dimension, by name, and returns the cells.
func Generate(typ string, f func(index weft.Values) *weft.Tensor) *Tensor {
	t, err := syntax.ParseType(typ)
	if err != nil {
		return failed("generate", err)
	}
	return result("generate", algebra.Generate(t, cellwise(f == nil, func(x []*weft.Tensor) *weft.Tensor {
		index := weft.Values{}
		for i, d := range t.Dims {
			index[d.Name] = x[i]
		}
		return f(index)
	})))
}

// MatMul is the sum of t * u over dimensions, or over all if none is named. It
// runs as a matrix product.
func (t *Tensor) MatMul(u *Tensor, dims ...string) *Tensor {
	return result("matmul", algebra.SumProduct(t.unwrap(), u.unwrap(), dims...), t, u)
}

// Softmax divides exp(t) by its sum over a dimension. As in Vespa, large cells overflow.
func (t *Tensor) Softmax(dim string) *Tensor {
	return result("softmax", algebra.Softmax(t.unwrap(), dim), t)
}

// L1Normalize divides t by its sum, signs and all, over a dimension.
func (t *Tensor) L1Normalize(dim string) *Tensor {
	return result("l1_normalize", algebra.L1Normalize(t.unwrap(), dim), t)
}

// L2Normalize divides t by its length over a dimension.
func (t *Tensor) L2Normalize(dim string) *Tensor {
	return result("l2_normalize", algebra.L2Normalize(t.unwrap(), dim), t)
}

// CosineSimilarity returns the cosine of the angle between vectors along an indexed dimension.
func (t *Tensor) CosineSimilarity(u *Tensor, dim string) *Tensor {
	return result("cosine_similarity", algebra.CosineSimilarity(t.unwrap(), u.unwrap(), dim), t, u)
}

// EuclideanDistance returns the distance between vectors along an indexed dimension.
func (t *Tensor) EuclideanDistance(u *Tensor, dim string) *Tensor {
	return result("euclidean_distance", algebra.EuclideanDistance(t.unwrap(), u.unwrap(), dim), t, u)
}

// ArgMax returns 1 at every greatest cell over dimensions, or over all, and 0 elsewhere.
func (t *Tensor) ArgMax(dims ...string) *Tensor {
	return result("argmax", algebra.Extremes(t.unwrap(), "max", dims...), t)
}

// ArgMin returns 1 at every least cell over dimensions, or over all, and 0 elsewhere.
func (t *Tensor) ArgMin(dims ...string) *Tensor {
	return result("argmin", algebra.Extremes(t.unwrap(), "min", dims...), t)
}

// CellOrder replaces each cell with its rank from 0, counted from the [Max] or the [Min].
func (t *Tensor) CellOrder(first Aggregator) *Tensor {
	return result("cell_order", algebra.CellOrder(t.unwrap(), string(first)), t)
}

// Top returns the n largest cells of a tensor whose dimensions are all mapped.
func (t *Tensor) Top(n int) *Tensor {
	return result("top", algebra.Top(algebra.Number(float64(n)), t.unwrap()), t)
}

// Expand adds an indexed dimension of size 1.
func (t *Tensor) Expand(dim string) *Tensor {
	return result("expand", algebra.Expand(t.unwrap(), dim), t)
}

// UnpackBits turns each int8 cell into eight floats along the last indexed
// dimension, highest bit first.
func (t *Tensor) UnpackBits() *Tensor {
	return result("unpack_bits", algebra.UnpackBits(t.unwrap(), dtype.Float32, true), t)
}
