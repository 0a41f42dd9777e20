// Package cache provides the bounded map behind every cache in weft.
package cache

import (
	"context"
	"sync"
	"sync/atomic"
)

// Map remembers values up to a total cost, and forgets those not used lately
// first. It is safe for concurrent use, and a hit takes only a read lock.
type Map[K comparable, V any] struct {
	limit int
	cost  func(V) int

	mu      sync.RWMutex
	entries map[K]*entry[K, V]
	queue   []*entry[K, V] // Oldest first.
	total   int
	floor   int
	making  map[K]chan struct{} // Closed when the caller that builds the value is done.
}

type entry[K comparable, V any] struct {
	key   K
	value V
	cost  int
	used  atomic.Bool
}

// New returns a map that holds at most limit values, for values of bounded size.
func New[K comparable, V any](limit int) *Map[K, V] {
	return Sized[K](limit, func(V) int { return 1 })
}

// Sized returns a map whose values take at most limit bytes together. It keeps
// the newest value however large that is.
func Sized[K comparable, V any](limit int, bytes func(V) int) *Map[K, V] {
	return &Map[K, V]{limit: limit, cost: bytes, floor: 1, entries: map[K]*entry[K, V]{}}
}

// Widen raises the limit to at least so many bytes, and lets the map pass it rather
// than hold fewer than so many values, which are needed together.
func (m *Map[K, V]) Widen(bytes, values int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit, m.floor = max(m.limit, bytes), max(m.floor, values)
}

// Get returns the value for key, if the map has one.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.mu.RLock()
	e := m.entries[key]
	m.mu.RUnlock()
	return e.hit()
}

// GetBytes is [Map.Get] for a key in a buffer, which it neither keeps nor copies.
func GetBytes[V any](m *Map[string, V], key []byte) (V, bool) {
	m.mu.RLock()
	e := m.entries[string(key)]
	m.mu.RUnlock()
	return e.hit()
}

func (e *entry[K, V]) hit() (value V, ok bool) {
	if e == nil {
		return value, false
	}
	if !e.used.Load() {
		e.used.Store(true)
	}
	return e.value, true
}

// GetOrMake returns the value for key, calling build on a miss. It is for values
// that are quick to make: callers that miss together each build one, and all get
// the one that was stored first. An error is not remembered.
func (m *Map[K, V]) GetOrMake(key K, build func() (V, error)) (V, error) {
	if value, ok := m.Get(key); ok {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	return m.Add(key, value), nil
}

// GetOrMakeOnce is [Map.GetOrMake] for costly values. Of the callers that miss
// together one builds, and the others wait for it as long as their contexts last.
// If it fails, the next one tries.
func (m *Map[K, V]) GetOrMakeOnce(ctx context.Context, key K, build func() (V, error)) (value V, err error) {
	for {
		e, done := m.claim(key)
		if e != nil {
			return e.value, nil
		}
		if done == nil {
			break
		}
		select {
		case <-done:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
	defer m.release(key)
	return m.GetOrMake(key, build)
}

// claim returns the entry for key, or the channel of whoever is making it. If there
// is neither, the caller is to make it.
func (m *Map[K, V]) claim(key K) (*entry[K, V], chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, done := m.entries[key], m.making[key]; e != nil || done != nil {
		return e, done
	}
	if m.making == nil {
		m.making = map[K]chan struct{}{}
	}
	m.making[key] = make(chan struct{})
	return nil, nil
}

func (m *Map[K, V]) release(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.making[key])
	delete(m.making, key)
}

// Add stores a value unless the key has one, and returns the one that it has then.
func (m *Map[K, V]) Add(key K, value V) V {
	e := &entry[K, V]{key: key, value: value, cost: m.cost(value)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier := m.entries[key]; earlier != nil {
		return earlier.value
	}
	m.total += e.cost
	for m.total > m.limit && len(m.queue) >= m.floor {
		oldest := m.queue[0]
		m.queue[0], m.queue = nil, m.queue[1:]
		if oldest.used.Swap(false) {
			m.queue = append(m.queue, oldest) // It gets a second chance.
			continue
		}
		m.total -= oldest.cost
		delete(m.entries, oldest.key)
	}
	m.entries[key], m.queue = e, append(m.queue, e)
	return value
}

// Len returns the number of values held.
func (m *Map[K, V]) Len() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.queue)
}
