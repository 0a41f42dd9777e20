package weft_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
)

// The ops' values are tested where they are defined. This holds each Go call to the
// NumPy spelling of the same thing, and so checks its op, argument order and defaults.
func TestEachCallMeansWhatItsNumPySpellingDoes(t *testing.T) {
	x := weft.From([][]float64{{0.5, -2, 0}, {3, 0.25, 3}})
	i := weft.From([][]int32{{2, 0, 1}, {1, 1, -1}})
	top, at := x.TopK(1, 0)
	unique, firsts, inverse, counts := x.UniqueAll()
	gaps, skip, row := x.Mul(x).Div(x), weft.SkipNaN(), x.Slice(weft.At(0))
	hist, edges := x.Histogram(3, i)
	for source, got := range map[string]tensor{
		"x.sum()": x.Sum(nil),
		"stack([i & 6, i | 6, i ^ 6, ~i, i << 1, i >> 1])": weft.Stack(0,
			i.BitAnd(6), i.BitOr(6), i.BitXor(6), i.BitNot(), i.ShiftLeft(1), i.ShiftRight(1)),
		"stack([x and i, x or i, logical_xor(x, i), not x])": weft.Stack(0, x.And(i), x.Or(i), x.Xor(i), x.Not()),
		"x.sum(axis=())":                          x.Sum(weft.Axes()),
		"x.prod(axis=-1, keepdims=True)":          x.Prod(weft.Axes(-1), weft.KeepDims()),
		"x.max(0) - x.min(0)":                     x.Max(weft.Axes(0)).Sub(x.Min(weft.Axes(0))),
		"x.mean() - x.median()":                   x.Mean().Sub(x.Median()),
		"x.var(1, ddof=1)":                        x.Var(weft.Axes(1), weft.Correction(1)),
		"x.std(keepdims=True)":                    x.Std(weft.KeepDims()),
		"vector_norm(x, axis=0, ord=1)":           x.VectorNorm(1, weft.Axes(0)),
		"logsumexp(x)":                            x.LogSumExp(),
		"x.all(1)":                                x.All(weft.Axes(1)),
		"x.any(1)":                                x.Any(weft.Axes(1)),
		"count_nonzero(x)":                        x.CountNonZero(),
		"x.argmax(1)":                             x.ArgMax(weft.Axes(1)),
		"x.argmin(keepdims=True)":                 x.ArgMin(weft.KeepDims()),
		"softmax(x, 0) + log_softmax(x, 1)":       x.Softmax(0).Add(x.LogSoftmax(1)),
		"x.cumsum(0) - x.cumprod(1)":              x.CumSum(0).Sub(x.CumProd(1)),
		"diff(x, axis=0)":                         x.Diff(0),
		"sort(x, descending=True)":                x.Sort(-1, weft.Descending),
		"argsort(x, axis=0)":                      x.ArgSort(0, weft.Ascending),
		"stack(top_k(x, 1, axis=0))":              weft.Stack(0, top, at),
		"searchsorted([0, 3], x, 'right')":        weft.From([]int{0, 3}).SearchSorted(x, weft.Right),
		"stack(nonzero(x), axis=1)":               weft.Stack(1, x.NonZero()...),
		"isin(x, [0, 3])":                         x.IsIn([]int{0, 3}),
		"isclose(x, 3.1, atol=0.2, rtol=0)":       x.IsClose(3.1, 0, 0.2),
		"unique(x) * 2":                           x.Unique().Add(unique),
		"unique_all(x)[1]":                        firsts,
		"unique_inverse(x)[1]":                    inverse,
		"unique_counts(x)[1]":                     counts,
		"ones([2], int8) + full([3, 1], 4, int8)": weft.Ones(weft.Int8, 2).Add(weft.Full(4, weft.Int8, 3, 1)),
		"concat([i * 0, i * 0 + 1, i * 0 + 7], axis=1)": weft.Concat(1,
			weft.ZerosLike(i), weft.OnesLike(i), weft.FullLike(i, 7)),
		"arange(1, 8, 3) + linspace(0, 1, 3)": weft.Arange(1, 8, 3).Add(weft.Linspace(0, 1, 3)),
		"eye(2, 3, dtype=bool)":               weft.Eye(weft.Bool, 2, 3),
		"one_hot(i, 4, dtype=uint8)":          i.OneHot(weft.Uint8, 4),
		"rand(1, [2], float32) + randn(2)": weft.RandomUniform(1, weft.Float32, 2).
			Add(weft.RandomNormal(2, weft.Float64)),
		"randint(1, 2, 9, 5) - randperm(3, 5)": weft.RandomIntegers(1, 2, 9, 5).
			Sub(weft.RandomPermutation(3, 5)),
		"tile(x, [2, 1])":              x.Tile(2, 1),
		"repeat(x, [2, 1], axis=0)":    x.Repeat([]int{2, 1}, 0),
		"roll(x, 2, axis=1)":           x.Roll(2, 1),
		"diagonal(x, 1) + trace(x)":    x.Diagonal(1).Add(x.Trace()),
		"tril(x) - triu(x, 1)":         x.Tril(0).Sub(x.Triu(1)),
		"pad(x, [[1, 0], [0, 2]])":     x.Pad(weft.Padding{}, [2]int{1, 0}, [2]int{0, 2}),
		"pad(x, 2, constant_values=7)": x.Pad(weft.PadConstant(7), [2]int{2, 2}),
		"pad(x, 2, 'edge')":            x.Pad(weft.PadEdge(), [2]int{2, 2}),
		"pad(x, 2, 'reflect')":         x.Pad(weft.PadReflect(), [2]int{2, 2}),
		"pad(x, 2, 'symmetric')":       x.Pad(weft.PadSymmetric(), [2]int{2, 2}),
		"pad(x, 2, 'wrap')":            x.Pad(weft.PadWrap(), [2]int{2, 2}),
		"x @ i.T * 2": weft.Einsum("ij,kj", x, i).
			Add(x.TensorDot(i, []int{1}, []int{1})),
		"(x * i).sum(0)":                       x.VecDot(i, 0),
		"outer(x, i)":                          x.Outer(i),
		"x[None, :, :, None].reshape(1, 6, 1)": x.ExpandDims(0, -1).Flatten(1, 2),
		"x[None]":                              x.ExpandDims(1).Squeeze().ExpandDims(0, 1).Squeeze(0),
		"x.T[..., None]":                       x.ExpandDims(0).MoveAxis(0, 2).SwapAxes(0, 1),
		"x[::-1, ::-1] - x[::-1]":              x.Flip().Sub(x.Flip(0)),
		"stack([x[:, :2], x[:, 1:]], 1)":       x.SlidingWindow(2, 1, 1),
		"x[:, 2:] + x[:, 1]":                   x.Split(3, 1)[2].Add(x.Unstack(1)[1]),
		"broadcast_to(x[0], [2, 3])":           weft.BroadcastArrays(i, x.Slice(weft.At(0)))[1],
		"meshgrid(x[0], i, indexing='ij')[0]":  weft.Meshgrid(x.Slice(weft.At(0)), i)[0],
		"take(x, i, axis=1)":                   x.Take(i, 1),
		"take_along_axis(x, i, axis=1)":        x.TakeAlongAxis(i, 1),
		"put_along_axis(x, i, -x, axis=1)":     x.PutAlongAxis(i, x.Neg(), 1),
		"x[None, [1, 0, 1], i]": x.Slice(weft.NewAxis(),
			weft.Pick([]int{1, 0, 1}), weft.Pick(i)),
		"where(x > 1, 1, x)": x.With(1, weft.Pick(x.Greater(1))),

		"stack([nansum(g), nanprod(g), nanmax(g), nanmin(g), nanmean(g), nanmedian(g)])": weft.Stack(0,
			gaps.Sum(skip), gaps.Prod(skip), gaps.Max(skip), gaps.Min(skip), gaps.Mean(skip), gaps.Median(skip)),
		"stack([nanvar(g, ddof=1), nanstd(g), nanargmax(g), nanargmin(g)])": weft.Stack(0,
			gaps.Var(skip, weft.Correction(1)), gaps.Std(skip), gaps.ArgMax(skip), gaps.ArgMin(skip)),
		"nanquantile(g, [0.3], 1, keepdims=True, method='higher')": gaps.Quantile([]float64{0.3},
			weft.Axes(1), weft.KeepDims(), skip, weft.QuantileMethod("higher")),
		"quantile(x, 0.3)":                                x.Quantile(0.3, nil),
		"nan_to_num(g / 0, nan=1, neginf=2)":              gaps.Div(0).NaNToNum(1, nil, 2),
		"average(x, 1, x[0], keepdims=True)":              x.Average(row, weft.Axes(1), weft.KeepDims()),
		"concat(histogram(x, 3, weights=i))":              weft.Concat(0, hist, edges),
		"bincount(i[0], x[0], 4)":                         i.Slice(weft.At(0)).BinCount(row, 4),
		"digitize(x, [0, 3], right=True)":                 x.Digitize([]int{0, 3}, weft.Right),
		"segment_sum(x, [1, 1], 3)":                       x.SegmentSum([]int{1, 1}, 3),
		"scatter_reduce(x, i, -x, 1, 'min')":              x.ScatterReduce(i, x.Neg(), 1, weft.FoldMin),
		"cov(x, ddof=0) + corrcoef(x)":                    x.Cov(0).Add(x.CorrCoef()),
		"interp(x, [0, 1, 2], x[0])":                      x.Interp([]int{0, 1, 2}, row),
		"polyval(x[0], x)":                                weft.PolyVal(row, x),
		"trapezoid(x) + trapezoid(x, dx=3)":               x.Trapezoid(nil, 1).Add(x.Trapezoid(3, 1)),
		"trapezoid(x, [1, 4], axis=0)":                    x.Trapezoid([]int{1, 4}, 0),
		"gradient(x, axis=0) + gradient(x, x[0], axis=1)": x.CentralDiff(nil, 0).Add(x.CentralDiff(row, 1)),
		"convolve(x[0], [1, 2], 'same')":                  row.Convolve([]int{1, 2}, weft.ConvolveSame),
		"diag(x[0], 1)":                                   row.Diag(1),
	} {
		e, err := expr.Parse(source)
		noError(t, err)
		if want := e.Eval(weft.Values{"x": x, "i": i, "g": gaps}); want.Err() != nil || got.String() != want.String() {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

func TestAMethodWithTheNameOfAnOpAppliesIt(t *testing.T) {
	a, b := vec(-1.5, -0.25, 0, 0.75, 2.5, 7).Reshape(2, 3), vec(2, -3, 0, 0.75, -1, 4).Reshape(2, 3)
	in, checked := weft.Values{"a": a, "b": b}, 0
	for method, bound := range reflect.ValueOf(a).Methods() {
		var got tensor
		source := method.Name + "(a)"
		switch f := bound.Interface().(type) {
		case func() tensor:
			got = f()
		case func(any) tensor:
			got, source = f(b), method.Name+"(a, b)"
		}
		if e, err := expr.Parse(source); err == nil && got != nil && got.Err() == nil {
			if checked++; got.String() != e.Eval(in).String() {
				t.Errorf("%s: got %v, want %v", source, got, e.Eval(in))
			}
		}
	}
	if checked < 70 {
		t.Errorf("only %d methods were found", checked)
	}
}

func TestCopiesAreWritableAndShareNothingEvenWhenTheyChangeNothing(t *testing.T) {
	x := counted(2, 2)
	for name, y := range map[string]tensor{
		"Sum": x.Sum(weft.Axes()), "Max": x.Max(weft.Axes()),
		"Tile": x.Tile(), "Repeat": x.Repeat(1, 0), "Roll": x.Roll(0, 0),
		"Pad": x.Pad(weft.PadEdge(), [2]int{}), "Concat": weft.Concat(0, x),
		"Stack": weft.Stack(0, x), "Diagonal": x.Diagonal(0),
		"Einsum": weft.Einsum("ij->ji", x), "product": weft.Einsum("ij,jk->ki", x, x),
		"Take": x.Take(0, 0), "Full": weft.Full(x, weft.Float64, 2, 2),
		"With": x.ExpandDims(0).With(1, weft.Pick(0), weft.All(), weft.Pick([]int{1})),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := weft.View[float64](y)
			noError(t, err)
			noError(t, y.Assign(-1))
			wantNumbers(t, x, 0, 1, 2, 3)
		})
	}
}

func TestAssignRefusesAPickedCopy(t *testing.T) {
	x := counted(3)
	wantFailure(t, x.Slice(weft.Pick(x.Greater(0))).Assign(7), weft.ErrReadOnly, "subscript")
}

func TestOneProgramServesMasksOfEveryCount(t *testing.T) {
	f := weft.Compile(derivative(func(x tensor) tensor { return x.Slice(weft.Pick(x.Greater(0))).Square().Sum() }))
	for _, test := range [][2][]float64{{{1, -2, 3}, {2, 0, 6}}, {{-1, -2, -3}, {0, 0, 0}}, {{-1, 2, -3}, {0, 4, 0}}} {
		got, err := f.Run(t.Context(), vec(test[0]...))
		noError(t, err)
		wantNumbers(t, got, test[1]...)
	}
}

func TestSpreadsHaveZeroGradientWhereTheyAreZero(t *testing.T) {
	gives(t, derivative(func(x tensor) tensor { return x.Std() }), vec(2, 2), 0, 0)
	gives(t, derivative(func(x tensor) tensor { return x.VectorNorm(2) }), vec(0, 0), 0, 0)
}

func TestEveryResultOfAFailedCallCarriesTheError(t *testing.T) {
	x := counted(2, 3)
	top, at := x.TopK(4, 1)
	wantFailure(t, top.Err(), weft.ErrArgument, "top_k", "methods_test.go")
	wantFailure(t, at.Err(), weft.ErrArgument)
	wantFailure(t, x.Split(2, 1)[1].Err(), weft.ErrShape, "split")
	wantFailure(t, x.Split(-1, 1)[0].Err(), weft.ErrArgument)
	wantFailure(t, x.Split(math.MaxInt, 1)[0].Err(), weft.ErrLimit)
	wantFailure(t, x.ArgMax(weft.Axes(0, 1)).Err(), weft.ErrArgument, "axis must be an integer")
	wantFailure(t, x.Slice(weft.Pick(nil)).Err(), weft.ErrDType)
	wantFailure(t, tensor(nil).NonZero()[0].Err(), weft.ErrArgument)
}

func TestAddNTakesASliceOfTensors(t *testing.T) {
	gives(t, func(xs []tensor) tensor { return weft.AddN(xs, 100) }, []tensor{vec(1, 2), vec(10)}, 111, 112)
}
