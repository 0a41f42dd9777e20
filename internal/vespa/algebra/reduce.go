package algebra

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

// fold is an aggregator that the engine has as a primitive.
type fold struct {
	op      *graph.Op
	kind    kernel.Fold
	neutral float64
}

var folds = map[string]fold{
	"sum":  {&op.Sum, kernel.Sum, 0},
	"prod": {&op.Prod, kernel.Product, 1},
	"max":  {&op.Max, kernel.Greatest, math.Inf(-1)},
	"min":  {&op.Min, kernel.Least, math.Inf(1)},
}

// reduction says how the axes of a tensor fare when dimensions are reduced.
type reduction struct {
	typ   syntax.Type // Of the result.
	names []string
	axes  []int // Those that go entirely, counted from the first behind the batch.
	split bool  // Whether a group loses some of its dimensions but not all.
}

func planReduction(t *Tensor, typ syntax.Type, names []string) (r reduction, err error) {
	r.names = names
	if len(names) == 0 {
		r.names = syntax.Names(typ.Dims)
	}
	r.typ, err = typ.Decayed().Without(r.names...)
	for axis, g := range t.groups {
		gone, kept := g.among(r.names)
		r.split = r.split || gone != nil && kept != nil
		if kept == nil {
			r.axes = append(r.axes, axis)
		}
	}
	if r.split {
		r.axes = nil
	}
	for i, d := range typ.Indexed() {
		if slices.Contains(r.names, d.Name) {
			r.axes = append(r.axes, len(t.groups)+i)
		}
	}
	return r, err
}

// within returns the reduced axes as those of x, which has rank axes behind its batch.
func (r reduction) within(x *value, rank int) []int {
	axes := make([]int, len(r.axes))
	for i, axis := range r.axes {
		axes[i] = x.Rank() - rank + axis
	}
	return axes
}

// Reduce aggregates over dimensions, or over all if none is named.
func Reduce(t *Tensor, aggregator string, names ...string) *Tensor {
	if t.Err() != nil {
		return t
	}
	if !slices.Contains(syntax.Aggregators, aggregator) {
		return failf(fault.Argument, "%.40q is not an aggregator: use one of %v", aggregator, syntax.Aggregators)
	}
	r, err := planReduction(t, t.typ, names)
	if err != nil {
		return Failed(err)
	}
	if r.split {
		return reduceSegments(t, aggregator, r.names)
	}
	rank, cell := t.rank(), r.typ.Cell
	result := &Tensor{typ: r.typ, cells: late(func(in []*value) *value {
		return op.As(aggregate(in[0], aggregator, r.within(in[0], rank)), cell)
	}, t.cells)}
	var gone []int
	for axis, g := range t.groups {
		if slices.Contains(r.axes, axis) {
			gone = append(gone, rank-axis)
		} else {
			result.groups = append(result.groups, g)
		}
	}
	if gone == nil || result.groups == nil {
		return result
	}
	// If a group that goes has no rows, the tensor has no blocks at all.
	unlessEmpty := func(v *value, rank int) *value {
		return late(func(in []*value) *value {
			if slices.ContainsFunc(gone, func(back int) bool { return in[1].Shape()[in[1].Rank()-back] == 0 }) {
				return op.Narrow(in[0], in[0].Rank()-rank, 0, 0)
			}
			return in[0]
		}, v, t.cells)
	}
	first := &result.groups[0]
	first.labels = slices.Clone(first.labels)
	for i, column := range first.labels {
		first.labels[i] = unlessEmpty(column, 1)
	}
	result.cells = unlessEmpty(result.cells, result.rank())
	return result
}

// aggregate reduces axes of x, whose shape is known. Nothing aggregates to 0.
func aggregate(x *value, aggregator string, axes []int) *value {
	kept := others(axes, x.Rank())
	count, dims := shape.Size(shape.Pick(x.Shape(), axes)), shape.Pick(x.Shape(), kept)
	switch {
	case count == 0 || aggregator == "count":
		return filled(float64(count), dims)
	case count == 1:
		return op.Reshape.Of(x, dims)
	case aggregator == "avg":
		return op.Div.Of(aggregate(x, "sum", axes), count)
	case aggregator == "median":
		rows := flatten(op.Transpose.Of(x, slices.Concat(kept, axes)), len(axes), len(axes))
		return op.Reshape.Of(middle(op.Sort.Of(op.As(rows, dtype.Float64), -1), []int{count}), dims)
	case aggregator == "max" || aggregator == "min":
		return folds[aggregator].op.Of(withoutNaN(x, aggregator), axes)
	default:
		return folds[aggregator].op.Of(x, axes, false, dtype.Float64)
	}
}

func filled(x float64, dims []int) *value {
	return broadcast(graph.Frozen(array.Scalar(dtype.Float64, x)), dims)
}

// withoutNaN makes max and min pass over NaN, as Vespa's do.
func withoutNaN(x *value, aggregator string) *value {
	if f := folds[aggregator]; x.DType().IsFloat() && math.IsInf(f.neutral, 0) {
		return op.Where.Of(op.IsNaN.Of(x), f.neutral, x)
	}
	return x
}

// middle returns the median of each run of the last axis of sorted. The runs
// have the given lengths, and each is in order with any NaN at its end.
func middle(sorted *value, lengths []int) *value {
	var low, high, last []int64
	start := 0
	for _, n := range lengths {
		low = append(low, int64(start+(n-1)/2))
		high = append(high, int64(start+n/2))
		last = append(last, int64(start+n-1))
		start += n
	}
	at := func(positions []int64) *value { return take(sorted, 1, vector(positions)) }
	mean := op.Add.Of(op.Mul.Of(at(low), 0.5), op.Mul.Of(at(high), 0.5))
	return op.Where.Of(op.IsNaN.Of(at(last)), math.NaN(), mean)
}

// reduceSegments aggregates the blocks that agree on the dimensions that stay.
func reduceSegments(t *Tensor, aggregator string, names []string) *Tensor {
	t = t.coalesce(func(g group) bool {
		gone, _ := g.among(names)
		return gone != nil
	})
	r, _ := planReduction(t, t.typ, names)
	_, kept := t.groups[0].among(names)
	numbers, firsts := segment(t.groups[0].columns(kept))
	rank := t.rank()
	cells := late(func(in []*value) *value {
		s := segments{numbers: in[1], count: in[2].Shape()[0], axis: in[0].Rank() - rank}
		return op.As(s.aggregate(op.As(in[0], dtype.Float64), aggregator, r.within(in[0], rank)), r.typ.Cell)
	}, t.cells, numbers, firsts)
	t.groups[0] = t.groups[0].pick(kept, firsts)
	return &Tensor{r.typ, t.groups, cells}
}

// segments assigns each row of one axis to one of count results.
type segments struct {
	numbers     *value
	count, axis int
}

// aggregate reduces the segments of x, and with them some later axes.
func (s segments) aggregate(x *value, aggregator string, axes []int) *value {
	switch {
	case x.Err() != nil:
		return x
	case aggregator == "avg":
		return op.DivNoNaN.Of(s.aggregate(x, "sum", axes), s.aggregate(x, "count", axes))
	case aggregator == "median" && shape.Size(x.Shape()) > 0:
		return s.median(x, axes)
	}
	f, ok := folds[aggregator]
	if !ok {
		f = folds["sum"]
	}
	rows := withoutNaN(aggregate(x, aggregator, axes), aggregator)
	if rows.Err() != nil {
		return rows
	}
	dims := slices.Clone(rows.Shape())
	dims[s.axis] = s.count
	return op.Scatter.Of(filled(f.neutral, dims), pad(s.numbers, len(dims)-1-s.axis, len(dims)), rows, s.axis, f.kind)
}

// median sorts the cells by value and then, keeping that order, by segment.
func (s segments) median(x *value, axes []int) *value {
	numbers, err := s.numbers.Ints()
	if err != nil {
		return graph.Carry(err)
	}
	width, lengths := shape.Size(shape.Pick(x.Shape(), axes)), make([]int, s.count)
	for _, n := range numbers {
		lengths[n] += width
	}
	axes = append([]int{s.axis}, axes...)
	kept := others(axes, x.Rank())
	cells := flatten(op.Transpose.Of(x, slices.Concat(kept, axes)), len(axes), len(axes))
	byValue := op.ArgSort.Of(cells, -1)
	owners := op.Gather.Of(pad(s.numbers, 0, len(kept)+1), op.FloorDiv.Of(byValue, width), -1)
	sorted := op.Gather.Of(op.Gather.Of(cells, byValue, -1), op.ArgSort.Of(owners, -1), -1)
	return op.Transpose.Of(middle(sorted, lengths), slices.Insert(shape.Iota(len(kept)), s.axis, len(kept)))
}

// SumProduct is the sum of t * u over dimensions, or over all if none is named.
// It is a matrix product, and never holds the whole join.
func SumProduct(t, u *Tensor, names ...string) *Tensor {
	typ, t, u, err := joined(t, u)
	if err != nil {
		return Failed(err)
	}
	r, err := planReduction(t, typ, names)
	if err != nil {
		return Failed(err)
	}
	widest := dtype.Join(dtype.Join(t.typ.Cell, u.typ.Cell), dtype.Float32)
	if typ.Cell != widest { // One is a number, which must not be rounded.
		return Reduce(&Tensor{typ, t.groups, Operators["*"].on(typ.Cell, t, u)}, "sum", names...)
	}
	rank := t.rank()
	// The summed axes are left with size 1, and Reduce takes them away.
	cells := late(func(in []*value) *value {
		full := max(in[0].Rank(), in[1].Rank())
		a := pad(in[0], 0, full)
		return contract(a, pad(in[1], 0, full), r.within(a, rank))
	}, t.as(typ.Cell), u.as(typ.Cell))
	return Reduce(&Tensor{typ, t.groups, cells}, "sum", names...)
}

// contract multiplies two values of one rank, and sums those of the given axes
// along which both vary. Such an axis keeps a size of 1.
func contract(a, b *value, summed []int) *value {
	dims, err := graph.Broadcast(a, b)
	if err != nil || shape.Size(dims) == 0 {
		return op.Mul.Of(a, b)
	}
	dims = slices.Clone(dims)
	var batch, rows, columns, inner []int
	for axis := range dims {
		switch m, n := a.Shape()[axis], b.Shape()[axis]; {
		case n == 1:
			rows = append(rows, axis)
		case m == 1:
			columns = append(columns, axis)
		case slices.Contains(summed, axis):
			inner, dims[axis] = append(inner, axis), 1
		default:
			batch = append(batch, axis)
		}
	}
	size := func(x *value, axes []int) int { return shape.Size(shape.Pick(x.Shape(), axes)) }
	switch {
	case inner == nil:
		return op.Mul.Of(a, b)
	case size(a, rows) == 1 && size(b, columns) == 1:
		return op.Sum.Of(op.Mul.Of(a, b), inner, true)
	}
	matrices := func(x *value, first, second, unit []int) *value {
		return op.Reshape.Of(op.Transpose.Of(x, slices.Concat(batch, unit, first, second)),
			append(shape.Pick(x.Shape(), batch), size(x, first), size(x, second)))
	}
	product := op.BatchProduct.Of(matrices(a, rows, inner, columns), matrices(b, inner, columns, rows), a.DType())
	order := slices.Concat(batch, rows, columns, inner)
	return op.Transpose.Of(op.Reshape.Of(product, shape.Pick(dims, order)), op.Inverse(order))
}
