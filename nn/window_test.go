package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// geometry is a sliding window over an image into which it fits.
type geometry struct{ image, size, stride, dilation, before, after []int }

// eachGeometry runs a test on seeded geometries of one to three spatial axes.
func eachGeometry(t *testing.T, test func(t *testing.T, r *rand.Rand, g geometry)) {
	for seed := range uint64(45) {
		r := rand.New(rand.NewPCG(seed, 1))
		var g geometry
		for range 1 + seed%3 {
			size, dilation := 1+r.IntN(3), 1+r.IntN(3)
			g.image = append(g.image, (size-1)*dilation+1+r.IntN(4))
			g.size, g.dilation = append(g.size, size), append(g.dilation, dilation)
			g.stride = append(g.stride, 1+r.IntN(3))
			g.before, g.after = append(g.before, r.IntN(size)), append(g.after, r.IntN(size))
		}
		t.Run(fmt.Sprint(g), func(t *testing.T) { test(t, r, g) })
	}
}

func (g geometry) options(more ...nn.Option) []nn.Option {
	return append(more,
		nn.Stride(g.stride...), nn.Dilation(g.dilation...), nn.Padding(slices.Concat(g.before, g.after)...))
}

// cell returns the place in the image of one tap of the window at a position.
func (g geometry) cell(position, tap []int) (index []int) {
	for i := range tap {
		index = append(index, position[i]*g.stride[i]+tap[i]*g.dilation[i]-g.before[i])
	}
	return index
}

// positions counts the windows one by one.
func (g geometry) positions(ceil bool) []int {
	counts := make([]int, len(g.image))
	for i, n := range g.image {
		start, last := -g.before[i], n+g.after[i]-1-(g.size[i]-1)*g.dilation[i]
		for start <= last && (!ceil || start < n) || ceil && start < n && start-g.stride[i] < last {
			counts[i]++
			start += g.stride[i]
		}
	}
	return counts
}

func lead(a, b int, rest []int) []int { return append([]int{a, b}, rest...) }

func TestConvIsASumOverWindows(t *testing.T) {
	eachGeometry(t, func(t *testing.T, r *rand.Rand, g geometry) {
		groups, in, out := 1+r.IntN(3), 1+r.IntN(2), 1+r.IntN(3)
		x := random(r, lead(2, groups*in, g.image)...)
		w, b := random(r, lead(groups*out, in, g.size)...), random(r, groups*out)
		want := zeros(lead(2, groups*out, g.positions(false))...)
		for y := range cells(want.dims...) {
			*want.at(y...) = b.data[y[1]]
			for k := range cells(w.dims[1:]...) {
				if p := x.at(lead(y[0], y[1]/out*in+k[0], g.cell(y[2:], k[1:]))...); p != nil {
					*want.at(y...) += *p * *w.at(lead(y[1], k[0], k[1:])...)
				}
			}
		}
		f := func(in []*weft.Tensor) *weft.Tensor {
			return nn.Conv(in[0], in[1], g.options(nn.Bias(in[2]), nn.Groups(groups))...)
		}
		agrees(t, f, want, x, w, b)
		slopesAgree(t, r, f, x, w, b)
	})
}

func TestConvTransposeSpreadsEachCellOverAWindow(t *testing.T) {
	eachGeometry(t, func(t *testing.T, r *rand.Rand, g geometry) {
		groups, in, out := 1+r.IntN(3), 1+r.IntN(2), 1+r.IntN(2)
		x := random(r, lead(2, groups*in, g.positions(false))...)
		w, b := random(r, lead(groups*in, out, g.size)...), random(r, groups*out)
		var extra, image []int
		for i, n := range x.dims[2:] {
			covered := (n-1)*g.stride[i] + (g.size[i]-1)*g.dilation[i] + 1
			extra = append(extra, g.image[i]+g.before[i]+g.after[i]-covered+r.IntN(3))
			image = append(image, (n-1)*g.stride[i]+(g.size[i]-1)*g.dilation[i]+1-g.before[i]-g.after[i]+extra[i])
		}
		want := zeros(lead(2, groups*out, image)...)
		for y := range cells(want.dims...) {
			*want.at(y...) = b.data[y[1]]
		}
		for i := range cells(x.dims...) {
			for k := range cells(w.dims[1:]...) {
				if p := want.at(lead(i[0], i[1]/in*out+k[0], g.cell(i[2:], k[1:]))...); p != nil {
					*p += *x.at(i...) * *w.at(lead(i[1], k[0], k[1:])...)
				}
			}
		}
		f := func(in []*weft.Tensor) *weft.Tensor {
			return nn.ConvTranspose(in[0], in[1],
				g.options(nn.Bias(in[2]), nn.Groups(groups), nn.OutputPadding(extra...))...)
		}
		agrees(t, f, want, x, w, b)
		slopesAgree(t, r, f, x, w, b)
	})
}

func TestPoolsFoldEachWindow(t *testing.T) {
	eachGeometry(t, func(t *testing.T, r *rand.Rand, g geometry) {
		ceil, opts := r.IntN(2) == 0, g.options()
		if ceil {
			opts = g.options(nn.CeilMode())
		}
		x, dims := random(r, lead(2, 2, g.image)...), lead(2, 2, g.positions(ceil))
		greatest, mean, paddedMean := zeros(dims...), zeros(dims...), zeros(dims...)
		for y := range cells(dims...) {
			top, sum, inside, padded := math.Inf(-1), 0.0, 0.0, 0.0
			for k := range cells(g.size...) {
				index := g.cell(y[2:], k)
				if p := x.at(lead(y[0], y[1], index)...); p != nil {
					top, sum, inside = max(top, *p), sum+*p, inside+1
				}
				counts := 1.0
				for i := range index {
					if index[i] >= g.image[i]+g.after[i] {
						counts = 0
					}
				}
				padded += counts
			}
			*greatest.at(y...), *mean.at(y...), *paddedMean.at(y...) = top, sum/inside, sum/padded
		}
		average := func(in []*weft.Tensor) *weft.Tensor { return nn.AvgPool(in[0], g.size, opts...) }
		agrees(t, func(in []*weft.Tensor) *weft.Tensor { return nn.MaxPool(in[0], g.size, opts...) }, greatest, x)
		agrees(t, average, mean, x)
		agrees(t, func(in []*weft.Tensor) *weft.Tensor {
			return nn.AvgPool(in[0], g.size, append(opts, nn.CountPadding())...)
		}, paddedMean, x)
		slopesAgree(t, r, average, x)
	})
}
