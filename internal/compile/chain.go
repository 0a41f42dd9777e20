package compile

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

const (
	// blockBytes is the size that a chain aims at for a block of its largest
	// intermediate, and maxBlockBytes the size beyond which no time is gained.
	blockBytes    = 48 << 10
	maxBlockBytes = 2 << 20
	// worthChaining is the least intermediate that is cut into blocks.
	worthChaining = 2 * blockBytes
	// productRows is the fewest rows for which packing a product's right operand pays.
	productRows = 96
	// minBlocks is the fewest blocks that are worth having, and minStrips the fewest
	// that are worth having for the memory alone, given that each thread holds one.
	minBlocks, minStrips = 4, 8
	// lookahead is how many unrelated steps may come between two of a chain.
	lookahead = 8
)

// chain is steps that feed one another and share some axes that none of them
// folds. It runs all its steps on one block of those axes before the next block,
// so what passes between them stays in one core's cache and is never stored
// whole. This one mechanism makes a softmax or a normalisation a single pass over
// memory, and attention a loop that holds only a strip of its scores.
type chain struct {
	steps   []*step
	axes    []sharedAxis // Outermost first.
	largest int          // The bytes of the largest buffer that passes between steps.

	// A block has one position on the axes before cut, block positions on that
	// one, and all on those after it.
	cut, block int
	private    map[*buffer]bool // The buffers that no other step needs.

	fused func() (device.Runner, error) // Set if the device runs the chain as one kernel.
}

type sharedAxis struct {
	size int
	at   []int // Its position among the axes of each step.
}

// formChains replaces runs of eligible steps with chains, where that saves traffic to memory.
func formChains(steps []*step, eligible func(*step) bool) []*step {
	reads, writers := readers(steps), writersOf(steps)
	var result []*step
	for i := 0; i < len(steps); i++ {
		var c *chain
		if eligible(steps[i]) {
			c = startChain(steps[i])
		}
		var skipped []*step
		for j := i + 1; c != nil && j < len(steps) && len(skipped) <= lookahead; j++ {
			if !c.precedes(steps[j]) {
				skipped = append(skipped, steps[j])
				continue
			}
			if !eligible(steps[j]) || !c.worthSkipping(skipped, steps[j]) || !c.join(steps[j], writers) {
				break
			}
			result, skipped, i = append(result, skipped...), nil, j
		}
		switch {
		case c == nil:
			result = append(result, steps[i])
		case len(c.steps) == 1 || c.onlyFills() && !c.interleaves():
			result = append(result, c.steps...)
		default:
			result = append(result, c.step(reads))
		}
	}
	return result
}

// freeAxes returns the axes along which a step's work can be cut, or nil if it
// cannot be part of a chain.
func (s *step) freeAxes() []int {
	out := s.task.Operands[0]
	switch kind := s.task.Kind; {
	case slices.ContainsFunc(s.buffers, func(buf *buffer) bool { return buf.dtype == dtype.String }):
		return nil
	case kind != device.Map && kind != device.Reduce && (kind != device.MatMul || s.packed):
		return nil
	}
	return slices.DeleteFunc(out.Order(), func(axis int) bool {
		return out.Shape[axis] < 2 || s.task.Kind == device.MatMul && axis == len(out.Shape)-1
	})
}

// follows reports whether operand i of the step has the output's axis.
func (s *step) follows(i, axis int) bool {
	return s.task.Kind != device.MatMul || i != 2 || axis < len(s.task.Operands[0].Shape)-2
}

// repacks reports whether the step is a product whose right operand outweighs
// the given buffer, so that cutting the product would cost more than it saves.
func (s *step) repacks(buf *buffer) bool {
	return s.task.Kind == device.MatMul && s.task.Operands[2].Compact().Size() > buf.size
}

func startChain(s *step) *chain {
	c := &chain{steps: []*step{s}}
	for _, axis := range s.freeAxes() {
		c.axes = append(c.axes, sharedAxis{s.task.Operands[0].Shape[axis], []int{axis}})
	}
	if c.axes == nil {
		return nil
	}
	return c
}

func (c *chain) writer(buf *buffer) int {
	return slices.IndexFunc(c.steps, func(s *step) bool { return s.buffers[0] == buf })
}

func (c *chain) feeds(s *step) bool {
	return slices.ContainsFunc(s.buffers, func(buf *buffer) bool { return c.writer(buf) >= 0 })
}

// uses reports whether a step of the chain reads or writes a buffer.
func (c *chain) uses(buf *buffer) bool {
	return slices.ContainsFunc(c.steps, func(s *step) bool { return slices.Contains(s.buffers, buf) })
}

// precedes reports whether a later step must stay after the chain: because it uses
// what the chain writes, or overwrites what the chain reads.
func (c *chain) precedes(s *step) bool {
	return c.feeds(s) || slices.ContainsFunc(s.writes(), c.uses)
}

// worthSkipping reports whether to run some steps ahead of the chain so that s can
// join it. They then form no chain of their own, and store all that they make.
func (c *chain) worthSkipping(skipped []*step, s *step) bool {
	saved := maxBlockBytes
	for _, buf := range s.buffers {
		if c.writer(buf) >= 0 {
			saved = max(saved, buf.bytes())
		}
	}
	return !slices.ContainsFunc(skipped, func(other *step) bool { return other.buffers[0].bytes() > saved })
}

func (buf *buffer) bytes() int { return buf.size * buf.dtype.Size() }

// join adds a step to the chain, if they share axes that give good blocks. writers counts
// the steps of the plan that write to each buffer.
func (c *chain) join(s *step, writers map[*buffer]int) bool {
	free := s.freeAxes()
	if free == nil || c.uses(s.buffers[0]) && !c.takesPart(s) {
		return false
	}
	worthCutting, passed := false, 0
	for i, buf := range s.buffers {
		if w := c.writer(buf); w >= 0 {
			whole := c.steps[w].task.Operands[0].Size() == buf.size
			complete := whole || s.task.Kind != device.MatMul && c.parts(buf) == writers[buf]
			if i > 0 && !complete || c.steps[w].repacks(buf) {
				return false
			}
			worthCutting = worthCutting || !s.repacks(buf)
			// A reduction's small result is not worth keeping close, but its input is.
			passed = max(passed, buf.bytes(), c.steps[w].foldedBytes(), s.foldedBytes())
		}
	}
	longer := chain{steps: append(slices.Clip(c.steps), s), axes: c.axesWith(s, free), largest: max(c.largest, passed)}
	if !worthCutting || !longer.cutBlocks() {
		return false
	}
	// With fewer axes the blocks are larger. A step that makes far more than it reads
	// had better start a chain of its own, and one that reads little had better wait.
	made := s.buffers[0].bytes()
	expands := made > longer.largest && len(longer.axes) < len(free)
	trails := passed < longer.largest && len(longer.axes) < len(c.axes)
	if (expands || trails) && max(made, longer.largest)/longer.blocks() > maxBlockBytes {
		return false
	}
	*c = longer
	return true
}

// axesWith returns the shared axes that go on among the free axes of one more step.
func (c *chain) axesWith(s *step, free []int) (axes []sharedAxis) {
	for _, shared := range c.axes {
		if w := c.writer(s.buffers[0]); w >= 0 && !c.continues(shared, c.steps[w], shared.at[w]) {
			continue // The first part of the buffer starts elsewhere on the axis.
		}
		i := slices.IndexFunc(free, func(axis int) bool { return c.continues(shared, s, axis) })
		if i >= 0 {
			axes = append(axes, sharedAxis{shared.size, append(slices.Clip(shared.at), free[i])})
		}
	}
	return axes
}

// foldedBytes returns the size of the largest memory that a reduction reads, or 0.
func (s *step) foldedBytes() (bytes int) {
	for i, a := range s.task.Operands {
		if s.task.Kind == device.Reduce && s.buffers[i].role != positions {
			bytes = max(bytes, a.Compact().Size()*a.DType.Size())
		}
	}
	return bytes
}

// continues reports whether an axis of s is a shared axis: whether at each
// position on it, s reads only what the chain wrote at that position.
func (c *chain) continues(shared sharedAxis, s *step, axis int) bool {
	if s.task.Operands[0].Shape[axis] != shared.size {
		return false
	}
	for i, buf := range s.buffers {
		w := c.writer(buf)
		if w < 0 {
			continue
		}
		read, stride := s.task.Operands[i].Layout, c.steps[w].task.Operands[0].Strides[shared.at[w]]
		if !s.follows(i, axis) || stride <= 0 || read.Strides[axis] != stride {
			return false
		}
		period := stride * shared.size
		reach := read.Offset % period
		for other, n := range read.Shape {
			if step := read.Strides[other]; other != axis && n > 1 && step%period != 0 {
				reach += (n - 1) * step
				if step < 0 {
					return false
				}
			}
		}
		if reach >= stride {
			return false
		}
	}
	return true
}

// cutBlocks chooses the blocks, and reports whether they are worth having.
func (c *chain) cutBlocks() bool {
	if len(c.axes) == 0 || c.largest < worthChaining {
		return false
	}
	var fewest int
	bytes := c.largest
	for c.cut = 0; ; c.cut++ {
		bytes, fewest = bytes/c.axes[c.cut].size, c.fewestForProducts()
		if bytes <= blockBytes || fewest > 1 || c.cut == len(c.axes)-1 {
			break
		}
	}
	axis, least := c.axes[c.cut], fewest
	for i, s := range c.steps {
		// A cut through the middle of rows must leave them long enough to stream.
		for j, a := range s.task.Operands {
			large := a.Compact().Size()*a.DType.Size() >= c.largest/2
			if large && s.follows(j, axis.at[i]) && a.Strides[axis.at[i]] == 1 {
				least = max(least, 256)
			}
		}
	}
	blocks := max(1, axis.size/max(least, blockBytes/max(bytes, 1)))
	c.block = (axis.size + blocks - 1) / blocks
	if least >= productRows {
		c.block = min(axis.size, (c.block+7)/8*8)
	}
	// A strip of a product's rows is as small as it can be. However long the rows are,
	// it takes memory in proportion to them, and the whole would be quadratic.
	strips := fewest > 1 && c.blocks() >= minStrips
	return strips || c.block*bytes <= maxBlockBytes && c.blocks() >= minBlocks
}

// fewestForProducts returns the positions on the cut axis that give each product
// enough rows. Any axis along which the right operand stays the same counts as rows.
func (c *chain) fewestForProducts() int {
	fewest := 1
	for i, s := range c.steps {
		isRows := func(axis int) bool { return !s.follows(2, axis) || s.task.Operands[2].Strides[axis] == 0 }
		if s.task.Kind != device.MatMul || !isRows(c.axes[c.cut].at[i]) {
			continue
		}
		rows := 1
		for _, axis := range s.freeAxes() {
			isCut := slices.ContainsFunc(c.axes[:c.cut+1], func(a sharedAxis) bool { return a.at[i] == axis })
			if isRows(axis) && !isCut {
				rows *= s.task.Operands[0].Shape[axis]
			}
		}
		fewest = max(fewest, (productRows+rows-1)/rows)
	}
	return fewest
}

func (c *chain) blocks() int {
	n := (c.axes[c.cut].size + c.block - 1) / c.block
	for _, axis := range c.axes[:c.cut] {
		n *= axis.size
	}
	return n
}

// step returns the step that runs the chain. Its buffers are those that the
// chain has in common with the rest of the plan.
func (c *chain) step(reads map[*buffer]int) *step {
	inside := readers(c.steps)
	c.private = map[*buffer]bool{}
	whole := &step{chain: c, late: c.steps[0].late}
	for _, s := range c.steps {
		if out := s.buffers[0]; out.role == temporary && inside[out] > 0 && inside[out] == reads[out] {
			c.private[out] = true
		}
		for _, buf := range s.buffers {
			if !c.private[buf] && !slices.Contains(whole.buffers, buf) {
				whole.buffers = append(whole.buffers, buf)
			}
		}
		whole.origins = append(whole.origins, s.origins...)
	}
	return whole
}

// lengthOn returns the size of a whole block on shared axis i.
func (c *chain) lengthOn(i int) int {
	if i < c.cut {
		return 1
	}
	return c.block
}

// shrink returns a layout in a private buffer as it is in one block's scratch
// memory, from which the other positions on the cut axes are squeezed out.
func (c *chain) shrink(buf *buffer, l shape.Layout) shape.Layout {
	w := c.writer(buf)
	written := c.steps[w].task.Operands[0].Strides
	squeeze := func(distance int) int {
		shrunk := distance
		for i, axis := range c.axes[:c.cut+1] {
			if distance%(written[axis.at[w]]*axis.size) == 0 {
				shrunk = shrunk / axis.size * c.lengthOn(i)
			}
		}
		return shrunk
	}
	// The offset is taken apart between the cut axes, outermost first, and each part shrinks by itself.
	offset, rest := 0, l.Offset
	for _, axis := range slices.SortedFunc(slices.Values(c.axes[:c.cut+1]), func(a, b sharedAxis) int {
		return written[b.at[w]] - written[a.at[w]]
	}) {
		inside := rest % (written[axis.at[w]] * axis.size)
		offset, rest = offset+squeeze(rest-inside), inside
	}
	strides := make([]int, len(l.Strides))
	for i, stride := range l.Strides {
		strides[i] = squeeze(stride)
	}
	return shape.Layout{Shape: l.Shape, Strides: strides, Offset: offset + rest}
}
