//go:build !race

// The race detector makes pools drop what they hold, so allocation says nothing there.

package compile_test

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/nn"
)

// allocated returns the bytes that a successful call of f allocates.
func allocated(t *testing.T, f func() error) uint64 {
	return uint64(spy.AllocatedBytes(func() {
		if err := f(); err != nil {
			t.Fatal(err)
		}
	}))
}

func TestASteadyRunIntoAllocatesNothingLarge(t *testing.T) {
	w := matrix(1, 128, 128)
	f := weft.Compile(func(x tensor) tensor { return x.MatMul(w).Softmax(0).MatMul(w).Sub(x.Mean(weft.Axes(0))) })
	x, dst := matrix(2, 500, 128), weft.Zeros(weft.Float32, 500, 128)
	// Pools are free to drop memory now and then, so the least counts.
	var runs []uint64
	for range 20 {
		runs = append(runs, allocated(t, func() error { return f.RunInto(t.Context(), dst, x) }))
	}
	if slices.Min(runs) > 8<<10 {
		t.Errorf("the runs allocated %v bytes", runs)
	}
}

func TestPairwiseDistancesNeedNoLargeTemporary(t *testing.T) {
	const n, features = 256, 128 // The differences would take 32 MiB.
	f := weft.Compile(func(x tensor) tensor { return x.ExpandDims(1).Sub(x).Abs().Sum(weft.Axes(2)) })
	x, dst := matrix(1, n, features), weft.Zeros(weft.Float32, n, n)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // Each thread has buffers of its own.
	if bytes := allocated(t, func() error { return f.RunInto(t.Context(), dst, x) }); bytes > 1<<20 {
		t.Errorf("compiling and running allocated %d bytes", bytes)
	}
}

func TestALargeEagerCompositeStoresNoIntermediates(t *testing.T) {
	x := matrix(1, 1000, 1000)
	nn.LayerNorm(x) // It generates the code.
	if bytes := spy.AllocatedBytes(func() { nn.LayerNorm(x) }); bytes > 4*x.Size()*3/2 {
		t.Errorf("a result of %d bytes allocates %d", 4*x.Size(), bytes)
	}
}

func TestASoftmaxOfManyRowsRunsBlockByBlock(t *testing.T) {
	x := matrix(1, 20000, width)
	record := spyOn(t, func(x tensor) tensor { return softmax(x, 1) }).record(x)
	if record.Chained != len(record.Prepared) {
		t.Errorf("%d of %d tasks are in a chain", record.Chained, len(record.Prepared))
	}
	if beside := record.Allocated - 4*x.Size(); beside > x.Size() {
		t.Errorf("an input of %d bytes needs %d for temporaries", 4*x.Size(), beside)
	}
}

func TestOneCallerHasOneArenaOnAnyProcessor(t *testing.T) {
	const processors, rows = 8, 4096
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	f := weft.Compile(func(x tensor) tensor { return x.CumSum(0).CumSum(1).Sum() })
	x := matrix(1, rows, 512)
	run := func() error {
		_, err := f.Run(t.Context(), x)
		return err
	}
	first := allocated(t, run)
	later := allocated(t, func() (err error) {
		// Goroutines that take turns without ever yielding stay on processors of their own.
		var turn atomic.Int64
		var wg sync.WaitGroup
		for i := range int64(processors / 2) {
			wg.Go(func() {
				for now := turn.Load(); now < processors/2; now = turn.Load() {
					if now == i {
						err = cmp.Or(err, run())
						turn.Add(1)
					}
				}
			})
		}
		wg.Wait()
		return err
	})
	if later > first/2 {
		t.Errorf("the first run allocated %d bytes, and the later ones %d", first, later)
	}
}
