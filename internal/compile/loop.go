package compile

import (
	"context"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/parallel"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// nested is what the runner of a loop or a branch has. It runs only on the host,
// where it can point a body at other memory for each step.
type nested struct {
	shared *Shared
	device device.Device
	*control
	operands []array.Array
}

// at returns the storage of an operand of the step, as a body takes it.
func (n nested) at(data []array.Storage, operand int) array.Storage {
	a := &n.operands[operand]
	return array.Storage{Ptr: unsafe.Add(data[operand].Ptr, a.Offset*a.DType.Size())}
}

// enter gives a body the memory for its temporaries.
func (n nested) enter(body *plan, w *workspace) error {
	err := w.reserve(n.device, body.arenaSize)
	if err == nil {
		w.bind(body.inArena)
	}
	return err
}

func holds(s array.Storage) bool { return *(*bool)(s.Ptr) }

// branch is the [device.Runner] of a Cond.
type branch nested

func (b branch) Run(ctx context.Context, data []array.Storage) error {
	n, body := nested(b), b.plans[1]
	if holds(n.at(data, b.written)) {
		body = b.plans[0]
	}
	w := body.open(&b.shared.bodySpaces)
	defer body.close(&b.shared.bodySpaces, w)
	inputs := len(data) - b.written - 1
	for i := range inputs {
		w.table[i] = n.at(data, b.written+1+i)
	}
	copy(w.table[inputs:], data[1:b.written])
	if err := n.enter(body, w); err != nil {
		return err
	}
	return body.execute(ctx, b.device, w, nil)
}

// loop is the [device.Runner] of a Scan or a While. A carried value alternates
// between its buffer and its spare, unless the body updates it in place.
type loop struct {
	nested
	walks []device.Walk
	steps int
}

// walker is an entry of a body's table that moves along the first axis of an operand.
type walker struct {
	entry, stride int
	start         unsafe.Pointer
}

func (l *loop) Run(ctx context.Context, data []array.Storage) error {
	body := l.plans[0]
	w := body.open(&l.shared.bodySpaces)
	defer body.close(&l.shared.bodySpaces, w)
	if err := l.enter(body, w); err != nil {
		return err
	}
	inputs := l.carried + len(data) - l.written
	current, next := w.table[:l.carried], w.table[inputs:][:l.carried]
	copy(next, data[1+l.carried:])
	var room [8]walker
	walkers := room[:0]
	for entry, walk := range l.walks {
		if entry >= inputs {
			entry += l.carried // The stacks follow the carried outputs.
		}
		w.table[entry].Ptr = unsafe.Add(data[walk.Operand].Ptr, walk.Start)
		if walk.Stride != 0 {
			walkers = append(walkers, walker{entry, walk.Stride, w.table[entry].Ptr})
		}
	}
	for i := 0; i < l.steps || l.kind == graph.While && holds(current[0]); i++ {
		for _, x := range walkers {
			w.table[x.entry].Ptr = unsafe.Add(x.start, i*x.stride)
		}
		if l.kind == graph.While {
			parallel.Yield()
		}
		err := body.execute(ctx, l.device, w, nil)
		if len(body.steps) == 0 {
			err = ctx.Err() // Otherwise each of them has looked.
		}
		if err != nil {
			return err
		}
		for j := range current {
			if body.outputs[j].within < 0 {
				current[j], next[j] = next[j], current[j]
			}
		}
	}
	for j, last := range current {
		if to, from := l.operands[1+j], l.operands[1+j]; last != data[1+j] {
			to.Storage, from.Storage = data[1+j], last
			if err := l.device.Do(ctx, device.Copy(to, from)); err != nil {
				return err
			}
		}
	}
	return nil
}

// walks returns where the inputs and then the stacks of a loop's body lie in the
// operands of its step, and the number of steps, which is 0 for a While.
func (c *control) walks(operands []array.Array) (walks []device.Walk, steps int) {
	add := func(first, end int, moves bool) {
		for i := first; i < end; i++ {
			a, walk := &operands[i], device.Walk{Operand: i}
			if moves {
				steps = a.Shape[0]
			}
			if a.Size() > 0 {
				walk.Start = a.Offset * a.DType.Size()
			}
			if moves && a.Size() > 0 {
				walk.Stride = a.Strides[0] * a.DType.Size()
			}
			if c.reverse {
				walk.Start, walk.Stride = walk.Start+(steps-1)*walk.Stride, -walk.Stride
			}
			walks = append(walks, walk)
		}
	}
	add(1, 1+c.carried, false)
	add(c.written, c.written+c.sliced, true)
	add(c.written+c.sliced, len(operands), false)
	add(1+2*c.carried, c.written, true)
	return walks, steps
}
