package save

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// form writes a call whose result has type y. What it returns is then cast to that type.
type form func(w *writer, c *call, y graph.Type) term

// forms holds the ops other than elementwise ones that ONNX has, by name.
var forms = map[string]form{}

func init() {
	for _, family := range []map[string]form{arrangements, sizeForms, resizings, reductions, layers} {
		maps.Copy(forms, family)
	}
}

// formOf returns the form for a call, or nil. sized says that all its sizes are known.
func formOf(c *call, sized bool) form {
	switch {
	case elementOperators[c.Op.Name] != "":
		return writeElement
	case sized && sizeForms[c.Op.Name] != nil, !suitsOperator(c):
		return nil
	default:
		return forms[c.Op.Name]
	}
}

// rewrite returns a call in terms of ops that are nearer to ONNX's, or nil.
func rewrite(c *call, sized bool) *value {
	switch {
	case c.Op.Element != nil:
		return rewriteElement(c)
	case c.Op == &op.Bisect:
		return countBefore(c.In[0], op.ExpandDims.Of(c.In[1], -1), c.Bool("right"))
	case c.Op == &op.Require:
		return c.In[0] // ONNX has no operator that fails.
	case c.Op == &op.Member:
		return op.Any.Of(op.Equal.Of(c.In[0], op.ExpandDims.Of(c.In[1], -1)), -1)
	case c.Op == &op.Sorted:
		return op.Gather.Of(c.In[0], op.Ranking.Of(c.In[0], c.Bool("descending")), -1)
	case c.Op == &op.Attention && (c.Has("scale") || c.In[0].Shape()[c.In[0].Rank()-1] >= 0):
		return c.Op.Compose(c) // Only the default scale needs a size.
	case c.Op == &op.Put && !sized:
		return put(c)
	case resizings[c.Op.Name] != nil && !slices.ContainsFunc(c.In[1:], (*value).Traced):
		return c.Op.Compose(c)
	case c.Op == &op.GroupNorm && !sized:
		return groupNorm(c)
	default:
		return nil
	}
}

// countBefore counts the sorted elements that belong before each value, with NaN last.
func countBefore(sorted, values *value, right bool) *value {
	if right {
		return op.Sum.Of(op.Or.Of(op.LessEqual.Of(sorted, values), op.IsNaN.Of(values)), -1)
	}
	return op.Sum.Of(op.Not.Of(op.Or.Of(op.GreaterEqual.Of(sorted, values), op.IsNaN.Of(sorted))), -1)
}

// groupNorm is op.GroupNorm for a symbolic batch.
func groupNorm(c *call) *value {
	x, groups := c.In[0], c.Int("groups")
	if !shape.Known(x.Shape()[1:]) {
		return nil
	}
	t := x.DType().Partner()
	grouped := op.Reshape.Of(op.As(x, t.Wide()), []int{-1, groups, shape.Size(x.Shape()[1:]) / groups})
	y := op.ReshapeLike.Of(op.LayerNorm.Of(grouped, nil, nil, -1, c.Float("eps")), x)
	for i, apply := range []*graph.Op{&op.Mul, &op.Add} {
		if v := c.Tensor([]string{"weight", "bias"}[i]); v != nil {
			y = apply.Of(y, op.ExpandDims.Of(op.As(v, t.Wide()), shape.Iota(x.Rank() - 1)[1:]))
		}
	}
	return op.As(y, t)
}
