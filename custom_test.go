package weft_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// reversed is an op that reverses a vector of float64s.
func reversed() weft.Op {
	o := weft.Op{
		Name: "reversed",
		Infer: func(in []weft.Type) (weft.Type, error) {
			if len(in[0].Shape()) != 1 {
				return weft.Type{}, errNotAVector
			}
			return weft.Shaped(weft.Float64, in[0].Sizes()[0]), nil
		},
		Run: func(_ context.Context, in []tensor) (tensor, error) {
			data, err := weft.View[float64](in[0])
			data = slices.Clone(data)
			slices.Reverse(data)
			return weft.Wrap(data), err
		},
	}
	o.Grad = func(_ []tensor, _, grad tensor) []tensor { return []tensor{o.Apply(grad)} }
	return o
}

var errNotAVector = errors.New("the operand is not a vector")

func TestACustomOpRunsAndDifferentiates(t *testing.T) {
	f := func(x tensor) tensor {
		return reversed().Apply(x.Slice(weft.All(), weft.At(1))).Mul(vec(1, 10, 100)).Square()
	}
	gives(t, f, counted(3, 2), 25, 900, 10000)
	gives(t, derivative(f), counted(3, 2), 0, 20000, 0, 600, 0, 10)
	gives(t, derivative(derivative(f)), counted(3, 2), 0, 20000, 0, 200, 0, 2)
	wantNumbers(t, reversed().Apply([]float64{1, 2}), 2, 1)
}

func TestACustomOpInfersWithoutRunning(t *testing.T) {
	o := reversed()
	o.Run = func(context.Context, []tensor) (tensor, error) { panic("ran") }
	apply := func(x tensor) tensor { return o.Apply(x) }
	wantOutput(t, graphOf(t, weft.Shaped(weft.Float64, "n"), apply), "float64[n]")
	open := graphOf(t, weft.Unranked(weft.Float64), apply)
	wantOutput(t, open, "?[...]")
	wantOutput(t, boundTo(t, open, weft.Shaped(weft.Float64, 4)), "float64[4]")
	_, err := open.Bind(weft.Types{"x": weft.Shaped(weft.Float64, "n", 2)})
	wantFailure(t, err, errNotAVector, "custom_test.go:", "reversed")
}

func TestACustomOpIsHeldToItsRule(t *testing.T) {
	errOwn := errors.New("the op's own error")
	for kind, result := range map[error]tensor{
		weft.ErrShape: vec(1), weft.ErrDType: weft.From([]int{1, 2}), weft.ErrArgument: nil, errOwn: vec(1, 2),
	} {
		o := reversed()
		o.Run = func(context.Context, []tensor) (tensor, error) {
			if errors.Is(kind, errOwn) {
				return result, errOwn
			}
			return result, nil
		}
		wantFailure(t, o.Apply(vec(1, 2)).Err(), kind, "reversed")
		_, err := weft.Compile(func(x tensor) tensor { return o.Apply(x) }).Run(t.Context(), vec(1, 2))
		wantFailure(t, err, kind, "reversed")
	}
	vague := reversed()
	vague.Infer = func([]weft.Type) (weft.Type, error) { return weft.Shaped(weft.Float64, -1), nil }
	wantFailure(t, vague.Apply(vec(1)).Err(), weft.ErrShape, "open")
	wantFailure(t, weft.Op{}.Apply(1).Err(), weft.ErrArgument, "Name")
}

func TestAMissingGradientIsAnErrorAndNotZero(t *testing.T) {
	o := reversed()
	o.Grad = nil
	slope := derivative(func(x tensor) tensor { return o.Apply(x) })
	wantFailure(t, slope(vec(1)).Err(), weft.ErrUnsupported, "reversed", "no gradient")
	_, err := weft.Compile(slope).Run(t.Context(), vec(1))
	wantFailure(t, err, weft.ErrUnsupported, "no gradient")
	gives(t, derivative(func(x tensor) tensor { return o.Apply(x.StopGradient()).Mul(x) }), vec(1, 2), 2, 1)
}

func TestAPanicInUserCodeReachesTheCallerAndSpoilsNothing(t *testing.T) {
	var where string
	o, correct := reversed(), reversed()
	o.Run = func(ctx context.Context, in []tensor) (tensor, error) {
		if where == "op" {
			panic(where)
		}
		return correct.Run(ctx, in)
	}
	for name, operand := range map[string]func(tensor) tensor{
		"on an input":   func(x tensor) tensor { return x },
		"on a constant": func(tensor) tensor { return counted(100_000) },
	} {
		f := weft.Compile(func(x tensor) tensor {
			if where == "function" {
				panic(where)
			}
			return o.Apply(operand(x)).Add(x).Max()
		})
		for _, where = range []string{"function", "op"} {
			func() {
				defer func() {
					if got := recover(); got != where {
						t.Errorf("%s: recovered %v, want %q", name, got, where)
					}
				}()
				_, _ = f.Run(t.Context(), counted(100_000))
			}()
		}
		where = ""
		y, err := f.Run(t.Context(), counted(100_000))
		noError(t, err)
		wantNumbers(t, y, 99_999)
	}
}
