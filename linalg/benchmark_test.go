package linalg_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

func BenchmarkFactorisations(b *testing.B) {
	solve := func(a tensor) tensor { return linalg.Solve(a, a.Slice(weft.Ellipsis(), weft.Range(0, 1))) }
	for name, f := range map[string]func(tensor) tensor{
		"solve":    solve,
		"cholesky": func(a tensor) tensor { return linalg.Cholesky(a) },
		"qr":       func(a tensor) tensor { q, _ := linalg.QR(a); return q },
		"svd":      func(a tensor) tensor { u, _, _ := linalg.SVD(a); return u },
		"eigh":     func(a tensor) tensor { _, vectors := linalg.Eigh(a); return vectors },
	} {
		for _, dims := range [][]int{{10000, 4, 4}, {1, 100, 100}, {1, 1000, 1000}} {
			b.Run(fmt.Sprint(name, "/", dims[0], "x", dims[1]), func(b *testing.B) {
				root := weft.RandomNormal(1, weft.Float64, dims...)
				a, compiled := root.MatMul(root.MatrixTranspose()), weft.Compile(f)
				for b.Loop() {
					if _, err := compiled.Run(b.Context(), a); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
