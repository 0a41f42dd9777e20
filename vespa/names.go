package vespa

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/vespa/syntax"
)

// maxName keeps a name, which may be a file's too, well within what systems allow.
const maxName = 100

var (
	notInName     = regexp.MustCompile(`[^A-Za-z0-9_]+`)
	dimensionName = regexp.MustCompile(`^d[0-9]+$`)
)

// namespace hands out safe identifiers. They differ in more than letter case, as
// the names of files must on some systems.
type namespace struct{ uses map[string]int }

func (n *namespace) add(wanted string) string {
	base := notInName.ReplaceAllString(wanted, "_")
	base = base[:min(len(base), maxName)]
	if !syntax.IsName(base) {
		base = "x" + base
	}
	if syntax.Reserved(base) || dimensionName.MatchString(base) {
		base += "_"
	}
	if n.uses == nil {
		n.uses = map[string]int{}
	}
	name, key := base, strings.ToLower(base)
	for n.uses[strings.ToLower(name)] > 0 {
		n.uses[key]++
		name = base + "_" + strconv.Itoa(n.uses[key])
	}
	n.uses[strings.ToLower(name)]++
	return name
}

// hintFor returns what to call a function that computes a part of a graph's
// node: the name that is quoted in the node's label, or else its op's.
func hintFor(n *graph.Node) string {
	if parts := strings.Split(n.Label, `"`); len(parts) > 2 && parts[1] != "" {
		return strings.Trim(parts[1], "/")
	}
	return n.Op.Name
}
