package op_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// function is a differentiable function with a scalar result.
type function func(in []*value) *value

// undifferentiated are StopGradient, and the primitives whose gradients go by way of the composites that call them.
var undifferentiated = []*graph.Op{&op.StopGradient, &op.LU, &op.LUSolve, &op.Decomposition}

func TestEveryOpHasTheDerivativesThatFiniteDifferencesGive(t *testing.T) {
	eachSampleAndComplex(t, func(t *testing.T, o *graph.Op, args arguments) {
		if slices.Contains(undifferentiated, o) {
			t.Skip("its gradient is not its slope")
		}
		f := func(in []*value) *value { return condensed(o.All(args.with(in)...)) }
		compareSlopes(t, "first", f, args.inputs())
		compareSlopes(t, "second", func(in []*value) *value { return condensed(gradient(f, in)) }, args.inputs())
	})
}

// condensed returns a scalar in which each float among the values has a weight of
// its own. It is not linear, so the second derivative runs through every rule.
func condensed(values []*value) *value {
	total := of(0.0)
	for i, v := range values {
		if v.Err() != nil {
			return v
		}
		if v = paired(v); v.DType().IsFloat() {
			total = op.Add.Of(total, op.Sum.Of(op.Mul.Of(weightsFor(v, i), op.Hypot.Of(op.Add.Of(v, 1), 1))))
		}
	}
	return total
}

// paired returns the pairs of complex numbers, and other numbers as they are.
func paired(v *value) *value {
	if v.IsComplex() {
		return op.AsPairs.Of(v)
	}
	return v
}

// weightsFor returns numbers of both signs in the shape of v, which differ for each seed.
func weightsFor(v *value, seed int) *value {
	return op.Cos.Of(op.Add.Of(op.Reshape.Of(op.Iota(shape.Size(v.Shape())), v.Shape()), seed))
}

// gradient returns the gradient of f for each input, or one value with an error.
func gradient(f function, in []*value) []*value {
	tape, err := graph.Watch(in, nil)
	if err != nil {
		return list(graph.Carry(err))
	}
	grads, err := op.Pullback(tape.Leaves, list(f(tape.Leaves)), list(nil))
	if tape.Close(grads); err != nil {
		return list(graph.Carry(err))
	}
	return grads
}

func compareSlopes(t *testing.T, order string, f function, in []*value) {
	t.Helper()
	const step, tolerance = 1e-6, 1e-6
	grads := gradient(f, in)
	if err := graph.FirstError(grads); err != nil {
		t.Fatalf("%s derivative: %v", order, err)
	}
	for i, x := range in {
		if x.DType().Real() != dtype.Float64 {
			continue
		}
		if !slices.Equal(grads[i].Shape(), x.Shape()) {
			t.Fatalf("%s derivative by input %d has shape %v, want %v", order, i, grads[i].Shape(), x.Shape())
		}
		for j, got := range numbers(t, grads[i]) {
			at := func(offset float64) float64 {
				data, moved := numbers(t, x), slices.Clone(in)
				data[j] += offset
				moved[i] = graph.FromArray(array.WrapAs(x.DType(), data, x.Shape()))
				return numbers(t, f(moved))[0]
			}
			if want := (at(step) - at(-step)) / (2 * step); !(math.Abs(got-want) <= tolerance*(1+math.Abs(want))) {
				t.Errorf("%s derivative by element %d of input %d is %v, want %v", order, j, i, got, want)
			}
		}
	}
}

func numbers(t *testing.T, v *value) []float64 {
	t.Helper()
	data, err := paired(v).Floats()
	if err != nil {
		t.Fatal(err)
	}
	return data
}
