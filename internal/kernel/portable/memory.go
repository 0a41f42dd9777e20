package portable

import (
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

func constant(in kernel.Instr, dst register) step {
	switch in.Type.Size() {
	case 1:
		return fill(dst, uint8(in.Imm))
	case 4:
		return fill(dst, uint32(in.Imm))
	default:
		return fill(dst, in.Imm)
	}
}

func fill[T any](dst register, value T) step {
	return func(m *machine) {
		z := view[T](m, dst)
		for i := range z {
			z[i] = value
		}
	}
}

func load(t dtype.Type, dst register, operand int) step {
	switch t {
	case dtype.Bool:
		return loadAs[uint8, uint8](dst, operand)
	case dtype.Int8:
		return loadAs[int8, int32](dst, operand)
	case dtype.Int16:
		return loadAs[int16, int32](dst, operand)
	case dtype.Uint8:
		return loadAs[uint8, uint32](dst, operand)
	case dtype.Uint16:
		return loadAs[uint16, uint32](dst, operand)
	case dtype.Float16, dtype.BFloat16:
		return loadWith(dst, operand, func(bits uint16) float32 { return dtype.HalfToFloat32(t, bits) })
	case dtype.String:
		return loadWith(dst, operand, func(s string) string { return s })
	}
	if t.Size() == 4 {
		return loadAs[uint32, uint32](dst, operand)
	}
	return loadAs[uint64, uint64](dst, operand)
}

func loadAs[From, To integer](dst register, operand int) step {
	return func(m *machine) {
		z, p, stride := view[To](m, dst), m.at[operand], m.tile.Operands[operand].ColStride
		for i := range z {
			z[i] = To(*(*From)(unsafe.Add(p, i*stride)))
		}
	}
}

func loadWith[From, To any](dst register, operand int, widen func(From) To) step {
	return func(m *machine) {
		z, p, stride := view[To](m, dst), m.at[operand], m.tile.Operands[operand].ColStride
		for i := range z {
			z[i] = widen(*(*From)(unsafe.Add(p, i*stride)))
		}
	}
}

func store(t dtype.Type, src register) step {
	switch {
	case t == dtype.String:
		return storeWith(src, func(s string) string { return s })
	case t.IsHalf():
		return storeWith(src, func(f float32) uint16 { return dtype.HalfFromFloat32(t, f) })
	case t == dtype.Bool:
		return storeAs[uint8, uint8](src)
	case t.Size() == 1:
		return storeAs[uint32, uint8](src)
	case t.Size() == 2:
		return storeAs[uint32, uint16](src)
	case t.Size() == 4:
		return storeAs[uint32, uint32](src)
	default:
		return storeAs[uint64, uint64](src)
	}
}

func storeAs[From, To integer](src register) step {
	return func(m *machine) {
		p, stride := m.at[0], m.tile.Operands[0].ColStride
		for i, x := range view[From](m, src) {
			*(*To)(unsafe.Add(p, i*stride)) = To(x)
		}
	}
}

func storeWith[From, To any](src register, narrow func(From) To) step {
	return func(m *machine) {
		p, stride := m.at[0], m.tile.Operands[0].ColStride
		for i, x := range view[From](m, src) {
			*(*To)(unsafe.Add(p, i*stride)) = narrow(x)
		}
	}
}

func foldRow(fold kernel.Fold, t dtype.Type, src register) step {
	switch t {
	case dtype.Int32:
		return foldRowIn[int32, int32](fold, src)
	case dtype.Uint32:
		return foldRowIn[uint32, uint32](fold, src)
	case dtype.Int64:
		return foldRowIn[int64, int64](fold, src)
	case dtype.Uint64:
		return foldRowIn[uint64, uint64](fold, src)
	case dtype.Float32:
		return foldRowIn[float32, float64](fold, src)
	default:
		return foldRowIn[float64, float64](fold, src)
	}
}

// foldRowIn folds a batch into the row's output. A sum is taken in type Sum,
// which makes up for having a single accumulator.
func foldRowIn[T, Sum number](fold kernel.Fold, src register) step {
	return func(m *machine) {
		x, acc := view[T](m, src), *(*T)(m.at[0])
		switch fold {
		case kernel.Sum:
			var sum Sum
			for _, v := range x {
				sum += Sum(v)
			}
			acc = T(Sum(acc) + sum)
		case kernel.Product:
			for _, v := range x {
				acc *= v
			}
		case kernel.Greatest:
			for _, v := range x {
				acc = max(acc, v)
			}
		default:
			for _, v := range x {
				acc = min(acc, v)
			}
		}
		*(*T)(m.at[0]) = acc
	}
}
