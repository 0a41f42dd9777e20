package cache

import (
	"errors"
	"sync"
	"testing"
)

func put(m *Map[int, int], key, value int) int {
	got, _ := m.GetOrMake(key, func() (int, error) { return value, nil })
	return got
}

func TestFullMapKeepsWhatIsInUse(t *testing.T) {
	const limit = 4
	m := New[int, int](limit)
	for key := range 100 {
		put(m, key, -key)
		if _, ok := m.Get(0); !ok {
			t.Fatalf("the key in use was lost to key %d", key)
		}
		if want := min(key+1, limit); m.Len() != want {
			t.Fatalf("%d values are held, want %d", m.Len(), want)
		}
	}
	for key := 1; key < 100; key++ {
		if value, ok := m.Get(key); ok != (key > 100-limit) || ok && value != -key {
			t.Errorf("key %d: got %d, %v", key, value, ok)
		}
	}
}

func TestFirstValueStoredWins(t *testing.T) {
	m := New[int, int](1)
	overtaken, _ := m.GetOrMake(7, func() (int, error) { return put(m, 7, 1) + 1, nil })
	if later := put(m, 7, 3); overtaken != 1 || later != 1 {
		t.Errorf("got %d and %d, want 1", overtaken, later)
	}
}

func TestErrorIsNotRemembered(t *testing.T) {
	m, failure := New[int, int](1), errors.New("failure")
	if _, err := m.GetOrMake(7, func() (int, error) { return 1, failure }); !errors.Is(err, failure) {
		t.Errorf("got the error %v", err)
	}
	if got := put(m, 7, 2); got != 2 {
		t.Errorf("got %d after a failure, want 2", got)
	}
}

func TestConcurrentCallersGetTheirOwnKeysValue(t *testing.T) {
	m := New[int, int](8)
	var group sync.WaitGroup
	for step := range 8 {
		group.Go(func() {
			for i := range 2000 {
				if key := i * step % 23; put(m, key, -key) != -key || m.Len() > 8 {
					t.Errorf("key %d has another's value, or %d values are held", key, m.Len())
					return
				}
			}
		})
	}
	group.Wait()
}
