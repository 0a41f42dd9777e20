package vespa

import (
	"slices"

	"github.com/weft/weft/internal/vespa/rankprofile"
)

// maxInlined is how many parts nest in one function, unless the profile is too deep.
// More would be hard to read, and hard on the stack of Vespa's parser.
const maxInlined = 12

// allowances are how many parts may be written again, and nest further, to spare one function.
var allowances = []int{0, 8, 32}

var errTooDeep = unsupported("its functions would nest beyond Vespa's limit of %d", rankprofile.MaxDepth)

// uses counts the references to each part from what the outputs need.
func (ps *parts) uses(outputs []rankprofile.Function) []int {
	uses := make([]int, len(ps.all))
	count := func(text string) {
		for _, i := range mentioned(text) {
			uses[i]++
		}
	}
	for _, f := range outputs {
		count(f.Expression)
	}
	for i, p := range slices.Backward(ps.all) {
		if uses[i] > 0 {
			count(p.text)
		}
	}
	return uses
}

// functions says which parts become functions. It repeats as little work as Vespa's limit on depth allows.
func (ps *parts) functions(outputs []rankprofile.Function, uses []int) ([]bool, error) {
	for _, allowance := range allowances {
		named, extents := ps.inline(uses, allowance)
		tooDeep := func(f rankprofile.Function) bool {
			return around(f.Expression, extents).depth+1 > rankprofile.MaxDepth
		}
		if !slices.ContainsFunc(outputs, tooDeep) {
			return named, nil
		}
	}
	return nil, errTooDeep
}

// extent measures the text that stands for a part.
type extent struct {
	size, nesting int  // In the parts that are written out in it.
	costly        bool // One of those is.
	depth         int  // Of the longest chain of functions and features that it refers to.
}

// around returns the extent of a text, given those of the parts.
func around(text string, extents []extent) (e extent) {
	for _, i := range mentioned(text) {
		inner := extents[i]
		e.size, e.costly = e.size+inner.size, e.costly || inner.costly
		e.nesting, e.depth = max(e.nesting, inner.nesting), max(e.depth, inner.depth)
	}
	e.size++
	e.nesting++
	return e
}

func (ps *parts) inline(uses []int, allowance int) (named []bool, extents []extent) {
	named, extents = make([]bool, len(ps.all)), make([]extent, len(ps.all))
	for i, p := range ps.all {
		e := around(p.text, extents)
		e.costly = e.costly || p.costly
		wasteful := uses[i] > 1 && (e.costly || e.size*(uses[i]-1) > allowance)
		named[i] = !p.feature && (p.shared || wasteful || e.nesting >= maxInlined+allowance)
		if named[i] || p.feature {
			e = extent{depth: e.depth + 1}
		}
		extents[i] = e
	}
	return named, extents
}
