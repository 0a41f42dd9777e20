package compile_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/op"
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
