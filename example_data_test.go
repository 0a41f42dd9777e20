package weft_test

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
)

func ExampleItemAt() {
	x := weft.From([][]float32{{1, 2, 3}, {4, 5, 6}})
	fmt.Println(weft.ItemAt[float32](x, 1, -1))
	// Output: 6 <nil>
}

func ExampleToNested() {
	x := weft.From([][]float32{{1, 2, 3}, {4, 5, 6}})
	points, err := weft.ToNested[[][2]float32](x.Transpose())
	fmt.Println(points, err)
	// Output: [[1 4] [2 5] [3 6]] <nil>
}

func ExampleElements() {
	words, err := weft.Elements[string](weft.From([][]string{{"warp", "loom"}, {"weft", "reed"}}))
	fmt.Println(slices.Sorted(words), err)
	// Output: [loom reed warp weft] <nil>
}

func ExampleTensor_Rows() {
	for i, row := range weft.From([][]int32{{1, 2}, {3, 4}}).Rows() {
		fmt.Println(i, row)
	}
	// Output:
	// 0 int32[2] [1 2]
	// 1 int32[2] [3 4]
}

func ExampleComplex() {
	z := weft.Complex([]float64{3, 0}, []float64{4, -1})
	fmt.Println(z.Mul(1i))
	fmt.Println(z.Abs())
	// Output:
	// complex128[2] [-4+3j 1+0j]
	// float64[2] [5 1]
}
