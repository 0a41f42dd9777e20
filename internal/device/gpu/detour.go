package gpu

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
)

// detour runs a task that has no kernel on the host, on copies of its operands.
type detour struct {
	device *Device
	task   *device.Task
}

// OnHost implements [device.Detour].
func (*detour) OnHost() {}

// Run implements [device.Runner].
func (r *detour) Run(ctx context.Context, data []array.Storage) (err error) {
	d, t := r.device, *r.task
	t.Operands = slices.Clone(t.Operands)
	var there, here array.Array // The memory that the output spans.
	for i, a := range slices.Backward(t.Operands) {
		t.Operands[i].Storage = data[i]
		if a.DType == dtype.String || t.Positions().Has(i) {
			there = array.Array{}
			continue
		}
		there = array.Array{DType: a.DType, Layout: r.span(i), Storage: data[i]}
		if i == 0 && a.IsDense() && t.Kind != device.Scatter {
			here, err = device.New(d.host, a.DType, there.Shape)
		} else {
			here, err = d.Download(there)
		}
		if err != nil {
			return err
		}
		t.Operands[i].Storage = here.Storage
		t.Operands[i].Offset -= there.Offset
	}
	if err := d.host.Do(ctx, &t); err != nil || there.Remote == nil {
		return err
	}
	return d.write(there, here.Bytes())
}

// span returns the run of adjacent elements that holds all of operand i.
func (r *detour) span(i int) shape.Layout {
	t := r.task
	l := t.Operands[i].Layout
	if t.Kind == device.Gather && i == 1 || t.Kind == device.Scatter && i == 0 {
		l.Shape = append(slices.Clip(l.Shape), t.Indexed.Size)
		l.Strides = append(slices.Clip(l.Strides), t.Indexed.Stride)
	}
	if l.Size() == 0 {
		return shape.Dense([]int{0})
	}
	low, high := l.Extent()
	return shape.Layout{Shape: []int{high - low + 1}, Strides: []int{1}, Offset: low}
}
