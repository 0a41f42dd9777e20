package array_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
)

func TestArraysShareMemoryJustIfSomeByteIsInBoth(t *testing.T) {
	random, memory := rand.New(rand.NewPCG(1, 2)), make([]byte, 1024)
	view := func() (array.Array, map[int]bool) {
		element := []dtype.Type{dtype.Uint8, dtype.Int16, dtype.Float32}[random.IntN(3)]
		l := shape.Layout{Offset: (400 + random.IntN(40)) / element.Size()}
		for range random.IntN(4) {
			l.Shape, l.Strides = append(l.Shape, random.IntN(5)), append(l.Strides, random.IntN(21)-10)
		}
		a, bytes := array.WrapAs(element, memory, []int{len(memory) / element.Size()}).View(l), map[int]bool{}
		for at := range a.Offsets() {
			for i := range element.Size() {
				bytes[at*element.Size()+i] = true
			}
		}
		return a, bytes
	}
	interleaved := 0
	for range 5000 {
		a, inA := view()
		b, inB := view()
		want := false
		for at := range inA {
			want = want || inB[at]
		}
		if a.Shares(b) != want {
			t.Fatalf("%s %v and %s %v: got %t", a.DType, a.Layout, b.DType, b.Layout, !want)
		}
		if a.Overlaps(b) && !want {
			interleaved++
		}
	}
	if interleaved < 100 {
		t.Errorf("only %d pairs interleave", interleaved)
	}
}
