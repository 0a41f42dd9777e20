package op

import "github.com/weft/weft/internal/graph"

// untaped returns f of the operands. An eager tape keeps all that is computed under it,
// in case that is differentiated in turn. Here it keeps only the operands, and f runs
// again if its gradient is wanted.
func untaped(f func(in []*value) *value, in ...*value) *value {
	plain, taped := make([]*value, len(in)), false
	for i, v := range in {
		if _, ok := v.Data(); !ok {
			return f(in)
		}
		plain[i], taped = v.Detach(), taped || v.Traced()
	}
	if !taped {
		return f(in)
	}
	// The copy is the caller's to write to, which what the tape has captured is not.
	return Clone.Of(withGradient(f(plain), in, func(in []*value, g *value) []*value {
		tape, err := graph.Watch(in, []*value{g})
		var grads []*value
		if err == nil {
			grads, err = Pullback(tape.Leaves, []*value{f(tape.Leaves)}, []*value{g})
			tape.Close(grads)
		}
		if err != nil {
			return graph.Results(failed(err), len(in))
		}
		return grads
	}))
}

// withGradient returns a view of y whose gradient goes to the operands by a rule, and
// not through the ops that computed y.
func withGradient(y *value, operands []*value, rule func(operands []*value, g *value) []*value) *value {
	view := &graph.Op{
		Name: "custom_gradient", Params: params(graph.Tensor("x"), graph.Tensors("operands")),
		Infer: graph.SameType, View: graph.SameView,
		Grads: func(c *call, _, g *value) []*value { return append([]*value{nil}, rule(c.In[1:], g)...) },
	}
	return view.Of(y, operands)
}
