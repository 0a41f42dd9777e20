package compile

import (
	"slices"

	"github.com/weft/weft/internal/graph"
)

// template makes a value from a list of values: a constant, one from the list,
// or a sequence of such.
type template struct {
	constant *graph.Value
	sized    bool // The constant follows from sizes.
	index    int
	items    []template
	sequence bool
}

func fillAll(templates []template, values []*graph.Value) []*graph.Value {
	return fillIn(nil, templates, values)
}

// fillIn is fillAll for the replay of a later segment, whose trace may be given.
func fillIn(trace *graph.Trace, templates []template, values []*graph.Value) []*graph.Value {
	filled := make([]*graph.Value, len(templates))
	for i, t := range templates {
		switch {
		case t.sequence:
			filled[i] = graph.Sequence(fillIn(trace, t.items, values))
		case t.sized && trace != nil:
			filled[i] = trace.Sized(t.constant)
		case t.constant != nil:
			filled[i] = t.constant
		default:
			filled[i] = values[t.index]
		}
	}
	return filled
}

func templatesOf(values []*graph.Value, leaf func(*graph.Value) template) []template {
	templates := make([]template, len(values))
	for i, v := range values {
		if items, ok := v.Items(); ok {
			templates[i] = template{sequence: true, items: templatesOf(items, leaf)}
		} else {
			templates[i] = leaf(v)
		}
	}
	return templates
}

func isSequence(v *graph.Value) bool {
	_, ok := v.Items()
	return ok
}

// mapLeaves applies f to a tensor, or to each tensor of a sequence.
func mapLeaves(v *graph.Value, f func(*graph.Value) *graph.Value) *graph.Value {
	items, ok := v.Items()
	if !ok {
		return f(v)
	}
	mapped := make([]*graph.Value, len(items))
	for i, item := range items {
		mapped[i] = mapLeaves(item, f)
	}
	return graph.Sequence(mapped)
}

// leavesOf returns the tensors among the values and inside their sequences.
func leavesOf(values []*graph.Value) []*graph.Value {
	if !slices.ContainsFunc(values, isSequence) {
		return values
	}
	var leaves []*graph.Value
	for _, v := range values {
		mapLeaves(v, func(leaf *graph.Value) *graph.Value {
			leaves = append(leaves, leaf)
			return leaf
		})
	}
	return leaves
}
