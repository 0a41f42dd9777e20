package elementary_test

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/portable"
)

type (
	float  interface{ float32 | float64 }
	number interface {
		float | int32 | uint32 | int64 | uint64
	}
	unary  = func(x kernel.Value) kernel.Value
	binary = func(x, y kernel.Value) kernel.Value
)

var inf, nan = math.Inf(1), math.NaN()

// density multiplies the number of points that each test tries.
func density() int {
	if os.Getenv("WEFT_LONG") != "" {
		return 64
	}
	return 1
}

func random() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func ignoringY(f unary) binary { return func(x, _ kernel.Value) kernel.Value { return f(x) } }

func program[T number](f binary) *kernel.Program {
	t := map[any]dtype.Type{
		int32(0): dtype.Int32, uint32(0): dtype.Uint32, float32(0): dtype.Float32,
		int64(0): dtype.Int64, uint64(0): dtype.Uint64, float64(0): dtype.Float64,
	}[T(0)]
	var b kernel.Builder
	return b.Finish(f(b.Input(t), b.Input(t)), t)
}

func try[T number](f binary, x, y []T) ([]T, error) {
	z := make([]T, len(x))
	frame := &kernel.Frame{Tile: kernel.Tile{Rows: 1, Cols: len(x)}}
	for i, s := range [][]T{z, x, y} {
		frame.Operands[i] = kernel.Operand{Ptr: unsafe.Pointer(&s[0]), ColStride: int(unsafe.Sizeof(s[0]))}
	}
	return z, portable.Compile(&kernel.Loop{Program: program[T](f)}).Run(frame)
}

func run[T number](t *testing.T, f binary, x, y []T) []T {
	t.Helper()
	z, err := try(f, x, y)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func isSingle[T float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func next[T float](x T, toward float64) T {
	if isSingle[T]() {
		return T(math.Nextafter32(float32(x), float32(toward)))
	}
	return T(math.Nextafter(float64(x), toward))
}

// same reports whether two floats are both NaN or have equal bits.
func same[T float](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// ulps returns the error of got in units of the last place of a T near want.
// NaN, infinities and signs must match, and a true zero must be met exactly.
func ulps[T float](got T, want float64) float64 {
	digits, least := 53, -1074
	if isSingle[T]() {
		digits, least = 24, -149
	}
	_, exponent := math.Frexp(want)
	switch rounded := float64(T(want)); {
	case same(float64(got), rounded) && (math.IsInf(rounded, 0) || math.IsNaN(want) || want == 0):
		return 0
	case math.IsNaN(float64(got)-want) || math.Signbit(float64(got)) != math.Signbit(want):
		return inf
	case want == 0:
		exponent = least
	}
	return math.Ldexp(math.Abs(float64(got)-want), -max(exponent-digits, least))
}

// checkAccuracy holds f to 4 ULP in float32, and to 90 ULP (2e-14) in float64.
func checkAccuracy[T float](t *testing.T, f binary, oracle func(x, y float64) float64, x, y []T) {
	t.Helper()
	bound := 90.0
	if isSingle[T]() {
		bound = 4
	}
	z := run(t, f, x, y)
	worst, at := 0.0, 0
	for i := range z {
		if e := ulps(z[i], oracle(float64(x[i]), float64(y[i]))); e > worst {
			worst, at = e, i
		}
	}
	t.Logf("%T: cost %d, worst error %.2f ULP at %v", z[0], program[T](f).Cost(), worst, x[at])
	if worst > bound {
		t.Errorf("%T (%v, %v): got %v, want %v", z[0], x[at], y[at], z[at], oracle(float64(x[at]), float64(y[at])))
	}
}

// landmarks returns special values and thresholds, with both signs and their neighbours.
func landmarks[T float]() []T {
	points := []T{T(nan)}
	for _, v := range []float64{
		0, 0x1p-1022, 0x1p-126, 0.5, 1, 2, 3, 2.5, 10, 1e9, 0x1p24, 0x1p53, math.MaxFloat32, inf,
		math.Sqrt2, math.Pi / 2, math.Pi, 128, 149, 150, 1024, 1074,
		126 * math.Ln2, 128 * math.Ln2, 129 * math.Ln2, 150 * math.Ln2,
		1022 * math.Ln2, 1024 * math.Ln2, 1025 * math.Ln2, 1075 * math.Ln2,
	} {
		for _, x := range []T{T(v), next(T(v), inf), next(T(v), -inf)} {
			points = append(points, x, -x)
		}
	}
	return points
}

// anyFloat returns a float with random bits.
func anyFloat[T float](r *rand.Rand) T {
	if isSingle[T]() {
		return T(math.Float32frombits(r.Uint32()))
	}
	return T(math.Float64frombits(r.Uint64()))
}

// moderate returns a float of either sign whose magnitude is below 2^10.
func moderate[T float](r *rand.Rand) T { return T(math.Ldexp(2*r.Float64()-1, r.IntN(14)-3)) }

// pairs returns every ordered pair of the points.
func pairs[T any](points []T) (x, y []T) {
	for _, a := range points {
		for _, b := range points {
			x, y = append(x, a), append(y, b)
		}
	}
	return x, y
}
