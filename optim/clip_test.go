package optim_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/optim"
)

func TestClipNormScalesAllGradientsTogether(t *testing.T) {
	// The norm is 13 × 4096, whose square float16 cannot hold.
	grads := []tensor{
		vec(12 * 4096).Cast(weft.Float16), weft.From([]complex64{3*4096 + 4i*4096}), weft.From([]int{5}),
		weft.Zeros(weft.Float32, 0),
	}
	for limit, scale := range map[float64]float64{13: 1, 1e6: 4096, math.Inf(1): 4096} {
		clip := func(grads []tensor) []tensor {
			clipped, norm := optim.ClipNorm(grads, limit)
			return append(clipped, norm.Reshape(1))
		}
		for _, got := range [][]tensor{clip(grads), must(weft.Compile(clip).Run(t.Context(), grads))} {
			all := weft.Concat(0, got[0], got[1].Real(), got[1].Imag(), got[2], got[4])
			near(t, "the gradients and their norm", all, 1e-6, 12*scale, 3*scale, 4*scale, 5, 13*4096)
			if got[0].DType() != weft.Float16 || got[1].DType() != weft.Complex64 {
				t.Errorf("the types are %s and %s", got[0].Type(), got[1].Type())
			}
		}
	}
}

func TestClipNormAtTheEndsOfTheRange(t *testing.T) {
	huge, _ := optim.ClipNorm(vec(3e37, 4e37).Cast(weft.Float32), 1e-3)
	near(t, "huge gradients", huge, 1e-6, 6e-4, 8e-4)
	zeros, _ := optim.ClipNorm(vec(0, 0), 1)
	near(t, "zeros", zeros, 0, 0, 0)
	_, none := optim.ClipNorm(weft.Values{}, 1)
	near(t, "the norm of nothing", none, 0, 0)
	spoiled, _ := optim.ClipNorm([]tensor{vec(1), vec(math.NaN())}, 1)
	near(t, "whether a NaN spreads", spoiled[0].IsNaN(), 0, 1)
	refused, _ := optim.ClipNorm(vec(1), 0)
	fails(t, refused, weft.ErrArgument, "must be positive")
}
