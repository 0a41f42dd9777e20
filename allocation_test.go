//go:build !race

// The race detector makes pools drop what they hold, so allocation says nothing there.

package weft_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
)

func TestRandomNumbersTakeLittleMoreThanTheirResult(t *testing.T) {
	const head = 1000
	n := 10_000_000
	if testing.Short() {
		n /= 20
	}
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

func TestWarmLeavesNothingToPrepareForTheFirstRun(t *testing.T) {
	const width = 512
	w, op, inferences := weft.RandomNormal(1, weft.Float64, width, width), reversed(), 0
	infer := op.Infer
	op.Infer = func(in []weft.Type) (weft.Type, error) {
		inferences++
		return infer(in)
	}
	fn := func(x tensor) tensor { return op.Apply(x.MatMul(w).Sum(weft.Axes(1))) }
	p, err := graphOf(t, weft.Shaped(weft.Float64, "rows", width), fn).Compile(t.Context())
	noError(t, err)
	noError(t, p.Warm(t.Context(), weft.Types{"x": weft.Shaped(weft.Float64, 3, width)}))

	x, before := weft.Ones(weft.Float64, 3, width), inferences
	var out weft.Values
	bytes := spy.AllocatedBytes(func() { out, err = p.Run(t.Context(), weft.Values{"x": x}) })
	noError(t, err)
	if inferences != before || bytes > 8*w.Size()/4 {
		t.Errorf("the first run inferred %d types and allocated %d bytes", inferences-before, bytes)
	}
	noError(t, spy.Outcome{Values: out}.Match(spy.Outcome{Values: weft.Values{"y": fn(x)}}, 1e-12))
}

func TestReadingAnElementAllocatesNothing(t *testing.T) {
	x := counted(3, 4).Transpose()
	if n := testing.AllocsPerRun(10, func() { _, _ = weft.ItemAt[float64](x, 1, -1) }); n != 0 {
		t.Errorf("ItemAt allocates %v times", n)
	}
}
