package server

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft"
)

// catalog holds the models by name. A request keeps the model that it has found, so replacing one fails none.
type catalog struct {
	mu      sync.RWMutex
	serving map[string]*model
}

// put adds a model, or replaces the one of its name that has come from the same source.
func (c *catalog) put(m *model) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.serving[m.Name]; old != nil && old.source != m.source {
		return fmt.Errorf("%w: two models are named %q: give one another name, as NAME=MODEL", weft.ErrArgument, m.Name)
	}
	if c.serving == nil {
		c.serving = map[string]*model{}
	}
	c.serving[m.Name] = m
	return nil
}

func (c *catalog) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.serving, name)
}

func (c *catalog) get(name string) *model {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.serving[name]
}

// unused reports whether no model has ever been put.
func (c *catalog) unused() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.serving == nil
}

// all returns the models in the order of their names.
func (c *catalog) all() []*model {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.serving), func(a, b *model) int { return strings.Compare(a.Name, b.Name) })
}

// find returns the model for a call. The version may be empty.
func (c *call) find(name, version string) (*model, error) {
	m := c.server.models.get(name)
	switch {
	case m == nil && c.server.loads():
		return nil, errLoading
	case m == nil:
		return nil, failf(http.StatusNotFound, "there is no model %.80q", name)
	case version != "" && version != m.version:
		return nil, failf(http.StatusNotFound, "model %q has version %s, and not %.20q", name, m.version, version)
	}
	c.model = m.Name
	return m, nil
}

// findFor is [call.find] for a model that can do a task. Without a name, there must be just one.
func (c *call) findFor(name, task string, can func(*model) bool) (*model, error) {
	if name == "" {
		able := slices.DeleteFunc(c.server.models.all(), func(m *model) bool { return !can(m) })
		switch {
		case c.server.loads():
			return nil, errLoading
		case len(able) == 0:
			return nil, failf(http.StatusNotFound, "no model here can %s", task)
		case len(able) > 1:
			return nil, badRequest("several models can %s, such as %q: name one as \"model\"", task, able[0].Name)
		}
		name = able[0].Name
	}
	m, err := c.find(name, "")
	if err == nil && !can(m) {
		err = badRequest("%v", m.cannot(task))
	}
	return m, err
}
