package compile

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/array"
	"github.com/weft/weft/internal/cpu"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// blockwise is the [device.Runner] of a chain.
type blockwise struct {
	host    *cpu.Device
	counts  []int // The blocks along each axis that is cut.
	blocks  int
	cost    int // Of one block, in nanoseconds.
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
}

func (c *chain) prepare(d device.Device, buffers []*buffer) (device.Runner, error) {
	r := &blockwise{host: d.(*cpu.Device), blocks: c.blocks()}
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
	for i, s := range c.steps {
		var l link
		task := atCursors(c.blockOf(i, c.block))
		r.cost += cpu.Estimate(task)
		var err error
		if l.whole, err = serial.Prepare(task); err != nil {
			return nil, err
		}
		l.last = l.whole
		if rest := c.axes[c.cut].size % c.block; rest > 0 {
			if l.last, err = serial.Prepare(atCursors(c.blockOf(i, rest))); err != nil {
				return nil, err
			}
		}
		for j, a := range c.blockOf(i, c.block).Operands {
			buf := s.buffers[j]
			l.operands = append(l.operands, cursor{slices.Index(buffers, buf), offsets[buf] + a.Offset*a.DType.Size(), c.stepsOf(i, j)})
		}
		r.links = append(r.links, l)
	}
	return r, nil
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

// bench is the memory of one thread that runs blocks.
type bench struct {
	arena
	args     [kernel.MaxOperands]array.Storage
	position []int
}

var benches = sync.Pool{New: func() any { return new(bench) }}

func (r *blockwise) Run(ctx context.Context, data []array.Storage) error {
	return r.host.Executor(ctx).For(r.blocks, r.cost, func(lo, hi int) error {
		b := benches.Get().(*bench)
		err := b.reserve(r.host, r.scratch)
		for block := lo; block < hi && err == nil; block++ {
			err = r.runBlock(ctx, b, data, block)
		}
		clear(b.args[:])
		benches.Put(b)
		return err
	})
}

func (r *blockwise) runBlock(ctx context.Context, b *bench, data []array.Storage, block int) error {
	b.position = append(b.position[:0], r.counts...)
	for k := len(r.counts) - 1; k >= 0; k-- {
		b.position[k], block = block%r.counts[k], block/r.counts[k]
	}
	cut := len(r.counts) - 1
	for i := range r.links {
		l := &r.links[i]
		for j, c := range l.operands {
			if c.entry < 0 {
				b.args[j].Ptr = unsafe.Add(b.base, c.offset)
				continue
			}
			offset := c.offset
			for k, step := range c.steps {
				offset += b.position[k] * step
			}
			b.args[j].Ptr = unsafe.Add(data[c.entry].Ptr, offset)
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
