package weft_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func TestBoundsThatAFloat8CannotHoldMakeNoNaN(t *testing.T) {
	for _, d := range []weft.DType{weft.Float8E4M3FN, weft.Float8E5M2FNUZ, weft.Float8E5M2, weft.Float8E8M0} {
		x := weft.From([]float32{1, 2}).Cast(d)
		for name, y := range map[string]*weft.Tensor{
			"clip":       x.Clip(0, nil),
			"minimum":    x.Minimum(1e6),
			"comparison": weft.Where(x.Less(1e6).And(x.Greater(math.Inf(-1))), x, x.Flip(0)),
			"pool":       nn.MaxPool(x.Reshape(1, 2, 1), []int{3}, nn.Padding(1)).Reshape(2),
		} {
			got, err := weft.ToSlice[float32](y.Cast(weft.Float32))
			if y.DType() != d || !slices.Equal(got, []float32{1, 2}) {
				t.Errorf("%s of %s is %v (%v)", name, d, y, err)
			}
		}
	}
}
