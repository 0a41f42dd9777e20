package algebra

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Coordinate picks one label of one dimension.
type Coordinate struct {
	Dim, Label string
	Computed   *Tensor // If not nil, a number that stands for the label.
}

// Slice returns the part of t at an address, without those dimensions. What is
// missing is 0, or has no blocks if mapped dimensions remain.
func Slice(t *Tensor, address []Coordinate) *Tensor {
	names := make([]string, len(address))
	for i, c := range address {
		names[i] = c.Dim
		if c.Computed == nil {
			continue
		}
		if c.Computed.Err() != nil {
			return c.Computed
		}
		if !c.Computed.typ.IsNumber() {
			return failf(fault.Shape, "the label for %s must be a number, not a %s", c.Dim, c.Computed.typ)
		}
	}
	if t.Err() != nil || len(address) == 0 {
		return t
	}
	typ, err := t.typ.Without(names...)
	if err != nil {
		return Failed(err)
	}
	var s selection
	for _, c := range address {
		if t, err = s.add(t, c); err != nil {
			return Failed(err)
		}
	}
	t = s.apply(t, len(typ.Mapped()) > 0)
	if t.typ.Cell != typ.Cell {
		t.cells = op.Cast.Of(t.cells, typ.Cell)
	}
	t.typ = typ
	return t
}

// selection is the part of an address that takes more than a view.
type selection struct {
	mapped, indexed   []string
	labels, positions []*value
}

// add takes in a coordinate. If it is a constant index, t is sliced at once; it
// keeps its cell type even if no dimension is left.
func (s *selection) add(t *Tensor, c Coordinate) (*Tensor, error) {
	d, _ := t.typ.Dim(c.Dim)
	if d.Size == syntax.Mapped {
		labels := graph.Frozen(array.Scalar(dtype.String, c.Label))
		if c.Computed != nil {
			labels = labelsOf(c.Computed.cells)
		}
		s.mapped, s.labels = append(s.mapped, d.Name), append(s.labels, labels)
		return t, nil
	}
	if c.Computed == nil {
		i, err := syntax.Index(d, c.Label)
		if err != nil {
			return nil, err
		}
		if d.Size != syntax.Unbound {
			dims := t.typ.Indexed()
			at := make([]shape.Index, 1+len(dims)-syntax.Position(dims, d.Name))
			at[0].Kind, at[1] = shape.Ellipsis, shape.Index{Kind: shape.Point, Start: i}
			rest, _ := t.typ.Without(d.Name)
			return &Tensor{syntax.Type{Cell: t.typ.Cell, Dims: rest.Dims}, t.groups, op.Slice.Of(t.cells, at)}, nil
		}
		c.Computed = Number(float64(i))
	}
	s.indexed, s.positions = append(s.indexed, d.Name), append(s.positions, op.Cast.Of(c.Computed.cells, dtype.Int64))
	return t, nil
}

// apply returns a new tensor with the selected cells, and t's type as it is.
func (s *selection) apply(t *Tensor, sparse bool) *Tensor {
	if s.mapped == nil && s.indexed == nil {
		return &Tensor{t.typ, t.groups, t.cells}
	}
	var axes []int
	if len(t.groups) > 0 {
		t = t.coalesce(everyGroup)
	}
	for _, name := range s.indexed {
		axes = append(axes, len(t.groups)+syntax.Position(t.typ.Indexed(), name))
	}
	if !sparse {
		if s.mapped != nil {
			axes, s.positions = append(axes, 0), append(s.positions, lookup(t.groups[0].columns(s.mapped), s.labels))
		}
		cells, _ := peek(t.cells, t.rank(), axes, s.positions)
		return &Tensor{typ: t.typ, cells: cells}
	}
	g := t.groups[0]
	_, kept := g.among(s.mapped)
	cells, wanted := t.cells, graph.From(true)
	if axes != nil {
		cells, wanted = peek(t.cells, t.rank(), axes, s.positions)
	}
	for i, column := range g.columns(s.mapped) {
		wanted = op.And.Of(wanted, op.Equal.Of(column, s.labels[i]))
	}
	rest, _ := t.typ.Without(s.indexed...)
	return (&Tensor{rest, []group{{kept, g.columns(kept)}}, cells}).keep(wanted)
}

// peek gathers from some of the last rank axes of v, at positions that form a
// batch. It also returns where they are all in range; elsewhere the result is 0.
func peek(v *value, rank int, axes []int, positions []*value) (cells, inRange *value) {
	out := lateAll(2, func(in []*value) []*value {
		x, rest := in[0], rank-len(axes)
		batch := x.Rank() - rank
		offset, inRange := graph.From(0), graph.From(true)
		for i, p := range in[1:] {
			n := x.Shape()[batch+i]
			offset = op.Add.Of(op.Mul.Of(offset, n), p)
			inRange = op.And.Of(inRange, op.And.Of(op.GreaterEqual.Of(p, 0), op.Less.Of(p, n)))
		}
		x = flatten(x, rank, len(axes))
		if x.Err() != nil || inRange.Err() != nil {
			return []*value{x, inRange}
		}
		if dims := slices.Clone(x.Shape()); dims[batch] == 0 {
			dims[batch] = 1
			x = op.ZerosOf(x.DType(), dims)
		}
		full := max(batch, inRange.Rank()) + 1 + rest
		found := op.Gather.Of(pad(x, 0, full), pad(op.Where.Of(inRange, offset, 0), 1+rest, full), -1-rest)
		return []*value{op.Where.Of(pad(inRange, rest, 0), op.Squeeze.Of(found, -1-rest), 0), inRange}
	}, append([]*value{arrange(v, rank, toFront(axes, rank))}, positions...)...)
	return out[0], out[1]
}
