package parallel

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func withCores(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

// cover requires For to call body once for each chunk, on no more goroutines than it may.
func cover(t *testing.T, threads, n int, work time.Duration, body func()) {
	calls := make([]int, n) // Plain memory, so that the race detector checks the order of events.
	var running atomic.Int32
	err := For(t.Context(), threads, n, work, func(chunk int) error {
		defer running.Add(-1)
		if int(running.Add(1)) > threads {
			return errors.New("too many chunks run at once")
		}
		body()
		calls[chunk]++
		return nil
	})
	if err != nil {
		t.Errorf("%d chunks on %d threads: %v", n, threads, err)
	}
	for chunk, count := range calls {
		if count != 1 {
			t.Errorf("chunk %d of %d ran %d times on %d threads", chunk, n, count, threads)
		}
	}
}

func TestEveryChunkRunsOnce(t *testing.T) {
	withCores(t, 5)
	for _, threads := range []int{1, 2, 3, 100} {
		for _, n := range []int{0, 1, 2, 3, 7, 64, 1000} {
			for _, work := range []time.Duration{0, worthSharing, time.Second} {
				cover(t, threads, n, work, runtime.Gosched)
			}
		}
	}
}

func TestLargeWorkIsShared(t *testing.T) {
	withCores(t, 5)
	// A helper may still be leaving an earlier job, so there are many tries.
	for range 1000 {
		var running atomic.Int32
		var shared atomic.Bool
		cover(t, 2, 100, time.Second, func() {
			if running.Add(1) > 1 {
				shared.Store(true)
			}
			runtime.Gosched()
			running.Add(-1)
		})
		if shared.Load() {
			return
		}
	}
	t.Error("no two chunks ever ran at once")
}

func TestCallersMayNestAndOverlap(t *testing.T) {
	withCores(t, 6)
	for _, callers := range []int{1, 2, 12} {
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				for range 10 {
					cover(t, 4, 9, time.Second, func() { cover(t, 3, 5, time.Second, runtime.Gosched) })
				}
			})
		}
		group.Wait()
	}
}

func TestAnErrorOrACancellationStopsTheLoop(t *testing.T) {
	withCores(t, 5)
	failure := errors.New("failure")
	for _, want := range []error{failure, context.Canceled} {
		for _, threads := range []int{1, 2, 5} {
			const n = 1 << 30
			ctx, cancel := context.WithCancel(t.Context())
			var started, finished atomic.Int64
			err := For(ctx, threads, n, time.Second, func(int) error {
				defer finished.Add(1)
				switch {
				case started.Add(1) != 50:
					runtime.Gosched()
				case errors.Is(want, failure):
					return failure
				default:
					cancel()
				}
				return nil
			})
			if done := finished.Load(); !errors.Is(err, want) || done != started.Load() || done == n {
				t.Errorf("on %d threads: error %v, want %v; %d chunks started and %d finished",
					threads, err, want, started.Load(), done)
			}
			cancel()
		}
	}
}
