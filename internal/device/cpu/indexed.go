package cpu

import (
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/loopnest"
	"github.com/weft/weft/internal/kernel"
)

// rowStart has the address of a row in each of the three operands.
type rowStart [3]unsafe.Pointer

// indexed is a planned [device.Gather] or [device.Scatter].
type indexed struct {
	outer   []axis
	cols    blocked
	origins []int
	// target is the operand that the indices apply to, along an axis of this
	// size and this stride in bytes.
	target, size, stride int
	row                  func(s *indexed, at *rowStart, n int) error
}

func planIndexed(t *device.Task) step {
	element := t.Operands[0].DType
	operands := appendOperands(make([]loopnest.Operand, 0, usualOperands), t)
	s := &indexed{origins: originsOf(operands), size: t.Indexed.Size, stride: t.Indexed.Stride * element.Size()}
	axes := loopnest.Append(make([]axis, 0, usualRank), t.Operands[0].Shape, operands)
	if t.Kind == device.Gather {
		s.target = 1
		loopnest.Sort(axes, loopnest.OutputStep)
	}
	axes = loopnest.Merge(axes)
	s.cols.axis, axes = takeAxis(axes, len(axes)-1, len(operands))
	s.outer = append(s.outer, axes...)
	s.cols.cut(evenBlock(s.cols.Size, 8192, 16))
	s.row = rowMover(element, t.Fold)
	adjacent := [3]int(s.cols.Stride) == [3]int{element.Size(), element.Size(), 0}
	if adjacent && t.Fold == kernel.NoFold && element != dtype.String {
		s.row = (*indexed).copyRun
	}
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
	return x.split(loopnest.Count(s.outer)*s.cols.count, 10+cost, func(lo, hi int) error {
		at := new(rowStart)
		for i := lo; i < hi; i++ {
			offsets := [3]int(s.origins)
			n, rest := s.cols.enter(offsets[:], i)
			loopnest.Seek(s.outer, offsets[:], rest)
			for j, offset := range offsets {
				at[j] = unsafe.Add(data[j].Ptr, offset)
			}
			if err := s.row(s, at, n); err != nil {
				return err
			}
		}
		return nil
	})
}

// locate returns the destination and the source of element i of a row.
func (s *indexed) locate(at *rowStart, i int) (dst, src unsafe.Pointer, ok bool) {
	index := s.index(at, i)
	if index < 0 {
		index += int64(s.size)
	}
	if uint64(index) >= uint64(s.size) {
		return nil, nil, false
	}
	jump := int(index) * s.stride
	dst = unsafe.Add(at[0], i*s.cols.Stride[0]+jump*(1-s.target))
	return dst, unsafe.Add(at[1], i*s.cols.Stride[1]+jump*s.target), true
}

func (s *indexed) index(at *rowStart, i int) int64 {
	return *(*int64)(unsafe.Add(at[2], i*s.cols.Stride[2]))
}

// copyRun moves a row of adjacent numbers that share one index.
func (s *indexed) copyRun(at *rowStart, n int) error {
	dst, src, ok := s.locate(at, 0)
	if !ok {
		return device.IndexError(s.index(at, 0), s.size)
	}
	copy(bytesAt(dst, n*s.cols.Stride[0]), bytesAt(src, n*s.cols.Stride[0]))
	return nil
}

func rowMover(t dtype.Type, fold kernel.Fold) func(*indexed, *rowStart, int) error {
	switch t {
	case dtype.String:
		return moveRow[string](nil)
	case dtype.Bool:
		if fold == kernel.Sum {
			fold = kernel.Greatest
		}
		return moveRow(combiner[uint8](fold))
	case dtype.Int8:
		return moveRow(combiner[int8](fold))
	case dtype.Int16:
		return moveRow(combiner[int16](fold))
	case dtype.Int32:
		return moveRow(combiner[int32](fold))
	case dtype.Int64:
		return moveRow(combiner[int64](fold))
	case dtype.Uint8:
		return moveRow(combiner[uint8](fold))
	case dtype.Uint16:
		return moveRow(combiner[uint16](fold))
	case dtype.Uint32:
		return moveRow(combiner[uint32](fold))
	case dtype.Uint64:
		return moveRow(combiner[uint64](fold))
	case dtype.Float32:
		return moveRow(combiner[float32](fold))
	case dtype.Float64:
		return moveRow(combiner[float64](fold))
	}
	combine := combiner[float32](fold)
	switch {
	case combine == nil && t.IsFloat8():
		return moveRow[uint8](nil)
	case combine == nil:
		return moveRow[uint16](nil)
	case t.IsFloat8():
		return moveRow(func(a, b uint8) uint8 {
			return dtype.Float8FromFloat64(t, float64(combine(dtype.Float8ToFloat32(t, a), dtype.Float8ToFloat32(t, b))))
		})
	}
	return moveRow(func(a, b uint16) uint16 {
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

func moveRow[T any](combine func(old, update T) T) func(*indexed, *rowStart, int) error {
	return func(s *indexed, at *rowStart, n int) error {
		for i := range n {
			dst, src, ok := s.locate(at, i)
			switch {
			case !ok:
				return device.IndexError(s.index(at, i), s.size)
			case combine == nil:
				*(*T)(dst) = *(*T)(src)
			default:
				*(*T)(dst) = combine(*(*T)(dst), *(*T)(src))
			}
		}
		return nil
	}
}
