package op

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
)

// mappedCall is a primitive for one example, with operands of which some hold a whole batch.
type mappedCall struct {
	batch
	example *graph.Node
	in      []*value
	mapped  []bool
}

// batchRule returns the results of a primitive for the whole batch. It may return nil, which
// leaves the call to a loop.
type batchRule func(c mappedCall) *value

// batchRuleOf returns the rule for a primitive, or nil if it has none, as a user's own op has not.
func batchRuleOf(o *graph.Op) batchRule {
	switch {
	case o.Element != nil:
		// The operands have been given types, which may promote further than bare numbers did.
		return func(c mappedCall) *value { return As(c.broadcasting(), c.example.Out[0].DType()) }
	case o.Fold != kernel.NoFold:
		return mappedCall.folding
	case o.View != nil && (o.Grads != nil || o.Pullback != nil):
		return mappedCall.steering
	case o.Stacks:
		return func(c mappedCall) *value { return c.again() }
	}
	switch o {
	case graph.Identity, &StopGradient, &Afresh, &AsPairs, &AsComplex, &Component, &Ranking, &Sorted,
		&Require, &LU, &CholeskyFactor, &Decomposition, &Fourier:
		return func(c mappedCall) *value { return c.again(c.full(0)) }
	case &Unpacked, &Spliced:
		return func(c mappedCall) *value { return c.in[0] }
	case &Reshape, &ExpandDims, &Squeeze:
		return func(c mappedCall) *value { return Reshape.Of(c.in[0], c.resultShape()) }
	case &BroadcastTo:
		return func(c mappedCall) *value { return BroadcastTo.Of(c.aligned(0, c.rank()), c.resultShape()) }
	case &Slice:
		return func(c mappedCall) *value { return Slice.Of(c.in[0], c.subscript()) }
	case &Transpose:
		return mappedCall.transposing
	case &Windows, &RunningSum, &RunningProd, &Extreme, &Concat:
		return mappedCall.alongAxis
	case &Gather, &Scatter:
		return mappedCall.indexing
	case &With:
		return mappedCall.assigning
	case &Border:
		return mappedCall.padding
	case &Bisect, &Member:
		return mappedCall.searching
	case &BatchProduct:
		return mappedCall.multiplying
	case &LUSolve, &TriangularSolve:
		return mappedCall.onColumns
	case &Correlate:
		return mappedCall.correlating
	default:
		return nil
	}
}

func (c mappedCall) apply() ([]*value, error) {
	n := c.example
	if n.Op.Control != nil {
		return c.control()
	}
	if rule := batchRuleOf(n.Op); rule != nil {
		if y := rule(c); y != nil {
			return []*value{y}, y.Err()
		}
	}
	return oneByOne(c.env, c.in, c.mapped, func(in []*value) []*value { return []*value{c.again(in...)} })
}

// again applies the op with its own arguments. The operands that are not given stay as they are.
func (c mappedCall) again(leading ...*value) *value { return c.with("", nil, leading...) }

// with is [mappedCall.again] with another argument for one parameter.
func (c mappedCall) with(name string, arg any, leading ...*value) *value {
	o, attrs := c.example.Op, slices.Clone(c.example.Attrs)
	if i := slices.IndexFunc(o.Params, func(p graph.Param) bool { return p.Name == name }); i >= 0 {
		attrs[i] = arg
	}
	return (&call{Op: o, Attrs: attrs, Env: c.env, In: slices.Concat(leading, c.in[len(leading):])}).Apply()[0]
}

// rank returns that of an example's result.
func (c mappedCall) rank() int { return c.example.Out[0].Rank() }

func (c mappedCall) resultShape() []int { return append([]int{c.size}, c.example.Out[0].Shape()...) }

// full returns operand i as one that is mapped.
func (c mappedCall) full(i int) *value { return c.spread(c.in[i], c.mapped[i]) }

// aligned returns operand i such that it broadcasts against a batch of examples of a rank.
func (c mappedCall) aligned(i, rank int) *value {
	if !c.mapped[i] {
		return c.in[i]
	}
	return beforeExamples(c.in[i], rank)
}

// beforeExamples gives the examples in a batch more leading axes, up to a rank.
func beforeExamples(v *value, rank int) *value {
	if missing := rank + 1 - v.Rank(); missing > 0 {
		return ExpandDims.Of(v, axesFrom(1, missing))
	}
	return v
}

// pastBatch returns the axes of an example as those of a batch.
func pastBatch(axes ...int) []int {
	shifted := append([]int{}, axes...)
	for i, axis := range axes {
		if axis >= 0 {
			shifted[i]++
		}
	}
	return shifted
}

func (c mappedCall) axis() int { return pastBatch(c.example.Int("axis"))[0] }

func (c mappedCall) subscript() []shape.Index {
	return append([]shape.Index{{}}, c.example.Indices("at")...)
}

func (c mappedCall) broadcasting() *value {
	in := make([]*value, len(c.in))
	for i := range in {
		in[i] = c.aligned(i, c.rank())
	}
	return c.again(in...)
}

func (c mappedCall) folding() *value {
	axes, _ := shape.Axes(c.example.Ints("axis"), c.example.In[0].Rank())
	return c.with("axis", pastBatch(axes...))
}

func (c mappedCall) transposing() *value {
	axes, _ := Permutation(&c.example.Call)
	return Transpose.Of(c.in[0], append([]int{0}, pastBatch(axes...)...))
}

func (c mappedCall) alongAxis() *value {
	in := make([]*value, len(c.in))
	for i := range in {
		in[i] = c.full(i)
	}
	return c.with("axis", c.axis(), in...)
}

// sharing applies an op whose operand 1 alone is mapped to all the examples side by side along an axis, which the
// result has too. Broadcasting would make the gradient of operand 0 once for each example, and then add those.
func (c mappedCall) sharing(axis int) *value {
	x, out := c.example.In[1], c.example.Out[0].Shape()
	own := axis + x.Rank() - len(out)
	y := c.again(c.in[0], Flatten.Of(MoveAxis.Of(c.in[1], 0, own), own, own+1))
	return MoveAxis.Of(Reshape.Of(y, spliced(out, axis, 0, c.size)), axis, 0)
}

func (c mappedCall) onlySecondIsMapped() bool {
	return !c.mapped[0] && !slices.Contains(c.mapped[2:], true)
}

// onColumns is the rule for matrices that act on each column of operand 1.
func (c mappedCall) onColumns() *value {
	if c.onlySecondIsMapped() {
		return c.sharing(c.rank() - 1)
	}
	return c.broadcasting()
}

func (c mappedCall) indexing() *value {
	if c.example.Op == &Gather && c.onlySecondIsMapped() {
		return c.sharing((c.example.Int("axis") + c.rank()) % c.rank())
	}
	in := slices.Clone(c.in)
	for i := range 2 {
		if !c.mapped[i] {
			in[i] = ExpandDims.Of(in[i], 0)
		}
	}
	if c.example.Op == &Scatter {
		in[0], in[2] = c.full(0), c.aligned(2, c.rank())
	}
	return c.with("axis", c.axis(), in...)
}

func (c mappedCall) assigning() *value {
	window, _ := shape.Slice(c.example.In[0].Shape(), c.example.Indices("at"))
	return With.Of(c.full(0), c.aligned(1, len(window)), c.subscript())
}

func (c mappedCall) padding() *value {
	before, after := append([]int{0}, c.example.Ints("before")...), append([]int{0}, c.example.Ints("after")...)
	if !c.mapped[1] {
		return Border.Of(c.in[0], c.in[1], before, after)
	}
	x := c.full(0)
	fill := BroadcastTo.Of(As(c.aligned(1, c.rank()), x.DType()), c.resultShape())
	return With.Of(fill, x, inside(x, before))
}

func (c mappedCall) searching() *value {
	if c.mapped[0] {
		return nil // A search has one list.
	}
	return c.again()
}

func (c mappedCall) multiplying() *value {
	if a, b := c.example.In[0], c.example.In[1]; !c.mapped[0] && a.Rank() == 2 && b.Rank() == 2 && b.Shape()[1] == 1 {
		// One matrix times each of many vectors is one product of matrices.
		return ExpandDims.Of(c.again(Squeeze.Of(c.in[1], -1), MatrixTranspose.Of(c.in[0])), -1)
	}
	return c.onColumns()
}

// correlating makes the examples more images if they share their filters, and otherwise more groups.
func (c mappedCall) correlating() *value {
	merged := func(v *value, axis int) *value { return Flatten.Of(v, axis, axis+1) }
	switch {
	case !c.mapped[1]:
		return Reshape.Of(c.again(merged(c.in[0], 0)), c.resultShape())
	case c.size == 0:
		return nil // There must be a group.
	}
	x := merged(MoveAxis.Of(c.full(0), 0, 1), 1)
	y := c.with("groups", c.size*c.example.Int("groups"), x, merged(c.in[1], 0))
	return MoveAxis.Of(Reshape.Of(y, spliced(c.example.Out[0].Shape(), 1, 0, c.size)), 1, 0)
}

// steering is the rule for a view that has a gradient rule of its own: that rule is mapped too.
func (c mappedCall) steering() *value {
	in := append([]*value{c.full(0)}, c.in[1:]...)
	if !slices.ContainsFunc(in, (*value).Traced) {
		return in[0]
	}
	o, attrs, mapped := c.example.Op, c.example.Attrs, slices.Concat([]bool{true}, c.mapped[1:], []bool{true, true})
	rule := func(c *call, results, grads []*value, wanted []bool) []*value {
		var graded []int
		partials, err := batched(nil, slices.Concat(c.In, results, grads), mapped, func(in []*value) []*value {
			n := len(wanted)
			partials, err := partialsOf(&call{Op: o, Attrs: attrs, In: in[:n]}, in[n:n+1], in[n+1:], wanted)
			var fitted []*value
			graded = nil
			for i, g := range partials {
				if g != nil && wanted[i] {
					fitted, graded = append(fitted, fit(g, in[i])), append(graded, i)
				}
			}
			return orFailed(fitted, err)
		})
		return spread(partials, err, graded, len(wanted))
	}
	return (&graph.Op{
		Name: o.Name, Params: params(graph.Tensors("operands")),
		Infer: graph.SameType, View: graph.SameView, Pullback: rule,
	}).Of(in)
}
