package fft_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
)

func BenchmarkForward(b *testing.B) {
	for _, dims := range [][]int{{4096}, {44101}, {1 << 20}, {512, 512}} {
		b.Run(fmt.Sprint(dims), func(b *testing.B) {
			z := weft.Complex(weft.RandomNormal(1, weft.Float64, dims...), 1)
			for b.Loop() {
				if err := fft.Forward(z, fft.Lengths(dims...)).Err(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
