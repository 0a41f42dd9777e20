package named

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

func TestGoCallsAgreeWithTheirExpressions(t *testing.T) {
	in := parseAll(sample)
	v, s, m := in["v"], in["s"], in["m"]
	lambda := func(a, b *weft.Tensor) *weft.Tensor { return a.Mul(10).Sub(b) }
	for expression, got := range map[string]*Tensor{
		"map(m, f(a)(a > 2))":                 m.Map(func(x *weft.Tensor) *weft.Tensor { return x.Greater(2) }),
		"map(m, f(a)(7))":                     m.Map(func(*weft.Tensor) *weft.Tensor { return weft.From(7) }),
		"join(m, s, f(a,b)(a * 10 - b))":      m.Join(s, lambda),
		"merge(s, top(2, s), f(a,b)(a*10-b))": s.Merge(s.Top(2), lambda),
		"(m + s - 1) * m / 2":                 m.Add(s).Sub(Number(1)).Mul(m).Div(Number(2)),
		"median(m, k)":                        m.Reduce(Median, "k"),
		"rename(m, (k, x), (z, a))":           m.Rename(map[string]string{"k": "z", "x": "a"}),
		"concat(m, v, x)":                     m.Concat(v, "x"),
		"m{k:b,x:1}":                          m.Slice(map[string]string{"k": "b", "x": "1"}),
		"tensor<int8>(y[2],x[3])(x * 10 - y)": Generate("tensor<int8>(y[2],x[3])", func(i weft.Values) *weft.Tensor {
			return lambda(i["x"], i["y"])
		}),
		"matmul(m, s, k)":                     m.MatMul(s, "k"),
		"softmax(m, x)":                       m.Softmax("x"),
		"l1_normalize(l2_normalize(m, x), k)": m.L2Normalize("x").L1Normalize("k"),
		"cosine_similarity(m, f, x)":          m.CosineSimilarity(in["f"], "x"),
		"euclidean_distance(m, f, x)":         m.EuclideanDistance(in["f"], "x"),
		"argmax(m, k) - argmin(m)":            m.ArgMax("k").Sub(m.ArgMin()),
		"expand(cell_order(m, min), y)":       m.CellOrder(Min).Expand("y"),
		"unpack_bits(cell_cast(v, int8))":     v.Cast(weft.Int8).UnpackBits(),
	} {
		if want := eagerly(expression, in); got.Err() != nil || got.String() != want.String() {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestPositionalTensorsConvertBothWays(t *testing.T) {
	x := weft.From([][]float32{{1, 2, 3}, {4, 5, 6}})
	dense, blocks := FromDense(x, "y", "x"), FromBlocks(x, "z", []string{"p", "two words"}, "x")
	got := dense.String() + " " + blocks.String()
	if got != `tensor<float>(x[3],y[2]):[[1,4],[2,5],[3,6]] tensor<float>(x[3],z{}):{p:[1,2,3],"two words":[4,5,6]}` {
		t.Error(got)
	}
	for _, back := range []*weft.Tensor{
		dense.Dense("y", "x"), dense.Dense().Transpose(), blocks.Dense(), blocks.Dense("x"),
	} {
		if back.String() != x.String() {
			t.Errorf("got %s back", back)
		}
	}
	labels, err := blocks.Mul(Parse("tensor(k{}):{a:1,b:1}")).Labels("z")
	if err != nil || !slices.Equal(labels, []string{"p", "p", "two words", "two words"}) {
		t.Errorf("the labels are %q, %v", labels, err)
	}
}

func TestGradientsPassThroughNamedDimensions(t *testing.T) {
	weights := Parse("tensor(k{}):{b:3,c:5}")
	_, grad := weft.Grad(func(x *weft.Tensor) *weft.Tensor {
		return FromBlocks(x, "k", []string{"a", "b"}).MatMul(weights).Dense()
	}, weft.From([]float64{1, 2}))
	if got, err := weft.ToSlice[float64](grad); err != nil || !slices.Equal(got, []float64{0, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestErrorsTravelAndNameTheCallersLine(t *testing.T) {
	v, x := Parse(sample["v"]), weft.From([]float32{1, 2})
	for says, c := range map[string]struct {
		t    *Tensor
		kind error
	}{
		"add: tensor(x[3]) and tensor<float>(x[2])": {v.Add(FromDense(x, "x")), weft.ErrShape},
		"the tensor is nil":                         {v.Mul(nil), weft.ErrArgument},
		"the function is nil":                       {v.Map(nil), weft.ErrArgument},
		"cell by cell": {v.Map(func(x *weft.Tensor) *weft.Tensor {
			return x.Reshape(3, 1)
		}), weft.ErrShape},
		"not an aggregator":        {v.Reduce("mean"), weft.ErrArgument},
		"cannot name a dimension":  {v.Rename(map[string]string{"x": "a b"}), weft.ErrArgument},
		"one name for each axis":   {FromDense(x), weft.ErrShape},
		"cannot be int32":          {FromDense(x.Cast(weft.Int32), "x"), weft.ErrDType},
		"the same label":           {FromBlocks(x, "k", []string{"a", "a"}), weft.ErrArgument},
		"1 labels for 2 blocks":    {FromBlocks(x, "k", []string{"a"}), weft.ErrShape},
		"no label for dimension k": {FromCells("tensor(k{})", Cell{}), weft.ErrFormat},
	} {
		later := c.t.Reduce(Sum).Softmax("x").Concat(v, "x")
		_, jsonErr := later.MarshalJSON()
		for _, err := range []error{c.t.Err(), later.Dense().Err(), jsonErr} {
			if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), says) ||
				!strings.HasPrefix(err.Error(), "tensor_test.go:") {
				t.Errorf("got %v, want %v with %q", err, c.kind, says)
			}
		}
	}
}

func TestLabelsStayTextInEveryForm(t *testing.T) {
	labels := []string{"", "01", "1", "a\"b\\", "x}:{,#", "line\nbreak\x1b", "é", "type", "cells"}
	x := FromBlocks(weft.Zeros(weft.Float64, len(labels)), "k", labels)
	long, _ := json.Marshal(x)
	short, _ := x.ShortJSON()
	for _, back := range []*Tensor{Parse(x.String()), ParseJSON("", long), ParseJSON(x.Type(), short)} {
		got, err := back.Labels("k")
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(labels))) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
