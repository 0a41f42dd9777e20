// Package algebra lowers Vespa's tensor functions to the engine's ops.
//
// A [Tensor] is one engine value and the labels of its leading axes. Labels are
// engine values too, vectors of strings, so the same code computes at once on
// data and records a graph on tracers. The few ops that read labels, such as the
// hash join, are where the compiler ends one plan and starts the next.
//
// The mapped dimensions fall into groups, each with one axis, and the tensor has
// a block for every combination of the groups' rows. A join of unrelated mapped
// dimensions therefore only broadcasts, and enumerates no pairs of labels.
//
// The value may have further axes in front, the batch, which every function
// carries along. A lambda or a generator is evaluated once, with the cells or the
// indices that it ranges over as the batch. So axes are counted from the end.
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

type value = graph.Value

// Tensor is a tensor with named dimensions, or an error. It does not change.
type Tensor struct {
	typ    syntax.Type
	groups []group
	cells  *value // The batch, the groups, and then the indexed dimensions.
}

// group is a table with a column of labels for each name. Its rows differ.
type group struct {
	names  []string
	labels []*value
}

// Failed returns a tensor that carries an error.
func Failed(err error) *Tensor { return &Tensor{typ: syntax.Number, cells: graph.Carry(err)} }

func failf(kind error, format string, args ...any) *Tensor {
	return Failed(fault.New(kind, format, args...))
}

// Err returns the error that t carries.
func (t *Tensor) Err() error {
	for _, g := range t.groups {
		if err := graph.FirstError(g.labels); err != nil {
			return err
		}
	}
	return t.cells.Err()
}

func firstError(tensors ...*Tensor) error {
	for _, t := range tensors {
		if err := t.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Type returns the cell type and the dimensions.
func (t *Tensor) Type() syntax.Type { return t.typ }

// rank returns the number of axes behind the batch.
func (t *Tensor) rank() int { return len(t.groups) + len(t.typ.Indexed()) }

// Number returns a tensor without dimensions.
func Number(x float64) *Tensor { return number(graph.Frozen(array.Scalar(dtype.Float64, x))) }

func number(cells *value) *Tensor { return &Tensor{typ: syntax.Number, cells: cells} }

// FromParts returns the tensor with a column of labels for each mapped
// dimension. The cells have one axis for the blocks if there are any such
// columns, and then the indexed dimensions. They have the type's cell type.
func FromParts(typ syntax.Type, labels []*graph.Value, cells *graph.Value) *Tensor {
	t := &Tensor{typ: typ, cells: cells}
	if len(labels) > 0 {
		t.groups = []group{{syntax.Names(typ.Mapped()), labels}}
	}
	return t
}

// Parts is the inverse of [FromParts].
func (t *Tensor) Parts() (labels []*graph.Value, cells *graph.Value) {
	if len(t.groups) == 0 {
		return nil, t.cells
	}
	t = t.coalesce(everyGroup)
	return t.groups[0].columns(syntax.Names(t.typ.Mapped())), t.cells
}

// FromCells returns the tensor with the given content, which it takes over.
func FromCells(c *syntax.Cells) *Tensor {
	dims := c.Sizes
	labels := make([]*value, len(c.Labels))
	for i, column := range c.Labels {
		labels[i], dims = vector(column), append([]int{len(column)}, c.Sizes...)
	}
	return FromParts(c.Type, labels, narrow(graph.Frozen(array.Wrap(c.Values, dims)), c.Type.Cell))
}

// Cells returns the content of a tensor that has data.
func (t *Tensor) Cells() (*syntax.Cells, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	labels, cells := t.Parts()
	if err := graph.Admit(dtype.Float64, cells.Shape()); err != nil {
		return nil, err
	}
	values, err := cells.Floats()
	if err != nil {
		return nil, err
	}
	columns, err := readLabels(labels)
	return &syntax.Cells{Type: t.typ, Labels: columns, Sizes: cells.Shape()[min(len(labels), 1):], Values: values}, err
}

func vector[T string | int64](items []T) *value {
	return graph.Frozen(array.Wrap(items, []int{len(items)}))
}

// as returns the cells in a type that can hold them.
func (t *Tensor) as(cell dtype.Type) *value {
	if t.typ.Cell == cell {
		return t.cells
	}
	return op.Cast.Of(t.cells, cell)
}

// Cast changes the cell type.
func Cast(t *Tensor, cell dtype.Type) *Tensor {
	switch {
	case t.Err() != nil || t.typ.Cell == cell:
		return t
	case syntax.CellName(cell) == "":
		return failf(fault.DType, "cells cannot be %s: use float64, float32, bfloat16 or int8", cell)
	case t.typ.IsNumber():
		return failf(fault.DType, "a number cannot be cast to %s, only a tensor with dimensions", syntax.CellName(cell))
	}
	return &Tensor{t.typ.WithCell(cell), t.groups, narrow(t.cells, cell)}
}

// Rename gives dimensions other names, all at once.
func Rename(t *Tensor, from, to []string) *Tensor {
	if err := t.Err(); err != nil {
		return t
	}
	if len(from) != len(to) || len(from) == 0 {
		return failf(fault.Argument, "there are %d dimensions to rename, and %d new names", len(from), len(to))
	}
	if _, err := t.typ.Without(from...); err != nil {
		return Failed(err)
	}
	renamed := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			if j := slices.Index(from, name); j >= 0 {
				names[i] = to[j]
			}
		}
		return names
	}
	dims := slices.Clone(t.typ.Dims)
	for i, name := range renamed(syntax.Names(dims)) {
		dims[i].Name = name
	}
	typ, err := syntax.NewType(t.typ.Cell, dims)
	if err != nil {
		return Failed(err)
	}
	groups, order := slices.Clone(t.groups), shape.Iota(len(t.groups))
	for i, g := range groups {
		groups[i].names = renamed(g.names)
	}
	current := renamed(syntax.Names(t.typ.Indexed()))
	for _, d := range typ.Indexed() {
		order = append(order, len(groups)+slices.Index(current, d.Name))
	}
	return &Tensor{typ, groups, arrange(t.cells, t.rank(), order)}
}
