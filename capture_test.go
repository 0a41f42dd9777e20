package weft_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
)

// onRows runs a function on so many rows of ones, and returns the first row of its result.
func onRows(t *testing.T, f *weft.Func[tensor, tensor], rows, columns int) tensor {
	t.Helper()
	y, err := f.Run(t.Context(), weft.Ones(weft.Float64).BroadcastTo(rows, columns))
	noError(t, err)
	return y.Slice(weft.At(0))
}

func TestACapturedTensorHasOneValueForEveryShape(t *testing.T) {
	// Short tensors are kept in plans, and long ones as weights.
	for _, size := range []int{2, 500} {
		for name, use := range map[string]func(w tensor) tensor{
			"itself": func(w tensor) tensor { return w },
			"a view": func(w tensor) tensor { return w.Flip(0) },
		} {
			t.Run(name, func(t *testing.T) {
				w, traces := counted(size), 0
				f := weft.Compile(func(x tensor) tensor {
					traces++
					return x.Mul(use(w))
				})
				const shapes = 2500
				for rows := 1; rows <= shapes; rows++ {
					wantSame(t, onRows(t, f, rows, 1), use(counted(size)))
					noError(t, w.Assign(-rows))
					if size > 2 && rows == 3 {
						return
					}
				}
				wantSame(t, onRows(t, f, 1, 1), use(counted(size)))
				if traces != shapes+1 {
					t.Errorf("%d traces for %d shapes: the first was never evicted", traces, shapes)
				}
			})
		}
	}
}

func TestATensorThatTheFunctionAssignsIsReadAtEachUse(t *testing.T) {
	for _, size := range []int{2, 500} {
		scratch := weft.Zeros(weft.Float64, size)
		f := weft.Compile(func(x tensor) tensor {
			noError(t, scratch.Assign(x.Shape()[0]))
			x = x.Mul(scratch)
			noError(t, scratch.Assign(100))
			return x.Add(scratch)
		})
		for _, rows := range []int{1, 2, 100, 3, 1} {
			wantSame(t, onRows(t, f, rows, size), weft.Full(100+rows, weft.Float64, size))
		}
	}
}

func TestATensorThatTheFunctionFillsForEachShapeFollowsTheShape(t *testing.T) {
	scratch := weft.Zeros(weft.Float64, 2)
	f := weft.Compile(func(x tensor) tensor {
		noError(t, scratch.Assign(x.Shape()[0]))
		return x.Mul(scratch)
	})
	for _, rows := range []int{1, 2, 3} {
		wantNumbers(t, onRows(t, f, rows, 2), float64(rows), float64(rows))
	}
}

func TestConcurrentFirstCallsTraceAndPlanOnce(t *testing.T) {
	const callers = 8
	run := func(callers int) (traces, inferences int64) {
		var traced, inferred atomic.Int64
		op := reversed()
		infer := op.Infer
		op.Infer = func(in []weft.Type) (weft.Type, error) {
			inferred.Add(1)
			runtime.Gosched() // The other callers get the chance to miss too.
			return infer(in)
		}
		f := weft.Compile(func(x tensor) tensor {
			traced.Add(1)
			return op.Apply(x)
		})
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				if _, err := f.Run(t.Context(), vec(1, 2, 3)); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		return traced.Load(), inferred.Load()
	}
	_, alone := run(1)
	if traces, inferences := run(callers); traces != 1 || inferences != alone {
		t.Errorf("%d callers traced %d times and inferred a type %d times, and one caller %d",
			callers, traces, inferences, alone)
	}
}
