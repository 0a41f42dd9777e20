package weft_test

import (
	"context"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/wefttest"
)

// inALoop is Vmap by a loop in Go.
func inALoop(fn func(tensor) tensor, batch tensor) tensor {
	var results []tensor
	for _, example := range batch.Rows() {
		results = append(results, fn(example))
	}
	return weft.Stack(0, results...)
}

// mapsAsALoop compares Vmap, and the gradient through it, with a loop: eager, compiled, and for a symbolic batch.
func mapsAsALoop(t *testing.T, fn func(tensor) tensor, batch tensor) {
	t.Helper()
	withGradient := func(f func(tensor) tensor) func(tensor) []tensor {
		return func(x tensor) []tensor {
			return []tensor{f(x), derivative(func(x tensor) tensor { return f(x).Sin() })(x)}
		}
	}
	mapped, want := withGradient(weft.Vmap(fn)), withGradient(func(x tensor) tensor { return inALoop(fn, x) })(batch)
	bothWays(t, mapped, batch, func(t *testing.T, got []tensor) {
		wefttest.Equal(t, got, want, wefttest.Absolute(1e-11))
	})
	sizes := batch.Type().Sizes()
	sizes[0] = "batch"
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(batch.DType(), sizes...)},
		func(in weft.Values) weft.Values { return weft.Values{"y": weft.Vmap(fn)(in["x"])} })
	noError(t, err)
	program, err := g.Compile(t.Context())
	noError(t, err)
	for n := range batch.Shape()[0] { // Enough lengths make one plan for a range of them.
		out, err := program.Run(t.Context(), weft.Values{"x": batch.Slice(weft.Range(0, n+1))})
		noError(t, err)
		wefttest.Equal(t, out["y"], want[0].Slice(weft.Range(0, n+1)), wefttest.Absolute(1e-11))
	}
}

func TestVmapComposesWithTheOtherTransformations(t *testing.T) {
	w, table := weft.RandomNormal(1, weft.Float64, 40, 3), vec(10, 20, 30)
	scan := func(x tensor) tensor {
		last, all := weft.Scan(func(h tensor, in [2]tensor) (tensor, tensor) {
			h = h.Mul(in[0]).Add(in[1]).Add(x.Sum()).Tanh()
			return h, h.Mul(2)
		}, weft.From(0.5), [2]tensor{x, table.Div(40)})
		return all.Add(last)
	}
	for name, fn := range map[string]func(tensor) tensor{
		"captured weights": func(x tensor) tensor { return w.MatMul(x).Softmax(0).MatMul(w) },
		"a constant":       func(tensor) tensor { return table },
		"sizes":            func(x tensor) tensor { return weft.Arange(0, x.Dim(0), 1).Mul(x).Div(x.Dim(0)) },
		"Grad":             derivative(func(x tensor) tensor { return w.MatMul(x).Tanh().Std() }),
		"Grad of weights": func(x tensor) tensor {
			return derivative(func(w tensor) tensor { return w.MatMul(x).LogSumExp() })(w)
		},
		"Vmap":         func(x tensor) tensor { return weft.Vmap(func(y tensor) tensor { return x.Mul(y).Exp() })(x) },
		"Scan":         scan,
		"Grad of Scan": derivative(scan),
		"Vmap in Scan": func(x tensor) tensor {
			last, _ := weft.Scan(func(h, step tensor) (tensor, tensor) {
				return weft.Vmap(func(y tensor) tensor { return y.Mul(step).Cos() })(h), nil
			}, x, x)
			return last
		},
		"While": func(x tensor) tensor {
			return weft.While(func(y tensor) tensor { return y.Abs().Sum().Less(9) },
				func(y tensor) tensor { return y.Mul(1.5).Add(x) }, x)
		},
		// Each branch fails, or has no finite gradient, on the examples that take the other.
		"Cond": func(x tensor) tensor {
			return weft.Cond(x.Sum().Greater(0),
				func(x tensor) tensor { return x.Sum().Sqrt() },
				func(x tensor) tensor {
					return table.Take(x.Sum().Greater(0).Cast(weft.Int64).Mul(7), 0).Mul(x.Max())
				}, x)
		},
		"a mask":   func(x tensor) tensor { return x.Slice(weft.Pick(x.Greater(0))).Sum() },
		"JVP":      func(x tensor) tensor { _, rate := weft.JVP(scan, table.Div(30), x); return rate },
		"Jacobian": func(x tensor) tensor { return weft.Jacobian(scan, x) },
		"Hessian":  func(x tensor) tensor { return weft.Hessian(func(x tensor) tensor { return x.Prod().Sin() }, x) },
		"a custom rule": func(x tensor) tensor {
			rule := func(in []tensor, _, g tensor) []tensor { return []tensor{g.Mul(in[0].Sum())} }
			return weft.CustomGrad(x.Round(), rule, x)
		},
		"a custom op": func(x tensor) tensor {
			parts := sumAndOrder.Apply(x)
			return x.Take(parts[1], 0).Mul(parts[0])
		},
	} {
		t.Run(name, func(t *testing.T) { mapsAsALoop(t, fn, weft.RandomNormal(2, weft.Float64, 7, 3)) })
	}
}

func TestTheGradientOfWhatVmapCapturesSumsOverTheBatch(t *testing.T) {
	batch := weft.RandomNormal(3, weft.Float64, 5, 3)
	loss := func(mapping func(func(tensor) tensor, tensor) tensor) func(tensor) tensor {
		return derivative(func(w tensor) tensor {
			return mapping(func(x tensor) tensor {
				return nn.LayerNorm(nn.Linear(x, w), nn.Weight(w.Sum(weft.Axes(1)))).Sin()
			}, batch)
		})
	}
	w := weft.RandomNormal(4, weft.Float64, 40, 3)
	bothWays(t, loss(func(fn func(tensor) tensor, x tensor) tensor { return weft.Vmap(fn)(x) }), w,
		func(t *testing.T, got tensor) { wefttest.Equal(t, got, loss(inALoop)(w), wefttest.Absolute(1e-12)) })
}

func TestWhatAllExamplesShareIsNotRepeatedForEach(t *testing.T) {
	const n, examples = 200, 500
	shared := weft.Eye(weft.Float64, n, n).Add(0.01)
	for name, fn := range map[string]func(w, x tensor) tensor{
		"a table":   func(w, x tensor) tensor { return nn.Embedding(w, x.ArgMax(weft.Axes(0))) },
		"a system":  linalg.Solve,
		"a product": func(w, x tensor) tensor { return w.MatMul(x) },
		"a carry": func(w, x tensor) tensor {
			_, ys := weft.Scan(func(w, v tensor) (tensor, tensor) { return w, w.MatMul(v) }, w, x.Transpose())
			return ys
		},
	} {
		t.Run(name, func(t *testing.T) {
			gradient := func(over func(func(tensor) tensor, tensor) tensor, batch tensor) tensor {
				return derivative(func(w tensor) tensor {
					return over(func(x tensor) tensor { return fn(w, x) }, batch).Sin()
				})(shared)
			}
			mapped := func(f func(tensor) tensor, batch tensor) tensor { return weft.Vmap(f)(batch) }
			batch := weft.RandomNormal(1, weft.Float64, examples, n, 2)
			few := batch.Slice(weft.Range(0, 3))
			wefttest.Equal(t, gradient(mapped, few), gradient(inALoop, few), wefttest.Absolute(1e-11))
			bytes := spy.AllocatedBytes(func() { noError(t, gradient(mapped, batch).Err()) })
			if repeated := examples * n * n * 8; bytes > repeated/2 {
				t.Errorf("the gradient allocated %d bytes, and a matrix for each example is %d", bytes, repeated)
			}
		})
	}
}

func TestAnErrorReachesResultsWhoseStructureIsNotYetKnown(t *testing.T) {
	type results struct {
		one   tensor
		list  []tensor
		named weft.Values
	}
	got := weft.Vmap(func([]tensor) results { return results{} })([]tensor{vec(1), vec(1, 2)})
	for _, x := range []tensor{got.one, got.list[0], got.named[""]} {
		wantFailure(t, x.Err(), weft.ErrShape, "vmap")
	}
}

func TestJacobianGoesByRowsIfARuleHasNoDerivative(t *testing.T) {
	double := weft.Op{
		Name: "double", Infer: func(in []weft.Type) (weft.Type, error) { return in[0], nil },
		Run: func(_ context.Context, in []tensor) (tensor, error) { return in[0].Mul(2), nil },
	}
	rule := func(_ []tensor, _, grad tensor) []tensor { return []tensor{double.Apply(grad)} }
	got := weft.Jacobian(func(x tensor) tensor { return weft.CustomGrad(x.Mul(2), rule, x).Tile(2) }, vec(3))
	wefttest.Equal(t, got, [][]float64{{2}, {2}})
}

func TestVmapTakesStructuresAndEmptyBatches(t *testing.T) {
	type example struct {
		x     tensor
		seed  tensor
		scale float64
	}
	fn := func(e example) map[string]tensor {
		return map[string]tensor{"y": e.x.Mul(e.scale), "noise": weft.RandomUniform(e.seed, weft.Float32, 2)}
	}
	got := weft.Vmap(fn)(example{vec(1, 2), weft.From([]int{7, 8}), 3})
	wefttest.Equal(t, got, map[string]tensor{
		"y":     vec(3, 6),
		"noise": weft.Stack(0, weft.RandomUniform(7, weft.Float32, 2), weft.RandomUniform(8, weft.Float32, 2)),
	})
	got = weft.Vmap(fn)(example{vec(), weft.Zeros(weft.Int64, 0), 3})
	wefttest.Equal(t, got, map[string]tensor{"y": vec(), "noise": weft.Zeros(weft.Float32, 0, 2)})
}

func TestVmapLoopsOverAFunctionThatAsksForASizeFromData(t *testing.T) {
	mean := weft.Vmap(func(x tensor) tensor {
		positive := x.Slice(weft.Pick(x.Greater(0)))
		return positive.Sum().Div(positive.Size())
	})
	gives(t, mean, weft.From([][]float64{{1, 3, -1}, {-2, 5, -1}}), 2, 5)
}

func TestVmapSaysWhatItCannotMap(t *testing.T) {
	same := weft.Vmap(func(in []tensor) tensor { return in[0] })
	wantFailure(t, same([]tensor{vec(1, 2), vec(1, 2, 3)}).Err(), weft.ErrShape, "vmap", "2 and 3")
	wantFailure(t, same([]tensor{weft.From(1)}).Err(), weft.ErrShape, "no axis")
	wantFailure(t, same(nil).Err(), weft.ErrArgument, "no tensor")
	wantFailure(t, weft.Vmap[tensor, tensor](nil)(vec(1)).Err(), weft.ErrArgument, "nil")
	wantFailure(t, weft.Vmap(func(x tensor) tensor { _ = x.Assign(0); return x })(vec(1)).Err(), weft.ErrTrace)
	var escaped tensor
	weft.Vmap(func(x tensor) tensor { escaped = x; return x })(vec(1))
	wantFailure(t, escaped.Add(1).Err(), weft.ErrTrace)
}

func TestJVPComposesWithLoopsAndGradients(t *testing.T) {
	rate := func(fn func(tensor) tensor) func(tensor) tensor {
		return func(x tensor) tensor {
			_, rate := weft.JVP(fn, x, weft.From(2.0))
			return rate
		}
	}
	cube := func(x tensor) tensor { return x.Mul(x).Mul(x) }
	gives(t, rate(cube), vec(1, 2), 6, 24)
	gives(t, rate(rate(cube)), vec(1, 2), 24, 48)
	gives(t, rate(derivative(cube)), vec(1, 2), 12, 24)
	gives(t, derivative(rate(cube)), vec(1, 2), 12, 24)
	gives(t, rate(func(x tensor) tensor { return weft.Where(x.Greater(0), x.Sqrt(), 0) }), vec(-1, 0, 4), 0, 0, 0.5)
	gives(t, rate(func(x tensor) tensor {
		power, _ := weft.Scan(func(p, _ tensor) (tensor, tensor) { return p.Mul(x), nil }, x, weft.Arange(0, 3, 1))
		return power
	}), vec(1, 2), 8, 64)
	gives(t, rate(func(x tensor) tensor {
		return weft.While(func(p tensor) tensor { return p.Less(10) }, func(p tensor) tensor { return p.Mul(x) }, x)
	}), vec(3), 54)
}

func TestJVPKeepsStructuresAndRefusesTangentsThatDoNotFit(t *testing.T) {
	fn := func(in [2]tensor) []tensor { return []tensor{in[0].Mul(in[1]), in[0].ArgMax()} }
	at := [2]tensor{vec(1, 2), vec(3)}
	out, rates := weft.JVP(fn, at, [2]tensor{vec(1, 0), vec(10)})
	wefttest.Equal(t, out, []tensor{vec(3, 6), weft.From(1)})
	wefttest.Equal(t, rates, []tensor{vec(13, 20), weft.From(0)})
	_, rate := weft.JVP((*weft.Tensor).Exp, vec(1, 2), vec(1, 2, 3))
	wantFailure(t, rate.Err(), weft.ErrShape, "tangent")
}

func TestACompiledJVPKeepsOnlyForwardWork(t *testing.T) {
	w := weft.RandomNormal(1, weft.Float32, 64, 64)
	var steps []weft.Timing
	_, err := weft.Compile(func(in [2]tensor) tensor {
		_, rate := weft.JVP(func(x tensor) tensor { return x.MatMul(w).Exp() }, in[0], in[1])
		return rate
	}).Run(t.Context(), [2]tensor{w, w}, weft.Profile(&steps))
	if noError(t, err); len(steps) != 2 {
		t.Errorf("got the steps %v, want one product for the point and one for the tangent", steps)
	}
}

func TestJacobianHasTheResultsAxesFirstWhicheverWayItWorks(t *testing.T) {
	type line struct{ slope, offset tensor }
	for _, n := range []int{1, 3, 50000} { // The last has too many rows to take one at a time.
		x := weft.Linspace(1.0, 2.0, n)
		residuals := func(p line) tensor { return x.Outer(p.slope.Square()).Sum(weft.Axes(1)).Add(p.offset) }
		bothWays(t, func(p line) line { return weft.Jacobian(residuals, p) }, line{vec(1, 3), weft.From(5.0)},
			func(t *testing.T, got line) { wefttest.Equal(t, got, line{x.Outer(vec(2, 6)), weft.OnesLike(x)}) })
	}
	turning := weft.Jacobian(func(x tensor) tensor { return x.Mul(2i) }, vec(1, 2))
	wefttest.Equal(t, turning, [][]complex128{{2i, 0}, {0, 2i}})
	wantFailure(t, weft.Jacobian((*weft.Tensor).Abs, weft.From(1i)).Err(), weft.ErrDType, "real")
}

func TestHessianIsTheSecondDerivatives(t *testing.T) {
	rosenbrock := func(p tensor) tensor {
		x, y := p.Slice(weft.At(0)), p.Slice(weft.At(1))
		return x.Sub(1).Square().Add(y.Sub(x.Square()).Square().Mul(100))
	}
	hessian := func(p tensor) tensor { return weft.Hessian(rosenbrock, p) }
	gives(t, hessian, vec(1, 1), 802, -400, -400, 200)
	gives(t, derivative(hessian), vec(1, 1), 1600, -400)
}

// sumAndOrder has results of two types, of which one has a gradient.
var sumAndOrder = weft.MultiOp{
	Name: "sum_and_order",
	Infer: func(in []weft.Type) ([]weft.Type, error) {
		return []weft.Type{weft.Shaped(in[0].DType()), weft.Shaped(weft.Int16, in[0].Sizes()...)}, nil
	},
	Run: func(_ context.Context, in []tensor) ([]tensor, error) {
		return []tensor{in[0].Sum(), in[0].ArgSort(0, weft.Ascending).Cast(weft.Int16)}, nil
	},
	Grad: func(_, _ []tensor, _ int, grad tensor) []tensor { return []tensor{grad} },
}

func TestAnOpWithSeveralResultsRunsOnceAndSumsTheirGradients(t *testing.T) {
	runs := 0
	sinCos := weft.MultiOp{
		Name:  "sin_cos",
		Infer: func(in []weft.Type) ([]weft.Type, error) { return []weft.Type{in[0], in[0]}, nil },
		Run: func(_ context.Context, in []tensor) ([]tensor, error) {
			runs++
			return []tensor{in[0].Sin(), in[0].Cos()}, nil
		},
		Grad: func(_, out []tensor, i int, grad tensor) []tensor { return []tensor{grad.Mul(out[1-i]).Mul(1 - 2*i)} },
	}
	product := func(x tensor) tensor { out := sinCos.Apply(x); return out[0].Mul(out[1]) }
	bothWays(t, func(x tensor) []tensor { return []tensor{derivative(derivative(product))(x)} }, vec(0.3, 1),
		func(t *testing.T, got []tensor) {
			wefttest.Equal(t, got[0], vec(-2*math.Sin(0.6), -2*math.Sin(2)), wefttest.Absolute(1e-15))
		})
	if runs != 2 {
		t.Errorf("Run was called %d times, want once eagerly and once compiled", runs)
	}
	sinCos.Grad = nil
	wantFailure(t, derivative(product)(vec(1)).Err(), weft.ErrUnsupported, "sin_cos", "no gradient")
	wantFailure(t, product(weft.From("text")).Err(), weft.ErrUnsupported, "strings")
	sinCos.Run = func(_ context.Context, in []tensor) ([]tensor, error) { return in, nil }
	wantFailure(t, product(vec(1)).Err(), weft.ErrArgument, "Run gives 1 results")
}

func TestVmapTakesBranchesWithoutOperands(t *testing.T) {
	constant := func(v float64) func(struct{}) tensor { return func(struct{}) tensor { return weft.From(v) } }
	sign := func(x tensor) tensor { return weft.Cond(x.Less(0), constant(-1), constant(1), struct{}{}) }
	gives(t, weft.Vmap(sign), vec(3, -2, 0), 1, -1, 1)
}
