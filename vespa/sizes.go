package vespa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/vespa/rankprofile"
)

// exporter is one export of a graph.
type exporter struct {
	ctx  context.Context
	g    *graph.Graph
	name string
}

// probes are the sizes with which a graph is tried where the true ones are not
// known. They are far apart, so that a bound in the graph is likely to lie between.
var probes = [2]int{2, 1031}

// sizing gives each size that the inputs leave open a number, by its description.
type sizing map[string]int

// describe names an axis of an input whose size is not known.
func (e exporter) describe(port graph.Port, axis int) string {
	if i, ok := shape.SymbolIndex(port.Value.Shape()[axis]); ok && i < len(e.g.Symbols) {
		return strconv.Quote(e.g.Symbols[i])
	}
	return fmt.Sprintf("axis %d of input %q", axis, port.Name)
}

// profile translates the graph. Where sizes are open it does so for both probes:
// if the two profiles compute alike, those sizes can be unbound.
func (e exporter) profile() (*rankprofile.Profile, error) {
	open, err := e.openSizes()
	if err != nil {
		return nil, err
	}
	forced := sizing{}
	for _, size := range open {
		if n, ok := e.forced(open, size); ok {
			forced[size] = n
		}
	}
	open = slices.DeleteFunc(open, func(size string) bool { return forced[size] > 0 })
	p, err := e.translate(forced.with(open, probes[0]), open)
	if len(open) == 0 || errors.Is(err, fault.Unsupported) || e.ctx.Err() != nil {
		return p, cmp.Or(err, e.ctx.Err())
	}
	needed := strings.Join(open, ", ")
	if err != nil {
		return nil, fault.New(fault.Shape, "no size was given for %s; supposing %d, %w", needed, probes[0], err)
	}
	if other, err := e.translate(forced.with(open, probes[1]), open); err != nil || !alike(p, other) {
		return nil, cmp.Or(e.ctx.Err(),
			fault.New(fault.Shape, "the expressions depend on sizes that were not given: %s", needed))
	}
	return p, nil
}

func (s sizing) with(sizes []string, n int) sizing {
	all := sizing{}
	for _, size := range sizes {
		all[size] = n
	}
	maps.Copy(all, s)
	return all
}

func alike(p, q *rankprofile.Profile) bool {
	return p.String() == q.String() && slices.EqualFunc(p.Constants, q.Constants, func(a, b rankprofile.Constant) bool {
		return slices.Equal(a.Cells.Values, b.Cells.Values)
	})
}

func (e exporter) openSizes() (open []string, err error) {
	for _, port := range e.g.Inputs {
		t := port.Value.Type()
		switch {
		case port.Default != nil:
			continue
		case t.Unranked || t.DType == dtype.Invalid:
			return nil, fault.New(fault.Shape, "the element type and the rank of input %q must be given", port.Name)
		case t.DType == dtype.String:
			return nil, unsupported("input %q holds strings", port.Name)
		case t.DType.IsComplex():
			return nil, unsupported("input %q holds complex numbers", port.Name)
		case slices.Contains(t.Shape, 0):
			return nil, unsupported("input %q is %s, with a size 0", port.Name, e.g.Format(t))
		}
		for axis, n := range t.Shape {
			if size := e.describe(port, axis); n < 0 && !slices.Contains(open, size) {
				open = append(open, size)
			}
		}
	}
	return open, nil
}

// forced returns the one number above 1 that an open size can be, if the graph
// lines it up with a bound size.
func (e exporter) forced(open []string, size string) (int, bool) {
	works := func(n int) bool {
		if n < 2 {
			return false
		}
		trace := graph.Plan(graph.Target{Loops: graph.UnrollAll})
		defer trace.Close()
		_, _, err := e.expand(trace, sizing{size: n}.with(open, 1))
		return err == nil
	}
	if works(probes[0]) && works(probes[0]+1) {
		return 0, false
	}
	var bound []int
	for _, port := range e.g.Inputs {
		bound = append(bound, port.Value.Shape()...)
	}
	for _, v := range e.g.Constants {
		bound = append(bound, v.Shape()...)
	}
	slices.Sort(bound)
	for _, n := range slices.Compact(bound) {
		if works(n) {
			return n, !works(n-1) && !works(n+1) && !works(2*n)
		}
	}
	return 0, false
}

// expand replays the graph in a planning trace, which leaves only primitives.
func (e exporter) expand(trace *graph.Trace, sizes sizing) (in, out []*graph.Value, err error) {
	for _, port := range e.g.Inputs {
		if port.Default != nil {
			in = append(in, port.Default)
			continue
		}
		t := port.Value.Type()
		t.Shape = slices.Clone(t.Shape)
		for axis, n := range t.Shape {
			if n < 0 {
				t.Shape[axis] = sizes[e.describe(port, axis)]
			}
		}
		in = append(in, trace.Placeholder(t))
	}
	slots := e.g.Start(in)
	e.g.DeferConstants(slots)
	for i := range e.g.Steps {
		step := &e.g.Steps[i]
		trace.Expanding(step.Node)
		err := cmp.Or(e.ctx.Err(), step.Apply(&graph.Env{Context: e.ctx}, slots))
		if graph.NeedsData(err) {
			err = blame(step.Node, unsupported("its shape or its course depends on the values of inputs"))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return in, e.g.Collect(slots), nil
}
