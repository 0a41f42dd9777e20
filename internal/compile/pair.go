package compile

import (
	"context"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// A scan with a small body leaves all threads but one idle. Two that do not depend on each
// other, such as the directions of a recurrent layer, run as a pair, each on one thread.

// maxPairedBody is the most nanoseconds for one step of a paired scan. More are better shared by all threads.
const maxPairedBody = 50_000

// pairScans moves each small scan that can wait for a later one to just before it, and marks both.
func pairScans(steps []*step) {
	waiting := -1
	for i, s := range steps {
		if waiting >= 0 && (steps[waiting].writesFor(s) || s.writesFor(steps[waiting])) {
			waiting = -1
		}
		switch {
		case !s.isSmallScan():
		case waiting < 0:
			waiting = i
		default:
			first := steps[waiting]
			copy(steps[waiting:], steps[waiting+1:i])
			steps[i-1], waiting = first, -1
			first.leadsPair, first.control.paired, s.control.paired = true, true, true
		}
	}
}

// writesFor reports whether the step writes to a buffer that another one uses.
func (s *step) writesFor(other *step) bool {
	return slices.ContainsFunc(s.writes(), func(buf *buffer) bool { return slices.Contains(other.buffers, buf) })
}

func (s *step) isSmallScan() bool {
	// Strings are allocated and released from step to step.
	return s.control != nil && s.control.kind == graph.Scan && s.control.bodyTime() <= maxPairedBody &&
		!slices.ContainsFunc(s.buffers, func(buf *buffer) bool { return buf.dtype == dtype.String })
}

// bodyTime estimates the nanoseconds of one step of a loop.
func (c *control) bodyTime() (total float64) {
	const perTask = 100
	for _, s := range c.bodies[0].steps {
		switch s.task.Kind {
		case device.Map, device.Reduce, device.MatMul:
			total += perTask + float64(s.task.Estimate())
		case device.Gather, device.Scatter:
			total += perTask + float64(s.task.Operands[1].Size())
		default:
			return math.Inf(1) // It may take any time.
		}
	}
	return total
}

// pairTime estimates the nanoseconds of the first scan of a pair, and is 0 for any other step.
func (s *step) pairTime() int {
	if !s.leadsPair {
		return 0
	}
	_, steps := s.control.walks(s.task.Operands)
	return int(min(1+float64(steps)*s.control.bodyTime(), math.MaxInt32))
}

// runPair runs step i and the one after it. Neither has separate temporaries, and each watches the context.
func (p *plan) runPair(ctx context.Context, host device.Host, w *workspace, i int) error {
	args := [...][]array.Storage{slices.Clone(w.gather(p.steps[i].entries)), w.gather(p.steps[i+1].entries)}
	return host.Executor(ctx).For(len(args), p.steps[i].pairTime, func(lo, hi int) error {
		for j := lo; j < hi; j++ {
			if err := p.runners[i+j].Run(ctx, args[j]); err != nil {
				return p.steps[i+j].blame(err)
			}
		}
		return nil
	})
}
