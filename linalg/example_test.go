package linalg_test

import (
	"errors"
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func ExampleSolve() {
	a := weft.From([][]float64{{3, 1}, {1, 2}})
	fmt.Printf("%.1f\n", linalg.Solve(a, weft.From([]float64{9, 8})))
	fmt.Println(errors.Is(linalg.Inv(weft.OnesLike(a)).Err(), weft.ErrArithmetic))
	// Output:
	// float64[2] [2.0 3.0]
	// true
}
