package op_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// plane is a window that slides over images of two axes, with the same padding at both ends.
type plane struct{ image, size, stride, dilation, padding []int }

func (p plane) count(axis int) int {
	return (p.image[axis]+2*p.padding[axis]-(p.size[axis]-1)*p.dilation[axis]-1)/p.stride[axis] + 1
}

// cells returns the position in an image of each element of a window, or -1 for padding.
func (p plane) cells(window int) (list []int) {
	for tap := range p.size[0] * p.size[1] {
		row := window/p.count(1)*p.stride[0] + tap/p.size[1]*p.dilation[0] - p.padding[0]
		column := window%p.count(1)*p.stride[1] + tap%p.size[1]*p.dilation[1] - p.padding[1]
		if row < 0 || row >= p.image[0] || column < 0 || column >= p.image[1] {
			row, column = 0, -1
		}
		list = append(list, row*p.image[1]+column)
	}
	return list
}

// digits returns a tensor of few distinct values, so that there are ties.
func digits(r *rand.Rand, dims ...int) ([]float64, *value) {
	a := array.Zeros(dtype.Float64, dims)
	data := array.Elements[float64](a)
	for i := range data {
		data[i] = float64(r.IntN(5) - 3)
	}
	return data, graph.FromArray(a)
}

func wantClose(t *testing.T, what string, got *value, want []float64) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	if list := numbers(t, got); !slices.EqualFunc(list, want, near) {
		t.Errorf("%s: got %v, want %v", what, list, want)
	}
}

func TestPoolsAndTheirGradientsAgreeWithAWalkOverEachWindow(t *testing.T) {
	const channels = 2
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 7))
		var p plane
		for range 2 {
			size, dilation := 1+r.IntN(7), 1+r.IntN(3)/2
			p.image, p.size = append(p.image, size*dilation+r.IntN(6)), append(p.size, size)
			p.stride, p.dilation = append(p.stride, 1+r.IntN(1+r.IntN(6))), append(p.dilation, dilation)
			p.padding = append(p.padding, r.IntN(size))
		}
		data, x := digits(r, 1, channels, p.image[0], p.image[1])
		weights, g := digits(r, 1, channels, p.count(0), p.count(1))
		var firsts, norms []float64
		maxSlopes, meanSlopes := make([]float64, len(data)), make([]float64, len(data))
		for i, weight := range weights {
			start := i / (len(weights) / channels) * (len(data) / channels)
			var peaks []int
			squares := 0.0
			for _, cell := range p.cells(i % (len(weights) / channels)) {
				if cell < 0 {
					continue
				}
				at := start + cell
				squares += data[at] * data[at]
				meanSlopes[at] += weight / float64(p.size[0]*p.size[1])
				if peaks == nil || data[at] > data[peaks[0]] {
					peaks = []int{at}
				} else if data[at] == data[peaks[0]] {
					peaks = append(peaks, at)
				}
			}
			for _, at := range peaks {
				maxSlopes[at] += weight / float64(len(peaks))
			}
			firsts, norms = append(firsts, float64(peaks[0])), append(norms, math.Sqrt(squares))
		}
		pool := func(o *graph.Op, x *value, others ...any) *value {
			return o.Of(append([]any{x, p.size, p.stride, p.padding, p.dilation, false}, others...)...)
		}
		slopes := func(o *graph.Op, others ...any) *value {
			return gradient(func(in []*value) *value { return op.Mul.Of(pool(o, in[0], others...), g) }, list(x))[0]
		}
		t.Run(fmt.Sprint(p), func(t *testing.T) {
			wantClose(t, "positions", pool(&op.ArgMaxPool, x), firsts)
			wantClose(t, "positions among bytes", pool(&op.ArgMaxPool, op.As(op.Add.Of(x, 3), dtype.Uint8)), firsts)
			wantClose(t, "norms", pool(&op.NormPool, x), norms)
			wantClose(t, "slopes of the maximum", slopes(&op.MaxPool), maxSlopes)
			wantClose(t, "slopes of the mean", slopes(&op.AvgPool, true), meanSlopes)
		})
	}
}

func TestGradientOfALargeFilterAgreesWithAWalkOverEachWindow(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	p := plane{
		image: []int{70, 61}, size: []int{13, 15},
		stride: []int{2, 1}, dilation: []int{2, 1}, padding: []int{3, 7},
	}
	data, x := digits(r, 1, 1, p.image[0], p.image[1])
	weights, g := digits(r, 1, 1, p.count(0), p.count(1))
	want, filter := make([]float64, p.size[0]*p.size[1]), floats(1, 1, p.size[0], p.size[1])
	for i, weight := range weights {
		for tap, cell := range p.cells(i) {
			if cell >= 0 {
				want[tap] += weight * data[cell]
			}
		}
	}
	f := func(in []*value) *value {
		return op.Mul.Of(op.Conv.Of(x, in[0], nil, p.stride, p.padding, p.dilation), g)
	}
	wantClose(t, "slopes", gradient(f, list(filter))[0], want)
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools keep their contents through one collection.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLargeWindowsNeedMemoryOnlyInProportionToTheTensor(t *testing.T) {
	const side, size, bytes = 128, 31, 128 * 128 * 4
	// All the windows would take 961 times the tensor. A convolution may store 40 times at once.
	const limit, mostTaped = 96 * bytes, 64 * bytes
	d, err := device.Open("cpu", device.Options{MemoryLimit: limit})
	if err != nil {
		t.Fatal(err)
	}
	x := op.Reshape.Of(shuffled(side*side), []int{1, 1, side, side}).To(d)
	filter := op.Narrow(op.Narrow(x, 2, 0, size), 3, 0, size)
	for _, o := range []*graph.Op{&op.ArgMaxPool, &op.MaxPool, &op.AvgPool, &op.NormPool, &op.Conv} {
		in, f := list(x), func(in []*value) *value { return op.Sin.Of(o.Of(in[0], size, 1, size/2)) }
		if o == &op.Conv {
			in, f = list(x, filter), func(in []*value) *value { return op.Sin.Of(o.Of(in[0], in[1], nil, 1, size/2)) }
		}
		g, err := record(func(in []*value) []*value { return append(gradient(f, in), f(in)) }, in, knownType)
		if err == nil {
			_, err = compile.New(g, d).Run(t.Context(), in, compile.Options{})
		}
		if err != nil {
			t.Errorf("%s, compiled: %v", o.Name, err)
		}

		before := liveBytes()
		tape, _ := graph.Watch(in, nil)
		grads, err := op.Pullback(tape.Leaves, list(f(tape.Leaves)), list(nil))
		if taped := liveBytes() - before; err != nil || taped > mostTaped {
			t.Errorf("%s, eager: the tape holds %d times the tensor, or gives %v", o.Name, taped/bytes, err)
		}
		tape.Close(grads)
	}
}
