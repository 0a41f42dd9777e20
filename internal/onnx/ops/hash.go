package ops

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
)

func init() {
	define(microsoft+"MurmurHash3", 1, "_ -> _", func(n *Node) kernel {
		seed, t := uint32(n.int64("seed", 0)), either(n.flag("positive", true), dtype.Uint32, dtype.Int32)
		n.gives(0, t)
		return func(c *call) *value {
			size := c.in[0].DType().Size()
			require(size >= 4, fault.DType,
				"only strings and numbers of 32 or 64 bits are hashed, not %s", c.in[0].DType())
			return rowwise(t, c.in[0].Shape(), func(x device.Executor, out array.Array, in []array.Array) error {
				keys, hashes := in[0], array.Elements[uint32](out)
				return eachElement(x, len(hashes), func(i int) error {
					if keys.DType == dtype.String {
						hashes[i] = murmur3([]byte(array.Elements[string](keys)[i]), seed)
					} else {
						hashes[i] = murmur3(keys.Bytes()[i*size:][:size], seed)
					}
					return nil
				})
			}, c.in[0])
		}
	})
}

// murmur3 is the 32-bit MurmurHash3.
func murmur3(key []byte, hash uint32) uint32 {
	for part := range slices.Chunk(key, 4) {
		var word uint32
		for i, b := range part {
			word |= uint32(b) << (8 * i)
		}
		hash ^= bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593
		if len(part) == 4 {
			hash = bits.RotateLeft32(hash, 13)*5 + 0xe6546b64
		}
	}
	hash ^= uint32(len(key))
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
