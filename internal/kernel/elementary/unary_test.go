package elementary_test

import (
	"math"
	"testing"

	"github.com/weft/weft/internal/kernel/elementary"
)

var unaries = []struct {
	name   string
	f      unary
	oracle func(float64) float64
}{
	{"Exp", elementary.Exp, exp},
	{"Expm1", elementary.Expm1, expm1},
	{"Exp2", elementary.Exp2, math.Exp2},
	{"Log", elementary.Log, log},
	{"Log1p", elementary.Log1p, math.Log1p},
	{"Log2", elementary.Log2, func(x float64) float64 { return log(x) / math.Ln2 }},
	{"Log10", elementary.Log10, func(x float64) float64 { return log(x) / math.Ln10 }},
	{"Sin", elementary.Sin, sin},
	{"Cos", elementary.Cos, cos},
	{"Tan", elementary.Tan, tan},
	{"Asin", elementary.Asin, asin},
	{"Acos", elementary.Acos, acos},
	{"Atan", elementary.Atan, math.Atan},
	{"Sinh", elementary.Sinh, farOut(math.Sinh)},
	{"Cosh", elementary.Cosh, farOut(math.Cosh)},
	{"Tanh", elementary.Tanh, math.Tanh},
	{"Asinh", elementary.Asinh, math.Asinh},
	{"Acosh", elementary.Acosh, math.Acosh},
	{"Atanh", elementary.Atanh, math.Atanh},
	{"Erf", elementary.Erf, math.Erf},
	{"Erfc", elementary.Erfc, math.Erfc},
	{"Sigmoid", elementary.Sigmoid, sigmoid},
	{"Softplus", elementary.Softplus, func(x float64) float64 { return logAddExp(x, 0) }},
	{"Gelu", elementary.Gelu, gelu},
}

// arguments returns the landmarks and n points of each kind that is apt to go wrong.
func arguments[T float](n int) []T {
	x, r := landmarks[T](), random()
	for range n {
		nearOne := T(1 + math.Ldexp(2*r.Float64()-1, -r.IntN(52)))
		quarterTurns := T(float64(r.Int64N(2<<r.IntN(45))) * (math.Pi / 2))
		x = append(x, anyFloat[T](r), moderate[T](r), moderate[T](r), moderate[T](r), nearOne, -nearOne, quarterTurns)
	}
	return x
}

func TestUnaryFunctionsAreAccurateOverTheWholeRange(t *testing.T) {
	single := arguments[float32](density() << 13)
	for bits, stride := uint64(0), uint64(1<<14/density()+1); bits < 1<<32; bits += stride {
		single = append(single, math.Float32frombits(uint32(bits)))
	}
	// The float64 nearest to a multiple of π/2 is the hardest to reduce.
	double := append(arguments[float64](density()<<12), 6381956970095103*0x1p797)
	for _, c := range unaries {
		t.Run(c.name, func(t *testing.T) {
			oracle := func(x, _ float64) float64 { return c.oracle(x) }
			checkAccuracy(t, ignoringY(c.f), oracle, single, single)
			checkAccuracy(t, ignoringY(c.f), oracle, double, double)
		})
	}
}

func TestFamiliarValuesAreExact(t *testing.T) {
	t.Run("float32", func(t *testing.T) { checkFamiliar[float32](t, -149, 127, 38) })
	t.Run("float64", func(t *testing.T) { checkFamiliar[float64](t, -1074, 1023, 308) })
}

func checkFamiliar[T float](t *testing.T, least, greatest, decades int) {
	check := func(name string, f unary, x, want float64) {
		if got := run(t, ignoringY(f), []T{T(x)}, []T{0})[0]; !same(got, T(want)) {
			t.Errorf("%s(%v) = %v, want %v", name, x, got, T(want))
		}
	}
	familiar := []float64{0, 0.5, 1, 2, math.Ln2, math.Pi / 4, math.Pi / 2, math.Pi, inf}
	for _, c := range unaries {
		for _, x := range []float64{0, math.Copysign(0, -1), 1, -1, 1e30, -1e30, inf, -inf} {
			for _, v := range familiar {
				if want := c.oracle(x); math.Abs(want) == v {
					check(c.name, c.f, x, want)
				}
			}
		}
	}
	check("Sin", elementary.Sin, math.Pi/2, 1)
	check("Cos", elementary.Cos, math.Pi, -1)
	check("Cos", elementary.Cos, 1e-10, 1)
	for e := least; e <= greatest; e++ {
		check("Exp2", elementary.Exp2, float64(e), math.Ldexp(1, e))
		check("Log2", elementary.Log2, math.Ldexp(1, e), float64(e))
	}
	for e := 1 - decades; e <= decades; e++ {
		check("Log10", elementary.Log10, math.Pow10(e), float64(e))
	}
}

func TestBoundedFunctionsStayWithinOne(t *testing.T) {
	t.Run("float32", checkBounded[float32])
	t.Run("float64", checkBounded[float64])
}

func checkBounded[T float](t *testing.T) {
	var x []T
	r := random()
	for range density() << 15 {
		nearPeak := float64(r.IntN(64))*math.Pi/2 + math.Ldexp(2*r.Float64()-1, -10-r.IntN(44))
		x = append(x, T(nearPeak), moderate[T](r))
	}
	for name, f := range map[string]unary{
		"Sin": elementary.Sin, "Cos": elementary.Cos, "Tanh": elementary.Tanh,
		"Erf": elementary.Erf, "Sigmoid": elementary.Sigmoid,
	} {
		for i, y := range run(t, ignoringY(f), x, x) {
			if y < -1 || y > 1 {
				t.Errorf("%s(%v) = %v", name, x[i], y)
				break
			}
		}
	}
}
