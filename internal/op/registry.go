// Package op is the registry of ops: one definition of each, from which the Go
// methods, the expression language, the importers and the reference all draw.
//
// Each file declares the ops of one family and defines them in its init
// function, which lets a gradient rule name the op that it belongs to.
package op

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
)

type (
	value      = graph.Value
	call       = graph.Call
	definition = graph.Op
)

var (
	byName = map[string]*graph.Op{}
	listed []*graph.Op
)

func init() { define(graph.Identity, *graph.Identity) }

// define gives an op its definition and enters it in the registry.
func define(o *graph.Op, d definition) {
	if d.Complex = onComplex[o]; d.Complex != nil && d.Types != 0 {
		d.Types |= dtype.Complexes
	}
	*o = d
	listed = append(listed, o)
	if o.Doc == "" {
		return
	}
	for _, name := range append([]string{o.Name}, o.Synonyms...) {
		if other := byName[canonical(name)]; other != nil && other != o {
			panic("op: " + name + " names both " + other.Name + " and " + o.Name)
		}
		byName[canonical(name)] = o
	}
}

func canonical(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// Lookup returns the op with a name or synonym, in any letter case and with or
// without underscores. It does not find internal ops. A name that one of NumPy's modules
// qualifies, as in "np.linalg.norm", is looked up as it stands and otherwise as the plain name.
func Lookup(name string) (*graph.Op, bool) {
	o, ok := byName[canonical(name)]
	if dot := strings.LastIndex(name, "."); !ok && slices.Contains(Modules, name[:max(dot, 0)]) {
		o, ok = byName[canonical(name[dot+1:])]
	}
	return o, ok
}

// Modules lists the modules of NumPy that may qualify a name.
var Modules = []string{"np", "np.linalg", "np.fft"}

// Registered returns every op, internal ones too, in order of name.
func Registered() []*graph.Op {
	return slices.SortedFunc(slices.Values(listed), func(a, b *graph.Op) int { return strings.Compare(a.Name, b.Name) })
}

func params(list ...graph.Param) []graph.Param { return list }

func synonyms(names ...string) []string { return names }
