package graph

import (
	"sync/atomic"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// Room says that a value's memory is laid out for a larger size on one axis, so
// that it can grow along that axis as a Go slice does.
type Room struct {
	Axis, Capacity int
	taken          atomic.Bool
}

// WithRoom is [OnDevice] for an array that may grow up to a capacity along an axis.
func WithRoom(a array.Array, d device.Device, axis, capacity int) *Value {
	v := OnDevice(a, d)
	v.room = &Room{Axis: axis, Capacity: capacity}
	return v
}

// CutFrom returns the value with spare capacity of which v is the first positions along that axis, or nil.
func (v *Value) CutFrom() *Value {
	whole := v.owner()
	if whole == v || whole.room == nil || v.Rank() != whole.Rank() {
		return nil
	}
	axis := whole.room.Axis
	if !v.arr.Equal(whole.arr.Narrow(axis, 0, min(v.Shape()[axis], whole.Shape()[axis]))) {
		return nil
	}
	return whole
}

// TakeRoom returns v's spare capacity to the first caller, and otherwise nil. So
// two continuations of one value never write to the same memory.
func (v *Value) TakeRoom() *Room {
	if v.room == nil || v.room.taken.Swap(true) {
		return nil
	}
	return v.room
}
