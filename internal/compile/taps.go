package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

const (
	// mostTapsApart is the most taps whose results one loop adds up, with room for an epilogue's operands.
	mostTapsApart = 5
	// fewestTermsApart is the shortest sum of one tap that is worth a pass over the result.
	fewestTermsApart = 64
)

// reach is the positions of a convolution's result, along one axis, for which a tap lies inside the input.
type reach struct{ tap, first, count int }

// withoutPadding returns a convolution that would spend much of its time on padding, as one with a
// wide dilation does, as a sum over the taps of one axis, each for only the positions that it reaches.
// Each term may be rewritten along another axis. It returns nil for any other convolution.
func withoutPadding(n *graph.Node) *graph.Value {
	if n.Op != &op.Correlate || !n.In[1].Static() {
		return nil
	}
	filters := n.In[1].Shape()
	for axis, taps := range filters[2:] {
		reaches, useful := reachesOf(n, axis), 0
		for _, r := range reaches {
			useful += r.count
		}
		wasteful := 4*useful <= 3*taps*n.Out[0].Shape()[2+axis]
		cheap := len(reaches) == 1 || shape.Size(filters[1:])/taps >= fewestTermsApart
		if taps > 1 && wasteful && cheap && len(reaches) > 0 && len(reaches) <= mostTapsApart {
			return tapByTap(n, axis, reaches)
		}
	}
	return nil
}

// reachesOf returns those of the taps on a spatial axis that reach anything.
func reachesOf(n *graph.Node, axis int) (reaches []reach) {
	w, size, results := op.WindowOf(&n.Call), n.In[0].Shape()[2+axis], n.Out[0].Shape()[2+axis]
	// upTo returns how many positions have the tap before a cell of the input.
	upTo := func(cell, tap int) int {
		distance := max(0, cell+w.Before[axis]-tap*w.Dilations[axis])
		return min(results, (distance+w.Strides[axis]-1)/w.Strides[axis])
	}
	for tap := range n.In[1].Shape()[2+axis] {
		if first, end := upTo(0, tap), upTo(size, tap); first < end {
			reaches = append(reaches, reach{tap, first, end - first})
		}
	}
	return reaches
}

func tapByTap(n *graph.Node, axis int, reaches []reach) *graph.Value {
	w, rank, at := op.WindowOf(&n.Call), n.In[0].Rank(), 2+axis
	before, after := slices.Clone(w.Before), slices.Clone(w.After)
	before[axis], after[axis] = 0, 0
	terms := make([]*graph.Value, len(reaches))
	for i, r := range reaches {
		start := r.first*w.Strides[axis] + r.tap*w.Dilations[axis] - w.Before[axis]
		x := op.Narrow(n.In[0], at, start, start+(r.count-1)*w.Strides[axis]+1)
		filters := op.Narrow(n.In[1], at, r.tap, r.tap+1)
		terms[i] = op.Correlate.Of(x, filters, w.Strides, w.Dilations, before, after, w.Groups)
		if missing := n.Out[0].Shape()[at] - r.count; missing > 0 {
			left, right := make([]int, rank), make([]int, rank)
			left[at], right[at] = r.first, missing-r.first
			terms[i] = op.Border.Of(terms[i], 0, left, right)
		}
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return op.AddN.Of(terms)
}
