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
		spec := randomShuffle(rng)
		size, lanes := spec.Size, backend.Geometry().VectorBytes/spec.Size
		f := &kernel.Frame{Tile: kernel.Tile{Rows: 1 + rng.IntN(3), Cols: lanes * (1 + rng.IntN(3))}}
		apart, down, pitch := rng.IntN(100)*size, rng.IntN(100)*size, (f.Cols*spec.Parts+rng.IntN(3))*size
		if !spec.Apart {
			apart = spec.Spacing * size
		}
		reach, across := (f.Cols-1)*spec.Step*size, (spec.Parts-1)*apart
		first := max(0, -reach) + max(0, -across)
		src := against(from, (f.Rows-1)*down+max(across, -across)+max(reach, -reach)+size, trial%2 == 0)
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

func transposes() (specs []kernel.Transpose) {
	for size := 1; size <= 8; size *= 2 {
		specs = append(specs, kernel.Transpose{Size: size}, kernel.Transpose{Size: size, Tall: true})
	}
	return specs
}

func randomShuffle(rng *rand.Rand) kernel.Shuffle {
	spec := kernel.Shuffle{
		Size:  1 << rng.IntN(4),
		Step:  (1 + rng.IntN(kernel.MaxShuffled)) * (1 - 2*rng.IntN(2)),
		Parts: 1 + rng.IntN(kernel.MaxShuffled),
		Apart: rng.IntN(2) == 0,
	}
	if !spec.Apart {
		spec.Spacing = rng.IntN(2*kernel.MaxShuffled+1) - kernel.MaxShuffled
	}
	return spec
}

func TestTransposesMoveEveryElementAndNoOther(t *testing.T) {
	backend, rng := native(t), rand.New(rand.NewPCG(7, 8))
	from, to := arraytest.Guarded(t, 1<<16), arraytest.Guarded(t, 1<<16)
	for _, spec := range transposes() {
		k, size := backend.Transpose(spec), spec.Size
		height, width := spec.Step(backend.Geometry().VectorBytes)
		for trial := range 40 {
			f := &kernel.Frame{Tile: kernel.Tile{Rows: height * (1 + rng.IntN(5)), Cols: width * (1 + rng.IntN(5))}}
			down, along := (f.Cols+rng.IntN(3))*size, (f.Rows+rng.IntN(3))*size
			dst := against(to, (f.Rows-1)*down+f.Cols*size, trial%2 == 0)
			src := against(from, (f.Cols-1)*along+f.Rows*size, trial%2 == 0)
			arraytest.Fill(rng, dtype.Uint8, src)
			want := slices.Clone(dst)
			for i := range f.Rows {
				for j := range f.Cols {
					copy(want[i*down+j*size:][:size], src[j*along+i*size:])
				}
			}
			f.Operands[0] = kernel.Operand{Ptr: unsafe.Pointer(&dst[0]), RowStride: down, ColStride: size}
			f.Operands[1] = kernel.Operand{Ptr: unsafe.Pointer(&src[0]), RowStride: size, ColStride: along}
			if run(t, k, f); !bytes.Equal(dst, want) {
				t.Fatalf("a tile of %d by %d elements of %d bytes is wrong", f.Rows, f.Cols, size)
			}
		}
	}
}
