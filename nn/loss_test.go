package nn_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func mean(g grid, count float64) grid {
	total := zeros()
	for _, x := range g.data {
		total.data[0] += x / count
	}
	return total
}

func TestCrossEntropyIsTheExpectedSurprise(t *testing.T) {
	r := seeded()
	logits, labels := random(r, 4, 3), []int{2, 0, -100, 1}
	soft, want := zeros(4, 3), zeros(4)
	for i := range cells(4, 3) {
		if labels[i[0]] < 0 {
			continue
		}
		*soft.at(i...) = 0.1
		if labels[i[0]] == i[1] {
			*soft.at(i...) = 0.8
		}
		total := math.Exp(*logits.at(i[0], 0)) + math.Exp(*logits.at(i[0], 1)) + math.Exp(*logits.at(i[0], 2))
		want.data[i[0]] -= *soft.at(i...) * math.Log(math.Exp(*logits.at(i...))/total)
	}
	labelled := func(opts ...nn.Option) layer {
		return func(in []*weft.Tensor) *weft.Tensor {
			return nn.CrossEntropy(in[0], weft.From(labels),
				append(opts, nn.LabelSmoothing(0.3), nn.IgnoreLabel(-100))...)
		}
	}
	probable := func(in []*weft.Tensor) *weft.Tensor { return nn.CrossEntropy(in[0], in[1]) }
	agrees(t, labelled(nn.PerExample()), want, logits)
	agrees(t, labelled(), mean(want, 3), logits)
	agrees(t, probable, mean(want, 4), logits, soft)
	slopesAgree(t, r, labelled(), logits)
	slopesAgree(t, r, probable, logits, soft)
}

func TestAnImpossibleClassThatIsNotTheTargetCostsNothing(t *testing.T) {
	logits := weft.From([]float64{0, 0, math.Inf(-1)})
	for _, target := range []any{0, []float64{1, 0, 0}} {
		loss, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
			return nn.CrossEntropy(x, weft.From(target))
		}, logits)
		near(t, "loss", loss, grid{nil, []float64{math.Ln2}}, 1e-15)
		near(t, "gradient", grad, grid{[]int{3}, []float64{-0.5, 0.5, 0}}, 1e-15)
	}
}

func TestPointLossesFollowTheirFormulas(t *testing.T) {
	x, target := grid{[]int{5}, []float64{-3, -0.2, 0, 1, 900}}, grid{[]int{5}, []float64{0, 1, 0.3, 0.9, 0}}
	for name, c := range map[string]struct {
		loss func(x, target *weft.Tensor, opts ...nn.Option) *weft.Tensor
		want func(x, y float64) float64
	}{
		"squared": {nn.MeanSquaredError, func(x, y float64) float64 { return (x - y) * (x - y) }},
		"binary": {nn.BinaryCrossEntropy, func(x, y float64) float64 {
			return max(x, 0) - x*y + math.Log1p(math.Exp(-math.Abs(x)))
		}},
		"huber": {
			func(x, target *weft.Tensor, opts ...nn.Option) *weft.Tensor { return nn.Huber(x, target, 0.5, opts...) },
			func(x, y float64) float64 {
				if d := math.Abs(x - y); d > 0.5 {
					return 0.5 * (d - 0.25)
				}
				return (x - y) * (x - y) / 2
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := zeros(5)
			for i := range want.data {
				want.data[i] = c.want(x.data[i], target.data[i])
			}
			agrees(t, func(in []*weft.Tensor) *weft.Tensor {
				return c.loss(in[0], in[1], nn.PerExample())
			}, want, x, target)
			agrees(t, func(in []*weft.Tensor) *weft.Tensor { return c.loss(in[0], in[1]) }, mean(want, 5), x, target)
			slopesAgree(t, seeded(), func(in []*weft.Tensor) *weft.Tensor { return c.loss(in[0], in[1]) },
				grid{[]int{4}, x.data[:4]}, grid{[]int{4}, target.data[:4]})
		})
	}
}
