package device

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/shape"
)

// Lines describes a dense array as the lines that run along one of its axes:
// Outer groups of Inner lines, each of N elements that are Inner apart.
type Lines struct{ Outer, N, Inner int }

// BundleWidth is how many adjacent lines a routine walks together, so that it
// reads whole cache lines and its running values stay in the first-level cache.
const BundleWidth = 256

// LinesOf returns the lines along an axis, which is counted from 0.
func LinesOf(a array.Array, axis int) Lines {
	return Lines{shape.Size(a.Shape[:axis]), a.Shape[axis], shape.Size(a.Shape[axis+1:])}
}

// Start returns the offset of the first element of a line. Lines are numbered in
// the row-major order of the other axes.
func (l Lines) Start(line int) int { return line/l.Inner*l.N*l.Inner + line%l.Inner }

// EachBundle visits, in parallel, every run of up to BundleWidth adjacent lines.
// cost is the rough time for one element, in nanoseconds.
func (l Lines) EachBundle(x Executor, cost int, visit func(line, width int) error) error {
	bundles := (l.Inner + BundleWidth - 1) / BundleWidth
	return x.For(l.Outer*bundles, cost*l.N*min(l.Inner, BundleWidth), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			first := i % bundles * BundleWidth
			if err := visit(i/bundles*l.Inner+first, min(BundleWidth, l.Inner-first)); err != nil {
				return err
			}
		}
		return nil
	})
}
