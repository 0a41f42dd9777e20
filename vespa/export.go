// Package vespa exports a graph as a rank profile for the Vespa search engine,
// which then evaluates the model beside the data.
//
// The graph is expanded into the engine's primitives, and those are written as
// ranking expressions. So whatever is composed of supported primitives exports,
// whether it comes from Go, from an expression or from an ONNX file.
package vespa

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Option is an option of [Export].
type Option interface{ apply(*settings) }

type settings struct{ name, schema string }

type option func(*settings)

func (o option) apply(s *settings) { o(s) }

// Name names the rank profile, and starts the names of its functions and
// constants. The default comes from the model's file, or else is "model".
func Name(name string) Option { return option(func(s *settings) { s.name = name }) }

// Schema names the schema that the profile belongs to. The default is "doc".
func Schema(name string) Option { return option(func(s *settings) { s.schema = name }) }

// Export writes a graph into the application package in the folder dir, which it
// makes if need be, and returns the path of the rank profile:
//
//	dir/schemas/SCHEMA/NAME.profile
//	dir/constants/SCHEMA/NAME/*.json
//
// Each input becomes a query feature and each output a function, with the
// dimensions d0, d1 and so on for its axes. An input that has a default becomes a
// constant. Nothing is written unless the whole graph can be expressed.
//
// Give symbolic sizes first, with [weft.Graph.BindSizes] or [weft.Graph.Bind]. One
// that is left becomes an unbound dimension, which Vespa's Java engine evaluates but
// a deployment refuses, or is an error if the expressions depend on it.
func Export(ctx context.Context, g *weft.Graph, dir string, opts ...Option) (string, error) {
	if g == nil || ctx == nil {
		return "", fault.New(fault.Argument, "the graph or the context is nil")
	}
	e := bridge.Graph(g)
	s := settings{name: nameOf(e.Name), schema: "doc"}
	for _, o := range opts {
		if o != nil {
			o.apply(&s)
		}
	}
	for _, name := range []string{s.name, s.schema} {
		if !syntax.IsName(name) || name == "default" {
			return "", fault.New(fault.Argument,
				"%q cannot name a profile or a schema: use letters, digits and _, and not \"default\"", name)
		}
	}
	p, err := exporter{ctx, e, s.name}.profile()
	switch {
	case err != nil && e.Name != "":
		return "", &graph.Error{Where: e.Name, Err: err}
	case err != nil:
		return "", err
	}
	p.Schema = s.schema
	if err := p.Write(dir); err != nil {
		return "", err
	}
	return rankprofile.Path(dir, s.schema, s.name), nil
}

func nameOf(file string) string {
	base := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	return new(namespace).add(cmp.Or(strings.Trim(base, "."), "model"))
}

func unsupported(format string, args ...any) error {
	return fault.New(fault.Unsupported, "cannot be exported to Vespa: "+format, args...)
}

func noForm(primitive *graph.Op) error {
	return unsupported("ranking expressions have no form of the primitive %q", primitive.Name)
}

// blame names the node of the graph, and its op, in an error.
func blame(n *graph.Node, err error) error { return n.Blame(&graph.Error{Op: n.Op.Name, Err: err}) }
