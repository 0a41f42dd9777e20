// Package cache provides the bounded map behind every cache in weft.
package cache

import (
	"sync"
	"sync/atomic"
)

// Map remembers up to a fixed number of values, and forgets those not used
// lately first. It is safe for concurrent use, and a hit takes only a read lock.
type Map[K comparable, V any] struct {
	limit   int
	mu      sync.RWMutex
	entries map[K]*entry[K, V]
	ring    []*entry[K, V]
	hand    int
}

type entry[K comparable, V any] struct {
	key   K
	value V
	used  atomic.Bool
}

// New returns a map that holds at most limit values.
func New[K comparable, V any](limit int) *Map[K, V] {
	return &Map[K, V]{limit: limit, entries: map[K]*entry[K, V]{}}
}

// Get returns the value for key, if the map has one.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.mu.RLock()
	e := m.entries[key]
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

// GetOrMake returns the value for key, calling build on a miss. Callers that
// miss together each build a value, and all get the one that was stored first.
// An error is not remembered.
func (m *Map[K, V]) GetOrMake(key K, build func() (V, error)) (V, error) {
	if value, ok := m.Get(key); ok {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.entries[key]; e != nil {
		return e.value, nil
	}
	e := &entry[K, V]{key: key, value: value}
	m.entries[key] = e
	if len(m.ring) < m.limit {
		m.ring = append(m.ring, e)
		return value, nil
	}
	// An entry that was used since the hand last passed gets a second chance.
	for range m.limit {
		if !m.ring[m.hand].used.Swap(false) {
			break
		}
		m.hand = (m.hand + 1) % m.limit
	}
	delete(m.entries, m.ring[m.hand].key)
	m.ring[m.hand] = e
	m.hand = (m.hand + 1) % m.limit
	return value, nil
}

// Len returns the number of values held.
func (m *Map[K, V]) Len() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.ring)
}

// GetBytes is [Map.Get] for a key in a buffer, which it neither keeps nor copies.
func GetBytes[V any](m *Map[string, V], key []byte) (V, bool) {
	m.mu.RLock()
	e := m.entries[string(key)]
	m.mu.RUnlock()
	return e.hit()
}
