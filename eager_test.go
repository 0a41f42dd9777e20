package weft_test

import (
	"testing"

	"github.com/weft/weft"
)

// BenchmarkSmallOps times the calls whose cost is all overhead.
func BenchmarkSmallOps(b *testing.B) {
	x, row := weft.RandomNormal(1, weft.Float32, 4, 8), weft.RandomNormal(2, weft.Float32, 8)
	for _, call := range []struct {
		name string
		run  func() error
	}{
		{"add", func() error { return x.Add(row).Err() }},
		{"scale", func() error { return x.Mul(2.5).Err() }},
		{"sum", func() error { return x.Sum(weft.Axes(1)).Err() }},
		{"mean", func() error { return x.Mean().Err() }},
		{"product", func() error { return x.MatMul(x.Transpose()).Err() }},
		{"row", func() error { return x.Slice(weft.At(2)).Err() }},
		{"reshape", func() error { return x.Reshape(8, 4).Err() }},
		{"read", func() error {
			_, err := weft.Item[float32](x.Slice(weft.At(2), weft.At(3)))
			return err
		}},
		{"write", func() error { return x.Slice(weft.At(2), weft.At(3)).Assign(1.5) }},
	} {
		b.Run(call.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := call.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
