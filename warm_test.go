package weft_test

import (
	"context"
	"testing"

	"github.com/weft/weft"
)

func TestWarmSaysWhatIsWrongWithItsTypes(t *testing.T) {
	p, err := sumOfTwo(t, weft.Shaped(weft.Float64, "n"), weft.Shaped(weft.Float64, 3)).Compile(t.Context())
	noError(t, err)
	three := weft.Shaped(weft.Float64, 3)
	noError(t, p.Warm(t.Context(), weft.Types{"a": three})) // The graph fixes b.
	for name, c := range map[string]struct {
		types weft.Types
		kind  error
		text  string
	}{
		"missing": {nil, weft.ErrArgument, `input "a" is missing`},
		"unknown": {weft.Types{"a": three, "c": three}, weft.ErrArgument, `there is no input "c"`},
		"symbolic": {
			weft.Types{"a": weft.Shaped(weft.Float64, "m")}, weft.ErrShape, "float64[m] leaves something open",
		},
		"unranked":  {weft.Types{"a": weft.Unranked(weft.Float64)}, weft.ErrShape, "leaves something open"},
		"zero type": {weft.Types{"a": {}}, weft.ErrShape, `"a"`},
		"type":      {weft.Types{"a": weft.Shaped(weft.Int8, 3)}, weft.ErrDType, `"a" must be float64[n], not int8[3]`},
		"rank":      {weft.Types{"a": weft.Shaped(weft.Float64, 3, 1)}, weft.ErrShape, `"a" must be float64[n]`},
		"mismatch":  {weft.Types{"a": weft.Shaped(weft.Float64, 2)}, weft.ErrShape, "cannot broadcast [2] with [3]"},
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, p.Warm(t.Context(), c.types), c.kind, c.text) })
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantFailure(t, p.Warm(ctx, weft.Types{"a": weft.Shaped(weft.Float64, 1)}), context.Canceled)
	wantFailure(t, (*weft.Program)(nil).Warm(t.Context(), nil), weft.ErrArgument, "nil")
}

func TestWarmStopsAtAShapeFromData(t *testing.T) {
	g := graphOf(t, weft.Shaped(weft.Float64, "n"), func(x tensor) tensor { return x.Unique().Add(1) })
	p, err := g.Compile(t.Context())
	noError(t, err)
	noError(t, p.Warm(t.Context(), weft.Types{"x": weft.Shaped(weft.Float64, 3)}))
	out, err := p.Run(t.Context(), weft.Values{"x": vec(2, 1, 2)})
	noError(t, err)
	wantNumbers(t, out["y"], 2, 3)
}
