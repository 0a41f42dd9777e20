package kernel_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/portable"
)

// decode returns the value that bits stand for in type t, or nil for NaN.
func decode(t dtype.Type, bits uint64) *big.Float {
	unused := 64 - t.Bits()
	var f float64
	switch {
	case t.IsSigned():
		return new(big.Float).SetInt64(int64(bits) << unused >> unused)
	case !t.IsFloat():
		return new(big.Float).SetUint64(bits << unused >> unused)
	case t.IsHalf():
		f = float64(dtype.HalfToFloat32(t, uint16(bits)))
	case t.IsFloat8():
		f = float64(dtype.Float8ToFloat32(t, uint8(bits)))
	case t == dtype.Float32:
		f = float64(math.Float32frombits(uint32(bits)))
	default:
		f = math.Float64frombits(bits)
	}
	if math.IsNaN(f) {
		return nil
	}
	return big.NewFloat(f)
}

// cast returns the bits in type to of a value of type from.
func cast(v *big.Float, from, to dtype.Type) uint64 {
	switch {
	case to == dtype.Bool && (v == nil || v.Sign() != 0):
		return 1
	case v == nil && to.IsFloat8():
		return uint64(dtype.Float8FromFloat64(to, math.NaN()))
	case v == nil && to.IsFloat():
		return math.MaxUint64
	case v == nil || to == dtype.Bool:
		return 0
	case to.IsInteger():
		least, greatest := to.Range()
		if from.IsFloat() && v.Cmp(new(big.Float).SetInt64(least)) < 0 {
			return uint64(least)
		}
		if from.IsFloat() && v.Cmp(new(big.Float).SetUint64(greatest)) > 0 {
			return greatest
		}
		n, _ := v.Int(nil)
		return n.And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	}
	single, _ := v.Float32()
	double, _ := v.Float64()
	switch {
	case to == dtype.Float64:
		return math.Float64bits(double)
	case to == dtype.Float32:
		return uint64(math.Float32bits(single))
	case to.IsFloat8() && from.IsFloat():
		return uint64(dtype.Float8FromFloat64(to, double))
	case to.IsFloat8():
		return uint64(dtype.Float8FromFloat64(to, float64(single)))
	case from.IsFloat():
		return uint64(dtype.HalfFromFloat64(to, double))
	default:
		// An integer reaches a half float by way of float32.
		return uint64(dtype.HalfFromFloat32(to, single))
	}
}

// samples returns bits of type t: limits, rounding ties, their neighbours and some at random.
func samples(t dtype.Type) []uint64 {
	if t == dtype.Bool {
		return []uint64{0, 1}
	}
	var all []uint64
	for bits := uint64(0); t.Size() == 1 && bits < 256; bits++ {
		all = append(all, bits)
	}
	values := []float64{0, 0.5, 1.0625, 1.125, 1.1875, 1.375, 1.5, 248, 464, 61440, 65520, math.Inf(1)}
	for _, e := range []int{
		-150, -134, -126, -25, -18, -17, -14, -11, -10, 0, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63, 64, 127, 128,
	} {
		for _, m := range []float64{1, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-24, 1 + 0x3p-24} {
			values = append(values, math.Ldexp(m, e))
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, v := range values {
		for _, signed := range []float64{v, -v} {
			bits := cast(big.NewFloat(signed), dtype.Float64, t)
			all = append(all, bits-1, bits, bits+1, r.Uint64())
		}
	}
	return all
}

func TestCastsBetweenAllNumericTypes(t *testing.T) {
	for _, from := range dtype.Numeric.Types() {
		inputs := samples(from)
		var src []byte
		for _, bits := range inputs {
			src = append(src, binary.LittleEndian.AppendUint64(nil, bits)[:from.Size()]...)
		}
		for _, to := range dtype.Numeric.Types() {
			dst := make([]byte, len(inputs)*to.Size()+8)
			frame := &kernel.Frame{Tile: kernel.Tile{Rows: 1, Cols: len(inputs)}}
			frame.Operands[0] = kernel.Operand{Ptr: unsafe.Pointer(&dst[0]), ColStride: to.Size()}
			frame.Operands[1] = kernel.Operand{Ptr: unsafe.Pointer(&src[0]), ColStride: from.Size()}
			if err := portable.Compile(&kernel.Loop{Program: kernel.Copy(from, to)}).Run(frame); err != nil {
				t.Fatal(err)
			}
			for i, bits := range inputs {
				v := decode(from, bits)
				got, want := decode(to, binary.LittleEndian.Uint64(dst[i*to.Size():])), decode(to, cast(v, from, to))
				if (got == nil) != (want == nil) ||
					got != nil && (got.Cmp(want) != 0 || got.Signbit() != want.Signbit()) {
					t.Errorf("%s %v as %s: got %v, want %v", from, v, to, got, want)
					break
				}
			}
		}
	}
}
