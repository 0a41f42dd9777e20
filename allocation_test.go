//go:build !race

// The race detector makes pools drop what they hold, so allocation says nothing there.

package weft_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
)

func TestRandomNumbersTakeLittleMoreThanTheirResult(t *testing.T) {
	const n, head = 10_000_000, 1000
	draw := func(seed tensor) tensor { return weft.RandomNormal(seed, weft.Float32, n) }
	for name, way := range map[string]func(tensor) tensor{
		"eager":       draw,
		"traced seed": func(seed tensor) tensor { return ranCompiled(t, draw, seed) },
	} {
		var x tensor
		if bytes := spy.AllocatedBytes(func() { x = way(weft.From(7)) }); bytes > 4*n+4*mebibyte {
			t.Errorf("%s: %d float32s allocate %d bytes", name, n, bytes)
		}
		// So few are drawn op by op.
		wantSame(t, x.Slice(weft.Range(0, head)), weft.RandomNormal(7, weft.Float32, head))
	}
}
