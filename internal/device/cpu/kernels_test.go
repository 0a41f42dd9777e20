package cpu_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/device/cpu"
)

func TestNewSizesGenerateNoNewCode(t *testing.T) {
	f := weft.Compile(func(x *weft.Tensor) *weft.Tensor {
		return x.MatMul(weft.Ones(weft.Float32, 48, 40)).Add(0.375).Tanh().Softmax(1)
	})
	generated := func(first, last int) int {
		before := cpu.Generated()
		for rows := first; rows < last; rows += 7 {
			if _, err := f.Run(t.Context(), weft.Ones(weft.Float32, rows, 48)); err != nil {
				t.Fatal(err)
			}
		}
		return cpu.Generated() - before
	}
	if generated(100, 101); cpu.Generated() == 0 {
		t.Fatal("no kernels are counted")
	}
	if n := generated(101, 400); n > 0 {
		t.Errorf("%d kernels were made for other numbers of rows", n)
	}
}
