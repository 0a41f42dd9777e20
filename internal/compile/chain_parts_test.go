package compile_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

func TestABufferIsFilledAndReadBlockByBlock(t *testing.T) {
	const rows = 5003
	x, early, late := matrix(1, rows, width), weft.Range(0, rows-1), weft.Range(1, rows)
	left := func(x tensor) tensor { return x.Slice(weft.All(), weft.Range(0, 5)) }
	for name, c := range map[string]struct {
		chained bool
		fn      func(tensor) tensor
	}{
		"columns": {true, func(x tensor) tensor { return weft.Concat(1, x, left(x).Exp(), x.Neg()) }},
		"stack":   {true, func(x tensor) tensor { return weft.Stack(2, x, x.Sin()) }},
		"update":  {true, func(x tensor) tensor { return x.Sin().With(left(x), weft.All(), weft.Range(2, 7)).Exp() }},
		"rolled":  {true, func(x tensor) tensor { return x.Roll(3, 1).Sub(x).Exp() }},
		"rotated halves": {true, func(x tensor) tensor {
			heads := x.Sin().CumSum(1).ReshapeTo(x.Dim(0), 2, 16)
			half := func(from int) tensor { return heads.Slice(weft.Ellipsis(), weft.Range(from, from+8)) }
			return weft.Concat(2, half(8).Neg(), half(0)).Mul(heads).Sum(weft.Axes(2))
		}},
		"planes": {true, func(x tensor) tensor {
			return weft.Stack(0, x, x.Sin(), x.Cos()).Slice(weft.Range(1, 3)).Exp()
		}},
		"rows": {false, func(x tensor) tensor { return weft.Concat(0, x, x.Neg()) }},
		"shifted updates": {false, func(x tensor) tensor {
			y := x.CumSum(1).With(left(x).Slice(late), early, weft.Range(0, 5))
			return y.With(left(x).Slice(early).Neg(), late, weft.Range(2, 7))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if record := spyOn(t, c.fn).record(x); record.Chained > 0 != c.chained {
				t.Errorf("%d of %d tasks are in chains", record.Chained, len(record.Prepared))
			}
		})
	}
}

// rearranged returns x after a random op along one axis, most of which fill their result in parts.
func rearranged(r *rand.Rand, x tensor) tensor {
	axis := r.IntN(x.Rank())
	n := x.Shape()[axis]
	span := func(first, count int) []weft.Index {
		return append(make([]weft.Index, axis), weft.Range(first, first+count))
	}
	count := 1 + r.IntN(n)
	some := x.Slice(span(r.IntN(n-count+1), count)...)
	switch r.IntN(9) {
	case 0, 1:
		return x.Roll(count, axis)
	case 2:
		return weft.Concat(axis, some.Sin(), x).Slice(span(r.IntN(count+1), n)...)
	case 3, 4:
		return x.With(some.Neg(), span(r.IntN(n-count+1), count)...)
	case 5:
		return weft.Stack(axis+1, x, x.Cos()).Mean(weft.Axes(axis + 1))
	case 6:
		return x.Flip(axis).Add(x)
	case 7:
		return x.Transpose(r.Perm(x.Rank())...).Sin()
	default:
		return x.Sub(x.Mean(weft.Axes(axis), weft.KeepDims()))
	}
}

func TestChainsOfRearrangementsGiveTheEagerResult(t *testing.T) {
	chained := 0
	for seed := range uint64(150) {
		sides := [][]int{{300, 20, 16}, {5, 600, 32}, {12, 10, 25, 32}, {3000, 32}}[seed%4]
		s := spyOn(t, func(x tensor) tensor {
			r := rand.New(rand.NewPCG(seed, 1))
			x = x.Reshape(sides...)
			for range 4 {
				x = rearranged(r, x)
			}
			return x
		})
		chained += min(s.record(matrix(1, 3000, width)).Chained, 1)
	}
	if chained < 75 {
		t.Errorf("only %d programs have chains", chained)
	}
}
