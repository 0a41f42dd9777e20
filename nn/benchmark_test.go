package nn_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// BenchmarkGradient times a layer with its gradient, for a weighted sum of its result.
func BenchmarkGradient(b *testing.B) {
	const rows, width = 1024, 512
	x, weights := weft.RandomNormal(1, weft.Float32, rows, width), weft.RandomNormal(2, weft.Float32, rows, width)
	ids := weft.RandomUniform(3, weft.Float32, rows).Mul(rows).Cast(weft.Int64)
	for _, layer := range []struct {
		name  string
		apply func(x *weft.Tensor) *weft.Tensor
	}{
		{"relu", (*weft.Tensor).Relu}, {"tanh", (*weft.Tensor).Tanh}, {"sigmoid", (*weft.Tensor).Sigmoid},
		{"gelu", (*weft.Tensor).Gelu}, {"silu", nn.Silu}, {"exp", (*weft.Tensor).Exp},
		{"divide", func(x *weft.Tensor) *weft.Tensor { return weights.Div(x) }},
		{"softmax", func(x *weft.Tensor) *weft.Tensor { return x.Softmax(-1) }},
		{"log_softmax", func(x *weft.Tensor) *weft.Tensor { return x.LogSoftmax(-1) }},
		{"layer_norm", func(x *weft.Tensor) *weft.Tensor { return nn.LayerNorm(x) }},
		{"unit_rows", func(x *weft.Tensor) *weft.Tensor {
			return x.Div(x.VectorNorm(2, weft.Axes(1), weft.KeepDims()))
		}},
		{"standard_score", func(x *weft.Tensor) *weft.Tensor { return x.Div(x.Std(weft.Axes(0))) }},
		{"embedding", func(x *weft.Tensor) *weft.Tensor { return nn.Embedding(x, ids) }},
	} {
		gradient := func(x *weft.Tensor) *weft.Tensor {
			_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor { return layer.apply(x).Mul(weights) }, x)
			return grad
		}
		compiled, forward := weft.Compile(gradient), weft.Compile(layer.apply)
		for way, run := range map[string]func() (*weft.Tensor, error){
			"eager": func() (*weft.Tensor, error) {
				grad := gradient(x)
				return grad, grad.Err()
			},
			"compiled": func() (*weft.Tensor, error) { return compiled.Run(b.Context(), x) },
			"forward":  func() (*weft.Tensor, error) { return forward.Run(b.Context(), x) },
		} {
			b.Run(layer.name+"/"+way, func(b *testing.B) {
				for b.Loop() {
					if _, err := run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
