package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// pulledBack takes a cotangent after the inputs of f, and gives f's result and then its gradients as one vector.
func pulledBack(f layer) layer {
	return func(in []tensor) tensor {
		y, pullback := weft.VJP(f, in[:len(in)-1])
		parts := []tensor{y.Reshape(-1)}
		for _, g := range pullback(in[len(in)-1]) {
			parts = append(parts, g.Reshape(-1))
		}
		return weft.Concat(0, parts...)
	}
}

func joined(parts ...grid) grid {
	var data []float64
	for _, part := range parts {
		data = append(data, part.data...)
	}
	return grid{[]int{len(data)}, data}
}

// A convolution, its transpose and their gradients are the slopes of one sum of image * weight * feature.
func TestConvolutionsOfManyChannelsAndTheirGradientsAreSumsOverWindows(t *testing.T) {
	type ints = []int
	for seed, c := range []struct {
		geometry
		groups, in, out int
	}{
		{geometry{ints{12}, ints{3}, ints{2}, ints{1}, ints{1}, ints{1}}, 1, 16, 3},
		{geometry{ints{11}, ints{2}, ints{3}, ints{1}, ints{0}, ints{1}}, 2, 9, 8},
		{geometry{ints{14}, ints{3}, ints{3}, ints{2}, ints{2}, ints{0}}, 1, 17, 2},
		{geometry{ints{9}, ints{5}, ints{2}, ints{1}, ints{4}, ints{3}}, 3, 8, 1},
		{geometry{ints{6, 7}, ints{3, 3}, ints{2, 2}, ints{1, 1}, ints{1, 0}, ints{1, 1}}, 1, 16, 9},
		{geometry{ints{7, 8}, ints{4, 5}, ints{2, 3}, ints{1, 1}, ints{1, 2}, ints{1, 2}}, 2, 16, 2},
		{geometry{ints{6, 6}, ints{2, 1}, ints{1, 2}, ints{3, 1}, ints{1, 0}, ints{0, 0}}, 1, 19, 8},
		{geometry{ints{4, 5, 6}, ints{3, 1, 2}, ints{2, 2, 2}, ints{1, 1, 2}, ints{1, 0, 1}, ints{1, 0, 0}}, 2, 8, 2},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r, positions := rand.New(rand.NewPCG(uint64(seed), 2)), c.positions(false)
			x, y := random(r, lead(2, c.groups*c.in, c.image)...), random(r, lead(2, c.groups*c.out, positions)...)
			w := random(r, lead(c.groups*c.out, c.in, c.size)...)
			dx, dy, dw := zeros(x.dims...), zeros(y.dims...), zeros(w.dims...)
			for j := range cells(y.dims...) {
				for k := range cells(w.dims[1:]...) {
					i, tap := lead(j[0], j[1]/c.out*c.in+k[0], c.cell(j[2:], k[1:])), lead(j[1], k[0], k[1:])
					if x.at(i...) != nil {
						*dy.at(j...) += *x.at(i...) * *w.at(tap...)
						*dx.at(i...) += *y.at(j...) * *w.at(tap...)
						*dw.at(tap...) += *x.at(i...) * *y.at(j...)
					}
				}
			}
			var extra []int
			for i, n := range positions {
				covered := (n-1)*c.stride[i] + (c.size[i]-1)*c.dilation[i] + 1
				extra = append(extra, c.image[i]+c.before[i]+c.after[i]-covered)
			}
			agrees(t, pulledBack(func(in []tensor) tensor {
				return nn.Conv(in[0], in[1], c.options(nn.Groups(c.groups))...)
			}), joined(dy, dx, dw), x, w, y)
			agrees(t, pulledBack(func(in []tensor) tensor {
				return nn.ConvTranspose(in[0], in[1], c.options(nn.Groups(c.groups), nn.OutputPadding(extra...))...)
			}), joined(dx, dy, dw), y, w, x)
		})
	}
}

func TestMaxPoolInCeilModeSharesEachGradientAmongThePeaks(t *testing.T) {
	eachGeometry(t, func(t *testing.T, r *rand.Rand, g geometry) {
		x, dy := zeros(lead(2, 2, g.image)...), random(r, lead(2, 2, g.positions(true))...)
		for i := range x.data {
			x.data[i] = float64(r.IntN(4) - 3) // There are ties, also with the zeros that fill out a row.
		}
		y, dx := zeros(dy.dims...), zeros(x.dims...)
		for j := range cells(y.dims...) {
			top, peaks := math.Inf(-1), [][]int(nil)
			for k := range cells(g.size...) {
				i := lead(j[0], j[1], g.cell(j[2:], k))
				if p := x.at(i...); p != nil && *p > top {
					top, peaks = *p, [][]int{i}
				} else if p != nil && *p == top {
					peaks = append(peaks, i)
				}
			}
			*y.at(j...) = top
			for _, i := range peaks {
				*dx.at(i...) += *dy.at(j...) / float64(len(peaks))
			}
		}
		f := pulledBack(func(in []tensor) tensor { return nn.MaxPool(in[0], g.size, g.options(nn.CeilMode())...) })
		near(t, "peaks and slopes", f([]tensor{x.tensor(), dy.tensor()}), joined(y, dx), 1e-12)
	})
}
