package weft_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// placed is a tensor with the positions at which to index it.
type placed struct {
	X, Src tensor
	At     []tensor
}

// randomSubscript returns a subscript of plain indices for a shape, and the same
// one with windows and bounds that are the given tensors.
func randomSubscript(r *rand.Rand, dims []int) (plain []weft.Index, at []tensor, traced func([]tensor) []weft.Index) {
	var makers []func([]tensor) weft.Index
	add := func(index weft.Index, maker func([]tensor) weft.Index) {
		plain, makers = append(plain, index), append(makers, maker)
	}
	same := func(index weft.Index) { add(index, func([]tensor) weft.Index { return index }) }
	elided := false
	for _, n := range dims {
		if r.IntN(6) == 0 {
			same(weft.NewAxis())
		}
		i, start := len(at), r.IntN(n)
		size, given := 1+r.IntN(n-start), start-n*r.IntN(2)
		at = append(at, weft.From(int32(given)))
		switch kind := r.IntN(10); {
		case kind < 3:
			add(weft.Range(start, start+size), func(at []tensor) weft.Index { return weft.Window(at[i], size) })
		case kind == 3:
			step := 1 - 2*r.IntN(2)
			add(weft.Range(given, weft.End).Step(step), func(at []tensor) weft.Index {
				return weft.Between(at[i], weft.End).Step(step)
			})
		case kind == 4 && r.IntN(2) == 0:
			add(weft.At(given), func(at []tensor) weft.Index { return weft.Pick(at[i]) })
		case kind == 4:
			same(weft.At(given))
		case kind == 5:
			same(weft.Range(start, weft.End).Step(2))
		case kind == 6:
			same(weft.Pick([]int{given, 0}))
		case kind == 7:
			same(weft.Pick(counted(n).Less(2)))
		case kind == 8 && !elided:
			elided = true
			same(weft.Ellipsis())
		default:
			same(weft.All())
		}
	}
	return plain, at, func(at []tensor) []weft.Index {
		indices := make([]weft.Index, len(makers))
		for i, maker := range makers {
			indices[i] = maker(at)
		}
		return indices
	}
}

func TestWindowsAndTracedBoundsSelectWhatRangesDo(t *testing.T) {
	x := counted(5, 3, 2, 4).Transpose(1, 3, 2, 0).Div(32)
	for seed := range uint64(250) {
		r := rand.New(rand.NewPCG(seed, 1))
		plain, at, traced := randomSubscript(r, x.Shape())
		dims := x.Slice(plain...).Shape()
		src := counted(dims[r.IntN(len(dims)+1):]...).Neg()
		results := func(in placed, at []weft.Index) []tensor {
			read := func(x tensor) tensor { return x.Slice(at...) }
			return []tensor{
				read(in.X), slope(read)(in.X), in.X.With(in.Src, at...),
				slope(func(x tensor) tensor { return x.With(in.Src, at...) })(in.X),
				slope(func(src tensor) tensor { return in.X.With(src, at...) })(in.Src),
			}
		}
		in := placed{x, src, at}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			fn := func(in placed) []tensor { return results(in, traced(in.At)) }
			bothWays(t, fn, in, func(t *testing.T, got []tensor) {
				for i, want := range results(in, plain) {
					wantSame(t, got[i], want)
				}
			})
		})
	}
}

func TestAWindowThatDoesNotFitIsAnErrorAndNeverWraps(t *testing.T) {
	const n = 5
	for name, fn := range map[string]func(x tensor, window weft.Index) tensor{
		"read":             func(x tensor, w weft.Index) tensor { return x.Slice(weft.All(), w) },
		"write":            func(x tensor, w weft.Index) tensor { return x.With(0, weft.All(), w) },
		"read two windows": func(x tensor, w weft.Index) tensor { return x.Slice(weft.Window(1, 1), w) },
		"write in a row":   func(x tensor, w weft.Index) tensor { return x.With(0, weft.At(1), w) },
	} {
		for size := 1; size <= 3; size++ {
			windowed := func(in placed) tensor { return fn(in.X, weft.Window(in.At[0], size)) }
			compiled := weft.Compile(windowed)
			for _, start := range []int64{math.MinInt64, -2 * n, -n - 1, -n, -3, -2, -1, 0, 2, 3, 4, n, math.MaxInt64} {
				in := placed{X: counted(3, n), Src: vec(), At: []tensor{weft.From(start)}}
				got, err := compiled.Run(t.Context(), in)
				first := start
				if start < 0 {
					first += n
				}
				t.Run(fmt.Sprint(name, " of ", size, " at ", start), func(t *testing.T) {
					if first < 0 || first > int64(n-size) {
						wantFailure(t, err, weft.ErrIndex)
						wantFailure(t, windowed(in).Err(), weft.ErrIndex)
						return
					}
					noError(t, err)
					wantSame(t, got, fn(in.X, weft.Range(int(first), int(first)+size)))
				})
			}
		}
	}
}

func TestAWindowChecksItsArguments(t *testing.T) {
	x := counted(2, 4)
	for _, test := range []struct {
		kind error
		at   []weft.Index
	}{
		{weft.ErrIndex, []weft.Index{weft.Window(0, 3)}},
		{weft.ErrArgument, []weft.Index{weft.Window(0, -1)}},
		{weft.ErrDType, []weft.Index{weft.Window(0.5, 1)}},
		{weft.ErrShape, []weft.Index{weft.Window([]int{0}, 1)}},
		{weft.ErrArgument, []weft.Index{weft.Window(tensor(nil), 1)}},
		{weft.ErrIndex, []weft.Index{weft.Window(0, 1), weft.At(4)}},
		{weft.ErrIndex, []weft.Index{weft.All(), weft.All(), weft.Window(0, 1)}},
	} {
		wantFailure(t, x.Slice(test.at...).Err(), test.kind)
		wantFailure(t, x.With(0, test.at...).Err(), test.kind)
	}
	wantFailure(t, x.With(counted(2, 1, 4), weft.NewAxis(), weft.Window(0, 1)).Err(), weft.ErrShape)
	if x.Slice(weft.Window(0, 1)).Assign(0) == nil {
		t.Error("the copy that a window makes can be assigned to")
	}
}

func TestAWindowHasAKnownSizeOnASymbolicAxis(t *testing.T) {
	last := func(x tensor) tensor { return x.Slice(weft.All(), weft.Window(x.Dim(1).Sub(2), 2)) }
	g := graphOf(t, sequences, last)
	wantOutput(t, g, "float64[batch 2 6]")
	x := counted(2, 5, 6)
	wantSame(t, running(t, g)(x), x.Slice(weft.All(), weft.Range(3, 5)))
}
