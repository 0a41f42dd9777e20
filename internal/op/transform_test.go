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

// variedInput returns another example for an input: its floats a little moved, and other numbers as they are.
func variedInput(v *value, seed int) *value {
	if !v.DType().IsInexact() {
		return v
	}
	return op.Add.Of(v, op.Mul.Of(weightsFor(v, seed), 0.01*float64(seed)))
}

// mapping returns f for a batch of the inputs at some positions. The others are shared.
func mapping(f func([]*value) []*value, at []int) func([]*value) []*value {
	return func(in []*value) []*value {
		out, err := op.Vmap(nil, shape.Pick(in, at), func(example []*value) []*value {
			args := slices.Clone(in)
			for i, v := range example {
				args[at[i]] = v
			}
			return f(args)
		})
		if err != nil {
			return list(graph.Carry(err))
		}
		return out
	}
}

// looping is [mapping] by a loop in Go.
func looping(f func([]*value) []*value, at []int) func([]*value) []*value {
	return func(in []*value) []*value {
		var stacks [][]*value
		for example := range in[at[0]].Shape()[0] {
			args := slices.Clone(in)
			for _, i := range at {
				args[i] = op.Slice.Of(in[i], []shape.Index{{Kind: shape.Point, Start: example}})
			}
			for i, y := range f(args) {
				if example == 0 {
					stacks = append(stacks, nil)
				}
				stacks[i] = append(stacks[i], y)
			}
		}
		out := make([]*value, len(stacks))
		for i, stack := range stacks {
			out[i] = op.Stack.Of(stack)
		}
		return out
	}
}

func compareAll(t *testing.T, label string, got, want []*value, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s gives %d results, want %d: %v", label, len(got), len(want), graph.FirstError(got))
	}
	for i := range want {
		if err := difference(got[i], want[i], tolerance); err != nil {
			t.Errorf("%s, result %d: %v", label, i, err)
		}
	}
}

func TestEveryOpIsMappedAsALoopWouldDoIt(t *testing.T) {
	eachSampleAndComplex(t, func(t *testing.T, o *graph.Op, args arguments) {
		f := func(in []*value) []*value { return o.All(args.with(in)...) }
		// Each input is mapped by itself, and then all together.
		n := len(args.inputs())
		var choices [][]int
		for i := 0; i < n && n > 1; i++ {
			choices = append(choices, []int{i})
		}
		if n > 0 {
			choices = append(choices, shape.Iota(n))
		}
		for _, at := range choices {
			in := args.inputs()
			for _, i := range at {
				in[i] = op.Stack.Of(list(in[i], variedInput(in[i], 1), variedInput(in[i], 2)))
			}
			label, mapped, looped := fmt.Sprint("mapping inputs ", at), mapping(f, at), looping(f, at)
			want := looped(in)
			if graph.FirstError(want) != nil { // The examples give different shapes.
				if graph.FirstError(mapped(in)) == nil {
					t.Errorf("%s gives no error, and a loop gives %v", label, graph.FirstError(want))
				}
				continue
			}
			compareAll(t, label, mapped(in), want, 1e-11)
			if len(at) == n {
				checkCompiled(t, o, mapped, in, 1e-11)
			}
			if !slices.Contains(undifferentiated, o) {
				gradientOf := func(f func([]*value) []*value) []*value {
					return gradient(func(in []*value) *value { return condensed(f(in)) }, in)
				}
				compareAll(t, "the gradient of "+label, gradientOf(mapped), gradientOf(looped), 1e-9)
			}
		}
	})
}

func TestEveryPrimitiveIsMappedByARuleAndNotByALoop(t *testing.T) {
	for _, o := range op.Registered() {
		if !o.Composite() && !op.HasBatchRule(o) {
			t.Errorf("%s has no rule in vmap_rule.go", o.Name)
		}
	}
}

// pushed returns the derivatives of f's results along tangents.
func pushed(f func([]*value) []*value, in, tangents []*value) []*value {
	tape, err := graph.Watch(in, tangents)
	if err != nil {
		return list(graph.Carry(err))
	}
	rates, err := op.Pushforward(tape.Leaves, f(tape.Leaves), tangents)
	if tape.Close(rates); err != nil {
		return list(graph.Carry(err))
	}
	return rates
}

func TestEveryOpHasTheJVPThatFiniteDifferencesGive(t *testing.T) {
	const step = 1e-6
	eachSampleAndComplex(t, func(t *testing.T, o *graph.Op, args arguments) {
		in := args.inputs()
		if len(in) == 0 || slices.Contains(undifferentiated, o) {
			return
		}
		f, tangents := func(in []*value) []*value { return o.All(args.with(in)...) }, slices.Clone(in)
		for i, x := range in {
			if x.IsComplex() {
				tangents[i] = op.Complex.Of(weightsFor(x, 2*i), weightsFor(x, 7+i))
			} else if x.DType() == dtype.Float64 {
				tangents[i] = weightsFor(x, 2*i)
			} else if x.DType().IsFloat() {
				tangents[i] = op.ZerosLike.Of(x)
			}
		}
		at := func(distance float64) []*value {
			moved := slices.Clone(in)
			for i, x := range in {
				if x.DType().IsInexact() {
					moved[i] = op.Add.Of(x, op.Mul.Of(tangents[i], distance))
				}
			}
			return f(moved)
		}
		want, behind := at(step), at(-step)
		for i, y := range want {
			want[i] = op.ZerosLike.Of(y)
			if y.DType().IsInexact() {
				want[i] = op.Div.Of(op.Sub.Of(y, behind[i]), 2*step)
			}
		}
		compareAll(t, "the derivative", pushed(f, in, tangents), want, 1e-6)
		checkCompiled(t, o, func(in []*value) []*value { return pushed(f, in[:len(in)/2], in[len(in)/2:]) },
			slices.Concat(in, tangents), 1e-11)
	})
}
