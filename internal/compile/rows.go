package compile

import (
	"slices"

	"github.com/weft/weft/internal/device"
)

// maxStages bounds the steps that become one kernel.
const maxStages = 8

// fuseRows replaces runs of steps around a reduction with chains whose blocks are
// single rows, where the device has a kernel for that.
func fuseRows(fuser device.RowFuser, steps []*step) []*step {
	reads := readers(steps)
	var result []*step
	for len(steps) > 0 {
		next, taken := steps[0], 1
		if c := rowChain(steps); c != nil {
			whole := c.step(reads)
			if runner, err := fuser.FuseRows(c.rows(whole.buffers)); runner != nil || err != nil {
				c.fused = func() (device.Runner, error) { return runner, err }
				next, taken = whole, len(c.steps)
			}
		}
		result, steps = append(result, next), steps[taken:]
	}
	return result
}

func isReduction(s *step) bool { return s.task.Kind == device.Reduce }

// rowChain returns the chain at the start of the steps, or nil. The first
// reduction decides what a row is.
func rowChain(steps []*step) *chain {
	rowWise := func(s *step) bool { return isReduction(s) || s.task.Kind == device.Map }
	c := startChain(steps[0])
	if c == nil || !rowWise(steps[0]) {
		return nil
	}
	for _, s := range steps[1:min(len(steps), maxStages)] {
		partial := func(buf *buffer) bool {
			w := c.writer(buf)
			return w >= 0 && c.steps[w].task.Operands[0].Size() != buf.size
		}
		if !rowWise(s) || !c.feeds(s) || c.uses(s.buffers[0]) || slices.ContainsFunc(s.buffers, partial) {
			break
		}
		axes := c.axesWith(s, s.freeAxes())
		if axes == nil || len(axes) < len(c.axes) && slices.ContainsFunc(c.steps, isReduction) {
			break
		}
		c.steps, c.axes = append(c.steps, s), axes
	}
	if len(c.steps) == 1 || !slices.ContainsFunc(c.steps, isReduction) {
		return nil
	}
	c.cut, c.block = len(c.axes)-1, 1
	return c
}

// rows describes the chain to a device, given the buffers of its step.
func (c *chain) rows(buffers []*buffer) *device.Rows {
	r := &device.Rows{Buffers: len(buffers)}
	for _, axis := range c.axes {
		r.Shape = append(r.Shape, axis.size)
	}
	buffers = slices.Clone(buffers)
	for i, s := range c.steps {
		stage := device.Stage{Task: c.blockOf(i, 1)}
		for j, buf := range s.buffers {
			if !slices.Contains(buffers, buf) {
				buffers = append(buffers, buf)
			}
			strides := make([]int, len(c.axes))
			for k, axis := range c.axes {
				strides[k] = s.task.Operands[j].Strides[axis.at[i]]
			}
			stage.Buffers = append(stage.Buffers, slices.Index(buffers, buf))
			stage.Strides = append(stage.Strides, strides)
		}
		r.Stages = append(r.Stages, stage)
	}
	return r
}
