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
// true where a query may look, and any other is added to the scores. With causal,
// query i looks at the keys up to i. A query that may look nowhere gives zeros.
var Attention graph.Op

func init() {
	defineSized(&Attention, definition{
		Name: "attention", Fused: true, Synonyms: synonyms("scaled_dot_product_attention"),
		Doc: "softmax(query @ key.mT * scale + mask) @ value; the scale is 1/sqrt(features) unless it is given.",
		Params: params(graph.Tensor("query"), graph.Tensor("key"), graph.Tensor("value"), graph.Tensor("mask").Or(nil),
			graph.Float("scale").Or(nil), graph.Bool("causal").Or(false)),
		Types: dtype.Numeric, Infer: attentionType,
	}, attention)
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

// groupedProduct stacks the heads of a that share a head of b, so that b is
// neither repeated nor read again for each of them.
func groupedProduct(a, b *value) *value {
	per := headsPerGroup(a.Shape(), b.Shape())
	if per == 1 {
		return MatMul.Of(a, b)
	}
	n := a.Rank() - 3
	heads, rows := a.Shape()[n], a.Shape()[n+1]
	y := MatMul.Of(Reshape.Of(a, append(sizes(a)[:n], heads/per, per*rows, a.Shape()[n+2])), b)
	if y.Err() != nil {
		return y
	}
	return Reshape.Of(y, append(sizes(y)[:y.Rank()-3], heads, rows, b.Shape()[b.Rank()-1]))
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

func attention(c *call, result graph.Type) *value {
	t := result.DType.Wide()
	q, k, v := As(c.In[0], t), As(c.In[1], t), As(c.In[2], t)
	queries, keys, features := q.Shape()[q.Rank()-2], k.Shape()[k.Rank()-2], q.Shape()[q.Rank()-1]
	if keys == 0 {
		return ZerosOf(result.DType, result.Shape)
	}
	scale := 1 / math.Sqrt(float64(max(features, 1)))
	if c.Has("scale") {
		scale = c.Float("scale")
	}
	scores := Mul.Of(groupedProduct(q, MatrixTranspose.Of(k)), scale)

	never, mask := math.Inf(-1), c.Tensor("mask")
	var bias, blind *value
	switch {
	case mask == nil:
		bias = ZerosOf(t, nil)
	case mask.DType() == dtype.Bool:
		bias = Where.Of(mask, ZerosOf(t, nil), never)
	default:
		bias = As(mask, t)
	}
	if c.Bool("causal") {
		bias = Where.Of(LessEqual.Of(Iota(keys), ExpandDims.Of(Iota(queries), 1)), bias, never)
	}
	if mask != nil {
		// A query that sees no key attends to all and is zeroed afterwards, which
		// keeps NaN out of the gradients too.
		blind = Equal.Of(Max.Of(Add.Of(bias, ZerosOf(t, []int{1})), -1, true), never)
		bias = Where.Of(blind, 0, bias)
	}
	if mask != nil || c.Bool("causal") {
		scores = Add.Of(scores, bias)
	}
	y := groupedProduct(Softmax.Of(scores, -1), v)
	if blind != nil {
		y = Where.Of(blind, 0, y)
	}
	return As(y, result.DType)
}
