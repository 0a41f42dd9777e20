package elementary_test

import (
	"errors"
	"math"
	"math/big"
	"testing"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/elementary"
)

func argumentPairs[T float]() (x, y []T) {
	x, y = pairs(landmarks[T]())
	r := random()
	for range density() << 12 {
		a, m, positive := anyFloat[T](r), moderate[T](r), T(2*r.Float64())
		x = append(x, a, a, m, m, m*T(r.IntN(99)), positive)
		// The last makes a power that is anywhere in range.
		y = append(y, anyFloat[T](r), a*m, moderate[T](r), T(r.IntN(41)-20), m, m/T(math.Log(float64(positive))))
	}
	return x, y
}

func TestBinaryFunctionsAreAccurateOverTheWholeRange(t *testing.T) {
	x32, y32 := argumentPairs[float32]()
	x64, y64 := argumentPairs[float64]()
	for _, c := range []struct {
		name   string
		f      binary
		oracle func(x, y float64) float64
	}{
		{"Atan2", elementary.Atan2, atan2},
		{"Hypot", elementary.Hypot, math.Hypot},
		{"Pow", elementary.Pow, pow},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkAccuracy(t, c.f, c.oracle, x32, y32)
			checkAccuracy(t, c.f, c.oracle, x64, y64)
		})
	}
	t.Run("LogAddExp", func(t *testing.T) {
		checkAccuracy(t, elementary.LogAddExp, logAddExp, x32, y32)
		for i := range x64 {
			if larger := max(x64[i], y64[i]); -1 < larger && larger < 0 {
				x64[i] = -larger // The sum would cancel, in the oracle too.
			}
		}
		checkAccuracy(t, elementary.LogAddExp, logAddExp, x64, y64)
	})
}

func TestPowIsExactWhereTheResultIsAFloat(t *testing.T) {
	t.Run("float32", func(t *testing.T) { checkExactPowers[float32](t, 1<<24) })
	t.Run("float64", func(t *testing.T) { checkExactPowers[float64](t, 1<<53) })
}

func checkExactPowers[T float](t *testing.T, limit float64) {
	var x, y, want []T
	add := func(a, b, power float64) { x, y, want = append(x, T(a)), append(y, T(b)), append(want, T(power)) }
	for base := 2.0; base <= 2000; base++ {
		for n, power := 1.0, base; power < limit; n, power = n+1, power*base {
			add(base, n, power)
			add(-base/4, n, power*math.Pow(-0.25, n))
		}
		add(base*base, 0.5, base)
	}
	for e := -149; e <= 127; e++ {
		add(2, float64(e), math.Ldexp(1, e))
	}
	r := random()
	for range 1000 {
		a := float64(anyFloat[T](r))
		add(a, 1, a)
	}
	for i, got := range run(t, elementary.Pow, x, y) {
		if !same(got, want[i]) {
			t.Errorf("%v ** %v = %v, want %v", x[i], y[i], got, want[i])
		}
	}
}

// divMod follows the definition of Python's divmod, with NumPy's answer for a zero y.
func divMod[T float](x, y T) (q, r T) {
	r = T(math.Mod(float64(x), float64(y)))
	if y == 0 {
		return x / y, r
	}
	q = (x - r) / y
	if r == 0 {
		r = T(math.Copysign(0, float64(y)))
	} else if (y < 0) != (r < 0) {
		q, r = q-1, r+y
	}
	if q == 0 {
		return T(math.Copysign(0, float64(x/y))), r
	}
	floor := T(math.Floor(float64(q)))
	if q-floor > 0.5 {
		floor++
	}
	return floor, r
}

func TestExactFunctionsMatchBitForBit(t *testing.T) {
	t.Run("float32", checkExact[float32])
	t.Run("float64", checkExact[float64])
}

func checkExact[T float](t *testing.T) {
	x, y := argumentPairs[T]()
	for name, c := range map[string]struct {
		f      binary
		oracle func(x, y T) T
	}{
		"Fmod": {elementary.Fmod, func(x, y T) T { return T(math.Mod(float64(x), float64(y))) }},
		"NextAfter": {elementary.NextAfter, func(x, y T) T {
			if x == y {
				return y // C differs from Go in the sign of zero.
			}
			return next(x, float64(y))
		}},
		"floor quotient": {
			func(x, y kernel.Value) kernel.Value { q, _ := elementary.FloatDivMod(x, y); return q },
			func(x, y T) T { q, _ := divMod(x, y); return q },
		},
		"remainder": {
			func(x, y kernel.Value) kernel.Value { _, r := elementary.FloatDivMod(x, y); return r },
			func(x, y T) T { _, r := divMod(x, y); return r },
		},
	} {
		t.Logf("%s: cost %d", name, program[T](c.f).Cost())
		for i, got := range run(t, c.f, x, y) {
			if want := c.oracle(x[i], y[i]); !same(got, want) {
				t.Errorf("%s(%v, %v) = %v, want %v", name, x[i], y[i], got, want)
				break
			}
		}
	}
}

func TestIntegerFunctionsWrapAndFail(t *testing.T) {
	t.Run("int32", checkIntegers[int32])
	t.Run("uint32", checkIntegers[uint32])
	t.Run("int64", checkIntegers[int64])
	t.Run("uint64", checkIntegers[uint64])
}

func checkIntegers[T int32 | uint32 | int64 | uint64](t *testing.T) {
	points, r := []T{0, 3, 5, 10, 13}, random()
	for _, shift := range []int{1, 4, 24, 31, 32, 50, 51, 52, 53, 63} {
		edge, other := T(1)<<shift, T(r.Uint64N(1<<shift))
		points = append(points, edge, edge-1, edge+1, -edge, 1-edge, -edge-1, other, -other)
	}
	// A reciprocal puts whole quotients on the wrong side, for some divisors.
	for _, divisor := range []T{49, 107, 46_337} {
		multiple := (1<<31 - 1) / divisor * divisor
		points = append(points, divisor, -divisor, 3*divisor, multiple, multiple-1, -multiple, 1-multiple)
	}
	floorDiv := func(x, y T) T {
		if x%y != 0 && (x < 0) != (y < 0) {
			return x/y - 1
		}
		return x / y
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), 64)
	for name, c := range map[string]struct {
		f      binary
		fails  func(y T) bool
		oracle func(x, y T) T
	}{
		"Quotient": {elementary.Quotient, func(y T) bool { return y == 0 }, func(x, y T) T { return x / y }},
		"FloorDivMod's quotient": {
			func(x, y kernel.Value) kernel.Value { q, _ := elementary.FloorDivMod(x, y); return q },
			func(y T) bool { return y == 0 }, floorDiv,
		},
		"FloorDivMod's remainder": {
			func(x, y kernel.Value) kernel.Value { _, r := elementary.FloorDivMod(x, y); return r },
			func(y T) bool { return y == 0 }, func(x, y T) T { return x - y*floorDiv(x, y) },
		},
		"IntPow": {elementary.IntPow, func(y T) bool { return y < 0 }, func(x, y T) T {
			base, exponent := new(big.Int).SetUint64(uint64(x)), new(big.Int).SetUint64(uint64(y))
			return T(base.Exp(base, exponent, modulus).Uint64())
		}},
	} {
		t.Logf("%s: cost %d", name, program[T](c.f).Cost())
		for _, y := range points {
			ys := make([]T, len(points))
			for i := range ys {
				ys[i] = y
			}
			z, err := try(c.f, points, ys)
			if errors.Is(err, fault.Arithmetic) != c.fails(y) {
				t.Fatalf("%s(x, %d) gave the error %v", name, y, err)
			}
			for i, x := range points {
				if err == nil && z[i] != c.oracle(x, y) {
					t.Fatalf("%s(%d, %d) = %d, want %d", name, x, y, z[i], c.oracle(x, y))
				}
			}
		}
	}
}
