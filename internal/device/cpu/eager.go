package cpu

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/cache"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// Planning a task takes longer than a small one runs, so the plans of eager ops are kept, by everything but
// the operands' offsets.

// Do implements [device.Device].
func (d *Device) Do(ctx context.Context, t *device.Task) error {
	switch {
	case t.Operands[0].Size() == 0:
		return nil
	case t.Kind == device.Map:
		return d.mapOnce(d.executor(ctx), t)
	}
	plan, kept := (*Device).plan, isWorthKeeping(t)
	if kept {
		plan = (*Device).keptPlan
	}
	s, err := plan(d, t)
	if err != nil {
		return err
	}
	data := make([]array.Storage, len(t.Operands))
	for i := range data {
		a := &t.Operands[i]
		data[i] = a.Storage
		if kept {
			data[i].Ptr = a.At(a.Offset)
		}
	}
	return s.run(d.executor(ctx), data)
}

// appendKey appends what the plan of a task depends on, unless it has a window, a coding or an indexed axis.
func appendKey(key []byte, t *device.Task) []byte {
	key = append(key, byte(t.Kind), byte(t.Fold))
	if t.Program != nil {
		key = binary.AppendUvarint(key, t.Program.Serial)
	}
	for i := range t.Operands {
		o := &t.Operands[i]
		key = append(key, byte(o.DType), byte(len(o.Shape)))
		for axis, n := range o.Shape {
			key = binary.AppendVarint(binary.AppendUvarint(key, uint64(n)), int64(o.Strides[axis]))
		}
	}
	return key
}

func (d *Device) mapOnce(x executor, t *device.Task) error {
	var buffer [96]byte
	var bases pointers
	var origins [kernel.MaxOperands]int
	n, positions := len(t.Operands), t.Positions()
	for i := range t.Operands {
		o := &t.Operands[i]
		bases[i], origins[i] = o.Ptr, o.Offset*unitOf(o.DType, positions.Has(i))
	}
	key := appendKey(buffer[:0], t)
	m, ok := cache.GetBytes(d.kernels.plans, key)
	if !ok {
		m = d.kernels.plans.Add(string(key), planMapping(d.kernels, t))
	}
	return m.(*mapping).runFrom(x, bases[:n], origins[:n])
}

// isWorthKeeping reports whether a task is a small reduction or plain matrix product.
func isWorthKeeping(t *device.Task) bool {
	const small = 1 << 14
	plain := t.Kind == device.MatMul && t.Coding == nil && t.Weights == nil
	unfit := func(a array.Array) bool { return a.Size() == 0 || a.Size() > small }
	return (plain || t.Kind == device.Reduce) && t.Positions() == 0 && !slices.ContainsFunc(t.Operands, unfit)
}

// keptPlan returns the plan of a task for storage that starts at each operand's first element.
func (d *Device) keptPlan(t *device.Task) (step, error) {
	var buffer [96]byte
	key := binary.AppendUvarint(appendKey(buffer[:0], t), uint64(d.threads))
	if s, ok := cache.GetBytes(d.kernels.plans, key); ok {
		return s, nil
	}
	bare := *t
	bare.Operands = slices.Clone(t.Operands)
	for i := range bare.Operands {
		bare.Operands[i].Offset, bare.Operands[i].Storage = 0, array.Storage{}
	}
	return d.kernels.plans.GetOrMake(string(key), func() (step, error) { return d.plan(&bare) })
}
