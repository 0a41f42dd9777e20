package optim_test

import (
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
)

func Example() {
	type line struct{ Slope, Offset *weft.Tensor }
	x := weft.Linspace(-1, 1, 20)
	loss := func(l line) *weft.Tensor { return nn.MeanSquaredError(x.Mul(l.Slope).Add(l.Offset), x.Mul(3).Sub(1)) }

	params := line{weft.From(0.0), weft.From(0.0)}
	adam := optim.Adam[line](optim.Cosine(0.2, 0, 200))
	state := adam.Init(params)
	for range 200 {
		_, grads := weft.Grad(loss, params)
		params, state = adam.Step(params, grads, state)
	}
	fmt.Printf("%.2f\n%.2f\n", params.Slope, params.Offset)
	// Output:
	// float64[] 3.00
	// float64[] -1.00
}
