package weft_test

import (
	"testing"

	"github.com/weft/weft"
)

var sequences = weft.Shaped(weft.Float64, "batch", "length", 6)

// sizedFunctions are functions of sequences, each written once with sizes as
// tensors and once with the plain sizes that only an eager call has.
var sizedFunctions = []struct {
	name, typ string
	byDim     func(x tensor) tensor
	byShape   func(x tensor, batch, length int) tensor
}{
	{
		"split heads", "float64[batch length 2 3]",
		func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), x.Dim(1), 2, 3) },
		func(x tensor, batch, length int) tensor { return x.Reshape(batch, length, 2, 3) },
	},
	{
		"a number left over", "float64[length batch 3 2]",
		func(x tensor) tensor { return x.ReshapeTo(x.Dim(-2), x.Dim(0), -1, 2) },
		func(x tensor, batch, length int) tensor { return x.Reshape(length, batch, 3, 2) },
	},
	{
		"a symbol left over", "float64[batch 6 length]",
		func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), x.Dim(2), -1) },
		func(x tensor, batch, length int) tensor { return x.Reshape(batch, 6, length) },
	},
	{
		"a product of sizes", "float64[? 6]",
		func(x tensor) tensor { return x.ReshapeTo(x.Dim(0).Mul(x.Dim(1)), 6) },
		func(x tensor, batch, length int) tensor { return x.Reshape(batch*length, 6) },
	},
	{
		"a vector of sizes", "float64[length 6 batch]",
		func(x tensor) tensor { return x.ReshapeTo(weft.Stack(0, x.Dim(1), x.Dim(2), x.Dim(0))) },
		func(x tensor, batch, length int) tensor { return x.Reshape(length, 6, batch) },
	},
	{
		"broadcast", "float64[batch 2 length]",
		func(x tensor) tensor {
			return x.Sum().BroadcastToShape(weft.Stack(0, x.Dim(0), weft.From(2), x.Dim(1)))
		},
		func(x tensor, batch, length int) tensor { return x.Sum().BroadcastTo(batch, 2, length) },
	},
	{
		"fill", "float64[length]",
		func(x tensor) tensor { return weft.Full(7, weft.Float64).BroadcastToShape(x.Dim(1)).Mul(x.Sum()) },
		func(x tensor, _, length int) tensor { return weft.Full(7, weft.Float64, length).Mul(x.Sum()) },
	},
	{
		"positions", "float64[batch length 6]",
		func(x tensor) tensor { return x.Mul(weft.Arange(0, x.Dim(1), 1).ExpandDims(1)) },
		func(x tensor, _, length int) tensor { return x.Mul(counted(length, 1)) },
	},
	{
		"the start of a table", "float64[? 6]",
		func(x tensor) tensor { return counted(9, 6).Slice(weft.Between(0, x.Dim(1))).Mul(x.Sum()) },
		func(x tensor, _, length int) tensor { return counted(length, 6).Mul(x.Sum()) },
	},
	{
		"a whole axis", "float64[batch length 6]",
		func(x tensor) tensor { return x.Slice(weft.All(), weft.Between(0, x.Dim(1))) },
		func(x tensor, _, _ int) tensor { return x },
	},
	{
		"half an axis, backwards", "float64[batch ?]",
		func(x tensor) tensor {
			return x.Slice(weft.Ellipsis(), weft.Between(x.Dim(1).FloorDiv(2), weft.End).Step(-1), weft.At(1))
		},
		func(x tensor, _, length int) tensor {
			return x.Slice(weft.All(), weft.Range(length/2, weft.End).Step(-1), weft.At(1))
		},
	},
	{
		"an update of half an axis", "float64[batch length 6]",
		func(x tensor) tensor {
			return x.With(x.Mean(), weft.All(), weft.Between(x.Dim(1).FloorDiv(2), weft.End))
		},
		func(x tensor, _, length int) tensor {
			return x.With(x.Mean(), weft.All(), weft.Range(length/2, weft.End))
		},
	},
}

// wantSame checks that two tensors have one type and, to 12 digits, the same elements.
func wantSame(t testing.TB, got, want tensor) {
	t.Helper()
	if got.Type().String() != want.Type().String() {
		t.Fatalf("got %s, want %s", got.Type(), want.Type())
	}
	numbers, err := weft.ToSlice[float64](want.Cast(weft.Float64))
	noError(t, err)
	wantNumbers(t, got, numbers...)
}

// slope returns the gradient of a scalar that depends on every element of fn's result.
func slope(fn func(tensor) tensor) func(tensor) tensor {
	return derivative(func(x tensor) tensor { return fn(x).Sin().Sum() })
}

func running(t *testing.T, g *weft.Graph) func(tensor) tensor {
	program, err := g.Compile(t.Context())
	noError(t, err)
	return func(x tensor) tensor {
		out, err := program.Run(t.Context(), weft.Values{"x": x})
		noError(t, err)
		return out["y"]
	}
}

func TestSizesAsTensorsMeanWhatPlainSizesDo(t *testing.T) {
	for _, f := range sizedFunctions {
		t.Run(f.name, func(t *testing.T) {
			g := graphOf(t, sequences, f.byDim)
			wantOutput(t, g, f.typ)
			forward, backward := running(t, g), running(t, graphOf(t, sequences, slope(f.byDim)))
			for _, sizes := range [][2]int{{1, 1}, {2, 5}, {3, 4}} {
				x := counted(sizes[0], sizes[1], 6).Div(64)
				plain := func(x tensor) tensor { return f.byShape(x, sizes[0], sizes[1]) }
				for _, got := range []tensor{f.byDim(x), ranCompiled(t, f.byDim, x), forward(x), calling(t, g)(x)} {
					wantSame(t, got, plain(x))
				}
				for _, got := range []tensor{slope(f.byDim)(x), ranCompiled(t, slope(f.byDim), x), backward(x)} {
					wantSame(t, got, slope(plain)(x))
				}
				wantOutput(t, boundTo(t, g, x.Type()), plain(x).Type().String())
			}
		})
	}
}

func TestASizeThatIsKnownIsAConstant(t *testing.T) {
	g := graphOf(t, sequences, func(x tensor) tensor { return x.ReshapeTo(-1, x.Dim(2).FloorDiv(2)) })
	if nodes := g.Nodes(); len(nodes) != 1 || nodes[0].Op != "reshape" {
		t.Errorf("the graph has more than a plain reshape:\n%s", g)
	}
	wantSame(t, counted(2, 5).Dim(-1), weft.From(int64(5)))
}

func TestBindingSomeSizesKeepsTheOthersSymbolic(t *testing.T) {
	g := graphOf(t, sequences, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), x.Dim(1), 2, -1) })
	bound, err := g.BindSizes(map[string]int{"batch": 4})
	noError(t, err)
	wantOutput(t, bound, "float64[4 length 2 3]")
}

func TestSizesServeATensorOfUnknownRank(t *testing.T) {
	g := graphOf(t, weft.Unranked(weft.Float64), func(x tensor) tensor { return x.ReshapeTo(-1, x.Dim(-1)) })
	wantOutput(t, g, "float64[? ?]")
	wantSame(t, running(t, g)(counted(2, 3, 4)), counted(6, 4))
}

func TestWrongSizesFailEagerlyAndWhileRecording(t *testing.T) {
	minusOne := weft.From(-1)
	for _, test := range []struct {
		kind error
		fn   func(x tensor) tensor
	}{
		{weft.ErrShape, func(x tensor) tensor { return x.Dim(3) }},
		{weft.ErrShape, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), x.Dim(-4)) }},
		{weft.ErrShape, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), x.Dim(1), 5) }},
		{weft.ErrShape, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), -1, -1) }},
		{weft.ErrShape, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), -2) }},
		{weft.ErrShape, func(x tensor) tensor { return x.ReshapeTo(x.Dim(0), []int{3, 6}) }},
		{weft.ErrShape, func(x tensor) tensor { return x.BroadcastToShape(weft.Stack(0, x.Dim(0), x.Dim(1))) }},
		{weft.ErrShape, func(x tensor) tensor { return vec(1).BroadcastToShape(weft.Stack(0, x.Dim(0), minusOne)) }},
		{weft.ErrDType, func(x tensor) tensor { return x.ReshapeTo(weft.Stack(0, x.Dim(0).Div(2))) }},
		{weft.ErrDType, func(x tensor) tensor { return x.Slice(weft.Between(0, x.Dim(0).Div(2))) }},
		{weft.ErrShape, func(x tensor) tensor { return x.Slice(weft.Between(0, x.Dim(0).ExpandDims(0))) }},
		{weft.ErrIndex, func(x tensor) tensor { return x.Slice(weft.Between(0, x.Dim(0)).Step(0)) }},
	} {
		wantFailure(t, test.fn(counted(2, 3, 6)).Err(), test.kind)
		_, err := weft.NewGraph(weft.Types{"x": sequences}, func(in weft.Values) weft.Values {
			return weft.Values{"y": test.fn(in["x"])}
		})
		wantFailure(t, err, test.kind, "size_test.go")
	}
}
