package jit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/testing/arraytest"
)

// multiplies lists every kernel that a geometry allows.
func multiplies(g kernel.Geometry) (specs []kernel.Multiply) {
	kinds := []kernel.Multiply{{Type: dtype.Float32}, {Type: dtype.Float64}, {Type: dtype.Int16}}
	if g.Bytes != kernel.NoBytes {
		kinds = append(kinds, ofBytes(g))
	}
	for _, kind := range kinds {
		tile := func(rows, vectors, panels int) kernel.Multiply {
			kind.Rows, kind.Vectors, kind.Panels = rows, vectors, panels
			return kind
		}
		for v, most := range g.Rows {
			for rows := 1; rows <= most; rows++ {
				spec := tile(rows, v+1, 1)
				specs = append(specs, spec)
				if kind.Type.IsFloat() {
					spec.Depthwise = true
					specs = append(specs, spec)
				}
			}
		}
		for i, most := range g.Panels {
			kind.Streams = true
			for panels := 1; panels <= most; panels++ {
				specs = append(specs, tile(i+1, g.Vectors, panels))
			}
		}
	}
	return specs
}

// ofBytes returns the kind of kernel for uint8 in A.
func ofBytes(g kernel.Geometry) kernel.Multiply {
	if g.Bytes == kernel.InLikeQuads {
		return kernel.Multiply{Type: dtype.Uint8, Coding: kernel.ExcessCodes}
	}
	return kernel.Multiply{Type: dtype.Uint8}
}

func TestMultiplyKernelsMatchNaiveLoops(t *testing.T) {
	backend, rng := native(t), rand.New(rand.NewPCG(5, 6))
	var memory [3][]byte
	for i := range memory {
		memory[i] = arraytest.Guarded(t, 1<<17)
	}
	for _, spec := range multiplies(backend.Geometry()) {
		t.Run(fmt.Sprint(spec), func(t *testing.T) {
			k, err := backend.Multiply(spec)
			if err != nil {
				t.Fatal(err)
			}
			width := spec.Panels * spec.Vectors * backend.Geometry().VectorBytes / spec.Sum().Size()
			for trial := range arraytest.Trials(8) {
				checkMultiply(t, rng, k, spec, width, func(i int, element dtype.Type, n int) array.Array {
					return integers(rng, element, against(memory[i], n*element.Size(), trial%2 == 0))
				})
			}
		})
	}
}

// integers fills memory with whole numbers whose sums of products are exact, or wrap.
func integers(rng *rand.Rand, t dtype.Type, memory []byte) array.Array {
	a := array.WrapAs(t, memory, []int{len(memory) / t.Size()})
	spread := float64(int(4) << rng.IntN(5)) // Of signed bytes, whose sums then need anything from no flush to a split.
	for i := range a.Size() {
		n := rng.Int64N(61) - 30
		switch t {
		case dtype.Int16:
			n = min(max(n*1500, math.MinInt16), math.MaxInt16)
		case dtype.Uint8:
			n = min(max(n*30+400, 0), math.MaxUint8)
		case dtype.Int8:
			n = min(max(int64(rng.NormFloat64()*spread), math.MinInt8), math.MaxInt8)
		}
		a.Set(i, n)
	}
	return a
}

// checkMultiply runs one random panel. Its distances count sums, or steps of depth.
func checkMultiply(t *testing.T, rng *rand.Rand, k kernel.Kernel, spec kernel.Multiply, width int,
	operand func(i int, t dtype.Type, n int) array.Array) {
	size, tiles, accumulate := spec.Sum().Size(), 1+rng.IntN(3), rng.IntN(3)
	parts, across := size/spec.Type.Size(), 0
	if spec.Depthwise {
		across = 1
	}
	var segments []kernel.Segment
	var positions []int // Along a row of A, for each step of depth.
	for end := 0; len(segments) == 0 || len(segments) < 5 && rng.IntN(3) > 0; {
		start, steps := rng.IntN(end+4), 1+(1-across)*rng.IntN(13)
		segments = append(segments, kernel.Segment{Skip: (start - end) * size, Steps: steps})
		for end = start; end < start+steps; end++ {
			positions = append(positions, end)
		}
	}
	length, stride := slices.Max(positions)+1+across*(width-1), width+rng.IntN(3)
	panel := width / spec.Panels
	rows := rng.Perm(tiles * spec.Rows)
	ofB, marks := spec.Type, make([]kernel.Mark, spec.Panels*len(positions))
	if ofB == dtype.Uint8 {
		ofB = dtype.Int8
	}
	a, b := operand(0, spec.Type, len(rows)*length*parts), operand(1, ofB, len(positions)*width*parts)
	for i, n := 0, b.Size()/spec.Panels; ofB == dtype.Int8 && i < spec.Panels; i++ {
		kernel.MarkRows(marks[i*len(positions):][:len(positions)], b.Bytes()[i*n:][:n])
	}
	c := operand(2, spec.Sum(), (len(rows)-1)*stride+width)
	want := array.WrapAs(c.DType, slices.Clone(c.Bytes()), c.Shape)
	for i, row := range rows {
		for col := range width {
			sum := c.Float(i*stride+col) * float64(min(accumulate, 1))
			for step, at := range positions {
				inB := (col/panel*len(positions)+step)*panel + col%panel
				for part := range parts {
					sum += a.Float((row*length+at+across*col)*parts+part) * b.Float(inB*parts+part)
				}
			}
			want.Set(i*stride+col, int64(int32(int64(sum))))
		}
		rows[i] *= length * size
	}
	for i := range b.Bytes() {
		b.Bytes()[i] += uint8(spec.Coding.Offset)
	}
	f := &kernel.Frame{Panel: kernel.Panel{
		A: a.Ptr, Rows: &rows[0], Tiles: tiles, Segments: &segments[0], Count: len(segments),
		B: kernel.Stripe{Ptr: b.Ptr, Stride: len(positions) * panel * size}, Ahead: b.Ptr, AheadStep: 1 << 12,
		Marks:  kernel.Stripe{Ptr: unsafe.Pointer(&marks[0]), Stride: len(positions)},
		Excess: unsafe.Pointer(&make([]int32, len(rows))[0]),
		C:      c.Ptr, CStride: stride * size, Accumulate: accumulate,
	}}
	if before := slices.Clone(c.Bytes()); spec.HasExcess() && rng.IntN(2) == 0 {
		run(t, k, f) // The next run then finds the excess.
		copy(c.Bytes(), before)
	}
	run(t, k, f)
	if i := arraytest.Mismatch(c.DType, c.Bytes(), want.Bytes()); i >= 0 {
		t.Fatalf("%d tiles over %v: sum %d is %v, want %v", tiles, segments, i, c.Get(i), want.Get(i))
	}
}
