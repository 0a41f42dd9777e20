package device

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/kernel"
)

// ProductAsReduction returns a Reduce that computes the same as a MatMul without
// a Program. It serves every numeric type, and products too thin to gain from tiles.
func ProductAsReduction(t *Task) *Task {
	out, a, b := t.Operands[0], t.Operands[1], t.Operands[2]
	m := len(out.Shape) - 2
	// The domain is [batch..., M, K, N].
	dims := slices.Insert(slices.Clone(out.Shape), m+1, a.Shape[m+1])
	widen := func(x array.Array, axis int, dims []int) array.Array {
		strides := slices.Insert(slices.Clone(x.Strides), axis, 0)
		return x.View(shape.Layout{Shape: dims, Strides: strides, Offset: x.Offset})
	}
	var builder kernel.Builder
	acc := Accumulator(out.DType)
	left := builder.Input(a.DType).Cast(a.DType, acc)
	return &Task{
		Kind: Reduce, Fold: kernel.Sum,
		Program: builder.Finish(left.Mul(builder.Input(b.DType).Cast(b.DType, acc)), acc),
		Operands: []array.Array{
			widen(out, m+1, slices.Insert(slices.Clone(out.Shape), m+1, 1)),
			widen(a, m+2, dims),
			widen(b, m, dims),
		},
	}
}
