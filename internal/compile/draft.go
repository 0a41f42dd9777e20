package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/weights"
)

// draft is the steps that compute some outputs, before the device has prepared them
// and before their buffers have memory.
type draft struct {
	inputs  []*buffer
	outputs []result
	steps   []*step
}

// result is an output of a draft.
type result struct {
	buffer  *buffer
	layout  shape.Layout
	origin  *graph.Node
	complex bool // The buffer holds its pairs.
}

// role says where a buffer's memory comes from.
type role uint8

const (
	temporary role = iota
	input
	output
	fixed
	positions // It has none: each element is its own offset.
)

// buffer is a block of memory in a plan.
type buffer struct {
	role    role
	dtype   dtype.Type
	size    int  // In elements, unless it is fixed or positions.
	index   int  // Of an input or an output.
	product bool // A matrix product or a convolution fills it.

	// A fixed buffer is a constant of the store, or else a short literal.
	constant *weights.Constant
	literal  array.Array

	// gift is what may be done with an input, or the room that an output has.
	gift
	heir   int     // The one output that may take over a donated input, or anyOutput.
	within *buffer // The donated input whose memory this one is, or nil.
}

// step is a task whose operands have buffers in place of storage, or a chain of such.
// It writes its first buffer. A loop or a branch writes several, and its first is empty.
type step struct {
	task    *device.Task
	buffers []*buffer
	origins []*graph.Node

	packed  bool        // Operand 2 is a constant, which the device takes as weights with any scales.
	routine *graph.Call // The op and the arguments behind a Routine.
	control *control
	chain   *chain

	leadsPair bool // It may run at the same time as the next step.

	late   bool          // Its sizes differ from run to run.
	runner device.Runner // Set if it has been prepared ahead of assembly.
}

// packs reports whether the device takes operand j as weights.
func (s *step) packs(j int) bool { return s.packed && slices.Contains(s.task.Packable(), j) }

// writes returns the buffers that the step may write to.
func (s *step) writes() []*buffer {
	switch {
	case s.chain != nil:
		return slices.DeleteFunc(slices.Clone(s.buffers), func(buf *buffer) bool { return s.chain.writer(buf) < 0 })
	case s.control != nil:
		return s.buffers[:s.control.written]
	default:
		return s.buffers[:1]
	}
}

// chained returns the draft with runs of steps as chains, where that saves traffic to memory.
func (d *draft) chained(on device.Device) *draft {
	with := *d
	if fuser, ok := on.(device.RowFuser); ok {
		with.steps = fuseRows(fuser, d.steps)
	} else if _, ok := on.(device.Host); ok {
		with.steps = formChains(d.steps, func(*step) bool { return true })
	}
	return &with
}
