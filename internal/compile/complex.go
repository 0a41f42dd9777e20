package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// A draft has no complex numbers: the value of a complex result is that of its pairs. Elementwise
// work reads the parts from where they were computed, so pairs are stored only for whoever needs them.

// pairsType returns the type of the pairs of a complex type, and any other as it is.
func pairsType(t graph.Type) graph.Type {
	if !t.DType.IsComplex() {
		return t
	}
	return graph.Type{DType: t.DType.Real(), Shape: append(slices.Clip(t.Shape), 2)}
}

// withoutComplex returns real ops for a primitive that involves complex numbers, and nil for any other.
func withoutComplex(n *graph.Node) *graph.Value {
	switch {
	case n.Op.Control != nil:
		return nil
	case n.Op == &op.AsComplex || n.Op == &op.AsPairs:
		return n.In[0]
	case n.Op == &op.Component:
		return component(n.In[0], n.Int("k"))
	case n.Op.View != nil && n.Out[0].IsComplex():
		if passesOn(&n.Call, n.In[0], n.Out[0]) {
			return n.In[0]
		}
		return op.Stack.Of([]*graph.Value{component(n.Out[0], 0), component(n.Out[0], 1)}, -1)
	case n.Op.Routine != nil && (n.Out[0].IsComplex() || slices.ContainsFunc(n.In, (*graph.Value).IsComplex)):
		how := pairedCall{op: n.Op, attrs: n.Attrs, complex: []bool{n.Out[0].IsComplex()}}
		for _, x := range n.In {
			how.complex = append(how.complex, x.IsComplex())
		}
		return pairedRoutine.Of(inPairs(n.In), how)
	default:
		return nil
	}
}

// inPairs returns values with the pairs of each complex one in its place.
func inPairs(values []*graph.Value) []*graph.Value {
	values = slices.Clone(values)
	for i, v := range values {
		if v.IsComplex() {
			values[i] = op.AsPairs.Of(v)
		}
	}
	return values
}

// component returns part k of z, from as early a value as has it by itself.
func component(z *graph.Value, k int) *graph.Value {
	switch n := z.Node(); {
	case n == nil || z.Constant() && !z.Foreseen():
	case n.Op.View != nil:
		in := append([]*graph.Value{op.Component.Of(n.In[0], k)}, n.In[1:]...)
		return (&graph.Call{Op: n.Op, Attrs: n.Attrs, In: in}).Apply()[0]
	case n.Op == &op.AsComplex:
		pairs := n.In[0]
		if joining := pairs.Node(); joining != nil && joining.Op == &op.Concat && len(joining.In) == 2 {
			if part := joining.In[k]; part.Shape()[z.Rank()] == 1 && part.DType() == pairs.DType() {
				return op.Squeeze.Of(part, -1)
			}
		}
	}
	return op.Slice.Of(op.AsPairs.Of(z), op.Along(z.Rank(), shape.Index{Kind: shape.Point, Start: k}))
}

// pairedCall is the call of a routine, and which of its result and its operands are complex.
type pairedCall struct {
	op      *graph.Op
	attrs   []any
	complex []bool
}

// on returns the call for operands that hold pairs in place of complex numbers.
func (p pairedCall) on(in []*graph.Value) *graph.Call {
	c := &graph.Call{Op: p.op, Attrs: p.attrs, In: slices.Clone(in)}
	for i, x := range in {
		if p.complex[1+i] {
			c.In[i] = op.AsComplex.Of(x)
		}
	}
	return c
}

// pairedRoutine is a [pairedCall] as an op on real numbers.
var pairedRoutine = graph.Op{
	Name: "paired", Params: []graph.Param{graph.Tensors("operands"), graph.Opaque("call")},
	Infer: func(c *graph.Call) (graph.Type, error) {
		inner := c.Attr("call").(pairedCall).on(c.In)
		t, err := inner.Op.Infer(inner)
		return pairsType(t), err
	},
	Routine: func(c *graph.Call, x device.Executor, out array.Array, in []array.Array) error {
		p := c.Attr("call").(pairedCall)
		inner, operands := p.on(c.In), make([]array.Array, len(in))
		if err := graph.FirstError(inner.In); err != nil {
			return err
		}
		for i, v := range inner.In {
			operands[i], _ = v.Data()
		}
		if p.complex[0] {
			out, _ = out.Complex() // It is a whole buffer.
		}
		return p.op.Routine(inner, x, out, operands)
	},
}
