package nn_test

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// grid is an array for the plain loops that the layers are checked against.
type grid struct {
	dims []int
	data []float64
}

func zeros(dims ...int) grid {
	size := 1
	for _, n := range dims {
		size *= n
	}
	return grid{dims, make([]float64, size)}
}

func random(r *rand.Rand, dims ...int) grid {
	g := zeros(dims...)
	for i := range g.data {
		g.data[i] = r.NormFloat64()
	}
	return g
}

// at returns a cell, or nil if it lies outside.
func (g grid) at(index ...int) *float64 {
	offset := 0
	for axis, i := range index {
		if i < 0 || i >= g.dims[axis] {
			return nil
		}
		offset = offset*g.dims[axis] + i
	}
	return &g.data[offset]
}

func (g grid) tensor() *weft.Tensor { return weft.FromSlice(g.data).Reshape(g.dims...) }

// cells yields every index of a shape.
func cells(dims ...int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for flat := range zeros(dims...).data {
			index := make([]int, len(dims))
			for axis, n := range slices.Backward(dims) {
				index[axis], flat = flat%n, flat/n
			}
			if !yield(index) {
				return
			}
		}
	}
}

func near(t *testing.T, what string, got *weft.Tensor, want grid, tolerance float64) {
	t.Helper()
	data, err := weft.ToSlice[float64](got.Cast(weft.Float64))
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if !slices.Equal(got.Shape(), want.dims) {
		t.Fatalf("%s: shape %v, want %v", what, got.Shape(), want.dims)
	}
	for i, w := range want.data {
		same := data[i] == w || math.IsNaN(w) && math.IsNaN(data[i])
		if !same && (math.IsInf(w, 0) || !(math.Abs(data[i]-w) <= tolerance*(1+math.Abs(w)))) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, data[i], w)
		}
	}
}

type layer func(in []*weft.Tensor) *weft.Tensor

// agrees checks a layer, eager and compiled, in float64 and in float32.
func agrees(t *testing.T, f layer, want grid, inputs ...grid) {
	t.Helper()
	for dtype, tolerance := range map[weft.DType]float64{weft.Float64: 1e-11, weft.Float32: 1e-4} {
		var in []*weft.Tensor
		for _, g := range inputs {
			in = append(in, g.tensor().Cast(dtype))
		}
		eager := f(in)
		near(t, "eager "+dtype.String(), eager, want, tolerance)
		compiled, err := weft.Compile(f).Run(context.Background(), in)
		if err != nil {
			t.Fatal(err)
		}
		near(t, "compiled "+dtype.String(), compiled, want, tolerance)
		if eager.DType() != dtype || compiled.DType() != dtype {
			t.Fatalf("%s gives %s eagerly and %s compiled", dtype, eager.DType(), compiled.DType())
		}
	}
}

// slopesAgree checks the first and second derivatives of a smooth layer along a
// random direction against central differences.
func slopesAgree(t *testing.T, r *rand.Rand, f layer, inputs ...grid) {
	t.Helper()
	var at, direction []*weft.Tensor
	for _, g := range inputs {
		at, direction = append(at, g.tensor()), append(direction, random(r, g.dims...).tensor())
	}
	slope := func(f layer) layer {
		return func(in []*weft.Tensor) *weft.Tensor {
			_, grads := weft.Grad(f, in)
			total := weft.From(0.0)
			for i, g := range grads {
				total = total.Add(g.Mul(direction[i]).Sum())
			}
			return total
		}
	}
	const h = 1e-6
	moved := func(by float64) (in []*weft.Tensor) {
		for i := range at {
			in = append(in, at[i].Add(direction[i].Mul(by)))
		}
		return in
	}
	energy := func(in []*weft.Tensor) *weft.Tensor { return f(in).Sin().Sum() }
	for _, g := range []layer{energy, slope(energy)} {
		want, err := weft.Item[float64](g(moved(h)).Sub(g(moved(-h))).Div(2 * h))
		if err != nil {
			t.Fatal(err)
		}
		near(t, "slope", slope(g)(at), grid{nil, []float64{want}}, 1e-4)
		compiled, err := weft.Compile(slope(g)).Run(context.Background(), at)
		if err != nil {
			t.Fatal(err)
		}
		near(t, "compiled slope", compiled, grid{nil, []float64{want}}, 1e-4)
	}
}
