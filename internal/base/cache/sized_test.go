package cache

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// weighing returns a map in which each value is its own size.
func weighing(limit int) *Map[int, int] { return Sized[int](limit, func(size int) int { return size }) }

func wantKeys(t *testing.T, m *Map[int, int], want ...int) {
	t.Helper()
	var got []int
	for _, e := range m.queue {
		got = append(got, e.key)
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(m.entries) != len(want) {
		t.Fatalf("the keys are %v in %d entries, want %v", got, len(m.entries), want)
	}
}

func TestSizedMapForgetsAsManyOldValuesAsANewOneNeeds(t *testing.T) {
	m := weighing(100)
	for key := range 5 {
		m.Add(key, 20)
	}
	wantKeys(t, m, 0, 1, 2, 3, 4)
	m.Add(4, 90) // The key has a value, so this one costs nothing.
	m.Add(5, 41)
	wantKeys(t, m, 3, 4, 5)
}

func TestValueBeyondTheLimitIsKeptUntilTheNext(t *testing.T) {
	m := weighing(100)
	m.Add(0, 10)
	m.Add(1, 500)
	wantKeys(t, m, 1)
	m.Add(2, 10)
	m.Add(3, 90)
	wantKeys(t, m, 2, 3)
}

func TestWideningRaisesTheLimitAndTheLeastCountButNeverLowersThem(t *testing.T) {
	m := weighing(10)
	m.Widen(100, 3)
	m.Widen(1, 1)
	for key := range 5 {
		m.Add(key, 25)
	}
	wantKeys(t, m, 1, 2, 3, 4)
	for key := 5; key < 9; key++ {
		m.Add(key, 1000)
	}
	wantKeys(t, m, 6, 7, 8)
}

func TestCallersThatMissTogetherBuildOnce(t *testing.T) {
	const callers = 8
	m := New[int, int](4)
	var arrived, builds atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			arrived.Add(1)
			got, err := m.GetOrMakeOnce(t.Context(), 7, func() (int, error) {
				for arrived.Load() < callers {
					runtime.Gosched()
				}
				return int(builds.Add(1)), nil
			})
			if got != 1 || err != nil {
				t.Errorf("got %d, %v, want the first value built", got, err)
			}
		})
	}
	group.Wait()
	if builds.Load() != 1 {
		t.Errorf("the value was built %d times", builds.Load())
	}
}

func TestWaitingForABuildEndsWithTheContextAndHoldsUpNoOtherKey(t *testing.T) {
	m, two := New[int, int](4), func() (int, error) { return 2, nil }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	got, err := m.GetOrMakeOnce(t.Context(), 7, func() (int, error) {
		if _, err := m.GetOrMakeOnce(cancelled, 7, two); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled caller got the error %v", err)
		}
		return m.GetOrMakeOnce(t.Context(), 8, two)
	})
	if got != 2 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestAfterABuildFailsOrPanicsTheNextCallerTries(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("failure") },
		"panic": func() error { panic("failure") },
	} {
		m, next := New[int, int](4), make(chan int, 1)
		func() {
			defer func() { _ = recover() }()
			_, _ = m.GetOrMakeOnce(t.Context(), 7, func() (int, error) {
				go func() {
					got, _ := m.GetOrMakeOnce(t.Context(), 7, func() (int, error) { return 2, nil })
					next <- got
				}()
				runtime.Gosched()
				return 1, fail()
			})
		}()
		if got := <-next; got != 2 {
			t.Errorf("%s: the next caller got %d", name, got)
		}
	}
}
