package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// indexed is a planned [device.Gather] or [device.Scatter]: tiles of rows and columns under outer axes.
type indexed struct {
	outer      []axis
	rows, cols blocked
	origins    []int
	// target is the operand that the indices apply to, along an axis of this
	// size and this stride in bytes.
	target, size, stride int
	move                 tileMover
}

// indexedTile has the address of a tile's first element in each of the three operands, and its size.
type indexedTile struct {
	dst, src, indices unsafe.Pointer
	rows, cols        int
}

// tileMover moves the elements of a tile in row-major order, up to an index that is out of range.
type tileMover func(s *indexed, t indexedTile) error

// widestIndexed is the most elements in a tile.
const widestIndexed = 8192

func planIndexed(t *device.Task) step {
	element := t.Operands[0].DType
	operands := appendOperands(make([]loopnest.Operand, 0, usualOperands), t)
	s := &indexed{origins: originsOf(operands), size: t.Indexed.Size, stride: t.Indexed.Stride * element.Size()}
	axes := loopnest.Append(make([]axis, 0, usualRank), t.Operands[0].Shape, operands)
	if t.Kind == device.Gather {
		s.target, s.move = 1, gatherOf(element)
		loopnest.Sort(axes, loopnest.OutputStep)
	} else {
		s.move = scatterOf(element, t.Fold)
	}
	axes = loopnest.Merge(axes)
	s.cols.axis, axes = takeAxis(axes, len(axes)-1, len(operands))
	s.rows.axis, axes = takeAxis(axes, len(axes)-1, len(operands))
	s.outer = append(s.outer, axes...)
	adjacent := [3]int(s.cols.Stride) == [3]int{element.Size(), element.Size(), 0}
	if adjacent && t.Fold == kernel.NoFold && element != dtype.String && s.cols.Size >= 4 {
		s.move = runCopier(s.cols.Size * element.Size())
	}
	s.cols.cut(evenBlock(s.cols.Size, widestIndexed, 16))
	s.rows.cut(evenBlock(s.rows.Size, max(1, widestIndexed/8/s.cols.Size), 1))
	return s
}

func (s *indexed) run(x executor, data []array.Storage) error {
	if s.target == 0 {
		x.threads = 1 // Indices may repeat, and then the order counts.
	}
	cost := float64(s.cols.block)
	if s.cols.Stride[2] == 0 {
		cost /= 8
	}
	tiles := loopnest.Count(s.outer) * s.rows.count * s.cols.count
	return x.split(tiles, 10+float64(s.rows.block)*(4+cost), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			at := [3]int(s.origins)
			cols, rest := s.cols.enter(at[:], i)
			rows, rest := s.rows.enter(at[:], rest)
			loopnest.Seek(s.outer, at[:], rest)
			start := func(operand int) unsafe.Pointer { return unsafe.Add(data[operand].Ptr, at[operand]) }
			if err := s.move(s, indexedTile{start(0), start(1), start(2), rows, cols}); err != nil {
				return err
			}
		}
		return nil
	})
}

// row returns the addresses of a row of a tile.
func (s *indexed) row(t *indexedTile, i int) (dst, src, indices unsafe.Pointer) {
	down := (*[3]int)(s.rows.Stride)
	return unsafe.Add(t.dst, i*down[0]), unsafe.Add(t.src, i*down[1]), unsafe.Add(t.indices, i*down[2])
}

func (s *indexed) errIndex(index unsafe.Pointer) error {
	return device.IndexError(*(*int64)(index), s.size)
}

// resolve returns the position for the index at an address, which is size or more if that is out of range.
func resolve(index unsafe.Pointer, size uint64) uint64 {
	at := *(*int64)(index)
	return uint64(at) + size&uint64(at>>63)
}

// runCopier returns the mover for rows of so many adjacent bytes, at least 4, that share one index.
func runCopier(bytes int) tileMover {
	switch {
	case bytes <= 8:
		return copyShortRuns[uint32]
	case bytes <= 16:
		return copyShortRuns[uint64]
	case bytes <= 32:
		return copyShortRuns[[16]byte]
	default:
		return (*indexed).copyRuns
	}
}

// copyShortRuns is copyRuns for rows that two words cover.
func copyShortRuns[Word any](s *indexed, t indexedTile) error {
	last, size := t.cols*s.cols.Stride[0]-int(unsafe.Sizeof(*new(Word))), uint64(s.size)
	to, from, down := s.stride*(1-s.target), s.stride*s.target, [3]int(s.rows.Stride)
	for i := range t.rows {
		index := unsafe.Add(t.indices, i*down[2])
		at := resolve(index, size)
		if at >= size {
			return s.errIndex(index)
		}
		dst, src := unsafe.Add(t.dst, i*down[0]+int(at)*to), unsafe.Add(t.src, i*down[1]+int(at)*from)
		*(*Word)(dst), *(*Word)(unsafe.Add(dst, last)) = *(*Word)(src), *(*Word)(unsafe.Add(src, last))
	}
	return nil
}

// copyRuns moves rows of adjacent numbers that share one index.
func (s *indexed) copyRuns(t indexedTile) error {
	for i := range t.rows {
		dst, src, index := s.row(&t, i)
		at := resolve(index, uint64(s.size))
		if at >= uint64(s.size) {
			return s.errIndex(index)
		}
		jump, bytes := int(at)*s.stride, t.cols*s.cols.Stride[0]
		copy(bytesAt(unsafe.Add(dst, jump*(1-s.target)), bytes), bytesAt(unsafe.Add(src, jump*s.target), bytes))
	}
	return nil
}

func gather[T any](s *indexed, t indexedTile) error {
	to, from, along, stride, size := s.cols.Stride[0], s.cols.Stride[1], s.cols.Stride[2], s.stride, uint64(s.size)
	for i := range t.rows {
		dst, src, index := s.row(&t, i)
		// The loop ends in its middle, so that no address goes beyond its operand.
		for left := t.cols; ; dst, src, index = unsafe.Add(dst, to), unsafe.Add(src, from), unsafe.Add(index, along) {
			at := resolve(index, size)
			if at >= size {
				return s.errIndex(index)
			}
			*(*T)(dst) = *(*T)(unsafe.Add(src, int(at)*stride))
			if left--; left == 0 {
				break
			}
		}
	}
	return nil
}

// scatter returns the mover that combines each update with its cell, or without a function, writes it there.
func scatter[T any](combine func(old, update T) T) tileMover {
	return func(s *indexed, t indexedTile) error {
		to, from, along, stride, size := s.cols.Stride[0], s.cols.Stride[1], s.cols.Stride[2], s.stride, uint64(s.size)
		for i := range t.rows {
			dst, src, indices := s.row(&t, i)
			for j := range t.cols {
				at := resolve(unsafe.Add(indices, j*along), size)
				if at >= size {
					return s.errIndex(unsafe.Add(indices, j*along))
				}
				cell, update := (*T)(unsafe.Add(dst, j*to+int(at)*stride)), *(*T)(unsafe.Add(src, j*from))
				if combine != nil {
					update = combine(*cell, update)
				}
				*cell = update
			}
		}
		return nil
	}
}

func gatherOf(t dtype.Type) tileMover {
	if t == dtype.String {
		return gather[string]
	}
	return [...]tileMover{1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64]}[t.Size()]
}

func scatterOf(t dtype.Type, fold kernel.Fold) tileMover {
	switch t {
	case dtype.String:
		return scatter[string](nil)
	case dtype.Bool:
		if fold == kernel.Sum {
			fold = kernel.Greatest
		}
		return scatter(combiner[uint8](fold))
	case dtype.Int8:
		return scatter(combiner[int8](fold))
	case dtype.Int16:
		return scatter(combiner[int16](fold))
	case dtype.Int32:
		return scatter(combiner[int32](fold))
	case dtype.Int64:
		return scatter(combiner[int64](fold))
	case dtype.Uint8:
		return scatter(combiner[uint8](fold))
	case dtype.Uint16:
		return scatter(combiner[uint16](fold))
	case dtype.Uint32:
		return scatter(combiner[uint32](fold))
	case dtype.Uint64:
		return scatter(combiner[uint64](fold))
	case dtype.Float32:
		return scatter(combiner[float32](fold))
	case dtype.Float64:
		return scatter(combiner[float64](fold))
	}
	combine := combiner[float32](fold)
	switch {
	case combine == nil && t.IsFloat8():
		return scatter[uint8](nil)
	case combine == nil:
		return scatter[uint16](nil)
	case t.IsFloat8():
		return scatter(func(a, b uint8) uint8 {
			combined := combine(dtype.Float8ToFloat32(t, a), dtype.Float8ToFloat32(t, b))
			return dtype.Float8FromFloat64(t, float64(combined))
		})
	}
	return scatter(func(a, b uint16) uint16 {
		return dtype.HalfFromFloat32(t, combine(dtype.HalfToFloat32(t, a), dtype.HalfToFloat32(t, b)))
	})
}

func combiner[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](
	fold kernel.Fold,
) func(a, b T) T {
	switch fold {
	case kernel.Sum:
		return func(a, b T) T { return a + b }
	case kernel.Product:
		return func(a, b T) T { return a * b }
	case kernel.Greatest:
		return func(a, b T) T { return max(a, b) }
	case kernel.Least:
		return func(a, b T) T { return min(a, b) }
	default:
		return nil
	}
}
