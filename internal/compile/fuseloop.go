package compile

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// fuse returns a loop as one kernel for many steps, or nil if the device has none for it.
func (c *control) fuse(a *assembler) (device.FusedLoop, error) {
	fuser, ok := a.device.(device.LoopFuser)
	if !ok || c.kind == graph.Cond {
		return nil, nil
	}
	// The buffers that have memory come first: the inputs, and then the stacks.
	body := c.bodies[0]
	l := &device.Loop{While: c.kind == graph.While}
	numbers := map[*buffer]int{}
	add := func(buf *buffer, as device.LoopBuffer) int {
		number, seen := numbers[buf]
		if !seen {
			number, as.DType = len(l.Buffers), buf.dtype
			numbers[buf], l.Buffers = number, append(l.Buffers, as)
		}
		return number
	}
	for i, buf := range body.inputs {
		switch {
		case i < c.carried:
			add(buf, device.LoopBuffer{Role: device.Carried, Size: body.outputs[i].layout.Size()})
		case i < c.carried+c.sliced:
			add(buf, device.LoopBuffer{Role: device.Sliced})
		default:
			add(buf, device.LoopBuffer{Role: device.Fixed})
		}
	}
	for _, out := range body.outputs[c.carried:] {
		add(out.buffer, device.LoopBuffer{Role: device.Stacked, Size: out.layout.Size()})
	}
	for i, out := range body.outputs[:c.carried] {
		next := add(out.buffer.home(), device.LoopBuffer{})
		l.Buffers[i].Next = next
	}
	for _, s := range body.steps {
		stage := device.Stage{Task: s.task}
		for _, buf := range s.buffers {
			stage.Buffers = append(stage.Buffers, add(buf, a.innerBuffer(buf)))
		}
		l.Stages = append(l.Stages, stage)
	}
	return fuser.FuseLoop(l)
}

// innerBuffer describes a buffer of a body that the loop's runner has no memory for.
func (a *assembler) innerBuffer(buf *buffer) device.LoopBuffer {
	if buf.role != fixed {
		return device.LoopBuffer{Role: device.Local}
	}
	return device.LoopBuffer{Role: device.Known, Data: func() (array.Storage, error) {
		if buf.constant == nil {
			return address(buf.literal), nil
		}
		return a.folder.Storage(buf.constant, a.device)
	}}
}
