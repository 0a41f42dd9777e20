package algebra

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Softmax divides exp(t) by its sum over a dimension. As in Vespa, large cells overflow.
func Softmax(t *Tensor, name string) *Tensor { return L1Normalize(Map(t, Functions["exp"]), name) }

// L1Normalize divides t by its sum over a dimension.
func L1Normalize(t *Tensor, name string) *Tensor {
	return Join(t, Reduce(t, "sum", name), Operators["/"])
}

// L2Normalize divides t by its length over a dimension.
func L2Normalize(t *Tensor, name string) *Tensor {
	return Join(t, Map(SumProduct(t, t, name), Functions["sqrt"]), Operators["/"])
}

// Extremes returns 1 where t has its "max" or "min" over dimensions, and 0 elsewhere.
func Extremes(t *Tensor, aggregator string, names ...string) *Tensor {
	return Join(t, Reduce(t, aggregator, names...), Operators["=="])
}

// checkVectors returns an error unless both tensors have an indexed dimension.
func checkVectors(t, u *Tensor, name string) error {
	for _, x := range []*Tensor{t, u} {
		if d, ok := x.typ.Dim(name); x.Err() == nil && (!ok || d.Size == syntax.Mapped) {
			return fault.New(fault.Shape, "%s has no indexed dimension %.40q", x.typ, name)
		}
	}
	return nil
}

// CosineSimilarity returns the cosine of the angle between vectors along a dimension.
func CosineSimilarity(t, u *Tensor, name string) *Tensor {
	if err := checkVectors(t, u, name); err != nil {
		return Failed(err)
	}
	lengths := Map(Join(SumProduct(t, t, name), SumProduct(u, u, name), Operators["*"]), Functions["sqrt"])
	return Join(SumProduct(t, u, name), lengths, Operators["/"])
}

// EuclideanDistance returns the distance between vectors along a dimension.
func EuclideanDistance(t, u *Tensor, name string) *Tensor {
	if err := checkVectors(t, u, name); err != nil {
		return Failed(err)
	}
	difference := Join(t, u, Operators["-"])
	return Map(SumProduct(difference, difference, name), Functions["sqrt"])
}

// Expand adds an indexed dimension of size 1.
func Expand(t *Tensor, name string) *Tensor {
	typ, err := syntax.NewType(dtype.Float32, []syntax.Dim{{Name: name, Size: 1}})
	if err != nil {
		return Failed(err)
	}
	return Join(t, Generate(typ, ofNumbers(func([]*Tensor) *Tensor { return Number(1) })), Operators["*"])
}

// CellOrder replaces each cell with its rank from 0, counted from the "max" or the "min".
func CellOrder(t *Tensor, first string) *Tensor {
	if t.Err() != nil {
		return t
	}
	if first != "max" && first != "min" {
		return failf(fault.Argument, "the order must be max or min, not %.40q", first)
	}
	typ, rank := t.typ.Decayed(), t.rank()
	keys := t.as(typ.Cell)
	if first == "max" {
		keys = op.Neg.Of(keys)
	}
	return &Tensor{typ, t.groups, late(func(in []*value) *value {
		ranks := op.ArgSort.Of(op.ArgSort.Of(flatten(in[0], rank, rank), -1), -1)
		return op.Cast.Of(op.Reshape.Of(ranks, in[0].Shape()), typ.Cell)
	}, keys)}
}

// Top returns the cells of a sparse tensor whose rank from the largest is below n.
func Top(n, t *Tensor) *Tensor {
	switch err := firstError(n, t); {
	case err != nil:
		return Failed(err)
	case !n.typ.IsNumber():
		return failf(fault.Shape, "the count must be a number, not a %s", n.typ)
	case len(t.groups) == 0 || len(t.groups) != t.rank():
		return failf(fault.Shape, "%s must have mapped dimensions and no others", t.typ)
	}
	t = Cast(t, t.typ.Decayed().Cell).coalesce(everyGroup)
	return t.keep(op.Less.Of(CellOrder(t, "max").as(dtype.Float64), n.cells))
}

// UnpackBits turns each int8 into eight cells, along the last indexed dimension.
func UnpackBits(t *Tensor, cell dtype.Type, highFirst bool) *Tensor {
	indexed := t.typ.Indexed()
	switch {
	case t.Err() != nil:
		return t
	case t.typ.Cell != dtype.Int8 || len(indexed) == 0:
		return failf(fault.DType, "%s must have int8 cells and an indexed dimension", t.typ)
	}
	dims := slices.Clone(t.typ.Dims)
	if last := &dims[syntax.Position(dims, indexed[len(indexed)-1].Name)]; last.Size != syntax.Unbound {
		last.Size = 8 * min(last.Size, math.MaxInt/8)
	}
	typ, err := syntax.NewType(dtype.Int8, dims)
	if err != nil {
		return Failed(err)
	}
	shifts := []int8{0, 1, 2, 3, 4, 5, 6, 7}
	if highFirst {
		slices.Reverse(shifts)
	}
	bits := late(func(in []*value) *value {
		return flatten(op.BitAnd.Of(op.ShiftRight.Of(pad(in[0], 1, 0), graph.From(shifts)), 1), 2, 2)
	}, t.cells)
	return Cast(&Tensor{typ, t.groups, bits}, cell)
}

// Generate returns a dense tensor whose cells are a function of their indices.
func Generate(typ syntax.Type, f Func) *Tensor {
	if !fixed(typ) {
		return failf(fault.Shape, "cannot generate %s: every dimension needs a size", typ)
	}
	sizes := syntax.Sizes(typ.Dims)
	if err := graph.Admit(typ.Cell, sizes); err != nil {
		return Failed(err)
	}
	indices := make([]*value, len(sizes))
	for i, n := range sizes {
		indices[i] = op.Cast.Of(pad(op.Iota(n), len(sizes)-1-i, 0), dtype.Float64)
	}
	cells := f.Apply(dtype.Float64, indices)
	return &Tensor{typ: typ, cells: stretch(narrow(cells, typ.Cell), filled(0, sizes))}
}

// ofNumbers returns the function of cells that f computes on numbers, which have
// the cells as their batch.
func ofNumbers(f func(x []*Tensor) *Tensor) Func {
	return Func{Apply: func(_ dtype.Type, x []*value) *value {
		numbers := make([]*Tensor, len(x))
		for i := range x {
			numbers[i] = number(x[i])
		}
		return cellOf(f(numbers))
	}}
}

// cellOf returns the value of what must be a number.
func cellOf(t *Tensor) *value {
	if err := t.Err(); err != nil {
		return graph.Carry(err)
	}
	if !t.typ.IsNumber() {
		return graph.Failf(fault.Shape, "a cell must be a number, not a %s", t.typ)
	}
	return t.cells
}

// mapSubspaces applies f once, with the blocks of t as the batch of a dense tensor.
func mapSubspaces(t *Tensor, f func(*Tensor) *Tensor) *Tensor {
	if t.Err() != nil {
		return t
	}
	dense := syntax.Type{Dims: t.typ.Indexed()}.WithCell(t.typ.Cell)
	block := f(&Tensor{typ: dense, cells: t.as(dense.Cell)})
	if block.Err() != nil {
		return block
	}
	if len(block.groups) > 0 {
		return failf(fault.Shape, "the lambda gives a %s, and must give no mapped dimensions", block.typ)
	}
	cell := block.typ.Cell
	if block.typ.IsNumber() {
		cell = t.typ.Decayed().Cell
	}
	typ, err := syntax.NewType(cell, append(t.typ.Mapped(), block.typ.Dims...))
	if err != nil {
		return Failed(err)
	}
	from, to := len(dense.Dims), block.rank()
	return &Tensor{typ, t.groups, late(func(in []*value) *value {
		y, x := in[0], in[1]
		return broadcast(y, slices.Concat(x.Shape()[:x.Rank()-from], y.Shape()[y.Rank()-to:]))
	}, block.as(typ.Cell), t.cells)}
}

// filterSubspaces keeps the blocks for which the sum of f is not 0.
func filterSubspaces(t *Tensor, f func(*Tensor) *Tensor) *Tensor {
	if t.Err() != nil {
		return t
	}
	if len(t.groups) == 0 {
		return failf(fault.Shape, "%s has no mapped dimension", t.typ)
	}
	t = t.coalesce(everyGroup)
	holds := mapSubspaces(t, func(block *Tensor) *Tensor {
		return Map(Map(Reduce(f(block), "sum"), Functions["!"]), Functions["!"])
	})
	if holds.Err() != nil {
		return holds
	}
	return t.keep(op.NotEqual.Of(holds.cells, 0))
}

// assemble returns a literal, with the numbers in computed at the given offsets.
func assemble(c *syntax.Cells, offsets []int64, computed []*value) *Tensor {
	t := FromCells(c)
	if len(computed) == 0 || t.Err() != nil {
		return t
	}
	for i, cell := range computed {
		computed[i] = arrange(cell, 0, []int{fresh})
	}
	t.cells = late(func(in []*value) *value {
		constants, cells := in[0], in[1]
		batch := cells.Shape()[:cells.Rank()-1]
		flat := broadcast(flatten(constants, constants.Rank(), constants.Rank()),
			slices.Concat(batch, []int{shape.Size(constants.Shape())}))
		scattered := op.Scatter.Of(flat, pad(vector(offsets), 0, cells.Rank()), cells, -1)
		return op.Reshape.Of(scattered, slices.Concat(batch, constants.Shape()))
	}, t.cells, narrow(concat(1, computed...), c.Type.Cell))
	return t
}
