package compile_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/nn"
)

// The graphs of these tests take a matrix with a symbolic number of rows. They work
// in float64, so that rounding does not add up to what a fault would give.
const columns = 8

func reals(seed int, dims ...int) tensor { return weft.RandomNormal(seed, weft.Float64, dims...) }

func ofRows(t *testing.T, fn func(tensor) []tensor) *weft.Graph {
	t.Helper()
	g, err := recordRows(fn)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func recordRows(fn func(tensor) []tensor) (*weft.Graph, error) {
	return weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float64, "n", columns)}, func(in weft.Values) weft.Values {
		out := weft.Values{}
		for i, y := range fn(in["x"]) {
			out[fmt.Sprint("y", i)] = y
		}
		return out
	})
}

// layouts make an input of n rows in the ways that a plan tells apart.
var layouts = []func(n int) tensor{
	func(n int) tensor { return reals(n, n, columns) },
	func(n int) tensor { return reals(n, columns, n).Transpose() },
	func(n int) tensor { return reals(n, n, 2*columns).Slice(weft.All(), weft.All().Step(2)) },
	func(n int) tensor { return reals(n, n, columns).Flip(0) },
	func(n int) tensor { return reals(n, columns).BroadcastTo(n, columns) },
}

// sweep runs one program over each list of lengths, and requires what the graph gives op by op.
func sweep(t *testing.T, g *weft.Graph, input func(n int) tensor, donate bool, orders map[string][]int) {
	t.Helper()
	wanted := map[int]spy.Outcome{}
	for name, lengths := range orders {
		p := spy.On(g)
		for _, n := range lengths {
			if _, ok := wanted[n]; !ok {
				in := weft.Values{"x": input(n)}
				wanted[n] = spy.OutcomeOf(g.Call(t.Context(), in))
				// Of two faults, a program may find another first: it checks all shapes before any data.
				if wanted[n].Err != nil {
					if _, err := spy.On(g).Run(t.Context(), in, false); err != nil {
						wanted[n] = spy.Outcome{Err: err}
					}
				}
			}
			got := spy.OutcomeOf(p.Run(t.Context(), weft.Values{"x": input(n)}, donate))
			if err := got.Match(wanted[n], 1e-9); err != nil {
				t.Fatalf("%s, at length %d: %v", name, n, err)
			}
		}
	}
}

// stage draws a function from a matrix to one with as many columns.
type stage func(r *rand.Rand) func(x tensor) tensor

func always(fn func(tensor) tensor) stage { return func(*rand.Rand) func(tensor) tensor { return fn } }

// given returns a stage with a number from least to most.
func given(least, most int, fn func(x tensor, k int) tensor) stage {
	return func(r *rand.Rand) func(tensor) tensor {
		k := least + r.IntN(most-least+1)
		return func(x tensor) tensor { return fn(x, k) }
	}
}

// position draws a function of the length, such as a model computes for a bound.
func position(r *rand.Rand) func(n tensor) any {
	k := r.IntN(60) - 20
	choices := []func(n tensor) any{
		func(tensor) any { return k },
		func(tensor) any { return weft.End },
		func(n tensor) any { return n.Sub(k) },
		func(n tensor) any { return n.Neg().Add(k) },
		func(n tensor) any { return n.Mul(2).Sub(k) },
		func(n tensor) any { return n.Minimum(k) },
		func(n tensor) any { return n.FloorDiv(k + 21) },
		func(n tensor) any { return n.Remainder(k + 21) },
		func(n tensor) any { return weft.Where(n.Equal(k), 1, n) },
	}
	return choices[r.IntN(len(choices))]
}

func positions(x tensor) tensor { return weft.Arange(0, x.Dim(0), 1) }

// asSignal applies fn to the matrix as one example whose channels are its columns.
func asSignal(x tensor, fn func(tensor) tensor) tensor {
	return fn(x.Transpose().ExpandDims(0)).Squeeze(0).Transpose()
}

var (
	mixing, taps = reals(1, columns, columns), reals(2, columns, columns, 3)
	overRows     = []weft.ReduceOption{weft.Axes(0), weft.KeepDims()}
)

var stages = map[string]stage{
	"elementwise": always(func(x tensor) tensor { return x.Tanh().Add(x.Mul(0.5)) }),
	"mean":        always(func(x tensor) tensor { return x.Sub(x.Mean(overRows...)) }),
	"variance":    always(func(x tensor) tensor { return x.Div(x.Var(weft.Axes(0), weft.Correction(1)).Add(1)) }),
	"greatest":    always(func(x tensor) tensor { return x.Sub(x.Max(overRows...)) }),
	"norm":        always(func(x tensor) tensor { return nn.LayerNorm(x) }),
	"weights":     always(func(x tensor) tensor { return x.MatMul(mixing).Tanh() }),
	"gram":        always(func(x tensor) tensor { return x.MatMul(x.Transpose().MatMul(x).Div(x.Dim(0)).Tanh()) }),
	"positions":   always(func(x tensor) tensor { return x.Add(positions(x).Cast(weft.Float64).Sin().ExpandDims(1)) }),
	"reversed":    always(func(x tensor) tensor { return x.Flip(0).Sub(x.Mul(0.5)) }),
	"gathered":    always(func(x tensor) tensor { return x.Take(positions(x).Mul(7).Remainder(x.Dim(0)), 0) }),
	"regrouped":   always(func(x tensor) tensor { return x.ReshapeTo(columns, x.Dim(0)).Transpose() }),
	"pairs":       always(func(x tensor) tensor { return x.ReshapeTo(-1, 2, columns).Sum(weft.Axes(1)) }),
	"doubled":     always(func(x tensor) tensor { return weft.Concat(0, x, x.Neg()) }),
	"sorted":      always(func(x tensor) tensor { return x.Sort(0, weft.Descending) }),
	"cumulative":  always(func(x tensor) tensor { return x.CumSum(0).Sin() }),
	"differences": always(func(x tensor) tensor { return x.Diff(0) }),
	"filtered":    always(func(x tensor) tensor { return x.Slice(weft.Pick(x.Sum(weft.Axes(1)).Greater(-1.234))) }),
	"softmax":     given(0, 1, func(x tensor, axis int) tensor { return x.Softmax(axis) }),
	"rolled":      given(-50, 50, func(x tensor, k int) tensor { return x.Roll(k, 0) }),
	"triangle":    given(-30, 5, func(x tensor, k int) tensor { return x.Tril(k) }),
	"tiled":       given(0, 3, func(x tensor, k int) tensor { return x.Tile(k, 1) }),
	"prefixed":    given(0, 9, func(x tensor, k int) tensor { return weft.Concat(0, reals(k, k, columns), x) }),
	"row":         given(-30, 30, func(x tensor, k int) tensor { return x.Add(x.Slice(weft.At(k))) }),
	"updated":     given(-9, 9, func(x tensor, k int) tensor { return x.With(x.Dim(0), weft.At(k)) }),
	"window":      given(1, 9, func(x tensor, k int) tensor { return x.Slice(weft.Window(x.Dim(0).Sub(k+2), k)) }),
	"top": given(1, 9, func(x tensor, k int) tensor {
		values, _ := x.TopK(k, 0)
		return values
	}),
	"convolved": given(1, 3, func(x tensor, k int) tensor {
		return asSignal(x, func(x tensor) tensor { return nn.Conv(x, taps, nn.Stride(k), nn.Padding(1)).Tanh() })
	}),
	"pooled": given(1, 3, func(x tensor, k int) tensor {
		return asSignal(x, func(x tensor) tensor {
			opts := []nn.Option{nn.Stride(k), nn.Padding(1), nn.CeilMode()}
			return nn.MaxPool(x, []int{3}, opts...).Add(nn.AvgPool(x, []int{3}, opts...))
		})
	}),
	"padded": func(r *rand.Rand) func(tensor) tensor {
		kinds := []weft.Padding{
			weft.PadConstant(1), weft.PadEdge(), weft.PadReflect(), weft.PadSymmetric(), weft.PadWrap(),
		}
		with, widths := kinds[r.IntN(len(kinds))], [2]int{r.IntN(30), r.IntN(4)}
		return func(x tensor) tensor { return x.Pad(with, widths, [2]int{}) }
	},
	"sliced": func(r *rand.Rand) func(tensor) tensor {
		start, stop, step := position(r), position(r), []int{1, 1, 1, -1, 2, -3, 16}[r.IntN(7)]
		return func(x tensor) tensor { return x.Slice(weft.Between(start(x.Dim(0)), stop(x.Dim(0))).Step(step)) }
	},
}

// randomGraph returns a few stages in a row, and their names.
func randomGraph(r *rand.Rand) (*weft.Graph, string) {
	// Slices have the most ways to go wrong, so they come up most.
	names := append(slices.Sorted(maps.Keys(stages)), slices.Repeat([]string{"sliced"}, 8)...)
	var drawn []string
	var fns []func(tensor) tensor
	for range 1 + r.IntN(4) {
		name := names[r.IntN(len(names))]
		fn := stages[name](r)
		if forward := fn; r.IntN(6) == 0 && !slices.Contains([]string{"sorted", "top", "pooled", "greatest"}, name) {
			// The gradient of an order depends on how ties are broken, and so on rounding.
			name, fn = "gradient of "+name, gradient(func(x tensor) tensor { return forward(x).Sin().Sum() })
		}
		drawn, fns = append(drawn, name), append(fns, fn)
	}
	kept := r.IntN(len(fns))
	g, err := recordRows(func(x tensor) []tensor {
		var all []tensor
		for _, fn := range fns {
			x = fn(x)
			all = append(all, x)
		}
		return []tensor{x, all[kept]}[:1+kept%2]
	})
	if err != nil {
		return randomGraph(r) // A stage has fixed the number of rows, and a later one needs another.
	}
	return g, strings.Join(drawn, ", ")
}

func TestRandomGraphsAreRightAtEveryLength(t *testing.T) {
	seeds := 12
	if spy.Long {
		seeds = 600
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			g, description := randomGraph(r)
			input, donate := layouts[r.IntN(2)*r.IntN(len(layouts))], r.IntN(3) == 0
			t.Log(description)
			orders := spy.Orders(0, 64)
			orders["long"] = []int{900, 901, 902, 1535, 1536, 1537, 4999, 2, 3, 37, 3001, 7000, 7001, 7002, 5500, 9000}
			sweep(t, g, input, donate, orders)
		})
	}
}

func TestSlicesWithMovingBoundsAreRightAtEveryLength(t *testing.T) {
	seeds := 30
	if spy.Long {
		seeds = 1500
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 2))
			first, second := stages["sliced"](r), stages["sliced"](r)
			g := ofRows(t, func(x tensor) []tensor { return []tensor{second(first(x))} })
			if seed%2 == 0 {
				table, start, stop, step := reals(1, 50), position(r), position(r), r.IntN(9)*2-9
				g = ofRows(t, func(x tensor) []tensor {
					part := table.Slice(weft.Between(start(x.Dim(0)), stop(x.Dim(0))).Step(step))
					return []tensor{x.Sum().Add(part.Sum()).Add(part.Dim(0))}
				})
			}
			sweep(t, g, layouts[0], false, spy.Orders(0, 48))
		})
	}
}

func TestEachStageIsRightAtEveryLength(t *testing.T) {
	for name, draw := range stages {
		t.Run(name, func(t *testing.T) {
			fn := draw(rand.New(rand.NewPCG(1, 2)))
			g := ofRows(t, func(x tensor) []tensor { return []tensor{fn(x)} })
			sweep(t, g, layouts[0], false, map[string][]int{"jumps": {40, 41, 42, 43, 2, 17, 64, 65, 1000, 4001, 1, 0}})
		})
	}
}

// In each of these, the lengths at both ends of a range behave alike, and some between them do not.
func TestWhatHappensOnlyInsideARangeIsNotMissed(t *testing.T) {
	buckets := weft.Arange(0, 100, 1).Mul(100003).Add(37)
	isSpecial := weft.Op{
		Name:  "is_special",
		Infer: func([]weft.Type) (weft.Type, error) { return weft.Shaped(weft.Int64), nil },
		Run:   func(_ context.Context, in []tensor) (tensor, error) { return in[0].Equal(37).Cast(weft.Int64), nil },
	}
	// Each gives the number of rows to drop.
	for name, count := range map[string]func(x, n tensor) tensor{
		"equal":            func(_, n tensor) tensor { return n.Equal(37).Cast(weft.Int64) },
		"multiple":         func(_, n tensor) tensor { return n.Remainder(37).Equal(0).Cast(weft.Int64) },
		"division by zero": func(_, n tensor) tensor { return weft.From(0).FloorDiv(n.Sub(37)) },
		"short table":      func(_, n tensor) tensor { return buckets.Slice(weft.Range(0, 9)).Sub(n).Equal(0).Sum() },
		"long table":       func(_, n tensor) tensor { return buckets.Equal(n).Sum() },
		"long differences": func(_, n tensor) tensor { return buckets.Sub(n).Equal(0).Sum() },
		"long range": func(_, n tensor) tensor {
			return weft.Arange(n, n.Add(100), 1).Equal(137).Slice(weft.Range(90, 100)).Sum()
		},
		"member":   func(_, n tensor) tensor { return n.IsIn(buckets).Cast(weft.Int64) },
		"distinct": func(_, n tensor) tensor { return weft.Stack(0, n, weft.From(37)).Unique().Dim(0) },
		"not zero": func(_, n tensor) tensor { return n.Sub(37).Reshape(1).NonZero()[0].Dim(0) },
		"short table by position": func(_, n tensor) tensor {
			return weft.Zeros(weft.Int64, 16).With(1, weft.At(7)).Slice(weft.Between(n, n.Add(1))).Sum()
		},
		"long table by position": func(_, n tensor) tensor {
			return weft.Zeros(weft.Int64, 99).With(1, weft.At(37)).Slice(weft.Between(n, n.Add(1))).Sum()
		},
		"custom op": func(_, n tensor) tensor { return isSpecial.Apply(n) },
		"moving bounds": func(_, n tensor) tensor {
			return buckets.Slice(weft.Range(0, 40)).Slice(weft.Between(n.Add(9), n.Mul(2))).Dim(0)
		},
		"slice of a slice": func(x, _ tensor) tensor {
			return x.Slice(weft.Range(2, weft.End)).Slice(weft.Range(-20, 30)).Dim(0)
		},
		"bounds that cross": func(x, _ tensor) tensor { return x.Slice(weft.Range(-20, 30)).Dim(0) },
	} {
		t.Run(name, func(t *testing.T) {
			g := ofRows(t, func(x tensor) []tensor {
				return []tensor{mixing.Slice(weft.Between(count(x, x.Dim(0)), weft.End)).Add(x.Sum())}
			})
			sweep(t, g, layouts[0], false, spy.Orders(0, 64))
		})
	}
}

// 36 is a multiple of 2, 3, 4 and 6, and not of 5.
func TestRemaindersThatAgreeByChanceMakeNoRange(t *testing.T) {
	g := ofRows(t, func(x tensor) []tensor { return []tensor{x.Roll(36, 0)} })
	sweep(t, g, layouts[0], false, spy.Orders(0, 40))
}

// The slice has one row at lengths 2, 3 and 18, and more between them.
func TestALongStepHidesNoTurnOfMovingBounds(t *testing.T) {
	g := ofRows(t, func(x tensor) []tensor {
		return []tensor{x.Slice(weft.Between(weft.End, x.Dim(0).Mul(2).Sub(39)).Step(-3))}
	})
	sweep(t, g, layouts[0], false, spy.Orders(0, 20))
}

// block is a few layers that have the same late tasks.
func block(x tensor) []tensor {
	for range 6 {
		x = x.MatMul(mixing).Softmax(1).Sub(x.Mean(overRows...))
		x = x.MatMul(x.Transpose().MatMul(x)).Tanh()
	}
	return []tensor{x}
}

// recordAt returns what a run on so many rows asks of the device.
func recordAt(t *testing.T, p *spy.Program, n int) spy.Record {
	t.Helper()
	if _, err := p.Run(t.Context(), weft.Values{"x": reals(n, n, columns)}, false); err != nil {
		t.Fatal(err)
	}
	return p.Take()
}

func TestANewLengthIsNotReplayed(t *testing.T) {
	replays := 0
	counted := weft.Op{
		Name: "counted",
		Infer: func(in []weft.Type) (weft.Type, error) {
			replays++
			return in[0], nil
		},
		Run: func(_ context.Context, in []tensor) (tensor, error) { return in[0].Neg(), nil },
	}
	p := spy.On(ofRows(t, func(x tensor) []tensor { return block(counted.Apply(x)) }))
	for n := 20; n < 30; n++ {
		recordAt(t, p, n)
	}
	before := replays
	for _, n := range []int{30, 31, 5, 500, 3000} {
		if recordAt(t, p, n); replays != before {
			t.Fatalf("length %d was replayed", n)
		}
	}
}

func TestANewLengthPreparesEachDistinctTaskOnce(t *testing.T) {
	for name, lengths := range map[string][]int{"short": {20, 21, 22, 23}, "long": {7000, 7001, 7002, 7003}} {
		t.Run(name, func(t *testing.T) {
			p := spy.On(ofRows(t, block))
			var records []spy.Record
			for _, n := range lengths {
				records = append(records, recordAt(t, p, n))
			}
			first, last := records[0], records[3]
			if 2*len(last.Prepared) > len(first.Prepared) {
				t.Errorf("a new length prepared %d tasks, and a whole plan %d", len(last.Prepared), len(first.Prepared))
			}
			if name == "short" && last.Admitted > 0 {
				t.Errorf("a short length placed %d buffers anew", last.Admitted)
			}
			if name == "long" && last.Chained == 0 {
				t.Error("a long length has no chains")
			}
		})
	}
}

func TestConcurrentRunsAtManyLengthsAreRight(t *testing.T) {
	g := ofRows(t, func(x tensor) []tensor { return []tensor{x.MatMul(mixing).Softmax(1).Sub(x.Mean(overRows...))} })
	p := spy.On(g)
	var group sync.WaitGroup
	for caller := range 6 {
		group.Go(func() {
			for i := range 40 {
				n := 2 + (i*(caller+1))%50 + i%8/7*2000
				in := weft.Values{"x": layouts[caller%2](n)}
				want := spy.OutcomeOf(g.Call(t.Context(), in))
				if err := spy.OutcomeOf(p.Run(t.Context(), in, caller%3 == 0)).Match(want, 1e-9); err != nil {
					t.Errorf("at length %d: %v", n, err)
				}
			}
		})
	}
	group.Wait()
}
