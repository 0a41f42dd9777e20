package compile

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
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
	w := body.open(b.shared)
	defer body.close(b.shared, w)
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
type loop nested

// walker is an entry of a body's table that moves along the first axis of an operand.
type walker struct {
	entry, stride int
	start         unsafe.Pointer
}

func (l loop) Run(ctx context.Context, data []array.Storage) error {
	n, body := nested(l), l.plans[0]
	w := body.open(l.shared)
	defer body.close(l.shared, w)
	if err := n.enter(body, w); err != nil {
		return err
	}
	inputs := l.carried + len(data) - l.written
	current, next := w.table[:l.carried], w.table[inputs:][:l.carried]
	copy(current, data[1:])
	copy(next, data[1+l.carried:])
	for i := l.written; i < len(data); i++ {
		w.table[l.carried+i-l.written] = n.at(data, i)
	}
	var room [8]walker
	walkers, steps := l.appendWalkers(room[:0], data, inputs)
	for i := 0; i < steps || l.kind == graph.While && holds(current[0]); i++ {
		position := i
		if l.reverse {
			position = steps - 1 - i
		}
		for _, x := range walkers {
			w.table[x.entry].Ptr = unsafe.Add(x.start, position*x.stride)
		}
		if err := cmp.Or(body.execute(ctx, l.device, w, nil), ctx.Err()); err != nil {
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

// appendWalkers appends those of the stacks and of the sliced operands, and returns
// them with the number of steps, which is 0 for a While.
func (l loop) appendWalkers(walkers []walker, data []array.Storage, inputs int) (_ []walker, steps int) {
	stacks := 1 + 2*l.carried
	for i := stacks; i < l.written+l.sliced; i++ {
		entry := inputs + l.carried + i - stacks
		if i >= l.written {
			entry = l.carried + i - l.written
		}
		a := &l.operands[i]
		steps = a.Shape[0]
		if a.Size() > 0 {
			walkers = append(walkers, walker{entry, a.Strides[0] * a.DType.Size(), nested(l).at(data, i).Ptr})
		} else {
			walkers = append(walkers, walker{entry, 0, data[i].Ptr})
		}
	}
	return walkers, steps
}
