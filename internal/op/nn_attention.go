package op

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Attention is scaled dot-product attention, of query [..., L, E] on key
// [..., S, E] and value [..., S, V].
//
// Leading axes broadcast, and the last of them may count fewer heads in key and
// value, each of which then serves a run of the query's heads. A bool mask is
// true where a query may look, and any other is added to the scores. With an offset,
// which broadcasts to the leading axes, query i looks at the keys up to i+offset,
// and causal alone is an offset of 0. A query that may look nowhere gives zeros.
var Attention graph.Op

// CappedAttention is Attention with one more argument, softcap. Unless that is 0,
// each score s becomes softcap × tanh(s/softcap) before it is masked.
//
// AttentionScores takes the same arguments, and gives the scores as they are when
// scaled, capped, masked and normalised.
var CappedAttention, AttentionScores graph.Op

func init() {
	define(&Attention, definition{
		Name: "attention", Synonyms: synonyms("scaled_dot_product_attention"),
		Doc: "softmax(query @ key.mT * scale + mask) @ value; the scale is 1/sqrt(features) unless it is given. " +
			"With causal or an offset, query i sees the keys up to i + offset.",
		Params: params(graph.Tensor("query"), graph.Tensor("key"), graph.Tensor("value"), graph.Tensor("mask").Or(nil),
			graph.Float("scale").Or(nil), graph.Bool("causal").Or(false), graph.Tensor("offset").Or(nil)),
		Types: dtype.Numeric, Concrete: true, Infer: attentionType, Fused: true, OwnNode: true,
		Intermediate: countScores,
		Compose:      func(c *call) *value { return attention(c, 0) },
	})
	CappedAttention = Attention
	CappedAttention.Params = append(slices.Clip(Attention.Params), graph.Float("softcap"))
	CappedAttention.Compose = func(c *call) *value { return attention(c, c.Float("softcap")) }
	AttentionScores = graph.Op{Name: Attention.Name, Params: CappedAttention.Params, ComposeAll: attentionScores}
}

// headsPerGroup returns how many heads of a each head of b serves, or 1 if the
// heads simply broadcast.
func headsPerGroup(a, b []int) int {
	if len(a) < 3 || len(b) < 3 {
		return 1
	}
	heads, groups := a[len(a)-3], b[len(b)-3]
	if groups <= 1 || heads <= groups || heads%groups != 0 {
		return 1
	}
	return heads / groups
}

// groupedBatch returns the leading axes of a product of matrices with grouped heads.
func groupedBatch(a, b []int) ([]int, error) {
	left, right := a[:len(a)-2], slices.Clone(b[:len(b)-2])
	if headsPerGroup(a, b) > 1 {
		right[len(right)-1] = 1
	}
	return shape.Broadcast(left, right)
}

func attentionType(c *call) (graph.Type, error) {
	q, k, v := c.In[0].Shape(), c.In[1].Shape(), c.In[2].Shape()
	fail := func(format string, args ...any) (graph.Type, error) {
		return graph.Type{}, fault.New(fault.Shape, "query %s, key %s and value %s: "+format,
			append([]any{shape.Format(q), shape.Format(k), shape.Format(v)}, args...)...)
	}
	if min(len(q), len(k), len(v)) < 2 {
		return fail("each needs an axis of positions and one of features")
	}
	if _, ok := shape.Unify(q[len(q)-1], k[len(k)-1]); !ok {
		return fail("query and key differ in their features")
	}
	keys, ok := shape.Unify(k[len(k)-2], v[len(v)-2])
	if !ok {
		return fail("key and value differ in their positions")
	}
	scores, err := groupedBatch(q, k)
	if err != nil {
		return fail("%w", err)
	}
	if offset := c.Tensor("offset"); offset != nil {
		if !offset.DType().IsInteger() {
			return graph.Type{}, fault.New(fault.DType, "the offset must be an integer, not %s", offset.DType())
		}
		if err := shape.CheckStretch(offset.Shape(), scores); err != nil {
			return fail("the offset does not fit the leading axes: %w", err)
		}
	}
	scores = append(scores, q[len(q)-2], keys)
	if mask := c.Tensor("mask"); mask != nil {
		if err := shape.CheckStretch(mask.Shape(), scores); err != nil {
			return fail("the mask does not fit the scores: %w", err)
		}
	}
	batch, err := groupedBatch(scores, v)
	if err != nil {
		return fail("%w", err)
	}
	t, err := floatResult(c.In[:3]...)
	return graph.Type{DType: t, Shape: append(batch, q[len(q)-2], v[len(v)-1])}, err
}

// countScores returns the number of scores in a call, or 0 if the call is wrong.
func countScores(c *call) int {
	q, k := c.In[0].Shape(), c.In[1].Shape()
	if len(q) < 2 || len(k) < 2 {
		return 0
	}
	batch, err := groupedBatch(q, k)
	dims := append(batch, q[len(q)-2], k[len(k)-2])
	switch {
	case err != nil:
		return 0
	case shape.CheckLimits(dims) != nil:
		return math.MaxInt
	default:
		return shape.Size(dims)
	}
}

func attention(c *call, softcap float64) *value {
	a, result, err := attendingOf(c, softcap)
	if err != nil {
		return graph.Carry(err)
	}
	grouped := a.splitHeads()
	y := a.differentiableResult(c)
	if grouped {
		y = Flatten.Of(y, -4, -3)
	}
	return As(y, result.DType)
}

func attentionScores(c *call) []*value {
	a, _, err := attendingOf(c, c.Float("softcap"))
	if err != nil {
		return []*value{graph.Carry(err)}
	}
	grouped := a.splitHeads()
	s := a.scores(byQuery)
	terms, _, total := a.exponentials(s.masked)
	stages := []*value{s.scaled, s.capped, s.masked, a.normalised(terms, total)}
	for i := 0; grouped && i < len(stages); i++ {
		stages[i] = Flatten.Of(stages[i], -4, -3)
	}
	return stages
}

// attendingOf checks a call and fills in its defaults. Sizes may be symbolic, except
// that the default scale needs the number of features.
func attendingOf(c *call, softcap float64) (attending, graph.Type, error) {
	result, err := attentionType(c)
	if err == nil {
		err = shape.CheckLimits(result.Shape)
	}
	if err != nil {
		return attending{}, result, err
	}
	t := result.DType.Wide()
	a := attending{
		q: As(c.In[0], t), k: As(c.In[1], t), v: As(c.In[2], t), mask: c.Tensor("mask"), offset: c.Tensor("offset"),
		scale: c.Float("scale"), softcap: softcap,
	}
	if !c.Has("scale") {
		a.scale = 1 / math.Sqrt(float64(max(c.In[0].Shape()[c.In[0].Rank()-1], 1)))
	}
	switch {
	case a.offset == nil && c.Bool("causal"):
		a.offset = graph.Operand(0)
	case a.offset != nil && a.offset.Rank() > 0:
		a.offset = ExpandDims.Of(a.offset, []int{-2, -1})
	}
	return a, result, graph.FirstError(a.operands())
}

// splitHeads turns grouped heads into two axes that simply broadcast, [groups, heads
// in a group], and reports whether there were any. A product then takes the heads of a
// group as more rows, so that keys and values are neither repeated nor read again.
func (a *attending) splitHeads() bool {
	heads := a.q.Shape()
	if headsOf(a.q) == 1 {
		heads = a.k.Shape()
	}
	perKey, perValue := headsPerGroup(heads, a.k.Shape()), headsPerGroup(heads, a.v.Shape())
	per := max(perKey, perValue)
	if per == 1 {
		return false
	}
	all := heads[len(heads)-3]
	for _, p := range []**value{&a.q, &a.k, &a.v, &a.mask, &a.offset} {
		x := *p
		if x == nil || x.Rank() < 3 {
			continue
		}
		if headsOf(x) == 1 || headsOf(x) == all/per {
			*p = ExpandDims.Of(x, -3)
			continue
		}
		if n := headsPerGroup(heads, x.Shape()); n > 1 {
			x = Take.Of(x, FloorDiv.Of(Iota(all), n), -3) // Keys and values are grouped differently.
		}
		var dims []any
		for axis := range x.Rank() {
			dims = append(dims, Dim(x, axis))
		}
		*p = Reshape.Of(x, slices.Replace(dims, len(dims)-3, len(dims)-2, any(all/per), any(per)))
	}
	return true
}

func headsOf(x *value) int {
	if x.Rank() < 3 {
		return 1
	}
	return x.Shape()[x.Rank()-3]
}
