package compile_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func normal(seed int, dims ...int) tensor { return weft.RandomNormal(seed, weft.Float32, dims...) }

// softmax is written out, so that the eager side takes it one op at a time.
func softmax(x tensor, axis int) tensor {
	e := x.Sub(x.Max(weft.Axes(axis), weft.KeepDims())).Exp()
	return e.Div(e.Sum(weft.Axes(axis), weft.KeepDims()))
}

// convolution has constant filters, which is when the compiler may transform them.
func convolution(filters []int, opts ...nn.Option) func(tensor) tensor {
	w := normal(2, filters...)
	return func(x tensor) tensor { return nn.Conv(x, w, opts...).Add(1).Relu() }
}

func gradient(fn func(tensor) tensor) func(tensor) tensor {
	return func(x tensor) tensor {
		_, g := weft.Grad(fn, x)
		return g
	}
}

func TestLargeProgramsAgreeWithEagerOps(t *testing.T) {
	mask, filters := normal(3, 211, 211).Greater(-1), normal(4, 96, 96, 3, 3)
	for name, c := range map[string]struct {
		dims []int
		fn   func(tensor) tensor
	}{
		"ragged last block": {[]int{1001, 77}, func(x tensor) tensor { return softmax(x, 1) }},
		"columns":           {[]int{33, 4100}, func(x tensor) tensor { return softmax(x, 0) }},
		"two cut axes":      {[]int{3, 301, 130}, func(x tensor) tensor { return softmax(x.Sin(), 2) }},
		"backwards": {[]int{3, 301, 130}, func(x tensor) tensor {
			return softmax(x.Flip(0, 1), 2).Flip(2).Mul(x)
		}},
		"across blocks": {[]int{300, 300}, func(x tensor) tensor {
			return softmax(softmax(x, 1).Add(softmax(x, 1).Transpose()), 1)
		}},
		"window of a block": {[]int{700, 130}, func(x tensor) tensor {
			return softmax(softmax(x, 1).Slice(weft.All(), weft.Range(3, 99)), 1)
		}},
		"masked attention": {[]int{211, 4, 16}, func(x tensor) tensor {
			q := x.Transpose(1, 0, 2)
			scores := weft.Where(mask, q.MatMul(q.MatrixTranspose()).Div(16), math.Inf(-1))
			return softmax(scores, 2).MatMul(q).Transpose(1, 0, 2).Reshape(211, 64)
		}},
		"winograd in 1-D": {[]int{2, 96, 101}, convolution([]int{96, 96, 3}, nn.Padding(2, 0))},
		"winograd in 2-D": {[]int{1, 128, 23, 19},
			convolution([]int{128, 64, 3, 3}, nn.Groups(2), nn.Padding(0, 1, 2, 1))},
		"winograd in 3-D": {[]int{1, 32, 8, 9, 8},
			convolution([]int{32, 32, 3, 3, 3}, nn.Padding(1), nn.Stride(1, 2, 1))},
		"winograd's gradient": {[]int{1, 96, 12, 15}, gradient(func(x tensor) tensor {
			return nn.Conv(x, filters, nn.Padding(1)).Square()
		})},
	} {
		t.Run(name, func(t *testing.T) {
			x := normal(1, c.dims...)
			got, err := weft.Compile(c.fn).Run(t.Context(), x)
			if err != nil {
				t.Fatal(err)
			}
			want := c.fn(x)
			off, err := weft.Item[float32](got.Sub(want).Abs().Max().Div(want.Abs().Max()))
			if err != nil || !slices.Equal(got.Shape(), want.Shape()) || !(off < 2e-5) {
				t.Errorf("shape %v for %v, off by %g of the greatest value, error %v",
					got.Shape(), want.Shape(), off, err)
			}
		})
	}
}

// The collector ends the process if it meets a pointer outside its buffer.
func TestAChainThatStepsBackwardsSurvivesTheCollector(t *testing.T) {
	f := weft.Compile(func(x tensor) tensor { return softmax(x.Flip(0), 1) })
	for range 40 {
		collected := make(chan struct{})
		x := weft.Zeros(weft.Float32, 2000, 500)
		go func() {
			runtime.GC()
			close(collected)
		}()
		y, err := f.Run(t.Context(), x)
		if least, _ := weft.Item[float32](y.Min()); err != nil || least != 1./500 {
			t.Fatalf("the least share is %v, with error %v", least, err)
		}
		<-collected
	}
}

func TestHugeBroadcastsAreRefusedWithTheirLine(t *testing.T) {
	if math.MaxInt == math.MaxInt32 {
		t.Skip("no shape is large enough")
	}
	const huge = math.MaxInt >> 8
	for name, fn := range map[string]func(tensor) tensor{
		"exp":    func(x tensor) tensor { return x.BroadcastTo(huge, 2).Exp() },
		"matmul": func(x tensor) tensor { return x.BroadcastTo(huge, 2).Transpose().MatMul(x.BroadcastTo(huge, 2)) },
	} {
		x := normal(1, 2)
		_, err := weft.Compile(fn).Run(t.Context(), x)
		for _, err := range []error{err, fn(x).Err()} {
			if !errors.Is(err, weft.ErrLimit) || !strings.Contains(err.Error(), "large_test.go") ||
				!strings.Contains(err.Error(), name) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
