package expr_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
)

func Example() {
	e, err := expr.Parse("sum((x - x.mean()) ** 2)")
	if err != nil {
		log.Fatal(err)
	}
	loss := func(x *weft.Tensor) *weft.Tensor { return e.Eval(weft.Values{"x": x}) }
	value, grad := weft.Grad(loss, weft.From([]float64{1, 2, 6}))
	fmt.Println(weft.Item[float64](value))
	fmt.Println(weft.ToSlice[float64](grad))
	// Output:
	// 14 <nil>
	// [-4 -2 6] <nil>
}
