package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// Gather and Scatter are the primitives behind all indexing by tensors.
//
// Their int64 indices have the rank of x, and on every axis but the indexed one
// they broadcast against x. Scatter returns a copy of x with updates, which have
// x's type and broadcast to what Gather would give, written in row-major order
// or combined by a [kernel.Fold].
var Gather, Scatter graph.Op

func init() {
	define(&Gather, definition{
		Name: "gather", Params: params(graph.Tensor("x"), graph.Tensor("indices"), graph.Int("axis")),
		Infer: gatheredType,
		Tasks: func(c *call, out array.Array, in []array.Array) []*device.Task {
			x, axis := atIndexZero(c, in[0], out.Shape)
			return []*device.Task{{
				Kind: device.Gather, Indexed: axis,
				Operands: []array.Array{out, x, in[1].View(in[1].BroadcastTo(out.Shape))},
			}}
		},
		Grad: func(c *call, _, g *value, _ int) *value {
			axis, _ := shape.Axis(c.Int("axis"), g.Rank())
			dims := sizes(g)
			dims[axis] = c.In[0].Shape()[axis]
			return Scatter.Of(ZerosOf(g.DType(), dims), c.In[1], g, axis, kernel.Sum)
		},
	})
	define(&Scatter, definition{
		Name: "scatter",
		Params: params(graph.Tensor("x"), graph.Tensor("indices"), graph.Tensor("updates"), graph.Int("axis"),
			graph.Opaque("fold").Or(kernel.NoFold)),
		Infer: scatteredType, Tasks: scatterTasks, Grad: scatterGrad,
	})
}

func gatheredType(c *call) (graph.Type, error) {
	x, indices := c.In[0], c.In[1]
	if indices.DType() != dtype.Int64 {
		return graph.Type{}, fault.New(fault.DType, "indices must be integers, not %s", indices.DType())
	}
	if indices.Rank() != x.Rank() {
		return graph.Type{}, fault.New(fault.Shape, "indices %s must have the rank of %s",
			shape.Format(indices.Shape()), shape.Format(x.Shape()))
	}
	axis, err := shape.Axis(c.Int("axis"), x.Rank())
	if err != nil {
		return graph.Type{}, err
	}
	if x.Shape()[axis] == 0 && shape.Size(indices.Shape()) > 0 {
		return graph.Type{}, fault.New(fault.Index, "every index is out of range for the empty axis %d of %s",
			axis, shape.Format(x.Shape()))
	}
	others := sizes(x)
	others[axis] = 1
	dims, err := shape.Broadcast(others, indices.Shape())
	return shaped(x, dims, err)
}

// atIndexZero returns x's first position on the indexed axis, stretched to dims.
func atIndexZero(c *call, x array.Array, dims []int) (array.Array, device.Axis) {
	axis, _ := shape.Axis(c.Int("axis"), len(dims))
	first := x.Narrow(axis, 0, 1)
	first.Strides = slices.Clone(first.Strides)
	first.Strides[axis] = 0
	return x.View(first.BroadcastTo(dims)), device.Axis{Size: x.Shape[axis], Stride: x.Strides[axis]}
}

func scatteredType(c *call) (graph.Type, error) {
	x, updates := c.In[0], c.In[2]
	cells, err := gatheredType(c)
	switch {
	case err != nil:
	case updates.DType() != x.DType() || x.DType() == dtype.String && c.Attr("fold") != kernel.NoFold:
		err = fault.New(fault.DType, "cannot update %s with %s in this way", x.DType(), updates.DType())
	default:
		err = shape.CheckStretch(updates.Shape(), cells.Shape)
	}
	return x.Type(), err
}

func scatterTasks(c *call, out array.Array, in []array.Array) []*device.Task {
	cells, _ := gatheredType(c)
	target, axis := atIndexZero(c, out, cells.Shape)
	return []*device.Task{device.Copy(out, in[0]), {
		Kind: device.Scatter, Indexed: axis, Fold: c.Attr("fold").(kernel.Fold),
		Operands: []array.Array{
			target, in[2].View(in[2].BroadcastTo(cells.Shape)), in[1].View(in[1].BroadcastTo(cells.Shape)),
		},
	}}
}

func scatterGrad(c *call, y, g *value, i int) *value {
	x, indices, updates, axis := c.In[0], c.In[1], c.In[2], c.Int("axis")
	gather := func(v *value) *value { return Gather.Of(v, indices, axis) }
	switch fold := c.Attr("fold").(kernel.Fold); {
	case fold == kernel.Sum && i == 0:
		return g
	case fold == kernel.Sum:
		return gather(g)
	case fold == kernel.NoFold && i == 0:
		return Scatter.Of(g, indices, ZerosOf(g.DType(), nil), axis)
	case fold == kernel.NoFold:
		// Of the updates for one cell, only the last has an effect.
		cells, _ := gatheredType(c)
		order := Reshape.Of(graph.Iota(g, shape.Size(cells.Shape)), cells.Shape)
		last := Scatter.Of(ZerosOf(dtype.Int64, x.Shape()), indices, order, axis)
		return Where.Of(Equal.Of(gather(last), order), gather(g), 0)
	case fold == kernel.Product && i == 0:
		return Scatter.Of(As(g, dtype.Float64), indices, As(updates, dtype.Float64), axis, fold)
	case fold == kernel.Product:
		zeros := ZerosOf(dtype.Float64, x.Shape())
		return timesOthers(gather(Mul.Of(As(g, dtype.Float64), x)), updates,
			func(v *value) *value { return gather(Scatter.Of(zeros, indices, v, axis, kernel.Sum)) },
			func(v *value) *value { return gather(Scatter.Of(Add.Of(zeros, 1), indices, v, axis, fold)) })
	default:
		kept, chosen := As(Equal.Of(x, y), g.DType()), As(Equal.Of(updates, gather(y)), g.DType())
		share := Div.Of(g, Scatter.Of(kept, indices, chosen, axis, kernel.Sum))
		if i == 0 {
			return Mul.Of(kept, share)
		}
		return Mul.Of(chosen, gather(share))
	}
}

// Iota returns the int64 vector 0, 1, ..., n-1 as data. It suits tables that are worth
// storing with a plan. Positions that a kernel can compute come from [graph.Iota].
func Iota(n int) *graph.Value { return graph.Iota(nil, n) }

// Resolved returns indices along an axis of size n as positions from 0. One that is
// out of range is an error when it is computed.
func Resolved(indices *graph.Value, n int) *graph.Value {
	indices = asIndices(indices)
	checked := Take.Of(ZerosOf(dtype.Int64, []int{n}), indices, 0)
	return Add.Of(checked, Where.Of(Less.Of(indices, 0), Add.Of(indices, n), indices))
}
