// Package weights holds the constants of plans, once each, in the forms that
// devices need them in.
//
// A constant is known by how it is made, so every plan that folds the same weights
// in the same way finds the same result. A [Store] keeps nothing alive: a folded
// constant lasts as long as a plan uses it, and the packed forms of a
// [graph.Weight] as long as that does.
package weights

import (
	"maps"
	"sync"
	"weak"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/graph"
)

// Store finds the constants that some plans hold. The zero value is ready, and is
// safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	byKey   map[Key]weak.Pointer[Constant]
	sweepAt int
}

func (s *Store) intern(r recipe, v *graph.Value) *Constant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.byKey[r.key].Value(); c != nil {
		return c
	}
	if s.byKey == nil {
		s.byKey = map[Key]weak.Pointer[Constant]{}
	}
	if len(s.byKey) >= s.sweepAt {
		maps.DeleteFunc(s.byKey, func(_ Key, c weak.Pointer[Constant]) bool { return c.Value() == nil })
		s.sweepAt = 2*len(s.byKey) + 64
	}
	c := &Constant{Key: r.key, value: v, lasting: r.weighty}
	s.byKey[r.key] = weak.Make(c)
	return c
}

// Constant is a buffer that plans share. It does not keep the result of folding
// unless a plan reads it as it is, so what is only used packed is held only packed.
type Constant struct {
	Key     Key
	value   *graph.Value // Static, or plain data without repeated elements.
	lasting bool

	mu    sync.Mutex
	forms map[any]any
}

// IncidentalBytes returns the constant's size if it may serve only plans for a few
// shapes, and 0 if it is made of weights, which all plans need.
func (c *Constant) IncidentalBytes() int {
	if c.lasting && !c.value.Incidental() {
		return 0
	}
	return c.value.Bytes()
}

// derive returns what is made of the constant's elements, once for each key.
func (c *Constant) derive(f *Folder, key any, derive func(array.Array) (any, error)) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if form, ok := c.forms[key]; ok {
		return form, nil
	}
	a, err := f.fold(c.value)
	if err != nil {
		return nil, err
	}
	form, err := derive(a)
	if err != nil {
		return nil, err
	}
	if c.forms == nil {
		c.forms = map[any]any{}
	}
	c.forms[key] = form
	return form, nil
}
