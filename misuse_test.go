package weft_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
)

// Each of these computes with a size that only the data decide.
var usesOfASize = map[string]func(picked tensor) tensor{
	"Size":  func(s tensor) tensor { return s.Sum().Div(s.Size()) },
	"Shape": func(s tensor) tensor { return s.Sum().Div(s.Shape()[0]) },
	"a slice of that length": func(s tensor) tensor {
		return s.Sum().Div(len(make([]int, s.Size())))
	},
	"a gradient": func(s tensor) tensor {
		return derivative(func(s tensor) tensor { return s.Square().Div(2 * s.Size()) })(s).Sum()
	},
	"a loop": func(s tensor) tensor {
		mean, _ := weft.Scan(func(s, _ tensor) (tensor, tensor) { return s.Div(s.Size()), nil }, s, vec(0))
		return mean.Sum()
	},
}

func TestAFuncThatReadsASizeFromDataGivesEagersAnswer(t *testing.T) {
	for name, mean := range usesOfASize {
		t.Run(name, func(t *testing.T) {
			f := weft.Compile(func(a tensor) tensor { return mean(a.Slice(weft.Pick(a.Greater(1)))) })
			got, err := f.Run(t.Context(), vec(1, 2, 3))
			noError(t, err)
			wantNumbers(t, got, 2.5)
			noError(t, f.RunInto(t.Context(), got, vec(4, 5, 9)))
			wantNumbers(t, got, 6)
		})
	}
}

func TestAFuncThatRunsEagerlyStillHandsOutItsOwnMemory(t *testing.T) {
	x := vec(1, 2, 3)
	f := weft.Compile(func(a tensor) tensor { return a.Slice(weft.Range(0, a.Slice(weft.Pick(a.Greater(1))).Size())) })
	got, err := f.Run(t.Context(), x)
	noError(t, err)
	wantNumbers(t, got, 1, 2)
	noError(t, got.Assign(0))
	wantNumbers(t, x, 1, 2, 3)
}

func TestDimAndTypeLeaveAFuncCompiled(t *testing.T) {
	calls := 0
	f := weft.Compile(func(a tensor) tensor {
		calls++
		s := a.Slice(weft.Pick(a.Greater(1)))
		if got := s.Type().Shape(); !slices.Equal(got, []int{-1}) || a.Size() != 3 {
			t.Errorf("the shapes are %v and %v", got, a.Shape())
		}
		return s.Sum().Div(s.Dim(0))
	})
	for range 2 {
		got, err := f.Run(t.Context(), vec(1, 2, 3))
		noError(t, err)
		wantNumbers(t, got, 2.5)
	}
	if calls != 1 {
		t.Errorf("the function was called %d times", calls)
	}
}

func TestAPanicPassesThroughAFunc(t *testing.T) {
	for name, before := range map[string]func(tensor){
		"traced": func(tensor) {},
		"eager":  func(a tensor) { a.Slice(weft.Pick(a.Greater(1))).Size() },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := recover(); got != "mine" {
					t.Errorf("recovered %v", got)
				}
			}()
			_, err := weft.Compile(func(a tensor) tensor { before(a); panic("mine") }).Run(t.Context(), vec(1, 2))
			t.Errorf("Run returned, with the error %v", err)
		})
	}
}

func symbolic(fn func(tensor) tensor) (*weft.Graph, error) {
	return weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float64, "n")}, func(in weft.Values) weft.Values {
		return weft.Values{"y": fn(in["x"])}
	})
}

func TestAGraphRefusesAnUnknownSizeAsANumber(t *testing.T) {
	for name, fn := range map[string]func(tensor) tensor{
		"a divisor":         usesOfASize["Size"],
		"an axis's divisor": usesOfASize["Shape"],
		"in a gradient":     usesOfASize["a gradient"],
		"in a loop":         usesOfASize["a loop"],
		"a factor":          func(x tensor) tensor { return x.Mul(1 / float64(x.Size()-1)) },
		"a bound":           func(x tensor) tensor { return x.Slice(weft.Range(0, x.Size())) },
		"a result":          func(x tensor) tensor { return weft.From(x.Size()) },
		"a range":           func(x tensor) tensor { return weft.Arange(0, x.Shape()[0], 1) },
		"a range, joined":   func(x tensor) tensor { return weft.Concat(0, x, weft.Arange(0, x.Shape()[0], 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			_, err := symbolic(fn)
			wantFailure(t, err, weft.ErrTrace, "misuse_test.go:", "use Dim")
		})
	}
}

func TestAGraphMayReshapeByAnUnknownSize(t *testing.T) {
	g, err := symbolic(func(x tensor) tensor {
		return x.Reshape(x.Shape()[0], 1).Mul(-1).Slice(weft.Range(0, -1))
	})
	noError(t, err)
	out, err := g.Call(t.Context(), weft.Values{"x": vec(1, 2, 3)})
	noError(t, err)
	wantNumbers(t, out["y"], -1, -2)
}

func TestADroppedWriteFailsTheCallThatTraces(t *testing.T) {
	double := weft.Compile(func(x tensor) tensor { return x.Mul(2) })
	g, err := symbolic(func(x tensor) tensor { return x.Mul(2) })
	noError(t, err)
	program, err := g.Compile(t.Context())
	noError(t, err)
	writes := map[string]func(y tensor) error{
		"to a tracer":      func(y tensor) error { return y.Assign(0) },
		"to a view of one": func(y tensor) error { return y.Slice(weft.At(0)).Assign(0) },
		"from a tracer":    func(y tensor) error { return vec(0, 0).Assign(y) },
		"a run into":       func(y tensor) error { return double.RunInto(t.Context(), y, vec(0, 0)) },
		"a run from":       func(y tensor) error { return double.RunInto(t.Context(), vec(0, 0), y) },
		"a program": func(y tensor) error {
			return program.RunInto(t.Context(), weft.Values{"y": y}, weft.Values{"x": y})
		},
	}
	compiled := func(fn func(tensor) tensor) error {
		_, err := weft.Compile(fn).Run(t.Context(), vec(1, 2))
		return err
	}
	inRule := func(fn func(tensor) tensor) func(tensor) tensor {
		return derivative(func(x tensor) tensor {
			return weft.CustomGrad(x, func(_ []tensor, y, _ tensor) []tensor { return []tensor{fn(y)} }, x)
		})
	}
	tracers := map[string]func(fn func(tensor) tensor) error{
		"Compile": compiled,
		"Grad":    func(fn func(tensor) tensor) error { return derivative(fn)(vec(1, 2)).Err() },
		"VJP": func(fn func(tensor) tensor) error {
			y, _ := weft.VJP(fn, vec(1, 2))
			return y.Err()
		},
		"NewGraph": func(fn func(tensor) tensor) error {
			_, err := symbolic(fn)
			return err
		},
		"Cond": func(fn func(tensor) tensor) error {
			return compiled(func(x tensor) tensor { return weft.Cond(x.Sum().Greater(0), fn, fn, x) })
		},
		"a rule":          func(fn func(tensor) tensor) error { return inRule(fn)(vec(1, 2)).Err() },
		"a compiled rule": func(fn func(tensor) tensor) error { return compiled(inRule(fn)) },
	}
	for what, write := range writes {
		for where, trace := range tracers {
			t.Run(what+" in "+where, func(t *testing.T) {
				wantFailure(t, trace(func(x tensor) tensor {
					y := x.Add(1)
					_ = write(y)
					return y
				}), weft.ErrTrace)
			})
		}
	}
}
