package graph

import (
	"context"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
)

// DeviceOf returns the device that the values were placed on, or nil if none was.
func DeviceOf(values []*Value) (device.Device, error) {
	var d device.Device
	for _, v := range values {
		switch {
		case v.device == nil || v.device == d:
		case d == nil:
			d = v.device
		case v.device.Name() != d.Name():
			return nil, fault.New(fault.Device, "the operands are on different devices, %s and %s: move one with To",
				d.Name(), v.device.Name())
		}
	}
	return d, nil
}

// Together returns an error if some of a user's tensors, of which any may be nil,
// are on a remote device and others on the host. Ops upload host data that has no
// place, which suits their own constants but would hide a copy on every call here.
func Together(values ...*Value) error {
	var remote, host *Value
	for _, v := range values {
		switch {
		case v == nil || v.flags&hasData == 0:
		case v.arr.Remote != nil:
			remote = v
		case v.device == nil && v.Rank() > 0 && v.DType() != dtype.String:
			host = v
		}
	}
	if remote == nil || host == nil {
		return nil
	}
	return fault.New(fault.Device, "the operands are on different devices, %s and the host, "+
		"which has the tensor of shape %s: move one with To",
		remote.device.Name(), shape.Format(host.Shape()))
}

// Release frees v's memory if it is on a remote device and no trace relies on it.
func (v *Value) Release() {
	if v.flags&frozen == 0 && v.trace == nil {
		device.Release(v.arr.Storage)
	}
}

// Released returns an error if v's memory has been released.
func (v *Value) Released() error { return device.Released(v.arr.Storage) }

// OrDefault returns d, or the default device if d is nil.
func OrDefault(d device.Device) device.Device {
	if d == nil {
		return cpu.Default()
	}
	return d
}

// hostOf returns the device that works on host copies of d's data.
func hostOf(d device.Device) device.Device {
	if _, remote := d.(device.Remote); remote {
		return cpu.Default()
	}
	return OrDefault(d)
}

func download(a array.Array, d device.Device) (array.Array, error) {
	if remote, ok := d.(device.Remote); ok {
		return transfer(a, d, remote.Download)
	}
	return a, nil
}

// transfer copies an array of the device from, leaving broadcast axes as they are.
func transfer(a array.Array, from device.Device, move func(array.Array) (array.Array, error)) (array.Array, error) {
	compact, err := device.Dense(from, a.View(a.Compact()))
	if err != nil {
		return a, err
	}
	moved, err := move(compact)
	if err != nil {
		return a, err
	}
	return moved.View(moved.BroadcastTo(a.Shape)), nil
}

// ArrayOn returns the data of a value that has some, where d can use it.
func (v *Value) ArrayOn(d device.Device) (array.Array, error) {
	if v.device != nil && v.device.Name() == d.Name() {
		return v.arr, v.Released()
	}
	a, err := download(v.arr, v.device)
	if remote, ok := d.(device.Remote); ok && err == nil {
		return transfer(a, hostOf(v.device), remote.Upload)
	}
	return a, err
}

// To returns v placed on d. Host devices share the data. A tracer has no place
// of its own, and is returned as it is.
func (v *Value) To(d device.Device) *Value {
	if v.err != nil || v.flags&hasData == 0 || v.Staged() {
		return v
	}
	if v.trace.escaped() {
		return Failed("to", errEscaped)
	}
	a, err := v.ArrayOn(d)
	if err != nil {
		return Failed("to", err)
	}
	moved := &Value{arr: a, flags: hasData, device: d}
	if a.Storage == v.arr.Storage {
		moved.flags, moved.base = v.flags&^bare, v.root()
	}
	if v.trace != nil {
		v.trace.link(Call{Op: Identity, In: []*Value{v}}, moved)
	}
	return moved
}

// Writable returns an error unless v's elements may be overwritten.
func (v *Value) Writable() error {
	switch {
	case v.err != nil:
		return v.err
	case v.items != nil:
		return errSequence
	case v.trace != nil:
		return fault.New(fault.Trace, "a traced tensor cannot be written; With is the pure form")
	case v.arr.Stretched():
		return fault.New(fault.ReadOnly, "the destination %s is a broadcast view, whose cells repeat",
			shape.Format(v.Shape()))
	case v.flags&readOnly != 0:
		return fault.New(fault.ReadOnly, "the destination is a constant, a view with repeated cells, "+
			"or a reshape or a subscript that had to copy, so the write would be lost")
	}
	return nil
}

// ReadOnly returns v as a value that refuses to be written.
func (v *Value) ReadOnly() *Value {
	if v.flags&hasData == 0 || v.trace != nil {
		return v
	}
	return &Value{arr: v.arr, flags: v.flags | readOnly, device: v.device, base: v.root()}
}

// Assign overwrites v's elements with src, broadcast and cast. If they overlap,
// it acts as if src had been copied first.
func (v *Value) Assign(ctx context.Context, src *Value) error {
	if err := v.Writable(); err != nil {
		return err
	}
	if src.items != nil {
		return errSequence
	}
	src = src.As(v.DType())
	if src.err != nil {
		return src.err
	}
	if src.trace != nil {
		return fault.New(fault.Trace, "a traced tensor cannot be assigned to one that is not; With is the pure form")
	}
	if _, err := dtype.Promote(v.DType(), src.DType()); err != nil {
		return err
	}
	if src.IsComplex() != v.IsComplex() {
		return fault.New(fault.DType, "cannot assign %s to %s", src.DType(), v.DType())
	}
	if err := shape.CheckStretch(src.Shape(), v.Shape()); err != nil {
		return err
	}
	d := OrDefault(v.device)
	from, err := src.ArrayOn(d)
	to := &v.arr
	if err == nil && to.Size() == 1 && to.Remote == nil && to.DType == from.DType && to.DType != dtype.String {
		copy(to.Bytes(), from.Bytes())
		return nil
	}
	if err == nil && from.Overlaps(v.arr) {
		from, err = device.Clone(d, from.View(from.Compact()))
	}
	if err != nil {
		return err
	}
	return d.Do(ctx, device.Copy(v.arr, from))
}

// Shareable returns an error unless v's memory may be handed out as a Go slice.
func (v *Value) Shareable() error {
	switch {
	case v.arr.Remote != nil:
		return fault.New(fault.Device, "the tensor is on %s; ToSlice copies it", v.device.Name())
	case !v.arr.IsDense():
		return fault.New(fault.Shape,
			"the elements of this view of shape %s are not adjacent in row-major order; ToSlice copies them",
			shape.Format(v.Shape()))
	case v.flags&frozen != 0:
		return fault.New(fault.ReadOnly, "the tensor is a constant of a graph; ToSlice copies it")
	}
	return nil
}
