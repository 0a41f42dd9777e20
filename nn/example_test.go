package nn_test

import (
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// A model is a function of a struct of parameters.
func Example() {
	type model struct{ Weight, Bias *weft.Tensor }
	x, labels := weft.From([][]float32{{1, 0}, {0, 2}}), weft.From([]int{0, 1})
	loss, grad := weft.Grad(func(m model) *weft.Tensor {
		return nn.CrossEntropy(nn.Linear(x, m.Weight, nn.Bias(m.Bias)), labels)
	}, model{weft.Zeros(weft.Float32, 2, 2), weft.Zeros(weft.Float32, 2)})
	fmt.Println(loss)
	fmt.Println(grad.Weight.Mul(100).Round())
	// Output:
	// float32[] 0.6931472
	// float32[2 2]
	// [[-25  50]
	//  [ 25 -50]]
}

func ExampleConv() {
	signal, difference := weft.From([][][]float32{{{1, 4, 9, 16}}}), weft.From([][][]float32{{{-1, 1}}})
	fmt.Println(nn.Conv(signal, difference, nn.Padding(1, 0)).Squeeze())
	// Output: float32[4] [1 3 5 7]
}

func ExampleConvTranspose() {
	signal, tent := weft.From([][][]float32{{{2, 4, 8}}}), weft.From([][][]float32{{{0.5, 1, 0.5}}})
	fmt.Println(nn.ConvTranspose(signal, tent, nn.Stride(2), nn.Padding(1)).Squeeze())
	// Output: float32[5] [2 3 4 6 8]
}

func ExampleMaxPool() {
	image := weft.Arange(0, 9, 1).Reshape(1, 1, 3, 3)
	fmt.Println(nn.MaxPool(image, []int{2, 2}, nn.CeilMode()).Squeeze())
	// Output:
	// int64[2 2]
	// [[4 5]
	//  [7 8]]
}

func ExampleLayerNorm() {
	fmt.Println(nn.LayerNorm(weft.From([]float32{1, 5}), nn.Epsilon(0), nn.Bias(weft.From([]float32{10, 20}))))
	// Output: float32[2] [9 21]
}

// With equal scores, each position averages the values up to its own.
func ExampleAttention() {
	same, values := weft.Zeros(weft.Float32, 2, 4), weft.From([][]float32{{10}, {20}})
	fmt.Println(nn.Attention(same, same, values, nn.Causal()).Squeeze())
	// Output: float32[2] [10 15]
}

func ExampleEmbedding() {
	table := weft.From([][]float32{{0, 0.5}, {1, 1.5}, {2, 2.5}})
	fmt.Println(nn.Embedding(table, weft.From([]int{2, 0})))
	// Output:
	// float32[2 2]
	// [[2   2.5]
	//  [0   0.5]]
}
