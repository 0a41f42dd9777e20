package op

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/graph"
)

// isLong reports whether a traced attention should compute its scores again for its
// gradient, which takes nine products in place of six. On a tape that pays as soon as
// fusing does. A plan fuses anyway, so there it pays only for the memory.
func isLong(c *call) bool {
	shortest, fewestScores := 32, 1<<18
	if slices.ContainsFunc(c.In, (*value).Staged) {
		shortest, fewestScores = 128, 1<<23
	}
	return min(positionCount(c.In[0]), positionCount(c.In[1])) >= shortest && countScores(c) >= fewestScores
}

// attendingParams lists an [attending] as the arguments of an op. An offset that is
// known goes as a plain argument, since an operand would not stay a bare number.
var attendingParams = params(graph.Tensor("query"), graph.Tensor("key"), graph.Tensor("value"),
	graph.Tensor("mask").Or(nil), graph.Tensor("offset").Or(nil), graph.Int("known_offset").Or(nil),
	graph.Float("scale"), graph.Float("softcap"))

func (a attending) arguments(more ...any) []any {
	var mask, offset, knownOffset any
	if a.mask != nil {
		mask = a.mask
	}
	if n, known := a.knownOffset(); known {
		knownOffset = n
	} else if a.offset != nil {
		offset = a.offset
	}
	return append([]any{a.q, a.k, a.v, mask, offset, knownOffset, a.scale, a.softcap}, more...)
}

func attendingIn(c *call) attending {
	a := attending{c.In[0], c.In[1], c.In[2], c.Tensor("mask"), c.Tensor("offset"),
		c.Float("scale"), c.Float("softcap")}
	if c.Has("known_offset") {
		a.offset = graph.Operand(c.Int("known_offset"))
	}
	return a
}

// attend is [attending.resultInBands], and attendBackward is [attending.gradients],
// as ops that an eager call can compile.
var attend, attendBackward graph.Op

func init() {
	attend = graph.Op{
		Name: "attention", Params: attendingParams, Fused: true, OwnNode: true, Intermediate: countScores,
		Compose: func(c *call) *value { return attendingIn(c).afresh((*value).Static).resultInBands() },
	}
	attendBackward = graph.Op{
		Name: "attention_gradient", Fused: true, OwnNode: true, Intermediate: countScores,
		Params: append(slices.Clip(attendingParams),
			graph.Tensor("result"), graph.Tensor("grad"), graph.Opaque("wanted")),
		ComposeAll: func(c *call) []*value {
			return attendingIn(c).gradients(c.Tensor("result"), c.Tensor("grad"), c.Attr("wanted").([]bool))
		},
	}
}

// differentiableResult returns the result for the call c. For long sequences, its
// gradient does not go through the ops that made it.
func (a attending) differentiableResult(c *call) *value {
	if graph.Recorded(c.In) || !slices.ContainsFunc(c.In, (*value).Traced) || !isLong(c) {
		return a.result()
	}
	// The backward pass may come after the context of this call has ended.
	env := &graph.Env{Context: context.Background()}
	if c.Env != nil {
		env.Fuse = c.Env.Fuse
	}
	rule := func(c *call, results, grads []*value, wanted []bool) []*value {
		args := attendingIn(c).arguments(results[0], grads[0], wanted)
		partials := asOneNode(&attendBackward, env, throughComposition(&attendBackward)).All(args...)
		at := positionsOf(wanted, func(w bool) bool { return w })
		return spread(partials, graph.FirstError(partials), at, len(wanted))
	}
	return asOneNode(&attend, env, rule).Under(c.Env, a.arguments()...)[0]
}

// gradients returns the gradient for each operand that is wanted, given the result
// y and its gradient g. They are left broadcast.
//
// A sum over keys needs the scores by query, and a sum over queries needs them by
// key. So there are two passes, each of which computes them anew and row by row.
func (a attending) gradients(y, g *value, wanted []bool) []*value {
	var wants wantedGradients
	copy(wants[:], wanted)
	a = a.afresh((*value).Traced)
	partials, rows := a.passByQuery(y, g, wants)
	return append(partials, a.afresh((*value).Traced).passByKey(rows, wants)...)
}

// wantedGradients has a flag for each operand that can have a gradient.
type wantedGradients [ofMask + 1]bool

const ofQuery, ofKey, ofValue, ofMask = 0, 1, 2, 3

// queryRows is what the pass by key needs to know of each query.
type queryRows struct {
	shift *value // What is taken from its scores to get the terms of the softmax.
	grad  *value // Of its result, over the total of the terms, which can then stand for the weights.
	mean  *value // Of the gradients of its weights, under those weights, over the same total.
}

// passByQuery returns the gradient of the query if that is wanted.
func (a attending) passByQuery(y, g *value, wants wantedGradients) ([]*value, queryRows) {
	var parts, shifts, grads, means []*value
	for _, b := range a.bands(byQuery) {
		part := a.within(b)
		s := part.scores(byQuery)
		terms, greatest, total := part.exponentials(s.masked)
		grad := part.normalised(b.ofQueries(g), total)
		mean := Sum.Of(Mul.Of(grad, b.ofQueries(y)), -1, true)
		if wants[ofQuery] {
			slopes := Mul.Of(terms, Sub.Of(MatMul.Of(grad, MatrixTranspose.Of(part.v)), mean))
			parts = append(parts, MatMul.Of(a.beforeCap(slopes, s), part.k))
		}
		shifts, grads, means = append(shifts, part.shift(greatest)), append(grads, grad), append(means, mean)
	}
	rows := queryRows{byQuery.join(shifts), byQuery.join(grads), byQuery.join(means)}
	if !wants[ofQuery] {
		return nil, rows
	}
	return []*value{byQuery.join(parts)}, rows
}

// passByKey returns the gradients of the key, the value and the mask that are wanted.
func (a attending) passByKey(rows queryRows, wants wantedGradients) (partials []*value) {
	bands := a.bands(byKey)
	maskHasRows := wants[ofMask] && a.mask.Rank() > 1 && positionCount(a.mask) > 1
	if maskHasRows {
		bands = []band{a.whole()} // Its gradient has a cell for each score.
	}
	var keys, values, mask []*value
	for _, b := range bands {
		part, grad := a.within(b), b.ofQueries(rows.grad)
		s := part.scores(byKey)
		terms := Exp.Of(Sub.Of(s.masked, byKey.of(b.ofQueries(rows.shift))))
		slopes := Mul.Of(terms, Sub.Of(MatMul.Of(part.v, MatrixTranspose.Of(grad)), byKey.of(b.ofQueries(rows.mean))))
		if wants[ofKey] {
			keys = append(keys, MatMul.Of(a.beforeCap(slopes, s), part.q))
		}
		if wants[ofValue] {
			values = append(values, MatMul.Of(terms, grad))
		}
		if wants[ofMask] && !maskHasRows {
			slopes = Sum.Of(slopes, -1, true)
		}
		mask = append(mask, slopes)
	}
	if wants[ofKey] {
		partials = append(partials, byKey.join(keys))
	}
	if wants[ofValue] {
		partials = append(partials, byKey.join(values))
	}
	if wants[ofMask] {
		partials = append(partials, MatrixTranspose.Of(byKey.join(mask)))
	}
	return partials
}

// afresh returns the attention with [Afresh] applied to the operands that pass a test.
// The scores of constants are then not folded, and their products can form a chain.
func (a attending) afresh(test func(*value) bool) attending {
	traced := graph.Leading(a.operands())
	for _, p := range []**value{&a.q, &a.k, &a.v} {
		if test(*p) {
			*p = Afresh.Of(*p, traced)
		}
	}
	if a.mask != nil && !a.mask.Static() && test(a.mask) {
		a.mask = Afresh.Of(a.mask, traced)
	}
	return a
}

// beforeCap turns the gradient for the capped scores into that for the products.
func (a attending) beforeCap(slopes *value, s stagesOfScores) *value {
	if a.softcap != 0 {
		slopes = Mul.Of(slopes, Sub.Of(1, Square.Of(Div.Of(s.capped, a.softcap))))
	}
	return Mul.Of(slopes, a.scale)
}
