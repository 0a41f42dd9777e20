package jit_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/testing/arraytest"
)

func TestShufflesMoveEveryElementAndReadNothingBeyondThem(t *testing.T) {
	backend, rng := native(t), rand.New(rand.NewPCG(9, 10))
	from, to := arraytest.Guarded(t, 1<<16), arraytest.Guarded(t, 1<<16)
	for trial := range arraytest.Trials(600) {
		spec := kernel.Shuffle{
			Size:   4 << rng.IntN(2),
			Step:   (1 + rng.IntN(4)) * (1 - 2*rng.IntN(2)),
			Parts:  1 + rng.IntN(kernel.MaxParts),
			Repeat: rng.IntN(3) == 0,
		}
		size := spec.Size
		_, lanes := backend.Transpose(size)
		f := &kernel.Frame{Tile: kernel.Tile{Rows: 1 + rng.IntN(3), Cols: lanes * (1 + rng.IntN(3))}}
		apart, down, pitch := rng.IntN(100)*size, rng.IntN(100)*size, (f.Cols*spec.Parts+rng.IntN(3))*size
		if spec.Repeat {
			apart = 0
		}
		reach := (f.Cols - 1) * spec.Step * size
		first := max(0, -reach)
		src := against(from, (f.Rows-1)*down+(spec.Parts-1)*apart+max(reach, -reach)+size, trial%2 == 0)
		dst := against(to, (f.Rows-1)*pitch+f.Cols*spec.Parts*size, trial%2 == 0)
		arraytest.Fill(rng, dtype.Uint8, src)
		want := slices.Clone(dst)
		for row := range f.Rows {
			for i := range f.Cols * spec.Parts {
				copy(want[row*pitch+i*size:][:size],
					src[first+row*down+i/spec.Parts*spec.Step*size+i%spec.Parts*apart:])
			}
		}
		f.Operands[0] = kernel.Operand{Ptr: unsafe.Pointer(&dst[0]), RowStride: pitch}
		f.Operands[1] = kernel.Operand{Ptr: unsafe.Pointer(&src[first]), RowStride: down, ColStride: apart}
		if run(t, backend.Shuffle(spec), f); !bytes.Equal(dst, want) {
			t.Fatalf("%+v on %d by %d is wrong", spec, f.Rows, f.Cols)
		}
	}
}
