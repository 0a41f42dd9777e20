package weft_test

import (
	"testing"

	"github.com/weft/weft"
)

const lorenzSteps, lorenzStep = 10_000, 0.002

func lorenzRates(s []*weft.Tensor) []*weft.Tensor {
	x, y, z := s[0], s[1], s[2]
	return []*weft.Tensor{y.Sub(x).Mul(10), x.Mul(z.Neg().Add(28)).Sub(y), x.Mul(y).Sub(z.Mul(8.0 / 3))}
}

func coordinates(s *weft.Tensor) []*weft.Tensor {
	return []*weft.Tensor{s.Slice(weft.At(0)), s.Slice(weft.At(1)), s.Slice(weft.At(2))}
}

func lorenzField(s *weft.Tensor) *weft.Tensor { return weft.Stack(0, lorenzRates(coordinates(s))...) }

func trajectory[S any](step func(S) S, start S) S {
	_, states := weft.Scan(func(s S, _ *weft.Tensor) (S, S) {
		s = step(s)
		return s, s
	}, start, weft.Arange(0, lorenzSteps, 1))
	return states
}

// lorenzForms are ways to write every state of a Lorenz system from the first.
var lorenzForms = []struct {
	name   string
	states func(start *weft.Tensor) []*weft.Tensor
}{
	{"euler", func(start *weft.Tensor) []*weft.Tensor {
		step := func(s *weft.Tensor) *weft.Tensor { return s.Add(lorenzField(s).Mul(lorenzStep)) }
		return []*weft.Tensor{trajectory(step, start)}
	}},
	{"scalars", func(start *weft.Tensor) []*weft.Tensor {
		return trajectory(func(s []*weft.Tensor) []*weft.Tensor {
			next := lorenzRates(s)
			for i, rate := range next {
				next[i] = s[i].Add(rate.Mul(lorenzStep))
			}
			return next
		}, coordinates(start))
	}},
	{"rk4", func(start *weft.Tensor) []*weft.Tensor {
		return []*weft.Tensor{trajectory(func(s *weft.Tensor) *weft.Tensor {
			k1 := lorenzField(s)
			k2 := lorenzField(s.Add(k1.Mul(lorenzStep / 2)))
			k3 := lorenzField(s.Add(k2.Mul(lorenzStep / 2)))
			k4 := lorenzField(s.Add(k3.Mul(lorenzStep)))
			return s.Add(k1.Add(k2.Mul(2)).Add(k3.Mul(2)).Add(k4).Mul(lorenzStep / 6))
		}, start)}
	}},
}

// BenchmarkLorenz gives the time to compile and run once, and that of a later run.
func BenchmarkLorenz(b *testing.B) {
	start := weft.Ones(weft.Float32, 3)
	run := func(b *testing.B, f *weft.Func[*weft.Tensor, []*weft.Tensor]) {
		if _, err := f.Run(b.Context(), start); err != nil {
			b.Fatal(err)
		}
	}
	for _, form := range lorenzForms {
		b.Run(form.name+"/compile", func(b *testing.B) {
			for b.Loop() {
				run(b, weft.Compile(form.states))
			}
		})
		b.Run(form.name+"/run", func(b *testing.B) {
			f := weft.Compile(form.states)
			run(b, f)
			for b.Loop() {
				run(b, f)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/lorenzSteps, "ns/step")
		})
	}
}
