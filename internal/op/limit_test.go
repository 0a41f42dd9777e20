package op_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/testing/cancel"
)

// longLine is enough elements for a routine to look at its context several times.
const longLine = 300_000

func vectorOf[T any](n int, element func(i int) T) *value {
	data := make([]T, n)
	for i := range data {
		data[i] = element(i)
	}
	return graph.FromArray(array.Wrap(data, []int{n}))
}

func shuffled(n int) *value {
	order := rand.New(rand.NewPCG(5, 6)).Perm(n)
	return vectorOf(n, func(i int) float32 { return float32(order[i]) })
}

func TestOneLongOpStopsWhenItsRunIsCancelled(t *testing.T) {
	x := shuffled(longLine)
	texts := vectorOf(longLine/10, func(i int) string { return strconv.Itoa(i * 7919 % 10007) })
	for _, test := range []struct {
		op       *graph.Op
		operands []*value
		others   []any
		inside   string
	}{
		{&op.Sort, []*value{x}, nil, "divide"},
		{&op.Median, []*value{x}, nil, "divide"},
		{&op.UniqueAll, []*value{x}, nil, "divide"},
		{&op.IsIn, []*value{x, x}, nil, "Contains"},
		{&op.TopK, []*value{x}, []any{3}, "selectFirst"},
		{&op.UniqueValues, []*value{texts}, nil, "rankByComparing"},
		{&op.CumProd, []*value{x}, nil, "device.InOrder"},
		{&op.ArgMax, []*value{op.BroadcastTo.Of(of("text"), longLine)}, nil, "device.InOrder"},
		{&op.NonZero, []*value{x}, nil, "flatNonZero"},
		{&op.Repeat, []*value{x, op.Less.Of(x, 9)}, nil, "eachCount"},
	} {
		g, err := record(func(in []*value) []*value {
			var args []any
			for _, v := range in {
				args = append(args, v)
			}
			return test.op.All(append(args, test.others...)...)
		}, test.operands, knownType)
		if err != nil {
			t.Fatal(err)
		}
		_, err = compile.New(g, nil).Run(cancel.Inside(test.inside), test.operands, compile.Options{})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v", test.op.Name, err)
		}
	}
}

func TestRoutinesCarryOnAcrossTheirLooksAtTheContext(t *testing.T) {
	x := shuffled(longLine)
	line, counting := numbers(t, x), numbers(t, op.Iota(longLine))
	withNaN := op.Where.Of(op.Greater.Of(op.Iota(longLine), longLine/2), math.NaN(), x)
	columns := op.BroadcastTo.Of(op.ExpandDims.Of(x, 1), []int{longLine, 2})
	top, bottom := float64(slices.Index(line, longLine-1)), float64(slices.Index(line, 0))
	ones := op.Greater.Of(columns, -1)
	for name, test := range map[string]struct {
		got  *value
		want []float64
	}{
		"sort":      {op.Sort.Of(x), counting},
		"wide sort": {op.Sort.Of(op.As(x, dtype.Float64)), counting},
		"top":       {op.TopK.Of(x, longLine/3, 0, false), counting[:longLine/3]},
		"argmax":    {op.ArgMax.Of(x), []float64{top}},
		"first NaN": {op.ArgMin.Of(withNaN), []float64{longLine/2 + 1}},
		"argmins":   {op.ArgMin.Of(columns, 0), []float64{bottom, bottom}},
		"sum":       {op.Sub.Of(op.CumSum.Of(op.Take.Of(ones, 0, 1)), 1), counting},
		"sums":      {op.Sub.Of(op.Take.Of(op.CumSum.Of(ones, 0), 1, 1), 1), counting},
		"nonzero":   {op.FlatNonZero.Of(op.Iota(longLine)), counting[1:]},
		"repeat":    {op.Repeat.Of(op.Iota(longLine), op.Mul.Of(op.Equal.Of(x, 0), 2)), []float64{bottom, bottom}},
	} {
		if !slices.Equal(numbers(t, test.got), test.want) {
			t.Errorf("%s is wrong", name)
		}
	}
}

func TestScratchCountsAgainstTheMemoryLimit(t *testing.T) {
	// Every operand and result fits, and only what the op needs on the way does not.
	d, err := device.Open("cpu", device.Options{MemoryLimit: 9 * longLine})
	if err != nil {
		t.Fatal(err)
	}
	x := shuffled(longLine).To(d)
	for name, y := range map[string]*value{
		"argsort": op.ArgSort.Of(x),
		"median":  op.Median.Of(op.Concat.Of([]*value{x, op.Narrow(x, 0, 0, longLine/4)})),
		"top_k":   op.TopK.Of(x, longLine/2),
		"unique":  op.UniqueCounts.Of(x),
		"isin":    op.IsIn.Of(x, x),
		"repeat":  op.Repeat.Of(x, op.Mul.Of(op.Greater.Of(x, -1), 2)),
		"pad":     op.Pad.Of(op.Narrow(x, 0, 0, 100), longLine, "wrap"),
		"nonzero": op.FlatNonZero.Of(op.Greater.Of(op.Concat.Of([]*value{x, x}), -1)),
	} {
		if !errors.Is(y.Err(), fault.Limit) {
			t.Errorf("%s gives %v", name, y.Err())
		}
	}
	if err := op.TopK.Of(x, 100).Err(); err != nil {
		t.Errorf("the first few elements need little scratch, and give %v", err)
	}
}
