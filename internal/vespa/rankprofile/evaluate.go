package rankprofile

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/algebra"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Evaluate returns the model's outputs for its inputs, both in order.
func (p *Profile) Evaluate(ctx context.Context, in []*graph.Value) ([]*graph.Value, error) {
	if len(in) != len(p.Inputs) {
		return nil, fault.New(fault.Argument, "the profile has %d inputs, not %d", len(p.Inputs), len(in))
	}
	scope := map[string]*algebra.Tensor{}
	for i, input := range p.Inputs {
		cells := op.Transpose.Of(op.As(in[i], input.Type.Cell), axesOf(input.Type))
		fits := func(d syntax.Dim, n int) bool { return d.Size == n || d.Size == syntax.Unbound }
		if cells.Err() != nil || !slices.EqualFunc(input.Type.Dims, cells.Shape(), fits) {
			return nil, fault.New(fault.Shape, "query(%s) is a %s, and cannot hold %s",
				input.Name, input.Type, shape.Format(in[i].Shape()))
		}
		scope["query("+input.Name+")"] = algebra.FromParts(input.Type, nil, cells)
	}
	for _, c := range p.Constants {
		scope["constant("+c.Name+")"] = algebra.FromCells(c.Cells)
	}
	var out []*graph.Value
	for _, f := range p.Functions {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := algebra.Evaluate(f.Expression, scope, nil)
		err := t.Err()
		scope[f.Name] = t
		if err == nil && f.Port != nil {
			out = append(out, positional(t, f.Port))
			err = graph.FirstError(out)
		}
		if err != nil {
			return nil, fmt.Errorf("function %s: %w", f.Name, err)
		}
	}
	return out, nil
}

// axesOf returns the axis that each dimension of a type stands for, or -1.
func axesOf(t syntax.Type) []int {
	names := make([]string, len(t.Dims))
	for i := range names {
		names[i] = Dim(i)
	}
	axes := make([]int, len(t.Dims))
	for i, d := range t.Dims {
		axes[i] = slices.Index(names, d.Name)
	}
	return axes
}

// positional returns an output with an axis for each dimension, in the model's own type.
func positional(t *algebra.Tensor, port *Port) *graph.Value {
	labels, cells := t.Parts()
	axes := axesOf(t.Type())
	if labels != nil || slices.Contains(axes, -1) {
		return graph.Failf(fault.Shape, "an output needs the dimensions d0, d1 and so on, not those of %s", t.Type())
	}
	return op.Transpose.Of(port.Convert(cells), op.Inverse(axes))
}

// Convert returns cells in the port's element type. Unless that is a float, it must hold them exactly.
func (p Port) Convert(cells *graph.Value) *graph.Value {
	y := op.As(cells, p.DType)
	if p.DType.IsFloat() {
		return y
	}
	changed, err := op.Sum.Of(op.NotEqual.Of(op.As(y, cells.DType()), cells)).Ints()
	if err != nil {
		return graph.Carry(err)
	}
	if changed[0] > 0 {
		return graph.Failf(fault.DType, "%d of its cells are not values of %s", changed[0], p.DType)
	}
	return y
}
