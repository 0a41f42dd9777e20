package weft_test

import (
	"fmt"
	"math"

	"github.com/weft/weft"
)

func ExampleSkipNaN() {
	readings := weft.From([][]float64{{1, 10}, {math.NaN(), 30}, {3, 20}})
	fmt.Println(readings.Mean(weft.Axes(0)))
	fmt.Println(readings.Mean(weft.Axes(0), weft.SkipNaN()))
	fmt.Println(readings.Quantile(0.75, weft.Axes(0), weft.SkipNaN()))
	// Output:
	// float64[2] [nan 20]
	// float64[2] [2 20]
	// float64[2] [2.5 25]
}

func ExampleTensor_Histogram() {
	counts, edges := weft.From([]float64{0, 1, 1.5, 2, 6}).Histogram(3, nil)
	fmt.Println(counts)
	fmt.Println(edges)
	// Output:
	// int64[3] [3 1 1]
	// float64[4] [0 2 4 6]
}
