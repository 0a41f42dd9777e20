package op

import (
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// CheckGuesses returns an error if a graph seems to hold a -1 that Go code was given
// for an unknown size.
//
// A Go number does not show where it came from, so this goes by what the graph does
// afterwards. A shape is often read only to reshape by it, where -1 is right, so after
// that only nonsense counts: to divide by -1, or a range that is empty. A number of
// elements is read to compute with it, so after that any negative number counts.
func CheckGuesses(g *graph.Graph, m graph.Misuse) error {
	if m.Size == nil && m.Shape == nil {
		return nil
	}
	for _, s := range g.Steps {
		after := func(guess *graph.Guess) bool { return guess != nil && s.Serial > guess.Serial }
		switch {
		case after(m.Size) && (isNonsense(&s.Call) || hasNegative(&s.Call)):
			return guessed(m.Size, "Size")
		case after(m.Shape) && isNonsense(&s.Call):
			return guessed(m.Shape, "Shape")
		case s.Op.Control != nil:
			for _, body := range s.Op.Control.Bodies {
				if err := CheckGuesses(body, m); err != nil {
					return err
				}
			}
		}
	}
	results := g.OutputValues()
	switch {
	case m.Size != nil && (slices.ContainsFunc(results, isNegative) || slices.ContainsFunc(results, isEmptyRange)):
		return guessed(m.Size, "Size")
	case m.Shape != nil && slices.ContainsFunc(results, isEmptyRange):
		return guessed(m.Shape, "Shape")
	}
	return nil
}

func guessed(guess *graph.Guess, method string) error {
	return &graph.Error{Where: guess.Where, Err: fault.New(fault.Trace,
		"%s gave -1 for a size that is not known yet, and the graph seems to compute with that number; "+
			"use Dim for the size, or Type to ask whether it is known", method)}
}

func isNonsense(c *call) bool {
	if c.Op == &Div || c.Op == &FloorDiv || c.Op == &Remainder {
		if divisor, ok := number(c.In[1]); ok && divisor == -1 {
			return true
		}
	}
	return slices.ContainsFunc(c.In, isEmptyRange)
}

func hasNegative(c *call) bool {
	for _, attr := range c.Attrs {
		subscript, _ := attr.([]shape.Index)
		for _, index := range subscript {
			if index.Kind == shape.Span && index.Stop < 0 && index.Stop != shape.Open {
				return true
			}
		}
	}
	return slices.ContainsFunc(c.In, isNegative)
}

// isNegative also holds for NaN, which a root or a logarithm makes of -1.
func isNegative(v *value) bool {
	x, ok := number(v)
	return ok && !(x >= 0)
}

func isEmptyRange(v *value) bool { return !v.Traced() && slices.Equal(v.Shape(), []int{0}) }

// number returns the value of a constant scalar.
func number(v *value) (float64, bool) {
	if v.Traced() || v.Rank() > 0 {
		return 0, false
	}
	x, err := v.Floats()
	if err != nil {
		return 0, false
	}
	return x[0], true
}
