package op_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

var (
	whole  = shape.Index{}
	second = shape.Index{Kind: shape.Point, Start: 1}
)

// cacheSubscripts select a few rows, at a position, of a cache of layers, heads, rows and features.
var cacheSubscripts = map[string]func(at *value) []any{
	"a window":            func(at *value) []any { return []any{whole, whole, op.Window{Start: at, Size: 2}} },
	"a window in a layer": func(at *value) []any { return []any{second, whole, op.Window{Start: at, Size: 1}} },
	"two windows": func(at *value) []any {
		return []any{whole, op.Window{Start: at, Size: 2}, op.Window{Start: at, Size: 2}}
	},
	"a window beside a pick": func(at *value) []any { return []any{[]int{1, 0}, whole, op.Window{Start: at, Size: 2}} },
	"a pick in a layer":      func(at *value) []any { return []any{second, whole, at} },
	"a pick of one row":      func(at *value) []any { return []any{whole, whole, op.ExpandDims.Of(at)} },
	"a pick":                 func(at *value) []any { return []any{whole, whole, at} },
}

// keepsOrder reports whether a node is a view that leaves each element of a dense operand where it is.
func keepsOrder(n *graph.Node) bool {
	if n.Op.View == nil {
		return false
	}
	l, ok := n.Op.View(&n.Call, shape.Dense(n.In[0].Shape()), n.Out[0].Shape())
	return ok && l.IsDense() && l.Offset == 0 && l.Size() == shape.Size(n.In[0].Shape())
}

// beforeViews returns the value of which v is a view that moves no element.
func beforeViews(v *value) *value {
	for v.Node() != nil && keepsOrder(v.Node()) {
		v = v.Node().In[0]
	}
	return v
}

func TestAnUpdateAtATracedPositionIsOneScatterAndNothingElseGrowsWithTheCache(t *testing.T) {
	const rows = 1 << 16
	for name, subscript := range cacheSubscripts {
		t.Run(name, func(t *testing.T) {
			plan := graph.Plan(graph.Target{})
			defer plan.Close()
			cache := plan.Placeholder(graph.Type{DType: dtype.Float32, Shape: []int{2, 3, rows, 4}})
			row := plan.Placeholder(graph.Type{DType: dtype.Float32, Shape: []int{4}})
			at := subscript(plan.Placeholder(graph.Type{DType: dtype.Int64}))
			results := list(op.SubscriptWith(cache, row, at), op.Subscript(cache, at))
			if err := graph.FirstError(results); err != nil {
				t.Fatal(err)
			}
			update := beforeViews(results[0]).Node()
			if update.Op != &op.Scatter || beforeViews(update.In[0]) != cache {
				t.Fatalf("the update is %s, and not a scatter on the cache itself", update.Op.Name)
			}
			for _, n := range graph.History(results, func(*value) bool { return false }) {
				if n != update && n.Op.View == nil && shape.Size(n.Out[0].Shape()) >= rows {
					t.Errorf("%s computes %v", n.Op.Name, n.Out[0].Shape())
				}
			}
		})
	}
}

// sequenceType leaves the first two sizes of a tensor open, so that one model has to serve them all.
func sequenceType(trace *graph.Trace, v *value) graph.Type {
	dims := slices.Clone(v.Shape())
	if len(dims) > 2 {
		dims[0], dims[1] = trace.Symbol("batch"), trace.Symbol("length")
	}
	return graph.Type{DType: v.DType(), Shape: dims}
}

func TestSizesAndPositionsStayOpenInASavedModel(t *testing.T) {
	table := op.As(floats(9, 6), dtype.Float32)
	f := func(in []*value) []*value {
		x, at := in[0], in[1]
		batch, length := op.Dim(x, 0), op.Dim(x, -2)
		window, half := op.Window{Start: at, Size: 2}, op.Between{Start: op.FloorDiv.Of(length, 2)}
		return list(
			op.Reshape.Of(x, []any{batch, length, 2, -1}),
			op.Reshape.Of(x, []any{op.Mul.Of(batch, length), 6}),
			op.BroadcastTo.Of(1.5, op.Stack.Of([]any{length, 2, batch})),
			op.Arange.Of(0, length, 1),
			op.Add.Of(x, op.Subscript(table, []any{op.Between{Stop: length}})),
			op.Subscript(x, []any{whole, op.Between{Start: at, Step: of(-1)}, second}),
			op.SubscriptWith(x, graph.Operand(0), []any{whole, half}),
			op.Subscript(x, []any{whole, window}),
			op.Subscript(x, []any{whole, window, window}),
			op.SubscriptWith(x, op.Sum.Of(x, 1, true), []any{whole, window}),
			op.SubscriptWith(x, op.Sum.Of(x, []int{0, 1}), []any{shape.Index{Kind: shape.Point}, window}),
			op.SubscriptWith(x, op.Sum.Of(x, 1), []any{whole, at}),
		)
	}
	s := newSaver(t)
	for _, test := range []struct{ batch, length, at int }{{1, 2, 0}, {2, 5, -3}, {3, 9, 4}} {
		in := list(op.As(floats(test.batch, test.length, 6), dtype.Float32), of(test.at))
		if err := s.check(t, fmt.Sprint(test), f, in, sequenceType); err != nil {
			t.Error(err)
		}
	}
}
