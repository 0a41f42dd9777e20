package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// StopGradient is the identity with a gradient of zero.
var StopGradient graph.Op

// Afresh is the identity, but the compiler shares no work on its result with work on
// its operand or on another such result. A gradient rule uses it to compute again
// what would be too large to keep. The result joins the trace of like, so a constant
// is copied in each run, and is neither folded nor packed as weights.
var Afresh = graph.Op{
	Name: "afresh", Params: params(graph.Tensor("x"), graph.Tensor("like")),
	Infer: graph.SameType, View: graph.SameView, Grad: toFirst,
}

func init() {
	define(&StopGradient, definition{
		Name: "stop_gradient", Synonyms: synonyms("detach"), Doc: "x itself, through which no gradient flows.",
		Params: params(graph.Tensor("x")), Infer: graph.SameType, View: graph.SameView,
		Grad: func(*call, *value, *value, int) *value { return nil },
	})
}

// Pullback returns the gradient, for each of the leaves of a [graph.Tape], of the
// sum of the outputs weighted by their cotangents. A nil cotangent stands for
// ones. The gradient of a leaf that is neither a float nor complex is zero. The two parts
// of a complex number count as two floats, and its gradient holds the gradient of each.
func Pullback(leaves, outputs, cotangents []*graph.Value) ([]*graph.Value, error) {
	weights := make([]*value, len(outputs))
	for i, y := range outputs {
		weights[i] = cotangents[i]
		if weights[i] == nil {
			weights[i] = graph.Operand(1)
		}
		if err := graph.FirstError([]*value{y, weights[i]}); err != nil {
			return nil, err
		}
	}
	if graph.Recorded(slices.Concat(leaves, outputs, weights)) {
		return recordPullback(leaves, outputs, weights)
	}
	return backward(leaves, outputs, weights)
}

// recordPullback adds one node for the whole backward pass. Gradient rules need
// known sizes, since only those tell which axes were broadcast.
func recordPullback(leaves, outputs, weights []*value) ([]*value, error) {
	forward, used, err := graph.Extract(leaves, outputs)
	if err == nil {
		err = CheckGuesses(forward, graph.MisuseOf(outputs...)) // Only the gradient may keep these nodes.
	}
	if err != nil {
		return nil, err
	}
	inputs := len(forward.Inputs)
	pullback := &graph.Op{Name: "gradient", Concrete: true, Declared: true}
	for _, leaf := range leaves {
		pullback.Results = append(pullback.Results, leaf.Type())
	}
	pullback.ComposeAll = func(c *call) []*value {
		// The compiler shares this forward pass with the one that was recorded.
		return orFailed(PullbackOf(c.Env, forward, c.In[:len(leaves)], c.In[len(leaves):inputs], c.In[inputs:]))
	}
	grads := (&call{Op: pullback, In: slices.Concat(leaves, used, weights)}).Apply()
	return grads, graph.FirstError(grads)
}

// PullbackOf is [Pullback] for a graph from [graph.Extract], which it applies to
// primals, in place of the leaves, and to the other values that it used.
func PullbackOf(env *graph.Env,
	forward *graph.Graph, primals, used, cotangents []*graph.Value) ([]*graph.Value, error) {
	tape, err := graph.Watch(primals, slices.Concat(used, cotangents))
	if err != nil {
		return nil, err
	}
	results, err := forward.Call(env, slices.Concat(tape.Leaves, used))
	if err == nil {
		results, err = Pullback(tape.Leaves, results, cotangents)
	}
	tape.Close(results)
	return results, err
}

func backward(leaves, outputs, weights []*value) ([]*value, error) {
	nodes, depends := graph.Dependents(leaves, outputs)
	wanted := func(x *value) bool { return depends[x] && x.DType().IsInexact() }
	for _, n := range nodes {
		// A result needs a gradient, and its op a rule, only if floats lead to it from a leaf.
		reached := n.Op != &StopGradient && slices.ContainsFunc(n.In, wanted)
		for _, y := range n.Out {
			depends[y] = reached
		}
	}
	grads := map[*value]*value{}
	add := func(x, g *value) error {
		g = fit(g, x)
		if grads[x] != nil {
			g = Add.Of(grads[x], g)
		}
		grads[x] = g
		return g.Err()
	}
	for i, y := range outputs {
		if err := shape.CheckStretch(weights[i].Shape(), y.Shape()); err != nil {
			return nil, fault.New(fault.Shape, "a cotangent does not fit its output: %w", err)
		}
		if weights[i].IsComplex() && !y.IsComplex() {
			return nil, fault.New(fault.DType, "a complex weight does not fit a tensor of %s", y.DType())
		}
		if wanted(y) {
			if err := add(y, weights[i]); err != nil {
				return nil, err
			}
		}
	}
	for _, n := range slices.Backward(nodes) {
		if !slices.ContainsFunc(n.Out, func(y *value) bool { return grads[y] != nil }) {
			continue
		}
		incoming := make([]*value, len(n.Out))
		for i, y := range n.Out {
			incoming[i] = grads[y]
			delete(grads, y)
		}
		done := n.Differentiating()
		flags := make([]bool, len(n.In))
		for i, x := range n.In {
			flags[i] = wanted(x)
		}
		partials, err := partialsOf(&n.Call, n.Out, incoming, flags)
		for i := 0; err == nil && i < len(partials); i++ {
			if partials[i] != nil && flags[i] {
				err = add(n.In[i], partials[i])
			}
		}
		done()
		if err != nil {
			return nil, graph.Blame("gradient of "+n.Op.Name, err)
		}
	}
	result := make([]*value, len(leaves))
	for i, leaf := range leaves {
		if grads[leaf] == nil {
			result[i] = ZerosOf(leaf.DType(), leaf.Shape())
		} else {
			result[i] = As(grads[leaf], leaf.DType())
		}
	}
	return result, graph.FirstError(result)
}

// partialsOf applies whichever kind of gradient rule an op has.
func partialsOf(c *call, results, grads []*value, wanted []bool) ([]*value, error) {
	if c.Op.Pullback != nil {
		partials := c.Op.Pullback(c, results, grads, wanted)
		if partials[0] != nil && partials[0].Err() != nil {
			return nil, partials[0].Err()
		}
		return partials, nil
	}
	if c.Op.Grads != nil {
		return c.Op.Grads(c, results[0], grads[0]), nil
	}
	partials := make([]*value, len(c.In))
	for i := range partials {
		if !wanted[i] {
			continue
		}
		if c.Op.Grad == nil {
			return nil, ErrNoGradient
		}
		partials[i] = c.Op.Grad(c, results[0], grads[0], i)
	}
	return partials, nil
}

// ErrNoGradient is the error for a gradient through an op that has no rule.
var ErrNoGradient = fault.New(fault.Unsupported,
	"the op has no gradient; give it one, or use StopGradient on its operands")

// fit gives a gradient the shape of the value that it is for, by summing the axes along
// which that value was broadcast. The gradient of a half float is a float32 until it
// reaches a leaf, so that it neither overflows nor is rounded on the way.
func fit(g, x *value) *value {
	if g.Err() != nil {
		return g
	}
	t := x.DType().Wide()
	if g.IsComplex() && !x.IsComplex() {
		g = Real.Of(g)
	}
	if g.Bare() || g.DType().IsNarrowFloat() {
		g = As(g, t)
	}
	full, err := graph.Broadcast(g, x)
	if err != nil {
		return graph.Carry(err)
	}
	if !slices.Equal(full, g.Shape()) {
		g = BroadcastTo.Of(As(g, t), full)
	}
	if !slices.Equal(full, x.Shape()) {
		var axes []int
		for axis, n := range full {
			if own := axis - (len(full) - x.Rank()); own < 0 || x.Shape()[own] != n {
				axes = append(axes, axis)
			}
		}
		g = Reshape.Of(Sum.Of(g, axes, true), x.Shape())
	}
	return As(g, t)
}
