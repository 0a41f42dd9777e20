// Package bridge converts between the public types and the engine's, for the
// packages beside the root that are built on the engine. The public types are
// defined on the engine's, so a conversion costs nothing and keeps nil as nil.
package bridge

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/graph"
)

// Value returns the engine's value behind a tensor.
func Value(t *weft.Tensor) *graph.Value { return (*graph.Value)(t) }

// Tensor is the inverse of [Value].
func Tensor(v *graph.Value) *weft.Tensor { return (*weft.Tensor)(v) }

// Graph returns the engine's graph behind a public one.
func Graph(g *weft.Graph) *graph.Graph { return (*graph.Handle)(g).Graph() }

// Publish returns a graph that will not change any more as a public one.
func Publish(g *graph.Graph) *weft.Graph { return (*weft.Graph)(g.Handle()) }
