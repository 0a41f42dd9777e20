// Package elementary writes the elementary functions in the kernel IR, so that
// every device computes them by the same steps and to the same bits.
//
// A function takes float32 or float64 values unless it says otherwise. Results
// are within 4 ULP in float32 and 1e-13 in float64, denormals included, and
// special values follow C99. Within that bound the formulas are chosen for few
// instructions: there are no branches, so every lane pays for every case.
//
// Min and Max return their second operand if either is NaN, and the order of
// operands in this package relies on it.
package elementary

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

var inf, nan = math.Inf(1), math.NaN()

func isSingle(x kernel.Value) bool { return x.Type().Size() == 4 }

// pick chooses by the width of x.
func pick[T any](x kernel.Value, single, double T) T {
	if isSingle(x) {
		return single
	}
	return double
}

func fractionBits(x kernel.Value) int { return pick(x, 23, 52) }

func exponentBias(x kernel.Value) int { return pick(x, 127, 1023) }

func toBits(x kernel.Value) kernel.Value { return x.Bitcast(pick(x, dtype.Uint32, dtype.Uint64)) }

func fromBits(x kernel.Value) kernel.Value { return x.Bitcast(pick(x, dtype.Float32, dtype.Float64)) }

// rounder returns the number which, added to a float of x's width, rounds it to
// an integer and leaves that integer in the low bits of the sum.
func rounder(x kernel.Value) float64 { return pick(x, 0x1.8p23, 0x1.8p52) }

// atMost, atLeast and clamp keep NaN.
func atMost(x kernel.Value, high float64) kernel.Value { return x.Like(high).Min(x) }

func atLeast(x kernel.Value, low float64) kernel.Value { return x.Like(low).Max(x) }

func clamp(x kernel.Value, low, high float64) kernel.Value { return atMost(atLeast(x, low), high) }

// withSign gives a value that is not negative the sign of x.
func withSign(magnitude, x kernel.Value) kernel.Value { return magnitude.Or(x.SignBit()) }

// table holds a polynomial for each precision, from the constant term up.
type table struct{ single, double []float64 }

func (t table) at(x kernel.Value) kernel.Value { return horner(x, pick(x, t.single, t.double)) }

// odd returns x + x·p(x²). A constant term of +0 keeps the sign of a zero x.
func (t table) odd(x kernel.Value) kernel.Value { return x.FMA(t.at(x.Mul(x)), x) }

// tail returns x + x²p(x).
func (t table) tail(x kernel.Value) kernel.Value { return x.Mul(x).FMA(t.at(x), x) }

func horner(x kernel.Value, coefficients []float64) kernel.Value {
	last := len(coefficients) - 1
	sum := x.Like(coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = sum.FMA(x, c)
	}
	return sum
}
