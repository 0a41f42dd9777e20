package weft_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// tensor keeps the signatures of the functions under test short.
type tensor = *weft.Tensor

func vec(xs ...float64) tensor { return weft.FromSlice(xs) }

// counted returns 0, 1, 2, ... as float64s of a shape.
func counted(dims ...int) tensor {
	data := make([]float64, weft.From(0).BroadcastTo(dims...).Size())
	for i := range data {
		data[i] = float64(i)
	}
	return weft.FromSlice(data).Reshape(dims...)
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantNumbers checks the elements of a tensor, in row-major order, to 12 digits.
func wantNumbers(t testing.TB, got tensor, want ...float64) {
	t.Helper()
	data, err := weft.ToSlice[float64](got.Cast(weft.Float64))
	noError(t, err)
	if !slices.EqualFunc(data, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-12*(1+math.Abs(b)) }) {
		t.Fatalf("got %v, want %v", data, want)
	}
}

func wantFailure(t testing.TB, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("the error %q lacks %q", err, text)
		}
	}
}

// ranCompiled compiles a function and runs it once.
func ranCompiled[In, Out any](t testing.TB, fn func(In) Out, in In) Out {
	t.Helper()
	out, err := weft.Compile(fn).Run(t.Context(), in)
	noError(t, err)
	return out
}

// bothWays runs a check on a function's result, eager and compiled.
func bothWays[In, Out any](t *testing.T, fn func(In) Out, in In, check func(t *testing.T, out Out)) {
	t.Helper()
	t.Run("eager", func(t *testing.T) { check(t, fn(in)) })
	t.Run("compiled", func(t *testing.T) { check(t, ranCompiled(t, fn, in)) })
}

// gives checks the elements of a function's result, eager and compiled.
func gives[In any](t *testing.T, fn func(In) tensor, in In, want ...float64) {
	t.Helper()
	wantNumbers(t, fn(in), want...)
	wantNumbers(t, ranCompiled(t, fn, in), want...)
}

func derivative(fn func(tensor) tensor) func(tensor) tensor {
	return func(x tensor) tensor {
		_, grad := weft.Grad(fn, x)
		return grad
	}
}
