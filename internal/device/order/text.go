package order

import (
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/device"
)

// texts is the routines for strings, which have no keys.
type texts struct{ comparing[string] }

func (texts) Rank(x device.Executor, out, in array.Array, descending bool) error {
	return rankByComparing[string](x, out, in, descending)
}

func (texts) Contains(x device.Executor, out []bool, set, values array.Array) error {
	const bytesInMap = 3 * int(unsafe.Sizeof("")) // For each member, with the room that a map keeps free.
	if err := device.Afford(x, set.Size(), bytesInMap); err != nil {
		return err
	}
	members, wanted := make(map[string]bool, set.Size()), array.Elements[string](values)
	err := device.InOrder(x.Context(), set.Size(), func(lo, hi int) {
		for _, text := range array.Elements[string](set)[lo:hi] {
			members[text] = true
		}
	})
	if err != nil {
		return err
	}
	return x.For(len(out), 30, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			out[i] = members[wanted[i]]
		}
		return nil
	})
}
