package weft

import "github.com/weft/weft/internal/op"

// Concat copies tensors end to end along an axis, in their common type.
func Concat(axis int, ts ...*Tensor) *Tensor { return apply(&op.Concat, ts, axis) }

// Stack copies tensors of one shape onto a new axis, in their common type.
func Stack(axis int, ts ...*Tensor) *Tensor { return apply(&op.Stack, ts, axis) }

// Tile returns copies of t side by side: counts has their number along each of the last axes.
func (t *Tensor) Tile(counts ...int) *Tensor { return apply(&op.Tile, t, counts) }

// Repeat returns a copy of t in which each slice along an axis is repeated. counts
// is one number for all of them, or a vector with one for each.
func (t *Tensor) Repeat(counts any, axis int) *Tensor { return apply(&op.Repeat, t, counts, axis) }

// Roll returns a copy of t that is shifted along an axis. What leaves at one end
// enters at the other.
func (t *Tensor) Roll(shift, axis int) *Tensor { return apply(&op.Roll, t, shift, axis) }

// Diagonal returns a copy of the diagonal of the last two axes, or of the one offset above it.
func (t *Tensor) Diagonal(offset int) *Tensor { return apply(&op.Diagonal, t, offset) }

// Diag returns the square matrix that has the vector t as its [Tensor.Diagonal] at offset, and zeros
// elsewhere. For a matrix it returns that diagonal. The result is a copy.
func (t *Tensor) Diag(offset int) *Tensor { return apply(&op.Diag, t, offset) }

// Tril returns a copy of t with zeros above the [Tensor.Diagonal] at offset.
func (t *Tensor) Tril(offset int) *Tensor { return apply(&op.Tril, t, offset) }

// Triu returns a copy of t with zeros below the [Tensor.Diagonal] at offset.
func (t *Tensor) Triu(offset int) *Tensor { return apply(&op.Triu, t, offset) }

// Padding is what [Tensor.Pad] puts in the new cells. The zero Padding is zeros.
type Padding struct{ mode, value any }

// PadConstant pads with a scalar.
func PadConstant(value any) Padding { return Padding{value: value} }

// PadEdge repeats the outermost element: a a | a b c | c c.
func PadEdge() Padding { return Padding{mode: "edge"} }

// PadReflect mirrors about the outermost element: c b | a b c | b a.
func PadReflect() Padding { return Padding{mode: "reflect"} }

// PadSymmetric mirrors about the edge: b a | a b c | c b.
func PadSymmetric() Padding { return Padding{mode: "symmetric"} }

// PadWrap continues from the other end: b c | a b c | a b.
func PadWrap() Padding { return Padding{mode: "wrap"} }

// Pad returns a copy of t with cells added before and after its axes. widths has
// a pair for each axis, or one pair for all.
func (t *Tensor) Pad(with Padding, widths ...[2]int) *Tensor {
	return apply(&op.Pad, t, widths, with.mode, with.value)
}
