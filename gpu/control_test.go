//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu_test

import (
	"testing"

	"github.com/weft/weft"
)

func TestShortAndLongScansAndTheirGradientsRunOnTheDevice(t *testing.T) {
	onDevice(t, func(t *testing.T, d *weft.Device) {
		f := weft.Compile(func(xs *weft.Tensor) (out [2]*weft.Tensor) {
			out[0], out[1] = weft.Grad(func(xs *weft.Tensor) *weft.Tensor {
				_, sums := weft.Scan(func(sum, x *weft.Tensor) (*weft.Tensor, *weft.Tensor) {
					return sum.Add(x), sum.Add(x)
				}, weft.From(float32(0)), xs)
				return sums
			}, xs)
			return out
		}, weft.On(d))
		for _, steps := range []int{0, 1, 5, 520} {
			sums, slopes := make([]float32, steps), make([]float32, steps)
			for i := range sums {
				sums[i], slopes[i] = float32(i*(i+1)/2), float32(steps-i)
			}
			out, err := f.Run(t.Context(), weft.Arange(0, steps, 1).Cast(f32).To(d))
			if err != nil {
				t.Fatal(err)
			}
			wantValues(t, out[0], sums)
			wantValues(t, out[1], slopes)
		}
	})
}

func TestWhileAndCondRunOnTheDevice(t *testing.T) {
	onDevice(t, func(t *testing.T, d *weft.Device) {
		type state struct{ N, Steps *weft.Tensor }
		halve := func(n *weft.Tensor) *weft.Tensor { return n.FloorDiv(2) }
		triple := func(n *weft.Tensor) *weft.Tensor { return n.Mul(3).Add(1) }
		collatz := func(n *weft.Tensor) *weft.Tensor {
			return weft.While(func(s state) *weft.Tensor { return s.N.Greater(1) }, func(s state) state {
				return state{weft.Cond(s.N.Remainder(2).Equal(0), halve, triple, s.N), s.Steps.Add(1)}
			}, state{n, n.Mul(0)}).Steps
		}
		for n, want := range map[int32]int32{1: 0, 6: 8} {
			wantValues(t, collatz(weft.From(n).To(d)), want)
			wantValues(t, must(weft.Compile(collatz, weft.On(d)).Run(t.Context(), weft.From(n).To(d))), want)
		}
	})
}
