package weft_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft/weft"
)

// way is one manner of running a program.
type way struct {
	device   string
	threads  int
	compiled bool
}

func (w way) run(t *rapid.T, fn func([]tensor) []tensor, inputs []tensor) []tensor {
	device, err := weft.OpenDevice(w.device, weft.Threads(w.threads))
	if err != nil {
		t.Fatal(err)
	}
	placed := make([]tensor, len(inputs))
	for i, x := range inputs {
		placed[i] = x.To(device)
	}
	if !w.compiled {
		return fn(placed)
	}
	out, err := weft.Compile(fn, weft.On(device)).Run(context.Background(), placed)
	if err != nil {
		t.Fatalf("%+v: %v", w, err)
	}
	return out
}

func elementsAs[T weft.Element](t *rapid.T, x tensor, d weft.DType) []T {
	data, err := weft.ToSlice[T](x.Cast(d))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// bitsOf returns a word for each element that tells it from all others, but is
// the same for every NaN.
func bitsOf(t *rapid.T, x tensor) []uint64 {
	if !strings.Contains(x.DType().String(), "float") {
		return elementsAs[uint64](t, x, weft.Uint64)
	}
	var words []uint64
	for _, f := range elementsAs[float64](t, x, weft.Float64) {
		if math.IsNaN(f) {
			f = math.NaN()
		}
		words = append(words, math.Float64bits(f))
	}
	return words
}

// sameBits checks that all the ways give what the first does.
func sameBits(t *rapid.T, p *program, ways ...way) {
	t.Log(p)
	want := ways[0].run(t, p.run, p.inputs)
	for _, w := range ways[1:] {
		for i, got := range w.run(t, p.run, p.inputs) {
			if got.Type().String() != want[i].Type().String() {
				t.Fatalf("output %d is %s with %+v, and %s with %+v", i, got.Type(), w, want[i].Type(), ways[0])
			}
			a, b := bitsOf(t, got), bitsOf(t, want[i])
			for j := range a {
				if a[j] != b[j] {
					t.Fatalf("element %d of output %d is %v with %+v, and %v with %+v",
						j, i, got.Reshape(-1).Slice(weft.At(j)), w, want[i].Reshape(-1).Slice(weft.At(j)), ways[0])
				}
			}
		}
	}
}

var everyWay = []way{{"portable", 1, false}, {"portable", 0, true}, {"cpu", 0, false}, {"cpu", 0, true}}

func programsAgree(t *rapid.T) { sameBits(t, drawProgram(t, true), everyWay...) }

func TestNeitherCompilingNorTheDeviceChangesABit(t *testing.T) { rapid.Check(t, programsAgree) }

func FuzzPrograms(f *testing.F) {
	for seed := range byte(8) {
		draws := make([]byte, 1<<13)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(draws)
		f.Add(draws)
	}
	f.Fuzz(rapid.MakeFuzz(programsAgree))
}

func TestTheThreadCountChangesNoBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	rapid.Check(t, func(t *rapid.T) {
		p, w := drawProgram(t, false), oneOf(t, "way", everyWay...)
		sameBits(t, p, way{w.device, 1, w.compiled}, way{w.device, 2, w.compiled}, way{w.device, 3, w.compiled})
	})
}

// closeToSums checks sums against those of plain loops, to a few roundings of the
// sum of their terms' magnitudes.
func closeToSums(t *rapid.T, fn func([]tensor) tensor, in []tensor, sums, magnitudes []float64) {
	tolerance := map[weft.DType]float64{
		weft.Float32: 2e-6, weft.Float64: 1e-12, weft.Float16: 1e-3, weft.BFloat16: 8e-3,
	}[in[0].DType()]
	for _, w := range everyWay {
		out := w.run(t, func(in []tensor) []tensor { return []tensor{fn(in)} }, in)[0]
		got := elementsAs[float64](t, out, weft.Float64)
		if len(got) != len(sums) {
			t.Fatalf("%+v: %d results, want %d", w, len(got), len(sums))
		}
		for i, want := range sums {
			overflows := in[0].DType() == weft.Float16 && math.Abs(want) > 65000
			if !overflows && !(math.Abs(got[i]-want) <= tolerance*(magnitudes[i]+1e-4)) {
				t.Fatalf("%+v: result %d is %v, want %v", w, i, got[i], want)
			}
		}
	}
}

func TestReductionsAgreeWithPlainLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := drawShape(t, 1)
		dtype := oneOf(t, "type", weft.Float32, weft.Float64, weft.Float16, weft.BFloat16, weft.Int16)
		x := drawTensor(t, dtype, dims, false)
		axes, results := drawAxes(t, len(dims)), 1
		for axis, n := range dims {
			if !slices.Contains(axes, axis) {
				results *= n
			}
		}
		sums, magnitudes := make([]float64, results), make([]float64, results)
		tops := slices.Repeat([]float64{math.Inf(-1)}, results)
		for flat, element := range elementsAs[float64](t, x, weft.Float64) {
			i, stride := 0, 1
			for axis, n := range slices.Backward(dims) {
				if !slices.Contains(axes, axis) {
					i, stride = i+flat%n*stride, stride*n
				}
				flat /= n
			}
			sums[i], magnitudes[i], tops[i] = sums[i]+element, magnitudes[i]+math.Abs(element), max(tops[i], element)
		}
		closeToSums(t, func(in []tensor) tensor { return in[0].Sum(weft.Axes(axes...)) }, []tensor{x}, sums, magnitudes)
		if x.Size() > 0 {
			closeToSums(t, func(in []tensor) tensor { return in[0].Max(weft.Axes(axes...)) },
				[]tensor{x}, tops, make([]float64, results))
		}
	})
}

func TestMatrixProductsAgreeWithPlainLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, sizes := oneOf(t, "type", weft.Float32, weft.Float64, weft.Int32), slices.Concat(drawnSizes[:16], []int{0})
		batch := oneOf(t, "batch", 1, 3)
		m, k, n := oneOf(t, "m", sizes...), oneOf(t, "k", sizes...), oneOf(t, "n", sizes...)
		shared := oneOf(t, "batch of b", 1, batch)
		in := []tensor{drawTensor(t, d, []int{batch, m, k}, false), drawTensor(t, d, []int{shared, k, n}, false)}
		a, b := elementsAs[float64](t, in[0], weft.Float64), elementsAs[float64](t, in[1], weft.Float64)
		sums, magnitudes := make([]float64, batch*m*n), make([]float64, batch*m*n)
		for i := range sums {
			for j := range k {
				term := a[i/n*k+j] * b[(i/n/m%shared*k+j)*n+i%n]
				sums[i], magnitudes[i] = sums[i]+term, magnitudes[i]+math.Abs(term)
			}
		}
		// A float32 dot product adds its terms in long chains, each of which may round.
		for i := range magnitudes {
			magnitudes[i] *= 1 + math.Sqrt(float64(k))/4
		}
		closeToSums(t, func(in []tensor) tensor { return in[0].MatMul(in[1]) }, in, sums, magnitudes)
	})
}
