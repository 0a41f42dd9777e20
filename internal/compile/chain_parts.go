package compile

import (
	"slices"

	"github.com/weft/weft/internal/device"
)

// A concatenation, a padding or an update fills its buffer in parts, one step for each.
// A chain can hold them all, and then what reads the buffer too.

// writersOf counts the steps that write to each buffer.
func writersOf(steps []*step) map[*buffer]int {
	count := map[*buffer]int{}
	for _, s := range steps {
		for _, buf := range s.writes() {
			count[buf]++
		}
	}
	return count
}

// parts returns how many of the chain's steps write to a buffer.
func (c *chain) parts(buf *buffer) (n int) {
	for _, s := range c.steps {
		if s.buffers[0] == buf {
			n++
		}
	}
	return n
}

// takesPart reports whether a step writes to a buffer that, like the chain so far, it only maps into.
func (c *chain) takesPart(s *step) bool {
	out := s.buffers[0]
	differs := func(s *step) bool {
		return s.buffers[0] == out && s.task.Kind != device.Map || slices.Contains(s.buffers[1:], out)
	}
	return !differs(s) && !slices.ContainsFunc(c.steps, differs)
}

// onlyFills reports whether all steps write to one buffer.
func (c *chain) onlyFills() bool { return c.parts(c.steps[0].buffers[0]) == len(c.steps) }

// interleaves reports whether the parts of that buffer make up short rows. A cache line
// then comes from memory once for all of them.
func (c *chain) interleaves() bool {
	const longest = 512 // In bytes.
	last, inner := len(c.steps)-1, c.axes[len(c.axes)-1]
	written := c.steps[last].task.Operands[0]
	row := written.Strides[inner.at[last]]
	return written.Offset < row && row*written.DType.Size() <= longest
}
