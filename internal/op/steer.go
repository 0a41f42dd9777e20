package op

import (
	"slices"

	"github.com/weft/weft/internal/graph"
)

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

// ResultRule returns the gradient that result i of an op, whose own gradient is g, sends to each operand.
type ResultRule func(operands, results []*graph.Value, i int, g *graph.Value) []*graph.Value

// WithRules is [withGradient] for the several results of an op, to which no gradient leads from the
// operands otherwise. Each result has a gradient of its own, so one that is not used adds nothing, not even NaN.
func WithRules(name string, results, operands []*graph.Value, rule ResultRule) []*graph.Value {
	if graph.FirstError(results) != nil || !slices.ContainsFunc(operands, (*value).Traced) {
		return results
	}
	n, ruled := len(operands), make([]*value, len(results))
	for i, y := range results {
		ruled[i] = gradientRule(name, func(c *call, _, g *value) []*value {
			operands, results := c.In[1:1+n], c.In[1+n:]
			return rule(operands, WithRules(name, results, operands, rule), i, g)
		}, graph.Tensors("operands")).Of(y, slices.Concat(operands, results))
	}
	return ruled
}

// gradientRule returns a view of a composite's result, whose gradient goes by a rule to the
// operands that follow it, and not through the ops that computed it. The rule gets the
// view's call, the result and its gradient, and returns a gradient for each of those
// operands. It may leave out the last ones, which then only inform it.
func gradientRule(name string, rule func(c *call, y, g *value) []*value, others ...graph.Param) *graph.Op {
	return &graph.Op{
		Name: name, Params: append(params(graph.Tensor("result")), others...),
		Infer: graph.SameType, View: graph.SameView,
		Grads: func(c *call, y, g *value) []*value { return append([]*value{nil}, rule(c, y, g)...) },
	}
}

// elementRule is [gradientRule] for a function of each element of one operand.
func elementRule(name string, rule chained) *graph.Op {
	rule = fusedChain(rule)
	return gradientRule(name, func(c *call, _, g *value) []*value { return []*value{rule(c.In[1], g)} },
		graph.Tensor("x"))
}

// steered applies a [gradientRule] to y, if that can have a gradient.
func steered(rule *graph.Op, y *value, args ...any) *value {
	if y.Err() != nil || !y.Traced() {
		return y
	}
	return rule.Of(append([]any{y}, args...)...)
}
