package weft_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
)

type tensors = []tensor

func elementsOf(t testing.TB, x tensor) []float64 {
	t.Helper()
	data, err := weft.ToSlice[float64](x.Cast(weft.Float64))
	noError(t, err)
	return data
}

// graphFor records fn for inputs like the given ones. If symbolic, so are their first sizes.
func graphFor(t *testing.T, fn func(tensors) tensors, in tensors, symbolic bool) (*weft.Graph, weft.Values) {
	t.Helper()
	types, values := weft.Types{}, weft.Values{}
	for i, x := range in {
		var sizes []any
		for _, n := range x.Shape() {
			sizes = append(sizes, n)
		}
		if symbolic && len(sizes) > 0 {
			sizes[0] = fmt.Sprint("n", sizes[0])
		}
		types[fmt.Sprint(i)], values[fmt.Sprint(i)] = weft.Shaped(x.DType(), sizes...), x
	}
	g, err := weft.NewGraph(types, func(v weft.Values) weft.Values {
		out := weft.Values{}
		for i, y := range fn(listed(v)) {
			out[fmt.Sprint(i)] = y
		}
		return out
	})
	noError(t, err)
	return g, values
}

func listed(values weft.Values) tensors {
	list := make(tensors, len(values))
	for i := range list {
		list[i] = values[fmt.Sprint(i)]
	}
	return list
}

// checkEveryWay checks fn's results eagerly, compiled for each device, and as a graph with symbolic sizes.
func checkEveryWay(t *testing.T, fn func(tensors) tensors, in tensors, check func(t *testing.T, out tensors)) {
	t.Helper()
	bothWays(t, fn, in, check)
	t.Run("portable", func(t *testing.T) {
		portable, err := weft.OpenDevice("portable")
		noError(t, err)
		out, err := weft.Compile(fn, weft.On(portable)).Run(t.Context(), in)
		noError(t, err)
		check(t, out)
	})
	t.Run("graph", func(t *testing.T) {
		g, values := graphFor(t, fn, in, true)
		program, err := g.Compile(t.Context())
		noError(t, err)
		for range 2 { // The second run meets what the first has left in memory.
			out, err := program.Run(t.Context(), values)
			noError(t, err)
			check(t, listed(out))
		}
		out, err := g.Call(t.Context(), values)
		noError(t, err)
		check(t, listed(out))
	})
}

func givesEveryWay(t *testing.T, fn func(tensors) tensors, in tensors, want ...[]float64) {
	t.Helper()
	checkEveryWay(t, fn, in, func(t *testing.T, out tensors) {
		for i := range want {
			wantNumbers(t, out[i], want[i]...)
		}
	})
}

// runningSums returns the total of xs and the sums on the way.
func runningSums(start, xs tensor) tensors {
	total, sums := weft.Scan(func(sum, x tensor) (tensor, tensor) { return sum.Add(x), sum.Add(x) }, start, xs)
	return tensors{total, sums}
}

func TestScanMatchesAPlainLoopForAnyNumberOfSteps(t *testing.T) {
	type state struct {
		A, B, Still tensor
		Rate        float64
	}
	type input struct{ X, Gain tensor }
	fn := func(in tensors) tensors {
		last, ys := weft.Scan(func(s state, x input) (state, map[string]tensor) {
			// A takes B's place, and is stacked as it was before the step.
			next := state{s.B, s.A.Mul(s.Rate).Add(x.X.Mul(x.Gain)), s.Still, s.Rate}
			return next, map[string]tensor{"before": s.A, "after": next.B, "x": x.X, "still": s.Still}
		}, state{in[0], in[1], in[0], 0.5}, input{in[2], in[3]})
		return tensors{last.A, last.B, last.Still, ys["before"], ys["after"], ys["x"], ys["still"]}
	}
	for _, steps := range []int{0, 1, 2, 3, 8} {
		t.Run(fmt.Sprint(steps), func(t *testing.T) {
			a, b := 1.0, 2.0
			var before, after, xs, still []float64
			for i := range steps {
				x := float64(i)
				before, xs, still = append(before, a), append(xs, x), append(still, 1)
				a, b = b, a*0.5+x*(x+1)
				after = append(after, b)
			}
			in := tensors{weft.From(1.0), weft.From(2.0), counted(steps), counted(steps).Add(1)}
			givesEveryWay(t, fn, in, []float64{a}, []float64{b}, []float64{1}, before, after, xs, still)
		})
	}
}

func TestCarriedValuesMayOnlyChangePlaces(t *testing.T) {
	for steps, want := range [][]float64{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}, {0, 1, 2}, {1, 2, 0}} {
		givesEveryWay(t, func(in tensors) tensors {
			last, none := weft.Scan(func(s tensors, _ tensor) (tensors, tensor) {
				return tensors{s[1], s[2], s[0]}, nil
			}, in[:3], in[3])
			if none != nil {
				t.Error("a step with nothing to stack gave a stack")
			}
			return tensors{weft.Concat(0, last...)}
		}, tensors{vec(0), vec(1), vec(2), counted(steps)}, want)
	}
}

func TestACarriedValueMayBeReadThroughAViewAsItIsWritten(t *testing.T) {
	givesEveryWay(t, func(in tensors) tensors {
		last, _ := weft.Scan(func(s tensors, x tensor) (tensors, tensor) {
			both := s[0].Flip(0).Add(x)
			return tensors{both, both, s[2].Transpose()}, nil
		}, tensors{in[0], in[0], in[1]}, in[2])
		return last
	}, tensors{vec(1, 2), counted(2, 2), vec(10, 20, 30)}, []float64{62, 61}, []float64{62, 61}, []float64{0, 2, 1, 3})
}

func TestLoopsCarryEveryKindOfTensor(t *testing.T) {
	in := tensors{weft.From(1), weft.From(false), weft.From("none"), counted(0, 2), weft.From([]string{"a", "b", "c"})}
	step := func(s tensors, word tensor) (tensors, tensors) {
		return tensors{s[0].Mul(3), s[1].Not(), word, s[3].Add(1)}, s
	}
	checkEveryWay(t, func(in tensors) tensors {
		last, ys := weft.Scan(step, in[:4], in[4])
		return append(last, ys...)
	}, in, func(t *testing.T, out tensors) {
		wantNumbers(t, out[0], 27)
		wantNumbers(t, out[1], 1)
		wantNumbers(t, out[4], 1, 3, 9)
		wantNumbers(t, out[5], 0, 1, 0)
		words, err := weft.ToSlice[string](weft.Concat(0, out[6], out[2].ExpandDims(0)))
		noError(t, err)
		if got := fmt.Sprint(words, out[3].Shape(), out[7].Shape()); got != "[none a b c] [0 2] [3 0 2]" {
			t.Errorf("got %s", got)
		}
	})
}

func TestScanRunsAlongAnyView(t *testing.T) {
	for name, c := range map[string]struct {
		view func(tensor) tensor
		want []float64
	}{
		"transposed": {func(x tensor) tensor { return x.Transpose() }, []float64{0, 3, 6, 1, 7, 13, 3, 12, 21}},
		"reversed":   {func(x tensor) tensor { return x.Flip(0) }, []float64{6, 7, 8, 9, 11, 13, 9, 12, 15}},
		"strided":    {func(x tensor) tensor { return x.Slice(weft.All().Step(2)) }, []float64{0, 1, 2, 6, 8, 10}},
		"shifted":    {func(x tensor) tensor { return x.Slice(weft.Range(1, 3)) }, []float64{3, 4, 5, 9, 11, 13}},
		"broadcast": {func(x tensor) tensor { return x.Slice(weft.At(1)).BroadcastTo(2, 3) },
			[]float64{3, 4, 5, 6, 8, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			start, x := vec(0, 0, 0), counted(3, 3)
			inside := func(in tensors) tensors { return runningSums(in[0], c.view(in[1]))[1:] }
			givesEveryWay(t, inside, tensors{start, x}, c.want)
			outside := func(in tensors) tensors { return runningSums(in[0], in[1])[1:] }
			givesEveryWay(t, outside, tensors{start, c.view(x)}, c.want)
			constant := func(in tensors) tensors { return runningSums(in[0], c.view(x))[1:] }
			givesEveryWay(t, constant, tensors{start}, c.want)
		})
	}
}

func TestBodiesUseTensorsFromOutside(t *testing.T) {
	const size = 12
	doubling := weft.Eye(weft.Float64, size, size).Mul(2) // Large enough to be packed.
	givesEveryWay(t, func(in tensors) tensors {
		// Only what the bodies capture is traced.
		power, outer := weft.Scan(func(p, _ tensor) (tensor, tensor) {
			return p.MatMul(doubling).Mul(in[0]), in[0].Add(1)
		}, weft.Ones(weft.Float64, 1, size), weft.Arange(0, 3, 1))
		small := func(x tensor) tensor { return x.Less(100) }
		grown := weft.While(small, func(x tensor) tensor { return x.Mul(in[0]) }, weft.From(1.0))
		below := weft.While(func(x tensor) tensor { return x.Less(in[0]) },
			func(x tensor) tensor { return x.Add(2) }, vec(0))
		chosen := weft.Cond(small(in[0]), func(struct{}) tensor { return in[0] },
			func(struct{}) tensor { return grown }, struct{}{})
		return tensors{power.Mean(), outer, grown, below, chosen}
	}, tensors{weft.From(3.0)}, []float64{216}, []float64{4, 4, 4}, []float64{243}, []float64{4}, []float64{3})
}

// collatz counts the steps that take n to 1.
func collatz(n tensor) tensor {
	return weft.While(func(s tensors) tensor { return s[0].Greater(1) }, func(s tensors) tensors {
		halve := func(n tensor) tensor { return n.FloorDiv(2) }
		triple := func(n tensor) tensor { return n.Mul(3).Add(1) }
		return tensors{weft.Cond(s[0].Remainder(2).Equal(0), halve, triple, s[0]), s[1].Add(1)}
	}, tensors{n, weft.From(0)})[1]
}

func TestLoopsAndBranchesNest(t *testing.T) {
	givesEveryWay(t, func(in tensors) tensors {
		total, counts := weft.Scan(func(total, row tensor) (tensor, tensor) {
			return weft.Scan(func(total, n tensor) (tensor, tensor) {
				count := weft.Cond(n.Less(in[1]), collatz, func(n tensor) tensor { return n.Neg() }, n)
				return total.Add(count), count
			}, total, row)
		}, weft.From(0), in[0])
		return tensors{total, counts}
	}, tensors{weft.From([][]int64{{1, 6, 27}, {7, 50, 2}}), weft.From(30)},
		[]float64{86}, []float64{0, 8, 111, 16, -50, 1})
}

func TestShapesInABodyMayDependOnData(t *testing.T) {
	positives := func(x tensor) tensor { return x.Slice(weft.Pick(x.Greater(0))).Sum() }
	givesEveryWay(t, func(in tensors) tensors {
		total, _ := weft.Scan(func(sum, x tensor) (tensor, tensor) {
			return sum.Add(positives(x)), nil
		}, weft.From(0.0), in[0])
		grown := weft.While(func(x tensor) tensor { return positives(x).Less(20) },
			func(x tensor) tensor { return x.Mul(2) }, in[0])
		return tensors{total, grown, weft.Cond(total.Greater(0), positives, positives, grown)}
	}, tensors{vec(1, -2, 3, 4).Reshape(2, 2)}, []float64{8}, []float64{4, -8, 12, 16}, []float64{32})
}

func TestWhatIsNotChosenCannotFail(t *testing.T) {
	fn := func(in tensors) tensors {
		look := func(in tensors) tensor { return in[0].Take(in[1], 0) }
		looked := weft.Cond(in[1].Less(in[0].Dim(0)), look, func(in tensors) tensor { return in[0].Sum() }, in)
		never := weft.While(func(n tensor) tensor { return n.Greater(0) },
			func(n tensor) tensor { return n.FloorDiv(n).Sub(1) }, in[1].Mul(0))
		return tensors{looked, never}
	}
	givesEveryWay(t, fn, tensors{vec(1, 2, 4), weft.From(1)}, []float64{2}, []float64{0})
	givesEveryWay(t, fn, tensors{vec(1, 2, 4), weft.From(7)}, []float64{7}, []float64{0})
	_, err := weft.Compile(fn).Run(t.Context(), tensors{vec(1, 2, 4), weft.From(-7)})
	wantFailure(t, err, weft.ErrIndex, "control_test.go", "-7")
}

// differentiated are functions of a start [2], a weight [2 2] and inputs [steps 2].
var differentiated = map[string]func(tensors) tensor{
	"recurrence": func(in tensors) tensor {
		last, ys := weft.Scan(func(s tensors, x tensor) (tensors, tensor) {
			h := in[1].MatMul(s[0]).Add(x).Tanh()
			return tensors{h, s[0].Mul(s[1]), s[2].Add(1)}, h.Mul(s[2])
		}, tensors{in[0], in[0].Cos(), weft.From(1)}, in[2])
		return last[1].Sum().Add(ys.Sin().Sum())
	},
	"captured alone": func(in tensors) tensor {
		last, _ := weft.Scan(func(h, i tensor) (tensor, tensor) {
			return in[1].MatMul(h).Add(in[0].Mul(i)).Sin(), nil
		}, vec(1, 2), weft.Arange(0, 3, 1))
		return last.Sum()
	},
	"stacks alone": func(in tensors) tensor {
		_, ys := weft.Scan(func(_ struct{}, x tensor) (struct{}, tensors) {
			return struct{}{}, tensors{x.Mul(in[0]).Exp(), x}
		}, struct{}{}, in[2])
		return ys[0].Sum()
	},
	"nested": func(in tensors) tensor {
		last, _ := weft.Scan(func(h, x tensor) (tensor, tensor) {
			h, _ = weft.Scan(func(h, row tensor) (tensor, tensor) {
				scaled := func(h tensor) tensor { return h.Mul(row).Add(x).Sin() }
				return weft.Cond(x.Sum().Greater(0), scaled, func(h tensor) tensor { return h.Mul(h).Sub(row) }, h), nil
			}, h, in[1])
			return h, nil
		}, in[0], in[2])
		return last.Sum()
	},
	"branch": func(in tensors) tensor {
		// The slope of the branch that is not taken would be NaN.
		root := func(in tensors) tensor { return in[0].Sub(5).Sqrt() }
		return weft.Cond(in[0].Min().Greater(5), root, func(in tensors) tensor {
			return in[1].MatMul(in[0]).Sin()
		}, in).Sum()
	},
	"while": func(in tensors) tensor {
		return weft.While(func(s tensors) tensor { return s[1].Less(3) }, func(s tensors) tensors {
			return tensors{in[1].MatMul(runningSums(s[0], in[2])[0]).Sin(), s[1].Add(1)}
		}, tensors{in[0], weft.From(0)})[0].Sum()
	},
	"gradient inside": func(in tensors) tensor {
		last, _ := weft.Scan(func(h, x tensor) (tensor, tensor) {
			_, slope := weft.Grad(func(h tensor) tensor { return in[1].MatMul(h).Mul(x).Sin().Sum() }, h)
			_, outer := weft.Grad(func(w tensor) tensor { return w.MatMul(h).Cos().Sum() }, in[1])
			return h.Sub(slope).Add(outer.Mean()), nil
		}, in[0], in[2])
		return last.Sum()
	},
	"update": func(in tensors) tensor {
		rows, _ := weft.Scan(func(rows, i tensor) (tensor, tensor) {
			return rows.With(rows.Sum(weft.Axes(0)).Mul(in[0]).Sin(), weft.Window(i, 1)), nil
		}, in[1], weft.From([]int64{1, 0, 1}))
		return rows.Mul(rows).Sum()
	},
}

func gradientsOf(fn func(tensors) tensor) func(tensors) tensors {
	return func(in tensors) tensors {
		_, grads := weft.Grad(fn, in)
		return grads
	}
}

// wantSlopes compares gradients with central differences of fn.
func wantSlopes(t *testing.T, grads tensors, fn func(tensors) tensor, at tensors) {
	t.Helper()
	const step = 1e-6
	for i, x := range at {
		for j, got := range elementsOf(t, grads[i]) {
			moved := func(by float64) float64 {
				data, in := elementsOf(t, x), append(tensors{}, at...)
				data[j] += by
				in[i] = weft.FromSlice(data, x.Shape()...)
				return elementsOf(t, fn(in))[0]
			}
			if want := (moved(step) - moved(-step)) / (2 * step); !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))) {
				t.Fatalf("element %d of gradient %d is %v, want %v", j, i, got, want)
			}
		}
	}
}

func TestGradientsOfLoopsAndBranchesMatchDifferences(t *testing.T) {
	for name, fn := range differentiated {
		second := func(in tensors) tensor {
			grads := gradientsOf(fn)(in)
			return grads[0].Sin().Sum().Add(grads[1].Sin().Sum()).Add(grads[2].Sin().Sum())
		}
		pulled := func(in tensors) tensors {
			_, pullback := weft.VJP(fn, in)
			return pullback(weft.From(1.0))
		}
		for _, steps := range []int{0, 1, 4} {
			at := tensors{vec(0.3, -0.6), vec(0.5, -0.2, 0.4, 0.7).Reshape(2, 2), counted(steps, 2).Add(0.5).Sin()}
			t.Run(fmt.Sprint(name, steps), func(t *testing.T) {
				check := func(t *testing.T, grads tensors) { wantSlopes(t, grads, fn, at) }
				checkEveryWay(t, gradientsOf(fn), at, check)
				bothWays(t, pulled, at, check)
				g, _ := graphFor(t, func(in tensors) tensors { return tensors{fn(in)} }, at, true)
				bothWays(t, gradientsOf(func(in tensors) tensor {
					out, err := g.Call(t.Context(), weft.Values{"0": in[0], "1": in[1], "2": in[2]})
					noError(t, err)
					return out["0"]
				}), at, check)
				bothWays(t, gradientsOf(second), at, func(t *testing.T, grads tensors) {
					wantSlopes(t, grads, second, at)
				})
			})
		}
	}
}

func TestOneScanWithTwoConstantsIsComputedTwice(t *testing.T) {
	g, _ := graphFor(t, func(in tensors) tensors {
		last, _ := weft.Scan(func(h, x tensor) (tensor, tensor) { return h.Mul(in[2]).Add(x), nil }, in[0], in[1])
		return tensors{last}
	}, tensors{vec(0), vec(1, 1, 1), vec(0)}, false)
	gives(t, func(in tensors) tensor {
		var results tensors
		for _, rate := range []float64{2, 3} {
			out, err := g.Call(t.Context(), weft.Values{"0": in[0], "1": in[1], "2": vec(rate)})
			noError(t, err)
			results = append(results, out["0"])
		}
		return weft.Concat(0, results...)
	}, tensors{vec(0), vec(1, 1, 1)}, 7, 13)
}

func TestAScanIsOneNodeWithSymbolicTypes(t *testing.T) {
	types := weft.Types{"x": weft.Shaped(weft.Float64, "steps", "width")}
	g, err := weft.NewGraph(types, func(in weft.Values) weft.Values {
		out := runningSums(in["x"].Sum(weft.Axes(0)), in["x"])
		return weft.Values{"last": out[0], "sums": out[1]}
	})
	noError(t, err)
	if want := `%1: float64[width], %2: float64[steps width] = scan(%0, "x")`; !strings.Contains(g.String(), want) {
		t.Errorf("the graph lacks %s:\n%s", want, g)
	}
	for want, sizes := range map[string]map[string]int{
		"float64[5 width]": {"steps": 5},
		"float64[0 2]":     {"steps": 0, "width": 2},
		"float64[5 2]":     {"steps": 5, "width": 2},
	} {
		bound, err := g.BindSizes(sizes)
		noError(t, err)
		if got := bound.Outputs()[1].Type.String(); got != want {
			t.Errorf("the stack is %s, want %s", got, want)
		}
	}
}

func TestASizeThatOnlyOneBranchKnowsStaysOpen(t *testing.T) {
	givesEveryWay(t, func(in tensors) tensors {
		positives := func(x tensor) tensor { return x.Slice(weft.Pick(x.Greater(0))) }
		y := weft.Cond(in[0].Sum().Greater(0), positives, func(x tensor) tensor { return x }, in[0])
		return tensors{y.Dim(0)}
	}, tensors{vec(1, -1, 3)}, []float64{2})
}

func TestErrorsOfLoopsAndBranchesNameTheirCause(t *testing.T) {
	same := func(x tensor) tensor { return x }
	doubled := func(x tensor) tensor { return weft.Concat(0, x, x) }
	positive := func(x tensor) tensor { return x.Sum().Greater(0) }
	scan := func(step func(tensor) tensor, carry tensor, xs ...tensor) tensor {
		last, _ := weft.Scan(func(c tensor, _ tensors) (tensor, tensor) { return step(c), nil }, carry, xs)
		return last
	}
	for text, c := range map[string]struct {
		kind error
		fn   func(x tensor) tensor
	}{
		"scan: carried value 0 starts as float64[2], and a step makes it float64[4]": {
			weft.ErrShape, func(x tensor) tensor { return scan(doubled, x, x) },
		},
		"scan: carried value 0 starts as float64[2], and a step makes it bool[]": {
			weft.ErrDType, func(x tensor) tensor { return scan(positive, x, x) },
		},
		"while: carried value 0": {weft.ErrShape, func(x tensor) tensor { return weft.While(positive, doubled, x) }},
		"lengths 2 and 4":        {weft.ErrShape, func(x tensor) tensor { return scan(same, x, x, doubled(x)) }},
		"a scalar has no axis":   {weft.ErrShape, func(x tensor) tensor { return scan(same, x, x.Sum()) }},
		"no tensor to run along": {weft.ErrArgument, func(x tensor) tensor { return scan(same, x) }},
		"add: cannot broadcast": {weft.ErrShape, func(x tensor) tensor {
			return scan(func(c tensor) tensor { return c.Add(vec(1, 2, 3)) }, x, x)
		}},
		"the tensor is nil": {weft.ErrArgument, func(x tensor) tensor {
			return scan(func(tensor) tensor { return nil }, x, x)
		}},
		"must be a bool": {weft.ErrDType, func(x tensor) tensor { return weft.While(same, same, x) }},
		"must have one element": {
			weft.ErrShape, func(x tensor) tensor { return weft.Cond(x.Greater(0), same, same, x) },
		},
		"the function is nil": {weft.ErrArgument, func(x tensor) tensor {
			return weft.Cond(positive(x), same, nil, x)
		}},
		"differ in structure": {weft.ErrArgument, func(x tensor) tensor {
			last, _ := weft.Scan(func(s tensors, x tensor) (tensors, tensor) {
				return append(s, x), nil
			}, tensors{x}, x)
			return last[0]
		}},
	} {
		t.Run(text, func(t *testing.T) {
			wantFailure(t, c.fn(vec(1, 2)).Err(), c.kind, text, "control_test.go")
			_, err := weft.Compile(c.fn).Run(t.Context(), vec(1, 2))
			wantFailure(t, err, c.kind, text, "control_test.go")
		})
	}
	_, err := weft.Compile(func(x tensor) tensor {
		return weft.Cond(positive(x), same, doubled, x)
	}).Run(t.Context(), vec(1, 2))
	wantFailure(t, err, weft.ErrShape, "result 0 is float64[2] in one branch and float64[4] in the other")
	_, err = weft.Compile(func(x tensor) tensor {
		var inner tensor
		scan(func(c tensor) tensor { inner = c; return c }, x, x)
		return inner.Add(x)
	}).Run(t.Context(), vec(1, 2))
	wantFailure(t, err, weft.ErrTrace, "escaped")
}

func TestAnEndlessWhileStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := weft.Compile(func(x tensor) tensor {
		return weft.While(func(x tensor) tensor { return x.Greater(0) }, func(x tensor) tensor { return x }, x)
	}).Run(ctx, vec(1))
	wantFailure(t, err, context.DeadlineExceeded)
}

func TestAnUpdateOfACarriedValueLeavesItsOtherReadersTheOldOne(t *testing.T) {
	start := vec(1, 2, 3)
	givesEveryWay(t, func(in tensors) tensors {
		last, olds := weft.Scan(func(row, i tensor) (tensor, tensor) {
			next := row.With(row.Sum(), weft.Window(i, 1))
			return next, next.Sub(row)
		}, in[0], in[1])
		filled, _ := weft.Scan(func(row, i tensor) (tensor, tensor) {
			return row.With(i, weft.Window(i, 1)), nil
		}, in[0], in[1])
		return tensors{last, olds, filled, in[0]}
	}, tensors{start, weft.From([]int64{2, 0})},
		[]float64{9, 2, 6}, []float64{0, 0, 3, 8, 0, 0}, []float64{0, 2, 2}, []float64{1, 2, 3})
	wantNumbers(t, start, 1, 2, 3)
}

func TestCompilingALoopDoesNotGrowWithItsSteps(t *testing.T) {
	for _, name := range []string{"recurrence", "nested"} {
		value := func(in tensors) tensors { return tensors{differentiated[name](in)} }
		gradient := gradientsOf(differentiated[name])
		for what, fn := range map[string]func(tensors) tensors{"value": value, "gradient": gradient} {
			allocations := func(steps int) float64 {
				at := tensors{vec(0.3, -0.6), counted(2, 2), counted(steps, 2)}
				g, _ := graphFor(t, fn, at, false)
				return testing.AllocsPerRun(2, func() {
					_, err := g.Compile(t.Context())
					noError(t, err)
				})
			}
			if few, many := allocations(10), allocations(10000); many > 1.2*few {
				t.Errorf("the %s of %s takes %v allocations for 10 steps, and %v for 10,000", what, name, few, many)
			}
			var steps []weft.Timing
			at := tensors{vec(0.3, -0.6), counted(2, 2), counted(500, 2)}
			_, err := weft.Compile(fn).Run(t.Context(), at, weft.Profile(&steps))
			noError(t, err)
			if len(steps) > 30 {
				t.Errorf("the %s of %s takes %d tasks", what, name, len(steps))
			}
		}
	}
}

func TestAScanThatReadsItsInputOnlyLaterIsOneNode(t *testing.T) {
	const steps, skipped = 300, 5
	fn := func(x tensor) tensor {
		last, _ := weft.Scan(func(sum, i tensor) (tensor, tensor) {
			add, keep := func(sum tensor) tensor { return sum.Add(x) }, func(sum tensor) tensor { return sum }
			return weft.Cond(i.GreaterEqual(skipped), add, keep, sum), nil
		}, weft.Zeros(weft.Float64, 1), weft.Arange(0, steps, 1))
		return last
	}
	if g := graphOf(t, weft.Shaped(weft.Float64, 1), fn).String(); strings.Count(g, "\n") > 20 {
		t.Errorf("the graph is unrolled:\n%s", g)
	}
	got, err := weft.Item[float64](ranCompiled(t, fn, weft.From([]float64{2})))
	if got != 2*(steps-skipped) {
		t.Errorf("got %v, error %v", got, err)
	}
}
