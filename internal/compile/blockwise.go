package compile

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// blockwise is the [device.Runner] of a chain.
type blockwise struct {
	host    device.Host
	counts  []int // The blocks along each axis that is cut.
	blocks  int
	ragged  bool // The last block along the cut axis is shorter.
	cost    int  // Of one block, in nanoseconds.
	scratch int
	links   []link
}

// link is one step of a chain.
type link struct {
	whole, last device.Runner // For a whole block, and for the last along the cut axis.
	operands    []cursor
}

// cursor finds an operand's memory for a block.
type cursor struct {
	entry  int   // Among the chain's buffers, or -1 for the scratch memory.
	offset int   // The bytes from there to the operand's first element.
	steps  []int // The bytes from one block to the next along each axis.
	counts bool  // The operand is positions, so its offset is passed as a number.
	ahead  bool  // It points into the next whole block, if there is one.
}

func (c *chain) prepare(d device.Device, buffers []*buffer) (device.Runner, error) {
	r := &blockwise{host: d.(device.Host), blocks: c.blocks(), ragged: c.axes[c.cut].size%c.block > 0}
	sizes := map[*buffer]int{}
	for buf := range c.private {
		sizes[buf] = buf.size * buf.dtype.Size()
	}
	for i, axis := range c.axes[:c.cut+1] {
		r.counts = append(r.counts, (axis.size+c.lengthOn(i)-1)/c.lengthOn(i))
		for buf := range sizes {
			sizes[buf] = sizes[buf] / axis.size * c.lengthOn(i)
		}
	}
	var offsets map[*buffer]int
	offsets, r.scratch = place(c.steps, sizes)
	serial := r.host.Serial()
	busiest, wanted := c.prefetches()
	for i, s := range c.steps {
		var l link
		var uses []use
		for j := range s.buffers {
			uses = append(uses, use{i, j})
		}
		if i == busiest {
			uses = append(uses, wanted...)
		}
		task := c.taskOf(i, uses, c.block)
		r.cost += task.Estimate()
		var err error
		if l.whole, err = serial.Prepare(task); err != nil {
			return nil, err
		}
		l.last = l.whole
		if r.ragged {
			if l.last, err = serial.Prepare(c.taskOf(i, uses, c.axes[c.cut].size%c.block)); err != nil {
				return nil, err
			}
		}
		for j, u := range uses {
			buf, a := c.steps[u.step].buffers[u.operand], c.blockOf(u.step, c.block).Operands[u.operand]
			l.operands = append(l.operands, cursor{
				entry: slices.Index(buffers, buf), offset: offsets[buf] + a.Offset*a.DType.Size(),
				counts: buf.role == positions, steps: c.stepsOf(u.step, u.operand),
				ahead: j >= len(s.buffers) && u.step <= i,
			})
		}
		r.links = append(r.links, l)
	}
	return r, nil
}

// use is an operand of one of a chain's steps.
type use struct{ step, operand int }

// prefetches returns the elementwise step with the most arithmetic, and the large
// memory that the other steps wait for, which that one can fetch as it computes.
func (c *chain) prefetches() (busiest int, wanted []use) {
	work := func(s *step) int {
		if s.task.Kind != device.Map {
			return 0
		}
		return s.task.Estimate()
	}
	host := slices.MaxFunc(c.steps, func(a, b *step) int { return work(a) - work(b) })
	busiest = slices.Index(c.steps, host)
	if work(host) == 0 || c.largest < worthPrefetching || c.parts(host.buffers[0]) > 1 {
		return busiest, nil
	}
	out := host.task.Operands[0]
	var taken []*buffer
	for i, s := range c.steps {
		aligned := !slices.ContainsFunc(c.axes, func(a sharedAxis) bool { return a.at[i] != a.at[busiest] })
		for j, a := range s.task.Operands {
			buf := s.buffers[j]
			if i != busiest && aligned && s.task.Kind != device.MatMul &&
				!c.private[buf] && buf.role != positions && !slices.Contains(taken, buf) &&
				slices.Equal(a.Shape, out.Shape) && slices.Equal(a.Strides, out.Strides) &&
				len(host.buffers)+len(wanted) < kernel.MaxStreams {
				wanted, taken = append(wanted, use{i, j}), append(taken, buf)
			}
		}
	}
	return busiest, wanted
}

// worthPrefetching is the size of a buffer that is unlikely to be in a core's own caches.
const worthPrefetching = 1 << 20

// taskOf returns step i's task for a block. Uses beyond its own operands become
// inputs that its program ignores, which a kernel prefetches.
func (c *chain) taskOf(i int, uses []use, length int) *device.Task {
	task := c.blockOf(i, length)
	if extra := uses[len(task.Operands):]; len(extra) > 0 {
		var b kernel.Builder
		var inputs []kernel.Value
		for _, u := range extra {
			task.Operands = append(task.Operands, c.blockOf(u.step, length).Operands[u.operand])
		}
		for i, a := range task.Operands[1:] {
			if i < len(task.Program.Inputs) {
				inputs = append(inputs, b.InputOf(task.Program, i))
			} else {
				inputs = append(inputs, b.Input(a.DType))
			}
		}
		task.Program = b.Finish(b.Inline(task.Program, inputs, nil), task.Program.Output)
	}
	return atCursors(task)
}

// atCursors leaves the offsets of a block's operands to their cursors. A cursor that
// stepped backwards from the start of a buffer would be a pointer that crashes the collector.
func atCursors(block *device.Task) *device.Task {
	for j := range block.Operands {
		block.Operands[j].Offset = 0
	}
	return block
}

// blockOf returns step i's task for the first block, with length positions on the cut axis.
func (c *chain) blockOf(i, length int) *device.Task {
	s := c.steps[i]
	task := *s.task
	task.Operands = slices.Clone(task.Operands)
	for j := range task.Operands {
		l := &task.Operands[j].Layout
		for k, axis := range c.axes[:c.cut+1] {
			if s.follows(j, axis.at[i]) {
				*l = l.Narrow(axis.at[i], 0, min(c.lengthOn(k), length))
			}
		}
		if c.private[s.buffers[j]] {
			*l = c.shrink(s.buffers[j], *l)
		}
	}
	return &task
}

func (c *chain) stepsOf(i, operand int) []int {
	s := c.steps[i]
	a := s.task.Operands[operand]
	steps := make([]int, c.cut+1)
	for k, axis := range c.axes[:c.cut+1] {
		if s.follows(operand, axis.at[i]) {
			steps[k] = a.Strides[axis.at[i]] * c.lengthOn(k) * a.DType.Size()
		}
	}
	return steps
}

// blockScratch is the memory of one thread that runs blocks.
type blockScratch struct {
	arena
	args           [kernel.MaxOperands]array.Storage
	firsts         [kernel.MaxOperands]int64 // Of the operands that are positions.
	position, next []int
}

var blockScratches = sync.Pool{New: func() any { return new(blockScratch) }}

func (r *blockwise) Run(ctx context.Context, data []array.Storage) error {
	return r.host.Executor(ctx).For(r.blocks, r.cost, func(lo, hi int) error {
		b := blockScratches.Get().(*blockScratch)
		err := b.reserve(r.host, r.scratch)
		for block := lo; block < hi && err == nil; block++ {
			err = r.runBlock(ctx, b, data, block)
		}
		clear(b.args[:])
		blockScratches.Put(b)
		return err
	})
}

// locate returns a block's position along each axis, in the given buffer.
func (r *blockwise) locate(position []int, block int) []int {
	position = append(position[:0], r.counts...)
	for k, count := range slices.Backward(r.counts) {
		position[k], block = block%count, block/count
	}
	return position
}

func (r *blockwise) runBlock(ctx context.Context, b *blockScratch, data []array.Storage, block int) error {
	cut := len(r.counts) - 1
	b.position, b.next = r.locate(b.position, block), r.locate(b.next, min(block+1, r.blocks-1))
	if r.ragged && b.next[cut] == r.counts[cut]-1 {
		copy(b.next, b.position)
	}
	for i := range r.links {
		l := &r.links[i]
		for j, c := range l.operands {
			if c.entry < 0 {
				b.args[j].Ptr = unsafe.Add(b.base, c.offset)
				continue
			}
			offset, position := c.offset, b.position
			if c.ahead {
				position = b.next
			}
			for k, step := range c.steps {
				offset += position[k] * step
			}
			if c.counts {
				b.firsts[j] = int64(offset / dtype.Int64.Size())
				b.args[j].Ptr = unsafe.Pointer(&b.firsts[j])
			} else {
				b.args[j].Ptr = unsafe.Add(data[c.entry].Ptr, offset)
			}
		}
		runner := l.whole
		if b.position[cut] == r.counts[cut]-1 {
			runner = l.last
		}
		if err := runner.Run(ctx, b.args[:len(l.operands)]); err != nil {
			return err
		}
	}
	return nil
}
