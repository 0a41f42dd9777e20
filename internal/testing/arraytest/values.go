// Package arraytest gives tests of kernels their operands: awkward values, in
// memory that faults on any access just outside it.
package arraytest

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
)

// Trials returns n, or a quarter of it in a short test run, as under an emulator.
func Trials(n int) int {
	if testing.Short() {
		return n / 4
	}
	return n
}

const stockBytes = 1 << 15

// stocks holds values of each type, since drawing them costs more than most kernels.
var stocks = sync.OnceValue(func() (stocks [dtype.Count][]byte) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, t := range dtype.Numeric.Types() {
		for n := 0; n < stockBytes; n += t.Size() {
			stocks[t] = binary.LittleEndian.AppendUint64(stocks[t], Bits(rng, t))[:n+t.Size()]
		}
	}
	return stocks
})

// Fill fills memory with values of a numeric type, as [Bits] draws them.
func Fill(rng *rand.Rand, t dtype.Type, memory []byte) {
	for len(memory) > 0 {
		memory = memory[copy(memory, stocks()[t][rng.IntN(stockBytes/t.Size())*t.Size():]):]
	}
}

var specials = []float64{
	0, 0, 0.5, 1, 1.5, 2.5, math.Inf(1), math.NaN(), 65504, 65520, 0x1p-25,
	math.MaxFloat32, math.SmallestNonzeroFloat32, math.MaxFloat64, math.SmallestNonzeroFloat64,
}

// Bits draws a value of a numeric type. Special values, small ones and the
// neighbours of powers of two are as likely as arbitrary bits.
func Bits(rng *rand.Rand, t dtype.Type) uint64 {
	sign, kind := 1-2*rng.Int64N(2), rng.IntN(4)
	switch {
	case t == dtype.Bool:
		return rng.Uint64N(2)
	case kind == 0:
		return rng.Uint64()
	case !t.IsFloat() && kind == 1:
		return uint64(sign * rng.Int64N(5))
	case !t.IsFloat():
		// The second bit makes ties for conversions to floats.
		first, second := rng.IntN(t.Bits()), rng.IntN(t.Bits())
		return uint64(sign*(1<<first|1<<second) + rng.Int64N(3) - 1)
	case kind == 1:
		return floatBits(t, float64(sign)*specials[rng.IntN(len(specials))])
	case kind == 2:
		return floatBits(t, math.Ldexp(float64(sign), rng.IntN(70)-4)) + rng.Uint64N(3) - 1
	default:
		return floatBits(t, 3*rng.NormFloat64())
	}
}

func floatBits(t dtype.Type, x float64) uint64 {
	switch t {
	case dtype.Float64:
		return math.Float64bits(x)
	case dtype.Float32:
		return uint64(math.Float32bits(float32(x)))
	default:
		return uint64(dtype.HalfFromFloat64(t, x))
	}
}

// Mismatch returns the position of the first element whose bits differ between
// two buffers of type t, or -1. All NaNs are equal.
func Mismatch(t dtype.Type, x, y []byte) int {
	if bytes.Equal(x, y) {
		return -1
	}
	for i, size := 0, t.Size(); i < len(x); i += size {
		if a, b := x[i:i+size], y[i:i+size]; !bytes.Equal(a, b) && (!isNaN(t, a) || !isNaN(t, b)) {
			return i / size
		}
	}
	return -1
}

func isNaN(t dtype.Type, element []byte) bool {
	var bits [8]byte
	copy(bits[:], element)
	return t.IsFloat() && binary.LittleEndian.Uint64(bits[:])&^(1<<(t.Bits()-1)) > floatBits(t, math.Inf(1))
}
