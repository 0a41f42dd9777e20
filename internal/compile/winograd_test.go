package compile_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/nn"
)

func TestWinogradsTransformKeepsAConvolutionsResult(t *testing.T) {
	const channels, outputs = 64, 48
	filters := weft.RandomNormal(1, weft.Float32, outputs, channels, 3, 3).Div(24) // The results are then about 1.
	for _, c := range []struct{ strides, before, after []int }{
		{[]int{1, 1}, []int{1, 1}, []int{1, 1}},
		{[]int{1, 1}, []int{0, 3}, []int{0, 0}}, // The last tile is short.
		{[]int{2, 1}, []int{1, 0}, []int{0, 2}},
	} {
		s := spyOn(t, func(x tensor) tensor {
			image := bridge.Value(x.Reshape(1, channels, -1, 16))
			return bridge.Tensor(op.Correlate.Of(image, bridge.Value(filters),
				c.strides, []int{1, 1}, c.before, c.after, 1))
		})
		s.tolerance = 1e-4
		tasks := s.run(matrix(2, channels*6, width))
		if !slices.ContainsFunc(tasks, func(t *device.Task) bool {
			return t.Kind == device.Conv && t.Window.Groups > 1
		}) {
			t.Errorf("%v was not transformed", c)
		}
	}
}

func TestWithoutWinogradAnOutlierStaysInItsWindows(t *testing.T) {
	const channels, side, at = 64, 32, 13
	filters := weft.RandomNormal(1, weft.Float32, channels, channels, 3, 3).Div(24)
	clean := weft.RandomNormal(2, weft.Float32, 1, channels, side, side)
	conv := func(x tensor) tensor { return nn.Conv(x, filters, nn.Padding(1)) }
	holed, want := clean.With(-3.4e38, weft.All(), weft.At(0), weft.At(at), weft.At(at)), conv(clean)
	spoilt := func(opts ...weft.CompileOption) int64 {
		got, err := weft.Compile(conv, opts...).Run(t.Context(), holed)
		if err != nil {
			t.Fatal(err)
		}
		windows := weft.Range(at-1, at+2)
		gap := got.Sub(want).Abs().With(0, weft.Ellipsis(), windows, windows)
		n, err := weft.Item[int64](gap.Less(1e-3).Not().Sum())
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	if with, without := spoilt(), spoilt(weft.NoWinograd()); with == 0 || without > 0 {
		t.Errorf("%d other outputs are spoilt with the transform, and %d without it", with, without)
	}
}
