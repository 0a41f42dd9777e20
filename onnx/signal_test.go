package onnx_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
)

func TestTransformsOfPrimeLengthsMatchTheirSumsInLinearMemory(t *testing.T) {
	for inverse, sign := range []float64{-1, 1} {
		g := must(onnx.LoadBytes(modelOf(17, graphOf("x -> y", nodeOf("y = DFT x", "inverse", inverse))).Encode()))
		for _, n := range []int{509, 521, 3 * 523, 10_007} {
			x := weft.RandomNormal(n, weft.Float64, 1, n, 2)
			var y *weft.Tensor
			allocated := spy.AllocatedBytes(func() { y = must(g.Call(t.Context(), weft.Values{"x": x}))["y"] })
			if n > 10_000 && allocated > n*n {
				t.Errorf("a length of %d allocates %d bytes", n, allocated)
			}
			in, out := must(weft.ToSlice[float64](x)), must(weft.ToSlice[float64](y))
			for k := 0; k < n; k += 1 + n/20 {
				var want complex128
				for j := range n {
					angle := sign * 2 * math.Pi * float64(j*k%n) / float64(n)
					turn := cmplx.Rect(math.Pow(float64(n), -float64(inverse)), angle)
					want += complex(in[2*j], in[2*j+1]) * turn
				}
				if got := complex(out[2*k], out[2*k+1]); cmplx.Abs(got-want) > 1e-10 {
					t.Fatalf("inverse %d: bin %d of %d is %v, want %v", inverse, k, n, got, want)
				}
			}
		}
	}
}
