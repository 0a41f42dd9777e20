package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// Silu returns x × sigmoid(x), also known as swish. Relu, Gelu, Sigmoid, Tanh,
// Softplus and Softmax are methods of [weft.Tensor].
func Silu(x *weft.Tensor) *weft.Tensor { return apply(&op.Silu, nil, x) }

// Mish returns x × tanh(softplus(x)).
func Mish(x *weft.Tensor) *weft.Tensor { return apply(&op.Mish, nil, x) }

// GeluTanh returns the approximation of gelu by tanh, which GPT-2 and its heirs use.
func GeluTanh(x *weft.Tensor) *weft.Tensor { return apply(&op.GeluTanh, nil, x) }

// HardSigmoid returns x/6 + 1/2, limited to the range from 0 to 1.
func HardSigmoid(x *weft.Tensor) *weft.Tensor { return apply(&op.HardSigmoid, nil, x) }

// HardSwish returns x × HardSigmoid(x).
func HardSwish(x *weft.Tensor) *weft.Tensor { return apply(&op.HardSwish, nil, x) }

// LeakyRelu returns x where it is positive, and otherwise slope × x.
func LeakyRelu(x *weft.Tensor, slope float64) *weft.Tensor {
	return apply(&op.LeakyRelu, nil, x, slope)
}

// Elu returns x where it is positive, and otherwise alpha × (eˣ - 1).
func Elu(x *weft.Tensor, alpha float64) *weft.Tensor { return apply(&op.Elu, nil, x, alpha) }
