package nn_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(7, 7)) }

// normalized standardises the sets of cells of x that share a key, and then
// applies the weight and the bias along an axis.
func normalized(x, weight, bias grid, axis int, centre bool, key func(i []int) [2]int) grid {
	y := zeros(x.dims...)
	for i := range cells(x.dims...) {
		var sum, squares, n float64
		for j := range cells(x.dims...) {
			if key(i) == key(j) {
				sum, squares, n = sum+*x.at(j...), squares+*x.at(j...)**x.at(j...), n+1
			}
		}
		if !centre {
			sum = 0
		}
		*y.at(i...) = (*x.at(i...)-sum/n)/math.Sqrt(squares/n-sum*sum/n/n+0.01)*weight.data[i[axis]] +
			bias.data[i[axis]]
	}
	return y
}

func TestNormsStandardiseTheirOwnSetsOfCells(t *testing.T) {
	r := seeded()
	x := random(r, 2, 6, 5)
	for name, c := range map[string]struct {
		norm   func(x *weft.Tensor, opts ...nn.Option) *weft.Tensor
		axis   int
		centre bool
		key    func(i []int) [2]int
	}{
		"layer": {nn.LayerNorm, 2, true, func(i []int) [2]int { return [2]int(i) }},
		"rms":   {nn.RMSNorm, 2, false, func(i []int) [2]int { return [2]int(i) }},
		"two axes": {func(x *weft.Tensor, opts ...nn.Option) *weft.Tensor {
			return nn.LayerNorm(x, append(opts, nn.Axes(1, -1))...)
		}, 2, true, func(i []int) [2]int { return [2]int{i[0]} }},
		"group": {func(x *weft.Tensor, opts ...nn.Option) *weft.Tensor {
			return nn.GroupNorm(x, 2, opts...)
		}, 1, true, func(i []int) [2]int { return [2]int{i[0], i[1] / 3} }},
		"batch": {func(x *weft.Tensor, opts ...nn.Option) *weft.Tensor {
			mean, variance := nn.BatchMoments(x)
			return nn.BatchNorm(x, mean, variance, opts...)
		}, 1, true, func(i []int) [2]int { return [2]int{i[1]} }},
	} {
		t.Run(name, func(t *testing.T) {
			weight, bias := random(r, x.dims[c.axis]), random(r, x.dims[c.axis])
			f := func(in []*weft.Tensor) *weft.Tensor {
				return c.norm(in[0], nn.Weight(in[1]), nn.Bias(in[2]), nn.Epsilon(0.01))
			}
			agrees(t, f, normalized(x, weight, bias, c.axis, c.centre, c.key), x, weight, bias)
			slopesAgree(t, r, f, x, weight, bias)
		})
	}
}

func TestAttentionAveragesTheValuesThatAQuerySees(t *testing.T) {
	r := seeded()
	sparse := weft.From([][]bool{{false, true, true, false}, {false, false, false, false}, {true, false, true, true}})
	sees := func(i, j int) bool {
		ok, _ := weft.Item[bool](sparse.Slice(weft.At(i), weft.At(j)))
		return ok
	}
	for name, c := range map[string]struct {
		opts  []nn.Option
		scale float64
		sees  func(i, j int) bool
	}{
		"plain":    {nil, 1 / math.Sqrt(5), func(_, _ int) bool { return true }},
		"causal":   {[]nn.Option{nn.Causal(), nn.Scale(0.3)}, 0.3, func(i, j int) bool { return j <= i }},
		"masked":   {[]nn.Option{nn.Mask(sparse), nn.Scale(1)}, 1, sees},
		"additive": {[]nn.Option{nn.Mask(weft.Where(sparse, 2.0, math.Inf(-1))), nn.Scale(1)}, 1, sees},
		"both": {[]nn.Option{nn.Mask(sparse), nn.Causal(), nn.Scale(1)}, 1,
			func(i, j int) bool { return j <= i && sees(i, j) }},
	} {
		for _, heads := range []int{1, 2, 6} {
			t.Run(name, func(t *testing.T) {
				q, k, v := random(r, 2, 6, 3, 5), random(r, 2, heads, 4, 5), random(r, 2, heads, 4, 2)
				want := zeros(2, 6, 3, 2)
				for y := range cells(want.dims...) {
					head, sum, total := y[1]*heads/6, 0.0, 0.0
					for j := range 4 {
						score := 0.0
						for e := range 5 {
							score += *q.at(y[0], y[1], y[2], e) * *k.at(y[0], head, j, e) * c.scale
						}
						if c.sees(y[2], j) {
							sum, total = sum+math.Exp(score)**v.at(y[0], head, j, y[3]), total+math.Exp(score)
						}
					}
					if total > 0 {
						*want.at(y...) = sum / total
					}
				}
				f := func(in []*weft.Tensor) *weft.Tensor { return nn.Attention(in[0], in[1], in[2], c.opts...) }
				agrees(t, f, want, q, k, v)
				slopesAgree(t, r, f, q, k, v)
			})
		}
	}
}

func TestLinearMultipliesByTheTransposedWeight(t *testing.T) {
	r := seeded()
	x, w, b, want := random(r, 2, 3, 4), random(r, 5, 4), random(r, 5), zeros(2, 3, 5)
	for i := range cells(2, 3, 5, 4) {
		*want.at(i[:3]...) += *x.at(i[0], i[1], i[3])**w.at(i[2], i[3]) + b.data[i[2]]/4
	}
	agrees(t, func(in []*weft.Tensor) *weft.Tensor { return nn.Linear(in[0], in[1], nn.Bias(in[2])) }, want, x, w, b)
}

func TestEmbeddingSumsTheGradientsOfARepeatedRow(t *testing.T) {
	table, ids := weft.From([][]float64{{1, 2}, {3, 4}, {5, 6}}), weft.From([][]int32{{2, 0}, {2, 2}})
	near(t, "rows", nn.Embedding(table, ids), grid{[]int{2, 2, 2}, []float64{5, 6, 1, 2, 5, 6, 5, 6}}, 0)
	_, grad := weft.Grad(func(table *weft.Tensor) *weft.Tensor { return nn.Embedding(table, ids).Sum() }, table)
	near(t, "gradient", grad, grid{[]int{3, 2}, []float64{1, 1, 0, 0, 3, 3}}, 0)
}

func TestDropoutFollowsItsSeedAndKeepsTheMean(t *testing.T) {
	const n, rate = 20000, 0.25
	x := weft.Zeros(weft.Float64, n).Add(3)
	step := weft.Compile(func(in []*weft.Tensor) *weft.Tensor { return nn.Dropout(in[0], rate, in[1]) })
	var previous []float64
	for seed := -1; seed < 2; seed++ {
		kept, _ := weft.ToSlice[float64](nn.Dropout(x, rate, seed))
		compiled, err := step.Run(context.Background(), []*weft.Tensor{x, weft.From(seed)})
		if err != nil {
			t.Fatal(err)
		}
		near(t, "compiled", compiled, grid{[]int{n}, kept}, 0)
		var dropped, twice float64
		for i, y := range kept {
			switch {
			case y == 0 && previous != nil && previous[i] == 0:
				twice++
				dropped++
			case y == 0:
				dropped++
			case y != 4:
				t.Fatalf("a kept 3 became %v, want 4", y)
			}
		}
		if math.Abs(dropped/n-rate) > 0.015 || previous != nil && math.Abs(twice/n-rate*rate) > 0.01 {
			t.Errorf("seed %d drops %v of %d, of which the seed before dropped %v", seed, dropped, n, twice)
		}
		previous = kept
	}
	near(t, "rate 1", nn.Dropout(x, 1, 0), zeros(n), 0)
	near(t, "rate 0", nn.Dropout(x, 0, 0), grid{[]int{n}, slices.Repeat([]float64{3}, n)}, 0)
}

func TestActivationsFollowTheirFormulas(t *testing.T) {
	x := grid{[]int{9}, []float64{-800, -4, -2.5, -0.3, 0.01, 0.7, 2.5, 4, 800}}
	for name, c := range map[string]struct {
		f    func(*weft.Tensor) *weft.Tensor
		want func(float64) float64
	}{
		"silu": {nn.Silu, func(x float64) float64 { return x / (1 + math.Exp(-x)) }},
		"mish": {nn.Mish, func(x float64) float64 { return x * math.Tanh(math.Log1p(math.Exp(x))) }},
		"gelu": {nn.GeluTanh, func(x float64) float64 {
			return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
		}},
		"hard sigmoid": {nn.HardSigmoid, func(x float64) float64 { return min(max(x/6+0.5, 0), 1) }},
		"hard swish":   {nn.HardSwish, func(x float64) float64 { return x * min(max(x/6+0.5, 0), 1) }},
		"leaky": {func(x *weft.Tensor) *weft.Tensor { return nn.LeakyRelu(x, 0.2) },
			func(x float64) float64 { return max(x, 0.2*x) }},
		"elu": {func(x *weft.Tensor) *weft.Tensor { return nn.Elu(x, 2) },
			func(x float64) float64 { return max(x, 0) + 2*math.Expm1(min(x, 0)) }},
	} {
		t.Run(name, func(t *testing.T) {
			want := zeros(x.dims...)
			for i := range x.data {
				want.data[i] = c.want(x.data[i])
			}
			f := func(in []*weft.Tensor) *weft.Tensor { return c.f(in[0]) }
			agrees(t, f, want, x)
			slopesAgree(t, seeded(), f, x)
		})
	}
}

func TestHalfFloatsAccumulateInFloat32(t *testing.T) {
	ones := weft.Zeros(weft.Float16, 1, 1, 4096).Add(1) // A float16 sum stalls at 2048.
	for want, y := range map[float64]*weft.Tensor{4096: nn.Conv(ones, ones), 1: nn.AvgPool(ones, []int{4096})} {
		if near(t, "sum", y, grid{[]int{1, 1, 1}, []float64{want}}, 0); y.DType() != weft.Float16 {
			t.Errorf("the result is %s", y.DType())
		}
	}
}

func TestBadArgumentsAreErrorsThatNameTheCause(t *testing.T) {
	f := func(dims ...int) *weft.Tensor { return weft.Zeros(weft.Float32, dims...) }
	x, w := f(1, 4, 5, 5), f(2, 4, 3, 3)
	moments, _ := nn.BatchMoments(f(3))
	for _, c := range []struct {
		got  *weft.Tensor
		kind error
		text string
	}{
		{nn.Conv(x, f(2, 3, 3, 3)), weft.ErrShape, "has 4 channels"},
		{nn.Conv(x, f(2, 4, 6, 3)), weft.ErrShape, "does not fit"},
		{nn.Conv(f(4, 5), w), weft.ErrShape, "a channel axis"},
		{nn.Conv(x, w, nn.Bias(f(1))), weft.ErrShape, "the bias is [1], and must be [2]"},
		{nn.Conv(nil, w), weft.ErrArgument, "nil"},
		{nn.Conv(x, w, nn.Stride(0)), weft.ErrArgument, "stride"},
		{nn.Conv(x, w, nn.Stride()), weft.ErrArgument, "stride"},
		{nn.Conv(x, w, nn.Padding(1, 1, 1)), weft.ErrArgument, "2 spatial axes"},
		{nn.Conv(x, w, nn.Groups(0)), weft.ErrShape, "0 groups"},
		{nn.Conv(x, w, nn.Causal()), weft.ErrArgument, `"Causal" does not apply`},
		{nn.Conv(x, w, nn.Weight(w)), weft.ErrArgument, `"Weight" does not apply`},
		{nn.ConvTranspose(x, w), weft.ErrShape, "has 4 channels"},
		{nn.ConvTranspose(x, f(4, 1, 2, 2), nn.Padding(9)), weft.ErrShape, "crops more"},
		{nn.ConvTranspose(x, f(4, 1, 2, 2), nn.Stride(math.MaxInt>>5)), weft.ErrLimit, "too long"},
		{nn.MaxPool(x, nil), weft.ErrArgument, "size"},
		{nn.AvgPool(x, []int{6}), weft.ErrShape, "does not fit"},
		{nn.LayerNorm(f(5), nn.Weight(f(2, 5))), weft.ErrShape, "the weight"},
		{nn.GroupNorm(x, 3), weft.ErrShape, "3 groups"},
		{nn.BatchNorm(x, f(5), f(4)), weft.ErrShape, "the mean"},
		{moments, weft.ErrShape, "a channel axis"},
		{nn.Attention(f(2, 3), f(2, 4), f(2, 4)), weft.ErrShape, "features"},
		{nn.Attention(f(3, 2, 4), f(2, 2, 4), f(2, 2, 4)), weft.ErrShape, "broadcast"},
		{nn.Attention(f(2, 4), f(3, 4), f(3, 4), nn.Mask(f(2, 2))), weft.ErrShape, "mask"},
		{nn.Linear(f(2, 3), f(3, 2)), weft.ErrShape, "last axes differ"},
		{nn.Embedding(f(3, 2), weft.From(3)), weft.ErrIndex, "3"},
		{nn.Dropout(x, 1.5, 0), weft.ErrArgument, "rate"},
		{nn.Dropout(x, 0.5, 0.5), weft.ErrArgument, "seed"},
		{nn.Silu(weft.From("a")), weft.ErrDType, "string"},
		{nn.MeanSquaredError(f(3), f(3, 1)), weft.ErrShape, "shape of the prediction"},
		{nn.Huber(x, x, 0), weft.ErrArgument, "delta"},
		{nn.CrossEntropy(f(2, 3), weft.From([]int{0, 3})), weft.ErrIndex, "3"},
		{nn.CrossEntropy(f(2, 3), weft.From([]int{0, -1})), weft.ErrIndex, "range"},
		{nn.CrossEntropy(f(2, 3), f(2)), weft.ErrShape, "must be [2 3]"},
	} {
		if err := c.got.Err(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) ||
			!strings.HasPrefix(err.Error(), "layer_test.go:") {
			t.Errorf("got %v, want %q about %q at the caller's line", err, c.kind, c.text)
		}
	}
}

func TestANilBiasWeightOrMaskIsNone(t *testing.T) {
	r := seeded()
	x, w := random(r, 3, 4).tensor(), random(r, 2, 4).tensor()
	for name, pair := range map[string][2]*weft.Tensor{
		"Linear":    {nn.Linear(x, w, nn.Bias(nil)), x.MatMul(w.Transpose())},
		"LayerNorm": {nn.LayerNorm(x, nn.Weight(nil), nn.Bias(nil)), nn.LayerNorm(x)},
		"Attention": {nn.Attention(x, x, x, nn.Mask(nil)), nn.Attention(x, x, x)},
	} {
		if gap, err := weft.Item[float64](pair[0].Sub(pair[1]).Abs().Max()); err != nil || gap > 1e-12 {
			t.Errorf("%s differs by %v, with the error %v", name, gap, err)
		}
	}
}
