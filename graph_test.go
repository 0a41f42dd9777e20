package weft_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// graphOf records a function from "x" to "y".
func graphOf(t *testing.T, x weft.Type, fn func(tensor) tensor) *weft.Graph {
	t.Helper()
	g, err := weft.NewGraph(weft.Types{"x": x}, func(in weft.Values) weft.Values {
		return weft.Values{"y": fn(in["x"])}
	})
	noError(t, err)
	return g
}

func boundTo(t *testing.T, g *weft.Graph, x weft.Type) *weft.Graph {
	t.Helper()
	bound, err := g.Bind(weft.Types{"x": x})
	noError(t, err)
	return bound
}

func calling(t *testing.T, g *weft.Graph) func(tensor) tensor {
	return func(x tensor) tensor {
		out, err := g.Call(t.Context(), weft.Values{"x": x})
		noError(t, err)
		return out["y"]
	}
}

func wantOutput(t *testing.T, g *weft.Graph, want string) {
	t.Helper()
	if got := g.Outputs()[0].Type.String(); got != want {
		t.Fatalf("the output is %s, want %s, in\n%s", got, want, g)
	}
}

func sumOfTwo(t *testing.T, a, b weft.Type) *weft.Graph {
	g, err := weft.NewGraph(weft.Types{"a": a, "b": b}, func(in weft.Values) weft.Values {
		return weft.Values{"sum": in["a"].Add(in["b"])}
	})
	noError(t, err)
	return g
}

func TestTypesAreInferredAsFarAsTheInputsAllow(t *testing.T) {
	rows, open := weft.Shaped(weft.Float32, "batch", 3), weft.Unranked(weft.Int32)
	for _, c := range []struct {
		x    weft.Type
		fn   func(tensor) tensor
		want string
	}{
		{rows, func(x tensor) tensor { return x.MatMul(counted(3, 5)).Softmax(-1) }, "float64[batch 5]"},
		{rows, func(x tensor) tensor { return x.Mean(weft.Axes(0)) }, "float32[3]"},
		{rows, func(x tensor) tensor { return x.Transpose().Greater(0) }, "bool[3 batch]"},
		{rows, func(x tensor) tensor { return weft.Concat(0, x, x) }, "float32[? 3]"},
		{rows, derivative(cube), "float32[batch 3]"},
		{weft.Shaped(weft.Int8, -1, 1), func(x tensor) tensor { return x.Add([]uint8{1, 2}) }, "int16[? 2]"},
		{open, func(x tensor) tensor { return x.Div(2) }, "float32[...]"},
		{open, func(x tensor) tensor { return x.Sum() }, "int64[]"},
		{weft.Type{}, cube, "?[...]"},
	} {
		wantOutput(t, graphOf(t, c.x, c.fn), c.want)
	}
}

func TestBindingInfersAgainAndLeavesTheOriginal(t *testing.T) {
	g := graphOf(t, weft.Unranked(weft.Float64), func(x tensor) tensor {
		return weft.Concat(0, x, x).Sum(weft.Axes(-1))
	})
	named := boundTo(t, g, weft.Shaped(weft.Float64, 2, "n", -1))
	wantOutput(t, named, "float64[4 n]")
	sized, err := named.BindSizes(map[string]int{"n": 7})
	noError(t, err)
	wantOutput(t, sized, "float64[4 7]")
	wantOutput(t, g, "float64[...]")
	wantOutput(t, boundTo(t, named, weft.Shaped(0, -1, -1, 5)), "float64[4 n]")

	slope := graphOf(t, weft.Shaped(weft.Float64, "n", "m"), derivative(cube))
	wantOutput(t, boundTo(t, slope, weft.Shaped(weft.Float64, "rows", 2)), "float64[rows 2]")
	wantOutput(t, boundTo(t, graphOf(t, weft.Type{}, derivative(cube)), counted(3).Type()), "float64[3]")
}

func TestBindingASymbolBindsItInEveryInput(t *testing.T) {
	n := weft.Shaped(weft.Float64, "n")
	g := sumOfTwo(t, n, n)
	bound, err := g.Bind(weft.Types{"a": counted(3).Type()})
	noError(t, err)
	if got := bound.Inputs()[1].Type.Shape(); !slices.Equal(got, []int{3}) {
		t.Errorf("b has the shape %v", got)
	}
	_, err = g.Bind(weft.Types{"a": counted(3).Type(), "b": counted(1).Type()})
	wantFailure(t, err, weft.ErrShape, "n = 3")
}

func TestAMismatchNamesItsNodeOnceSizesAreKnown(t *testing.T) {
	g := sumOfTwo(t, weft.Shaped(weft.Float64, "n"), weft.Unranked(weft.Float64))
	source := g.Nodes()[0].Source
	if !strings.HasPrefix(source, "graph_test.go:") {
		t.Fatalf("the node comes from %q", source)
	}
	in := weft.Values{"a": counted(2), "b": counted(4, 3)}
	program, err := g.Compile(t.Context())
	noError(t, err)
	_, ran := program.Run(t.Context(), in)
	_, called := g.Call(t.Context(), in)
	_, bound := g.Bind(weft.Types{"a": in["a"].Type(), "b": in["b"].Type()})
	_, partly := g.Bind(weft.Types{"a": in["a"].Type(), "b": weft.Shaped(weft.Float64, "m", 3)})
	for _, err := range []error{ran, called, bound, partly} {
		wantFailure(t, err, weft.ErrShape, source+": add: cannot broadcast [2] with")
	}
}

func TestMisuseOfAGraphIsAnError(t *testing.T) {
	g := graphOf(t, weft.Shaped(weft.Float64, "n", 2), cube)
	second := func(_ any, err error) error { return err }
	declare := func(x weft.Type) error {
		return second(weft.NewGraph(weft.Types{"x": x}, func(in weft.Values) weft.Values { return in }))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	var none *weft.Graph
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{declare(weft.Shaped(weft.Bool, -2)), weft.ErrArgument, `input "x": the size of axis 0`},
		{declare(weft.Shaped(weft.Bool, 1, 2.5)), weft.ErrArgument, "2.5"},
		{declare(weft.Shaped(99)), weft.ErrDType, "99"},
		{declare(weft.Shaped(weft.Bool, slices.Repeat([]any{1}, 33)...)), weft.ErrLimit, "rank 33"},
		{second(weft.NewGraph(nil, nil)), weft.ErrArgument, "nil"},
		{second(weft.NewGraph(nil, func(in weft.Values) weft.Values { return weft.Values{"y": in["x"]} })),
			weft.ErrArgument, "nil"},
		{second(g.Bind(weft.Types{"z": {}})), weft.ErrArgument, `no input "z"`},
		{second(g.Bind(weft.Types{"x": weft.Unranked(weft.Int8)})), weft.ErrDType, "float64[n 2]"},
		{second(g.Bind(weft.Types{"x": counted(2, 3).Type()})), weft.ErrShape, "float64[n 2]"},
		{second(g.BindSizes(map[string]int{"m": 1})), weft.ErrArgument, `"m"`},
		{second(g.BindSizes(map[string]int{"n": -1})), weft.ErrShape, "-1"},
		{second(g.Call(t.Context(), nil)), weft.ErrArgument, `"x" is missing`},
		{second(g.Call(t.Context(), weft.Values{"x": counted(2)})), weft.ErrShape, "float64[n 2]"},
		{second(g.Call(cancelled, weft.Values{"x": counted(1, 2)})), context.Canceled, ""},
		{second(none.Bind(nil)), weft.ErrArgument, "nil"},
		{second(none.Call(t.Context(), nil)), weft.ErrArgument, "nil"},
	} {
		wantFailure(t, c.err, c.kind, c.text)
	}
	if listed := fmt.Sprint(none, none.Nodes(), none.Inputs(), none.Metadata()); listed != " [] [] map[]" {
		t.Errorf("a nil graph lists %q", listed)
	}
}

func TestOneProgramServesEverySizeOfAGradient(t *testing.T) {
	// Whether x is broadcast, and its gradient summed, depends on its size.
	g := graphOf(t, weft.Shaped(weft.Float64, "n"), derivative(func(x tensor) tensor {
		return x.Square().Mul(vec(1, 2, 3))
	}))
	program, err := g.Compile(t.Context())
	noError(t, err)
	for x, want := range map[tensor][]float64{vec(1): {12}, vec(1, 1, 2): {2, 4, 12}} {
		out, err := program.Run(t.Context(), weft.Values{"x": x})
		noError(t, err)
		wantNumbers(t, out["y"], want...)
	}
}

func TestAGraphIsCalledLikeAFunction(t *testing.T) {
	slope := calling(t, graphOf(t, weft.Shaped(weft.Float64, "n"), derivative(cube)))
	gives(t, slope, vec(1, 2), 3, 12)
	gives(t, derivative(slope), vec(1, 2), 6, 12)

	// The inner graph's symbol is its first, and must not be taken for the outer's first.
	outer := graphOf(t, weft.Shaped(weft.Float64, "rows", "columns"), func(x tensor) tensor {
		return slope(x.Sum(weft.Axes(0)))
	})
	wantOutput(t, outer, "float64[columns]")
	gives(t, calling(t, outer), counted(2, 2), 12, 48)
}

func TestNodesGiveTheirValuesAndAttributes(t *testing.T) {
	nodes := graphOf(t, weft.Shaped(weft.Float64, "n", 2), func(x tensor) tensor {
		_ = x.Exp() // Nothing uses it.
		return x.Mul(vec(3, 4)).Sum(weft.Axes(1))
	}).Nodes()
	if len(nodes) != 2 || nodes[0].Inputs[0].Name != "x" || nodes[0].Outputs[0].Name != nodes[1].Inputs[0].Name ||
		nodes[1].Op != "sum" || nodes[1].Attributes[0] != "axis=[1]" ||
		!slices.Equal(nodes[1].Outputs[0].Type.Sizes(), []any{"n"}) {
		t.Fatalf("the nodes are %v", nodes)
	}
	constant := nodes[0].Inputs[1].Value
	wantNumbers(t, constant, 3, 4)
	wantFailure(t, constant.Assign(0), weft.ErrReadOnly)
}

func TestMappedGraphKeepsItsExamplesApart(t *testing.T) {
	centred := graphOf(t, weft.Shaped(weft.Float64, "rows"), func(x tensor) tensor {
		return x.Sub(x.Mean()).Add(x.Dim(0))
	})
	mapped, err := centred.Vmap()
	noError(t, err)
	if got := mapped.Inputs()[0].Type.String(); got != "float64[examples rows]" {
		t.Errorf("the input is %s", got)
	}
	program, err := mapped.Compile(t.Context())
	noError(t, err)
	out, err := program.Run(t.Context(), weft.Values{"x": vec(1, 3, 10, 20, 5, 5).Reshape(3, 2)})
	noError(t, err)
	wantNumbers(t, out["y"], 1, 3, -3, 7, 2, 2)
}
