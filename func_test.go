package weft_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
)

func TestCompileTracesOnceForEachShapeAndPlainField(t *testing.T) {
	type input struct {
		X     tensor
		Scale float64
	}
	traces := 0
	f := weft.Compile(func(in input) tensor {
		traces++
		return in.X.Mul(in.Scale).Sum()
	})
	for _, c := range []struct {
		in     input
		want   float64
		traces int
	}{
		{input{vec(1), 2}, 2, 1}, {input{vec(5), 2}, 10, 1}, {input{vec(5), 3}, 15, 2},
		{input{vec(1, 2), 2}, 6, 3}, {input{vec(4), 2}, 8, 3},
	} {
		y, err := f.Run(t.Context(), c.in)
		noError(t, err)
		if wantNumbers(t, y, c.want); traces != c.traces {
			t.Errorf("%d traces after %v, want %d", traces, c.in, c.traces)
		}
	}
}

func TestACapturedTensorIsCopiedWhenItIsTraced(t *testing.T) {
	for _, n := range []int{1, 1000} {
		captured := counted(n).Add(1)
		f := weft.Compile(func(x tensor) []tensor { return []tensor{x.Mul(captured), captured} })
		for range 2 {
			out, err := f.Run(t.Context(), vec(2))
			noError(t, err)
			wantNumbers(t, out[0].Min(), 2)
			wantNumbers(t, out[1].Min(), 1)
			noError(t, captured.Assign(-1))
			noError(t, out[1].Assign(-2))
		}
	}
}

func TestTheCallerOwnsEachOutput(t *testing.T) {
	x := vec(1, 2)
	f := weft.Compile(func(x tensor) []tensor {
		y := x.Neg()
		return []tensor{x, y, y, y.Reshape(2, 1), x.Slice(weft.At(0)).BroadcastTo(2)}
	})
	first, err := f.Run(t.Context(), x)
	noError(t, err)
	for i, y := range first {
		noError(t, y.Assign(i))
	}
	_, err = f.Run(t.Context(), x)
	noError(t, err)
	for i, y := range first {
		wantNumbers(t, y, float64(i), float64(i))
	}
	wantNumbers(t, x, 1, 2)
}

func TestATracerHasNoData(t *testing.T) {
	ranCompiled(t, func(x tensor) tensor {
		_, err := weft.Item[float64](x)
		wantFailure(t, err, weft.ErrTrace, "no data")
		return x
	}, vec(1))
}

func TestACompiledFunctionJoinsAnOuterTrace(t *testing.T) {
	f := weft.Compile(cube)
	gives(t, derivative(func(x tensor) tensor {
		y, err := f.Run(t.Context(), x)
		noError(t, err)
		return y
	}), vec(2), 12)
}

func TestRunIntoWritesStridedDestinations(t *testing.T) {
	f := weft.Compile(func(x tensor) tensor { return x.MatMul(x) })
	whole := weft.Zeros(weft.Float64, 2, 4)
	noError(t, f.RunInto(t.Context(), whole.Slice(weft.All(), weft.All().Step(-2)).Transpose(), counted(2, 2)))
	wantNumbers(t, whole, 0, 6, 0, 2, 0, 11, 0, 3)

	for kind, dst := range map[error]tensor{
		weft.ErrShape: counted(4), weft.ErrDType: weft.Zeros(weft.Float32, 2, 2),
		weft.ErrReadOnly: vec(1).BroadcastTo(2, 2), weft.ErrArgument: nil,
	} {
		wantFailure(t, f.RunInto(t.Context(), dst, counted(2, 2)), kind)
	}
}

func TestRunIntoReadsItsInputsBeforeItOverwritesThem(t *testing.T) {
	const n = 50_000
	flipped := weft.Compile(func(x tensor) tensor { return x.Flip(0).Add(x) })
	x := counted(n)
	noError(t, flipped.RunInto(t.Context(), x, x))
	wantNumbers(t, x.Equal(n-1).Sum(), n)

	x = counted(n + 1)
	negated := weft.Compile((*weft.Tensor).Neg)
	noError(t, negated.RunInto(t.Context(), x.Slice(weft.Range(1, weft.End)), x.Slice(weft.Range(0, n))))
	wantNumbers(t, x.Slice(weft.Range(1, weft.End)).Equal(counted(n).Neg()).Sum(), n)

	pair := []tensor{vec(1), vec(2)}
	fibonacci := weft.Compile(func(p []tensor) []tensor { return []tensor{p[1], p[0].Add(p[1])} })
	for range 3 {
		noError(t, fibonacci.RunInto(t.Context(), pair, pair))
	}
	wantNumbers(t, weft.Concat(0, pair...), 5, 8)
	wantFailure(t, fibonacci.RunInto(t.Context(), pair[:1], pair), weft.ErrArgument, "structure")
}

func TestAFuncAndAProgramAreSafeForConcurrentUse(t *testing.T) {
	total := func(x tensor) tensor { return x.Mul(2).MatMul(x.Mul(0).Add(1)) }
	f := weft.Compile(total)
	program, err := graphOf(t, weft.Shaped(weft.Float64, "n"), total).Compile(t.Context())
	noError(t, err)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 40 {
				n := 1 + (worker*7+i)%100*300 // More shapes than are kept compiled.
				y, _ := f.Run(t.Context(), counted(n))
				out, _ := program.Run(t.Context(), weft.Values{"x": counted(n)})
				for _, result := range []tensor{y, out["y"]} {
					if got, err := weft.Item[float64](result); got != float64(n*(n-1)) {
						t.Errorf("size %d gives %v, %v", n, got, err)
					}
				}
			}
		})
	}
	group.Wait()
}

func TestCancellationStopsARunBetweenItsSteps(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls, o := 0, reversed()
	o.Run = func(_ context.Context, in []tensor) (tensor, error) {
		calls++
		cancel()
		return in[0], nil
	}
	f := weft.Compile(func(x tensor) tensor { return o.Apply(o.Apply(x)) })
	for range 2 {
		_, err := f.Run(ctx, vec(1))
		if wantFailure(t, err, context.Canceled); calls != 1 {
			t.Fatalf("the op ran %d times", calls)
		}
	}
	y, err := f.Run(t.Context(), vec(1))
	noError(t, err)
	wantNumbers(t, y, 1)
}

func TestAFunctionFieldSelectsItsOwnTrace(t *testing.T) {
	type layer struct {
		Weight   tensor
		activate func(tensor) tensor
	}
	apply := func(layers map[string]layer) tensor { return layers["a"].activate(layers["a"].Weight) }
	f := weft.Compile(apply)
	for factor := range 50 {
		// The closures have the same code, and each is garbage before the next is made.
		in := map[string]layer{"a": {vec(1, 2), func(x tensor) tensor { return x.Mul(factor) }}}
		y, err := f.Run(t.Context(), in)
		noError(t, err)
		wantNumbers(t, y, float64(factor), float64(2*factor))
		_, grad := weft.Grad(apply, in)
		wantNumbers(t, grad["a"].Weight, float64(factor), float64(factor))
		runtime.GC()
	}
}

func TestAProfileNamesTheOpThatAGradientIsOf(t *testing.T) {
	f := weft.Compile(derivative(func(x tensor) tensor { return x.MatMul(x).Tanh() }))
	var steps []weft.Timing
	_, err := f.Run(t.Context(), counted(4, 4), weft.Profile(&steps))
	noError(t, err)
	for _, name := range []string{"gradient of matmul", "gradient of tanh", "matmul"} {
		i := slices.IndexFunc(steps, func(s weft.Timing) bool { return slices.Contains(s.Ops, name) })
		if i < 0 || !strings.HasPrefix(steps[i].Source, "func_test.go:") {
			t.Errorf("no step is %s on a line of this file: %v", name, steps)
		}
	}
}
