package fourier_test

import (
	"bytes"
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	_ "github.com/weft/weft/internal/device/cpu"
	"github.com/weft/weft/internal/device/fourier"
)

// definition returns some bins of the transform of a row, summed term by term.
func definition(row []complex128, bins []int, t fourier.Transform) []complex128 {
	n, sign := len(row), -1.0
	if t.Inverse {
		sign = 1
	}
	sums := make([]complex128, len(bins))
	for i, k := range bins {
		for j, z := range row {
			sums[i] += z * cmplx.Rect(t.Scale, sign*2*math.Pi*float64(int64(j)*int64(k)%int64(n))/float64(n))
		}
	}
	return sums
}

// numberAt returns an element of a dense array.
func numberAt(a array.Array, i int) complex128 {
	if z, ok := a.Get(i).(complex128); ok {
		return z
	}
	return complex(a.Float(i), 0)
}

func random(rng *rand.Rand, t dtype.Type, dims ...int) array.Array {
	a := array.Zeros(t, dims)
	for i := range a.Size() {
		if t.IsComplex() {
			a.Set(i, complex(rng.NormFloat64(), rng.NormFloat64()))
		} else {
			a.Set(i, rng.NormFloat64())
		}
	}
	return a
}

// wholeRow returns a row of an operand. If that is half a spectrum, it adds the mirror image.
func wholeRow(in array.Array, i, n int, hermitian bool) []complex128 {
	row := make([]complex128, n)
	for j := range in.Shape[1] {
		row[j] = numberAt(in, i*in.Shape[1]+j)
	}
	for j := n/2 + 1; hermitian && j < n; j++ {
		row[j] = cmplx.Conj(row[n-j])
	}
	return row
}

func executor(t *testing.T, name string, threads int) device.Executor {
	d, err := device.Open(name, device.Options{Threads: threads})
	if err != nil {
		t.Fatal(err)
	}
	return d.(device.Host).Executor(t.Context())
}

func TestEveryKindOfLengthAgreesWithTheDefinition(t *testing.T) {
	lengths := []int{61 * 5, 360, 512, 17 * 19 * 2, 61 * 61, 1009, 2 * 1009, 3 * 7 * 11 * 13, 4096, 6000}
	for n := 1; n <= 130; n++ {
		if n <= 20 || n%7 == 0 || !testing.Short() {
			lengths = append(lengths, n)
		}
	}
	if !testing.Short() {
		lengths = append(lengths, 44101, 1<<17, 3*3*3*5*5*7*11)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"cpu", "portable"} {
		x := executor(t, name, 0)
		for _, n := range lengths {
			for real, tolerance := range map[dtype.Type]float64{dtype.Float32: 2e-6, dtype.Float64: 1e-13} {
				count, z := 1+rng.IntN(max(2, min(40, 3000/n))), real.Complex()
				for _, sides := range [][2]array.Array{
					{array.Zeros(z, []int{count, n}), random(rng, z, count, n)},
					{array.Zeros(z, []int{count, n}), random(rng, real, count, n)},
					{array.Zeros(z, []int{count, n/2 + 1}), random(rng, real, count, n)},
					{array.Zeros(real, []int{count, n}), random(rng, z, count, n/2+1)},
				} {
					scale := 1 / math.Sqrt(float64(n))
					transform := fourier.Transform{Length: n, Inverse: rng.IntN(2) == 0, Scale: scale}
					check(t, x, rng, transform, sides[0], sides[1], tolerance)
				}
			}
		}
	}
}

// check compares a few bins of the first and the last row with the definition.
func check(t *testing.T, x device.Executor, rng *rand.Rand,
	transform fourier.Transform, out, in array.Array, tolerance float64) {
	t.Helper()
	if err := transform.Rows(x, out, in); err != nil {
		t.Fatal(err)
	}
	width, hermitian := out.Shape[1], !out.DType.IsComplex()
	bins := append(rng.Perm(width)[:min(width, 2+2000/width)], 0, width/2, width-1)
	for _, i := range []int{0, out.Shape[0] - 1} {
		for b, want := range definition(wholeRow(in, i, transform.Length, hermitian), bins, transform) {
			if hermitian {
				want = complex(real(want), 0)
			}
			if got := numberAt(out, i*width+bins[b]); !(cmplx.Abs(got-want) <= tolerance*(1+cmplx.Abs(want))) {
				t.Fatalf("%+v of %s%v into %s: bin %d of row %d is %v, want %v",
					transform, in.DType, in.Shape, out.DType, bins[b], i, got, want)
			}
		}
	}
}

func TestARowsBitsDependNeitherOnItsBatchNorOnTheThreads(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{60, 67, 1000, 1 << 14} {
		in := random(rng, dtype.Complex128, 21, n)
		all, last := array.Zeros(in.DType, in.Shape), array.Zeros(in.DType, []int{1, n})
		transform := fourier.Transform{Length: n, Scale: 1}
		err := errors.Join(transform.Rows(executor(t, "cpu", 4), all, in),
			transform.Rows(executor(t, "cpu", 1), last, in.View(in.Narrow(0, 20, 1))))
		if err != nil || !bytes.HasSuffix(all.Bytes(), last.Bytes()) {
			t.Errorf("the last of 21 rows of %d differs from that row alone (%v)", n, err)
		}
	}
}
