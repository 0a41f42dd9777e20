package weft_test

import (
	"fmt"

	"github.com/weft/weft"
)

func ExampleTensor_Sum() {
	x := weft.From([][]int{{1, 2, 3}, {4, 5, 6}})
	fmt.Println(x.Sum())
	fmt.Println(x.Sum(weft.Axes(0)))
	fmt.Println(x.Sum(weft.Axes(-1), weft.KeepDims()).Shape())
	// Output:
	// int64[] 21
	// int64[3] [5 7 9]
	// [2 1]
}

func ExampleTensor_Std() {
	x := weft.From([]float32{1, 3, 5})
	fmt.Println(x.Sub(x.Mean()).Div(x.Std(weft.Correction(1))))
	// Output: float32[3] [-1 0 1]
}

func ExampleTensor_Dim() {
	types := weft.Types{"x": weft.Shaped(weft.Float32, "batch", "length", 32)}
	g, err := weft.NewGraph(types, func(in weft.Values) weft.Values {
		x := in["x"]
		return weft.Values{"heads": x.ReshapeTo(x.Dim(0), x.Dim(1), 4, -1), "positions": weft.Arange(0, x.Dim(1), 1)}
	})
	if err != nil {
		panic(err)
	}
	for _, port := range g.Outputs() {
		fmt.Println(port.Name, port.Type)
	}
	// Output:
	// heads float32[batch length 4 8]
	// positions int64[length]
}

func ExampleWindow() {
	cache, position := weft.Zeros(weft.Int32, 5), weft.From(2)
	cache = cache.With([]int32{7, 8}, weft.Window(position, 2))
	fmt.Println(weft.ToSlice[int32](cache))
	fmt.Println(weft.ToSlice[int32](cache.Slice(weft.Window(position.Add(1), 2))))
	// Output:
	// [0 0 7 8 0] <nil>
	// [8 0] <nil>
}

func ExamplePick() {
	x := weft.From([][]int{{3, -1, 4}, {-1, 5, 9}})
	negative := weft.Pick(x.Less(0))
	fmt.Println(x.Slice(negative))                                       // x[x < 0]
	fmt.Println(x.Slice(weft.Pick([]int{1, 0}), weft.Pick([]int{2, 0}))) // x[[1, 0], [2, 0]]
	fmt.Println(x.With(0, negative).Reshape(-1))
	// Output:
	// int64[2] [-1 -1]
	// int64[2] [9 3]
	// int64[6] [3 0 4 0 5 9]
}

func ExampleTensor_TopK() {
	scores, positions := weft.From([]int{2, 7, 1, 8}).TopK(2, -1)
	fmt.Println(scores, positions)
	// Output: int64[2] [8 7] int64[2] [3 1]
}

func ExampleTensor_Pad() {
	fmt.Println(weft.Arange(1, 4, 1).Pad(weft.PadReflect(), [2]int{2, 1}))
	// Output: int64[6] [3 2 1 2 3 2]
}

func ExampleEinsum() {
	rows := weft.From([][]int{{1, 2}, {3, 4}})
	fmt.Println(weft.Einsum("bi,ij,bj->b", rows, weft.Eye(weft.Int64, 2, 2), rows))
	// Output: int64[2] [5 25]
}

func ExampleRandomPermutation() {
	x := weft.Arange(0, 60, 10)
	fmt.Println(x.Take(weft.RandomPermutation(1234567, 6), 0))
	// Output: int64[6] [10 30 0 50 20 40]
}

func ExampleEllipsis() {
	x := weft.Arange(0, 8, 1).Reshape(2, 2, 2)
	fmt.Println(x.Slice(weft.Ellipsis(), weft.At(1)))
	// Output:
	// int64[2 2]
	// [[1 3]
	//  [5 7]]
}
