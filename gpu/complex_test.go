//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/wefttest"
)

func TestComplexNumbersRunOnTheDevice(t *testing.T) {
	onDevice(t, func(t *testing.T, d *weft.Device) {
		z := weft.From([][]complex64{{1 + 2i, 3}, {-1i, 2 - 1i}}).To(d)
		fn := func(z *weft.Tensor) []*weft.Tensor {
			return []*weft.Tensor{z.Transpose().Mul(1i), z.MatMul(z), z.Imag().Sum(), z.With(5i, weft.At(0))}
		}
		want := []*weft.Tensor{
			weft.From([][]complex64{{-2 + 1i, 1}, {3i, 1 + 2i}}),
			weft.From([][]complex64{{-3 + 1i, 9 + 3i}, {1 - 3i, 3 - 7i}}),
			weft.From(float32(0)), weft.From([][]complex64{{5i, 5i}, {-1i, 2 - 1i}}),
		}
		wefttest.Equal(t, fn(z), want)
		wefttest.Equal(t, must(weft.Compile(fn, weft.On(d)).Run(t.Context(), z)), want)

		if err := z.Slice(weft.All(), weft.At(1)).Assign([]complex128{7i, 8}); err != nil {
			t.Fatal(err)
		}
		wefttest.Equal(t, z, [][]complex64{{1 + 2i, 7i}, {-1i, 8}})
		if got, err := weft.ItemAt[complex64](z, 0, -1); got != 7i || err != nil {
			t.Errorf("the element is %v, %v", got, err)
		}
	})
}
