package op_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/save"
	"github.com/weft/weft/internal/op"
)

func orError(out []*value, err error) []*value {
	if err != nil {
		return list(graph.Carry(err))
	}
	return out
}

// controlled are functions of a start [2] and inputs [steps 2], by an operator that each is saved with.
var controlled = map[string]func(in []*value) []*value{
	"Scan": func(in []*value) []*value {
		half := op.BroadcastTo.Of(of(float32(0.5)), []int{2}) // It is expanded in the body, and again after it.
		sweep := op.Sweep{Carry: list(in[0], of(int64(0))), Sliced: in[1:], Fixed: in[:1], Reverse: true}
		out := orError(op.Scan(nil, sweep, func(s []*value) []*value {
			h := op.Tanh.Of(op.Add.Of(op.Mul.Of(s[0], half), op.Mul.Of(s[2], s[3])))
			return list(h, op.Add.Of(s[1], 1), h, s[0], s[1], op.Neg.Of(in[0]))
		}))
		return append(out, op.Mul.Of(out[0], half))
	},
	"If": func(in []*value) []*value {
		// The branches lie inside a scan, and each is taken.
		return orError(op.Scan(nil, op.Sweep{Carry: in[:1], Sliced: in[1:]}, func(s []*value) []*value {
			return orError(op.Cond(op.Greater.Of(op.Sum.Of(s[1]), 0), s,
				func(b []*value) []*value { return list(op.Mul.Of(b[0], b[1]), in[0]) },
				func(b []*value) []*value { return list(op.Sin.Of(b[0]), b[1]) }))
		}))
	},
	"Loop": func(in []*value) []*value {
		small := func(x *value) *value { return op.Less.Of(op.Max.Of(x), 20) }
		return orError(op.While(nil, small(in[0]), list(in[0], in[0]), in[1:], func(s []*value) []*value {
			next := op.Add.Of(op.Mul.Of(s[0], 2), op.Abs.Of(op.Sum.Of(s[2])))
			return list(small(next), next, s[0])
		}))
	},
}

func TestLoopsAndBranchesAreSavedWithSubgraphs(t *testing.T) {
	s, rows := newSaver(t), of([][]float32{{1, 2}, {-3, 0.5}, {0.25, 1}, {-1, -1}, {2, 0}})
	for name, f := range controlled {
		for _, steps := range []int{1, 5} {
			in := list(of([]float32{0.5, -1}), op.Narrow(rows, 0, 0, steps))
			check := func(label string, f func([]*value) []*value, typeOf func(*graph.Trace, *value) graph.Type) {
				if err := s.check(t, fmt.Sprint(name, steps, label), f, in, typeOf); err != nil {
					t.Errorf("%s %s: %v", name, label, err)
				}
			}
			check("known", f, knownType)
			check("symbolic", f, symbolicType)
			if name != "Loop" {
				loss := func(in []*value) *value { return op.Sum.Of(op.Sin.Of(f(in)[0])) }
				check("gradient", func(in []*value) []*value { return gradient(loss, in) }, knownType)
			}
		}
	}
}

func TestASavedLoopDoesNotGrowWithItsSteps(t *testing.T) {
	for name, f := range controlled {
		size := func(steps int) int {
			withGradient := func(in []*value) []*value {
				if name == "Loop" {
					return f(in)
				}
				return slices.Concat(f(in), gradient(func(in []*value) *value { return f(in)[0] }, in))
			}
			in := list(op.ZerosOf(dtype.Float32, []int{2}), op.ZerosOf(dtype.Float32, []int{steps, 2}))
			g, err := record(withGradient, in, knownType)
			if err != nil {
				t.Fatal(err)
			}
			for i := range g.Outputs {
				g.Outputs[i].Name = fmt.Sprint("y", i)
			}
			model, err := save.Model(g)
			if err != nil {
				t.Fatal(err)
			}
			return len(model.Encode())
		}
		if few, many := size(200), size(10000); few != many {
			t.Errorf("%s takes %d bytes for 200 steps, and %d for 10,000", name, few, many)
		}
	}
}
