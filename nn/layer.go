package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// Linear returns x @ weightᵀ, for x [..., inputs] and weight [outputs, inputs].
// It takes [Bias], of shape [outputs].
func Linear(x, weight *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.Linear, opts, x, weight)
}

// Embedding returns the rows of table [rows, ...] at the integer ids, which may
// have any shape. A row's gradient is the sum over its uses.
func Embedding(table, ids *weft.Tensor) *weft.Tensor { return apply(&op.Take, nil, table, ids, 0) }

// Dropout zeroes each element of x with probability rate, and divides the others
// by 1-rate. The seed, an integer or a tensor of one, alone decides which: make it
// an input of a compiled training step, and give each step and layer its own.
func Dropout(x *weft.Tensor, rate float64, seed any) *weft.Tensor {
	return apply(&op.Dropout, nil, x, rate, seed)
}

// Conv slides weight [outputs, channels/groups, window...] over x [batch, channels,
// space...], without flipping it, and gives [batch, outputs, positions...]. It
// takes [Bias], [Stride] (1 by default), [Padding], [Dilation] and [Groups].
func Conv(x, weight *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.Conv, opts, x, weight)
}

// ConvTranspose is the transpose of [Conv], with weight [channels, outputs/groups,
// window...]: a stride enlarges the image and padding crops it. It takes the
// options of Conv, and [OutputPadding].
func ConvTranspose(x, weight *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.ConvTranspose, opts, x, weight)
}

// MaxPool returns the greatest element in each window of x [batch, channels,
// space...]. Ties share the gradient evenly. The size has one entry for all
// spatial axes or one for each. It takes [Stride] (the size by default),
// [Padding], [Dilation] and [CeilMode].
func MaxPool(x *weft.Tensor, size []int, opts ...Option) *weft.Tensor {
	return apply(&op.MaxPool, opts, x, size)
}

// AvgPool returns the mean of the elements of x in each window. It takes the
// options of [MaxPool], and [CountPadding].
func AvgPool(x *weft.Tensor, size []int, opts ...Option) *weft.Tensor {
	return apply(&op.AvgPool, opts, x, size)
}

// Attention returns softmax(query @ keyᵀ × scale) @ value, for query [...,
// queries, features], key [..., keys, features] and value [..., keys, outputs].
//
// The leading axes broadcast. The last of them, the heads, may also be a divisor
// of the query's in key and value, which is grouped-query attention. A query that
// may look at no key gives zeros. It takes [Mask], [Causal], [CausalFrom] and [Scale].
//
// On the CPU, its memory and that of its gradient are linear in the number of
// queries and keys.
func Attention(query, key, value *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.Attention, opts, query, key, value)
}
