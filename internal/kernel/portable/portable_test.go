package portable_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/portable"
)

func operand[T any](s []T, rowStride, colStride int) kernel.Operand {
	size := int(unsafe.Sizeof(s[0]))
	return kernel.Operand{Ptr: unsafe.Pointer(&s[0]), RowStride: rowStride * size, ColStride: colStride * size}
}

func run(t *testing.T, loop *kernel.Loop, rows, cols int, operands ...kernel.Operand) {
	t.Helper()
	frame := &kernel.Frame{Tile: kernel.Tile{Rows: rows, Cols: cols}}
	copy(frame.Operands[:], operands)
	if err := portable.Compile(loop).Run(frame); err != nil {
		t.Fatal(err)
	}
}

func TestFloat32FMARoundsOnce(t *testing.T) {
	const n = 20000
	r := rand.New(rand.NewPCG(1, 2))
	x, y, z, got := make([]float32, n), make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range n {
		// The product is just short of half a unit of z's last place, so the
		// float64 sum is often a tie that the true sum is not.
		z[i] = math.Float32frombits(r.Uint32() &^ (1 << 30) >> (r.IntN(2) * 9))
		unit := float64(math.Nextafter32(z[i], 2) - z[i])
		nudge := float64(r.IntN(300)) * 0x1p-23
		x[i], y[i] = float32((1+nudge)*unit*0x1p39), float32((1-nudge)*0x1p-40)
	}
	var b kernel.Builder
	p := b.Finish(b.Input(dtype.Float32).FMA(b.Input(dtype.Float32), b.Input(dtype.Float32)), dtype.Float32)
	run(t, &kernel.Loop{Program: p}, 1, n, operand(got, 0, 1), operand(x, 0, 1), operand(y, 0, 1), operand(z, 0, 1))
	for i := range n {
		sum := big.NewFloat(float64(x[i]) * float64(y[i])).SetPrec(500)
		if want, _ := sum.Add(sum, big.NewFloat(float64(z[i]))).Float32(); got[i] != want {
			t.Fatalf("%x*%x + %x = %x, want %x", x[i], y[i], z[i], got[i], want)
		}
	}
}

func TestFoldsCombineIntoRowsAndColumns(t *testing.T) {
	const rows, cols = 3, 700 // A row takes several batches, of which the last is short.
	r := rand.New(rand.NewPCG(3, 4))
	x := make([]int32, rows*cols)
	for i := range x {
		x[i] = int32(r.Uint32() | 1)
	}
	for fold, combine := range map[kernel.Fold]func(a, b int32) int32{
		kernel.Sum:      func(a, b int32) int32 { return a + b },
		kernel.Product:  func(a, b int32) int32 { return a * b },
		kernel.Greatest: func(a, b int32) int32 { return max(a, b) },
		kernel.Least:    func(a, b int32) int32 { return min(a, b) },
	} {
		for access, step := range map[kernel.Access][2]int{kernel.PerRow: {1, 0}, kernel.Stream: {0, 1}} {
			got, want := slices.Repeat([]int32{7}, cols), slices.Repeat([]int32{7}, cols)
			for i, v := range x {
				at := i/cols*step[0] + i%cols*step[1]
				want[at] = combine(want[at], v)
			}
			loop := &kernel.Loop{Program: kernel.Copy(dtype.Int32, dtype.Int32), Fold: fold}
			loop.Access[0] = access
			run(t, loop, rows, cols, operand(got, step[0], step[1]), operand(x, cols, 1))
			if !slices.Equal(got, want) {
				t.Errorf("fold %d with access %d: got %v..., want %v...", fold, access, got[:rows], want[:rows])
			}
		}
	}
}
