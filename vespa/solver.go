package vespa

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
)

// dim is a dimension whose name is not chosen yet.
type dim int

// none stands for an axis without a dimension: its size is 1, or the values are
// the same all along it.
const none dim = -1

// solver names dimensions. ONNX and weft line axes up by position and Vespa by
// name, so axes that meet must share a name, while those of one tensor must not.
//
// It takes the constraints as they come. One that contradicts the earlier ones is
// turned down, and the caller renames a dimension in that one place.
type solver struct{ classes []class }

// class is a set of dimensions with one name, as a node of a union-find forest.
type class struct {
	parent dim
	number int   // The name, or negative until it is chosen.
	apart  []dim // Those that need other names.
	after  []dim // Those whose names had better sort first.
}

// newSolver returns a solver in which dim(i) is the name of axis i of an input or an output.
func newSolver() *solver {
	s := new(solver)
	for i := range shape.MaxRank {
		s.classes = append(s.classes, class{parent: dim(i), number: i})
	}
	return s
}

func (s *solver) fresh() dim {
	d := dim(len(s.classes))
	s.classes = append(s.classes, class{parent: d, number: -1})
	return d
}

func (s *solver) find(d dim) dim {
	for s.classes[d].parent != d {
		s.classes[d].parent = s.classes[s.classes[d].parent].parent
		d = s.classes[d].parent
	}
	return d
}

func (s *solver) class(d dim) *class { return &s.classes[s.find(d)] }

// among reports whether d has the name of any of the dimensions.
func (s *solver) among(d dim, dims []dim) bool {
	return slices.ContainsFunc(dims, func(other dim) bool { return other != none && s.find(other) == s.find(d) })
}

// separate notes that d stands in one tensor with others, and returns it.
func (s *solver) separate(d dim, others []dim) dim {
	for _, other := range others {
		if other != none {
			s.class(d).apart = append(s.class(d).apart, other)
			s.class(other).apart = append(s.class(other).apart, d)
		}
	}
	return d
}

// unify gives two dimensions one name, if nothing so far forbids it.
func (s *solver) unify(a, b dim) bool {
	large, small := s.class(a), s.class(b)
	if len(large.apart) < len(small.apart) {
		large, small = small, large
	}
	switch {
	case large == small:
		return true
	case large.number >= 0 && small.number >= 0 || s.among(large.parent, small.apart):
		return false
	}
	small.parent, large.number = large.parent, max(large.number, small.number)
	large.apart, large.after = append(large.apart, small.apart...), append(large.after, small.after...)
	return true
}

// prefer asks that d sort after others, which keeps a sum over d contiguous.
func (s *solver) prefer(d dim, others []dim) {
	s.class(d).after = append(s.class(d).after, others...)
}

// lastInOrder is the last number whose name sorts as the number does: d10 is before d2.
const lastInOrder = 9

// number returns the name of a dimension, and chooses it if it is the first to ask.
// No constraint may be added after that.
func (s *solver) number(d dim) int {
	c := s.class(d)
	if c.number >= 0 {
		return c.number
	}
	after, first := c.after, 0
	c.after = nil // Preferences may form a cycle.
	for _, other := range after {
		first = max(first, s.number(other)+1)
	}
	if c.number >= 0 {
		return c.number
	}
	taken := map[int]bool{}
	for _, other := range c.apart {
		taken[s.class(other).number] = true
	}
	lowest := func(n int) int {
		for taken[n] {
			n++
		}
		return n
	}
	c.number = lowest(first)
	if c.number > lastInOrder {
		c.number = lowest(0)
	}
	return c.number
}
