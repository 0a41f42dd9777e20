package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/graph"
)

// asOneNode returns an op that computes what a composite does, but whose gradient is
// the rule's. On a tape the composite runs on plain data, where it can be fused and
// leaves no intermediates. env serves a call that brings none, as in a replay.
//
// In a plan, a composite with several results is differentiated op by op.
func asOneNode(composite *graph.Op, env *graph.Env, rule graph.PullbackRule) *graph.Op {
	node := &graph.Op{Name: composite.Name, Params: composite.Params, Pullback: rule}
	node.ComposeAll = func(c *call) []*value {
		inner := call{Op: composite, In: slices.Clone(c.In), Attrs: c.Attrs, Env: cmp.Or(c.Env, env)}
		if !slices.ContainsFunc(c.In, (*value).Staged) {
			for i, x := range c.In {
				inner.In[i] = x.Detach()
			}
			return c.Taped(inner.Apply())
		}
		results := inner.Apply()
		if composite.Compose == nil {
			return results
		}
		return withRule(results[0], c, rule)
	}
	return node
}

// withRule returns a view of y, the result of a call, whose gradient goes to the
// call's operands by the rule.
func withRule(y *value, of *call, rule graph.PullbackRule) []*value {
	o, attrs := of.Op, of.Attrs
	view := &graph.Op{
		Name: o.Name, Params: params(graph.Tensor("result"), graph.Tensors("operands")),
		Infer: graph.SameType, View: graph.SameView,
		Pullback: func(c *call, results, grads []*value, wanted []bool) []*value {
			partials := rule(&call{Op: o, In: c.In[1:], Attrs: attrs}, results, grads, wanted[1:])
			if partials[0] != nil && partials[0].Err() != nil {
				return partials
			}
			return append([]*value{nil}, partials...)
		},
	}
	return view.All(y, of.In)
}

// throughComposition returns the rule that applies a composite again, op by op, and
// differentiates that.
func throughComposition(composite *graph.Op) graph.PullbackRule {
	return func(c *call, _, grads []*value, _ []bool) []*value {
		weights := slices.DeleteFunc(slices.Clone(grads), func(g *value) bool { return g == nil })
		tape, err := graph.Watch(c.In, weights)
		if err != nil {
			return []*value{graph.Carry(err)}
		}
		results := (&call{Op: composite, In: slices.Clone(tape.Leaves), Attrs: c.Attrs}).Apply()
		var outputs []*value
		for i, y := range graph.Results(results, len(grads)) {
			if grads[i] != nil {
				outputs = append(outputs, y)
			}
		}
		partials, err := Pullback(tape.Leaves, outputs, weights)
		tape.Close(partials)
		if err != nil {
			return []*value{graph.Carry(err)}
		}
		return partials
	}
}
