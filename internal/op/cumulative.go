package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// The running totals and their inverse. RunningSum and RunningProd are the
// primitives, on 64-bit integers, float32 and float64, with an axis counted from 0.
var CumSum, CumProd, Diff, RunningSum, RunningProd graph.Op

func init() {
	defineCumulative(&CumSum, &RunningSum, 0, definition{
		Name: "cumulative_sum", Synonyms: synonyms("cumsum"),
		Doc: "The running sums along an axis, or of all elements. Integers give 64-bit sums.",
	})
	defineCumulative(&CumProd, &RunningProd, 1, definition{
		Name: "cumulative_prod", Synonyms: synonyms("cumprod"),
		Doc: "The running products along an axis, or of all elements. Integers give 64-bit products.",
	})
	defineRunning(&RunningSum, "running_sum", map[dtype.Type]scan{
		dtype.Int64:   scanning(addUp[int64, int64], addRows[int64, int64], 0),
		dtype.Uint64:  scanning(addUp[uint64, uint64], addRows[uint64, uint64], 0),
		dtype.Float32: scanning(addUp[float32, float64], addRows[float32, float64], negativeZero),
		dtype.Float64: scanning(addUpCompensated, addRowsCompensated, compensated{sum: negativeZero}),
	}, func(c *call, _, g *value, _ int) *value {
		axis := c.Int("axis")
		return Flip.Of(RunningSum.Of(Flip.Of(g, axis), axis), axis)
	})
	defineRunning(&RunningProd, "running_prod", map[dtype.Type]scan{
		dtype.Int64:   scanning(multiplyUp[int64], multiplyRows[int64], 1),
		dtype.Uint64:  scanning(multiplyUp[uint64], multiplyRows[uint64], 1),
		dtype.Float32: scanning(multiplyUp[float32], multiplyRows[float32], 1),
		dtype.Float64: scanning(multiplyUp[float64], multiplyRows[float64], 1),
	}, runningProdGrad)
	define(&Diff, definition{
		Name: "diff",
		Doc:  "The differences of neighbours along an axis, taken n times, after joining prepend and append to x.",
		Params: params(graph.Tensor("x"), graph.Int("n").Or(1), graph.Int("axis").Or(-1),
			graph.Tensor("prepend").Or(nil), graph.Tensor("append").Or(nil)),
		Types: anyNumber, Compose: alongAxis(diff),
	})
}

func defineCumulative(o, running *graph.Op, identity int, d definition) {
	d.Params = params(graph.Tensor("x"), graph.Int("axis").Or(nil), graph.DType("dtype").Or(nil),
		graph.Bool("include_initial").Or(false))
	d.Types = anyNumber
	d.Compose = alongAxis(func(c *call, x *value, axis int) *value {
		t := x.DType().Total()
		if c.Has("dtype") {
			t = c.DType("dtype")
		}
		y := As(within(c, running, As(As(x, t), t.Total().Wide()), axis), t)
		if c.Bool("include_initial") {
			return padAxis(y, axis, 1, 0, identity)
		}
		return y
	})
	define(o, d)
}

func defineRunning(o *graph.Op, name string, scans map[dtype.Type]scan, grad func(c *call, y, g *value, i int) *value) {
	define(o, definition{
		Name: name, Params: params(graph.Tensor("x"), graph.Int("axis")), Infer: graph.SameType, Grad: grad,
		Types: 1<<dtype.Int64 | 1<<dtype.Uint64 | 1<<dtype.Float32 | 1<<dtype.Float64,
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return scans[out.DType](x, device.LinesOf(out, c.Int("axis")), out, in[0])
		},
	})
}

// runningProdGrad is y[i-1] * s[i], where s[i] = g[i] + x[i+1] * s[i+1]. It solves
// that recurrence by doubling and never divides. It computes in float64, since the
// product of a stretch may be far larger or smaller than any y.
func runningProdGrad(c *call, _, g *value, _ int) *value {
	x, axis := As(c.In[0], dtype.Float64), c.Int("axis")
	n := x.Shape()[axis]
	if n == 0 {
		return g
	}
	ahead := func(v *value, by int) *value { return padAxis(Narrow(v, axis, by, n), axis, 0, by, 0) }
	factor := ahead(x, 1)
	for by := 1; by < n; by *= 2 {
		g, factor = Add.Of(g, timesOrZero(factor, ahead(g, by))), timesOrZero(factor, ahead(factor, by))
	}
	return timesOrZero(padAxis(Narrow(RunningProd.Of(x, axis), axis, 0, n-1), axis, 1, 0, 1), g)
}

// timesOrZero is a product in which an infinity stands for an overflow, so that 0 absorbs it.
var timesOrZero = fusedChain(func(a, b *value) *value {
	beside := func(x, other *value) *value { return Where.Of(And.Of(IsInf.Of(x), Equal.Of(other, 0)), 0, x) }
	return Mul.Of(beside(a, b), beside(b, a))
})

// maxDifferences bounds the nodes that one call of diff can add to a graph.
const maxDifferences = 1 << 12

func diff(c *call, x *value, axis int) *value {
	n := c.Int("n")
	if n < 0 || n > maxDifferences {
		return graph.Failf(fault.Argument, "n must be from 0 to %d, not %d", maxDifferences, n)
	}
	if n == 0 {
		return Clone.Of(x)
	}
	t, err := graph.Promote(c.In...)
	if err != nil {
		return graph.Carry(err)
	}
	if parts := slices.Concat(c.Tensors("prepend"), c.In[:1], c.Tensors("append")); len(parts) > 1 {
		for i, part := range parts {
			if part.Rank() == 0 {
				parts[i] = BroadcastLike.Of(As(part, t), padAxis(Narrow(x, axis, 0, 0), axis, 1, 0, false))
			}
		}
		x = Concat.Of(parts, axis)
	}
	differ := &Sub
	if t == dtype.Bool {
		differ = &NotEqual
	}
	for range n {
		x = differ.Of(Narrow(x, axis, 1, shape.Open), Narrow(x, axis, 0, -1))
	}
	return x
}
