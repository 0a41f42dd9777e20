//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
)

func TestOnlyADonatedInputIsUpdatedInPlace(t *testing.T) {
	d := open(t, deviceName)
	f := weft.Compile(func(x *weft.Tensor) *weft.Tensor { return x.With(9, weft.At(1)) })
	x := weft.From([]float32{1, 2, 3}).To(d)
	for _, donated := range []*weft.Tensor{weft.From(0), x} {
		y := must(f.Run(t.Context(), x, weft.Donate(donated)))
		from, _ := bridge.Value(x).Data()
		to, _ := bridge.Value(y).Data()
		got, inPlace := must(weft.ToSlice[float32](y)), from.Remote == to.Remote
		if !slices.Equal(got, []float32{1, 9, 3}) || inPlace != (donated == x) {
			t.Errorf("donated %v: got %v, in place %v", donated == x, got, inPlace)
		}
	}
}
