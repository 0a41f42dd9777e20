package op

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// derivation is the gradient of one call of a composite.
type derivation struct {
	op             *graph.Op
	attrs          []any
	wanted, graded []int // The operands that need a gradient, and the results that have one.
}

// derived gives the gradients of a [derivation]. It applies the composite again, and as it
// is Fused itself, only the part of that which the gradients need is computed.
var derived = graph.Op{
	Params: params(graph.Tensors("operands"), graph.Tensors("grads"), graph.Opaque("of")), Fused: true,
	ComposeAll: func(c *call) []*value {
		d, in, grads := c.Attr("of").(derivation), slices.Clone(c.Tensors("operands")), c.Tensors("grads")
		tape, err := graph.Watch(shape.Pick(in, d.wanted), slices.Concat(in, grads))
		if err != nil {
			return failed(err)
		}
		for i, at := range d.wanted {
			in[at] = tape.Leaves[i]
		}
		partials := (&call{Op: d.op, In: in, Attrs: d.attrs}).Apply()
		if err = graph.FirstError(partials); err == nil {
			partials, err = Pullback(tape.Leaves, shape.Pick(partials, d.graded), grads)
		}
		tape.Close(partials)
		if err != nil {
			return failed(err)
		}
		return partials
	},
}

// FusedOnTape is [graph.Env.Fuse] for operands on a tape. That gets one node and none of the intermediates,
// and the node's gradient is fused in turn, under env. It declines narrow floats, whose gradients stay
// wider than they are from op to op.
func FusedOnTape(c *graph.Call, env *graph.Env) ([]*graph.Value, error) {
	plain := call{Op: c.Op, Attrs: c.Attrs, Env: c.Env}
	for _, x := range c.In {
		if x.DType().IsNarrowFloat() || x.Staged() {
			return nil, nil
		}
		plain.In = append(plain.In, x.Detach())
	}
	results, err := c.Env.Fuse(&plain)
	if results == nil {
		return nil, err
	}
	composite, node := c.Op, *c.Op
	node.Pullback = func(c *call, _, grads []*value, wanted []bool) []*value {
		d := derivation{
			op: composite, attrs: c.Attrs, wanted: positionsOf(wanted, func(w bool) bool { return w }),
			graded: positionsOf(grads, func(g *value) bool { return g != nil }),
		}
		partials := derived.Under(env, c.In, shape.Pick(grads, d.graded), d)
		return spread(partials, graph.FirstError(partials), d.wanted, len(wanted))
	}
	results = (&call{Op: &node, In: c.In, Attrs: c.Attrs}).Taped(results)
	return results, graph.FirstError(results)
}

// positionsOf returns the positions of the items that pass a test.
func positionsOf[T any](items []T, test func(T) bool) (positions []int) {
	for i, item := range items {
		if test(item) {
			positions = append(positions, i)
		}
	}
	return positions
}
