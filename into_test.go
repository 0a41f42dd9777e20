package weft_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
)

func TestDestinationsMayInterleaveButNotShare(t *testing.T) {
	f := weft.Compile(func(x tensor) []tensor { return []tensor{x.Add(1), x.Neg()} })
	m := counted(3, 2)
	column := func(i int) tensor { return m.Slice(weft.All(), weft.At(i)) }
	noError(t, f.RunInto(t.Context(), []tensor{column(0), column(1)}, vec(1, 2, 3)))
	wantNumbers(t, m, 2, -1, 3, -2, 4, -3)

	for _, other := range []tensor{column(0), column(0).Flip(), m.Reshape(-1).Slice(weft.Range(3, 6))} {
		err := f.RunInto(t.Context(), []tensor{column(0), other}, vec(7, 8, 9))
		wantFailure(t, err, weft.ErrArgument, `"0" and "1" share memory`)
		wantNumbers(t, m, 2, -1, 3, -2, 4, -3)
	}
}

// countdown is a context that ends when it has been asked so many times.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	left   *atomic.Int64
}

func (c countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestACancelledRunUpdatesAllOfItsInputsOrNone(t *testing.T) {
	const size = 1 << 16
	for name, first := range map[string]func(tensor) tensor{
		"one plan": func(x tensor) tensor { return x },
		// The plan that writes the results then no longer reads the parameters.
		"two plans": func(x tensor) tensor { return x.Add(x.Slice(weft.Range(0, 2)).Unique().Sum()) },
	} {
		f := weft.Compile(func(p []tensor) []tensor {
			y := first(weft.AddN(p)).Add(1)
			return []tensor{y, y.Abs(), y.Square()}
		})
		for polls, done := int64(0), false; !done; polls++ {
			params := []tensor{weft.Zeros(weft.Float64, size), weft.Zeros(weft.Float64, size),
				weft.Zeros(weft.Float64, size)}
			ctx, cancel := context.WithCancel(t.Context())
			left := new(atomic.Int64)
			left.Store(polls)
			err := f.RunInto(countdown{ctx, cancel, left}, params, params)
			cancel()
			want := 0.0
			if done = !errors.Is(err, context.Canceled); done {
				noError(t, err)
				want = 3 * size
			}
			if got, _ := weft.Item[float64](weft.AddN(params).Sum()); got != want {
				t.Fatalf("%s, after %d polls: the error is %v, and %v elements are updated", name, polls, err, got)
			}
		}
	}
}
