package optim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft"
)

// ClipNorm scales all the gradients by one factor, so that their Euclidean norm, taken over
// all of them together, is at most limit. It also returns the norm that they had, in
// float32 or wider. An infinity or a NaN among the gradients gives NaN.
//
// It shares the tensors that are neither floats nor complex, which do not count.
func ClipNorm[P any](grads P, limit float64) (clipped P, norm *weft.Tensor) {
	named, err := weft.Flatten(grads)
	if err = cmp.Or(err, carried(named)); err == nil && !(limit > 0) {
		err = fmt.Errorf("%w: the limit must be positive, not %v", weft.ErrArgument, limit)
	}
	if err != nil {
		norm = failed("clip_norm", err)
		return allFailed(norm, grads), norm
	}
	norms := []*weft.Tensor{weft.Zeros(weft.Float32)} // There may be no other.
	for _, name := range slices.Sorted(maps.Keys(named)) {
		g := named[name]
		if isComplex(g.DType()) {
			g = g.Abs()
		}
		if d := realType(g.DType()); d != 0 {
			norms = append(norms, as(g, d).VectorNorm(2))
		}
	}
	norm = weft.Stack(0, norms...).VectorNorm(2)
	// The ratio of these two may be out of range where the results are not.
	within := norm.LessEqual(limit)
	from, to := weft.Where(within, 1, norm), weft.Where(within, 1, weft.FullLike(norm, limit))
	return weft.Map(func(g *weft.Tensor) *weft.Tensor {
		d := g.DType()
		if workingType(d) == 0 {
			return g
		}
		return as(g.Div(from).Mul(to), d)
	}, grads), norm
}
