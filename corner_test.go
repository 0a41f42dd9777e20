package weft_test

import (
	"errors"
	"math"
	"testing"

	"github.com/weft/weft"
)

func TestOnlyWindowsThatOverlapRefuseWrites(t *testing.T) {
	for size := 1; size <= 6; size++ {
		for step := 1; step <= 6; step++ {
			windows := weft.Zeros(weft.Int32, 9, 2).Flip(0).SlidingWindow(size, step, 0)
			var want error
			if step < size && windows.Shape()[0] > 1 {
				want = weft.ErrReadOnly
			}
			if err := windows.Assign(1); !errors.Is(err, want) {
				t.Errorf("size %d and step %d: got %v, want %v", size, step, err, want)
			}
		}
	}
}

func TestATensorFromBareNumbersIsLikeAnyOther(t *testing.T) {
	x := weft.Where(true, 1, 2)
	if _, err := weft.View[int64](x); err != nil {
		t.Error(err)
	}
	if got := x.Add([]uint8{255}).DType(); got != weft.Int64 {
		t.Errorf("int64 with uint8 gives %v", got)
	}
}

func TestAKeyThatFindsNothingIsAnError(t *testing.T) {
	at := map[float64]*weft.Tensor{math.NaN(): weft.From(1.0)}
	y, _ := weft.Grad(func(map[float64]*weft.Tensor) *weft.Tensor { return weft.From(1.0) }, at)
	if !errors.Is(y.Err(), weft.ErrArgument) {
		t.Errorf("got %v", y)
	}
}
