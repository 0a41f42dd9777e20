package cpu

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/portable"
)

// A model that was trained in bfloat16 is often exported as float32, with zeros in the lower
// half of every weight. Packing only the upper halves changes no result, and a product of few
// rows, whose time goes in fetching the weights, then fetches half as much.

// fewestHalved is the fewest weights that are worth it. Fewer stay in the caches.
const fewestHalved = 1 << 16

// upperHalf is which of the two halves of a float32 in memory is its bfloat16.
var upperHalf = int(binary.NativeEndian.Uint16([]byte{1, 0}) & 1)

// mayHalve reports whether a product would gain by that.
func (d *Device) mayHalve(t *device.Task) bool {
	_, interpreted := d.kernels.Backend.(portable.Backend)
	b := t.Operands[operandB]
	return t.Kind == device.MatMul && t.Weights != nil && t.Coding == nil && b.DType == dtype.Float32 &&
		b.Compact().Size() >= fewestHalved && !interpreted
}

// narrowest returns the packing for weights that lie in a layout: that of their upper halves
// if b allows it and it loses nothing, and otherwise b.
func (b *packing) narrowest(plain array.Storage, l shape.Layout) packing {
	narrow := *b
	if !b.halvable {
		return narrow
	}
	low, high := l.Extent()
	words := unsafe.Slice((*uint32)(plain.Ptr), high+1)[low:]
	if !slices.ContainsFunc(words, func(bits uint32) bool { return uint16(bits) != 0 }) {
		narrow.format, narrow.origin = formatOf(dtype.BFloat16), b.origin+2*upperHalf
		narrow.halved = true
		narrow.cutChunks(b.chunkWidth)
	}
	return narrow
}

// clearLowerHalves makes float32 of a block of upper halves.
func clearLowerHalves(upper kernel.Operand, rows, cols int) {
	var zero uint16
	upper.Ptr = unsafe.Add(upper.Ptr, 2-4*upperHalf)
	moveElements(2, upper, kernel.Operand{Ptr: unsafe.Pointer(&zero)}, rows, cols)
}
