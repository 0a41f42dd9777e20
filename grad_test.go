package weft_test

import (
	"math"
	"testing"

	"github.com/weft/weft"
)

func cube(x tensor) tensor { return x.Mul(x).Mul(x) }

func TestGradientsNestAndCompile(t *testing.T) {
	x := vec(2, -3)
	gives(t, derivative(cube), x, 12, 27)
	gives(t, derivative(derivative(cube)), x, 12, -18)
	gives(t, derivative(derivative(derivative(cube))), x, 6, 6)
	gives(t, derivative(derivative(derivative(derivative(cube)))), x, 0, 0)
}

func TestAnInnerGradientIsNotConfusedWithAnOuterOne(t *testing.T) {
	for name, inner := range map[string]func(x tensor) tensor{
		"at a constant": func(tensor) tensor { return vec(1) },
		"at x itself":   func(x tensor) tensor { return x },
	} {
		t.Run(name, func(t *testing.T) {
			// d/dx (x · d/dy (x + y)) = 1, and d/dx (d/dy (x² y)) = 2x.
			gives(t, derivative(func(x tensor) tensor {
				return x.Mul(derivative(func(y tensor) tensor { return x.Add(y) })(inner(x)))
			}), vec(5), 1)
			gives(t, derivative(func(x tensor) tensor {
				return derivative(func(y tensor) tensor { return x.Square().Mul(y) })(inner(x))
			}), vec(5), 10)
		})
	}
}

func TestGradKeepsTheStructureOfItsParameters(t *testing.T) {
	type model struct {
		Layers []tensor
		named  map[string]tensor
		Absent tensor
		Power  int
	}
	at := model{
		Layers: []tensor{vec(1, 2), weft.From(float32(3))},
		named:  weft.Values{"count": weft.From(4), "unused": vec(7)},
		Power:  2,
	}
	bothWays(t, func(m model) model {
		_, grad := weft.Grad(func(m model) tensor {
			return m.Layers[0].Pow(m.Power).Mul(m.Layers[1]).Mul(m.named["count"])
		}, m)
		return grad
	}, at, func(t *testing.T, grad model) {
		wantNumbers(t, grad.Layers[0], 24, 48)
		wantNumbers(t, grad.Layers[1], 20)
		wantNumbers(t, grad.named["count"], 0)
		wantNumbers(t, grad.named["unused"], 0)
		if grad.Layers[1].DType() != weft.Float32 || grad.Layers[1].Rank() != 0 ||
			grad.Absent != nil || grad.Power != 2 {
			t.Errorf("the gradient is %+v", grad)
		}
	})
}

func TestEagerGradFollowsGoBranches(t *testing.T) {
	double := derivative(func(x tensor) tensor {
		for n, err := weft.Item[float64](x); n < 10 && err == nil; n, err = weft.Item[float64](x) {
			x = x.Mul(2)
		}
		return x
	})
	wantNumbers(t, double(vec(1)), 16)
	wantNumbers(t, double(vec(6)), 2)
}

func TestEagerGradientsOwnTheirMemory(t *testing.T) {
	at := []tensor{vec(0, 0), vec(0, 0), vec(0, 0), vec(0, 0)}
	_, grads := weft.Grad(func(p []tensor) tensor { return p[0].Add(p[1]).Exp().Sum().Add(p[2].Sum()) }, at)
	for i, want := range []float64{1, 1, 1, 0} {
		data, err := weft.View[float64](grads[i])
		noError(t, err)
		wantNumbers(t, grads[i], want, want)
		data[0] = 99
		noError(t, grads[i].Assign(-1))
	}
}

func TestAuxHandsTensorsOutOfTheTrace(t *testing.T) {
	type report struct{ Hidden, Grad tensor }
	step := func(x tensor) (r report) {
		_, grad := weft.Grad(func(x tensor) tensor {
			r.Hidden = x.Square()
			return r.Hidden.Sum()
		}, x, weft.Aux(&r))
		return report{r.Hidden.Add(1), grad}
	}
	bothWays(t, step, vec(1, 2), func(t *testing.T, r report) {
		wantNumbers(t, r.Hidden, 2, 5)
		wantNumbers(t, r.Grad, 2, 4)
	})
	gives(t, derivative(func(x tensor) tensor { return step(x).Hidden }), vec(1, 2), 2, 4)

	var unset tensor
	value, _ := weft.Grad(cube, vec(2), weft.Aux(&unset), nil)
	wantNumbers(t, value, 8)
	value, _ = weft.Grad(cube, vec(2), weft.Aux[tensor](nil))
	wantFailure(t, value.Err(), weft.ErrArgument, "nil")
}

func TestATracerThatEscapesIsAnError(t *testing.T) {
	var leaked tensor
	leak := func(x tensor) tensor {
		leaked = x.Exp()
		return x
	}
	for name, run := range map[string]func(){
		"Grad":    func() { weft.Grad(leak, vec(1)) },
		"VJP":     func() { weft.VJP(leak, vec(1)) },
		"Compile": func() { ranCompiled(t, leak, vec(1)) },
		"a panic": func() {
			defer func() { _ = recover() }()
			weft.Grad(func(x tensor) tensor { panic(leak(x)) }, vec(1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run()
			_, read := weft.ToSlice[float64](leaked)
			_, ran := weft.Compile(cube).Run(t.Context(), leaked)
			returned, _ := weft.Grad(func(tensor) tensor { return leaked }, vec(1))
			for _, err := range []error{
				leaked.Err(), leaked.Add(1).Err(), read, ran, derivative(cube)(leaked).Err(), returned.Err(),
			} {
				wantFailure(t, err, weft.ErrTrace, "escaped")
			}
		})
	}
}

func TestAFailureInGradReachesEveryResult(t *testing.T) {
	value, grads := weft.Grad(func(p []tensor) tensor { return p[0].Add(p[1]) }, []tensor{vec(1, 2), vec(1, 2, 3)})
	for _, result := range append(grads, value) {
		wantFailure(t, result.Err(), weft.ErrShape, "grad_test.go:", "add")
	}
	wantFailure(t, derivative(nil)(vec(1)).Err(), weft.ErrArgument, "nil")
	wantFailure(t, derivative(cube)(nil).Err(), weft.ErrArgument, "nil")
	wantFailure(t, derivative(func(tensor) tensor { return nil })(vec(1)).Err(), weft.ErrArgument, "nil")
}

func TestALaterWriteDoesNotChangeAGradient(t *testing.T) {
	factor := vec(3)
	wantNumbers(t, derivative(func(x tensor) tensor {
		y := x.Mul(factor)
		noError(t, factor.Assign(100))
		return y.Add(x.Mul(factor))
	})(vec(1)), 103)
}

func TestWithSendsTheGradientOfItsCellsToTheSource(t *testing.T) {
	bothWays(t, func(p []tensor) []tensor {
		_, grads := weft.Grad(func(p []tensor) tensor {
			return p[0].With(p[1], weft.Range(1, 3)).Mul(vec(1, 2, 4, 8))
		}, p)
		return grads
	}, []tensor{counted(4), weft.From(0.0)}, func(t *testing.T, grads []tensor) {
		wantNumbers(t, grads[0], 1, 0, 0, 8)
		wantNumbers(t, grads[1], 6)
	})
}

func TestStopGradientKeepsTheValue(t *testing.T) {
	f := func(x tensor) tensor { return x.Mul(x.StopGradient()) }
	gives(t, f, vec(3), 9)
	gives(t, derivative(f), vec(3), 3)
}

func TestVJPWeightsEachOutput(t *testing.T) {
	both := func(x tensor) []tensor { return []tensor{x.Square(), x.Sum()} }
	x := vec(1, 2)
	out, pullback := weft.VJP(both, x)
	wantNumbers(t, out[0], 1, 4)
	noError(t, x.Assign(50))
	wantNumbers(t, pullback([]tensor{vec(1, 0), weft.From(0.0)}), 2, 0)
	wantNumbers(t, pullback([]tensor{vec(0, 10), weft.From(1.0)}), 1, 41)
	wantFailure(t, pullback(out[:1]).Err(), weft.ErrArgument, "structure")
	wantFailure(t, pullback([]tensor{vec(1, 2, 3), out[1]}).Err(), weft.ErrShape, "cotangent")

	// The pullback is linear, so its own gradient is the Jacobian times ones.
	gives(t, derivative(func(w tensor) tensor { return pullback([]tensor{w, weft.From(0.0)}) }), vec(0, 0), 2, 4)

	selfWeighted := func(x tensor) tensor {
		y, pullback := weft.VJP(cube, x)
		return pullback(y) // 3x⁵
	}
	gives(t, selfWeighted, vec(2), 96)
	gives(t, derivative(selfWeighted), vec(2), 240)
	gives(t, derivative(func(x tensor) tensor {
		_, pullback := weft.VJP(func(y tensor) tensor { return cube(x).Mul(y) }, vec(1))
		return pullback(vec(1))
	}), vec(2), 12)

	y, broken := weft.VJP(func(x tensor) tensor { return x.Reshape(5) }, x)
	wantFailure(t, y.Err(), weft.ErrShape)
	wantFailure(t, broken(x).Err(), weft.ErrShape)
}

func TestCustomGradReplacesTheRuleAndNests(t *testing.T) {
	straightThrough := func(x tensor) tensor {
		return weft.CustomGrad(x.Round(), func(_ []tensor, _, grad tensor) []tensor {
			return []tensor{grad}
		}, x).Square()
	}
	gives(t, straightThrough, vec(1.3, 2.8), 1, 9)
	gives(t, derivative(straightThrough), vec(1.3, 2.8), 2, 6)

	// The rule uses the result, so each further derivative applies the rule again.
	twice := func(x tensor) tensor {
		return weft.CustomGrad(x.Exp(), func(_ []tensor, out, grad tensor) []tensor {
			return []tensor{grad.Mul(out).Mul(2), nil}
		}, x, x)
	}
	gives(t, derivative(derivative(twice)), vec(1), 4*math.E)

	for kind, grads := range map[error][]tensor{weft.ErrArgument: nil, weft.ErrShape: {vec(1, 2, 3)}} {
		wantFailure(t, derivative(func(x tensor) tensor {
			return weft.CustomGrad(x, func([]tensor, tensor, tensor) []tensor { return grads }, x)
		})(vec(1, 2)).Err(), kind, "custom_gradient")
	}
}
