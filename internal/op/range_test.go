package op_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/compile"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// format is a float type, with the error that a gradient in it may have.
type format struct {
	dtype.Type
	digits, leastExponent, greatestExponent int
	// relative is one rounding for a half float. For the others it is what a rounding of the
	// argument does to an exponential at the far end of its range.
	relative float64
	absolute float64
}

var formats = []format{
	{dtype.Float16, 11, -14, 15, 0x1.1p-11, 0x1p-24},
	{dtype.BFloat16, 8, -126, 127, 0x1.1p-8, 0x1p-126},
	{dtype.Float32, 24, -126, 127, 4e-5, 0x1p-126},
	{dtype.Float64, 53, -1022, 1023, 1e-12, 0x1p-1022},
}

// ceiling bounds the gradients that are checked: one above it may overflow.
func (f format) ceiling() float64 { return math.Ldexp(1, f.greatestExponent-1) }

// coarseness is the relative spacing of float32 or float64 at x, which is large for a
// denormal. A quotient or a product with x may be a denormal too, and no more precise.
func (f format) coarseness(x float64) float64 {
	if f.Type == dtype.Float64 {
		return math.SmallestNonzeroFloat64 / math.Abs(x)
	}
	return math.SmallestNonzeroFloat32 / math.Abs(x)
}

func (f format) tensor(data []float64, dims ...int) *value {
	if dims == nil {
		dims = []int{len(data)}
	}
	return op.Cast.Of(graph.FromArray(array.Wrap(data, dims)), f.Type)
}

// spread returns n magnitudes from 2**least to the greatest exponent, evenly in the exponent.
func (f format) spread(r *rand.Rand, least, n int) []float64 {
	list := make([]float64, n)
	for i := range list {
		list[i] = math.Ldexp(1+0.9*r.Float64(), least+(f.greatestExponent-least)*i/(n-1))
	}
	return list
}

// points returns about 4n numbers of the type: over its whole range, denormals included,
// next to 1, and where exponentials leave the range.
func (f format) points(t *testing.T, n int) []float64 {
	r := rand.New(rand.NewPCG(3, uint64(n)))
	step := math.Ldexp(1, 1-f.digits)
	list := append(f.spread(r, f.leastExponent-f.digits+1, n), 1-step, 1, 1+step, 2, 3, 0.5)
	for i := range n {
		list = append(list, math.Exp(7.4*(float64(i)+r.Float64())/float64(n))) // Up to 1636.
	}
	for _, x := range list {
		list = append(list, -x)
	}
	return numbers(t, f.tensor(list))
}

// pullback is the gradient of an op for all its inputs, which come before the cotangents.
type pullback func(in []*value) []*value

func pullbackOf(f func(in []*value) []*value, inputs int) pullback {
	return func(in []*value) []*value {
		tape, err := graph.Watch(in[:inputs], in[inputs:])
		if err != nil {
			return list(graph.Carry(err))
		}
		grads, err := op.Pullback(tape.Leaves, f(tape.Leaves), in[inputs:])
		if tape.Close(grads); err != nil {
			return list(graph.Carry(err))
		}
		return grads
	}
}

// modes returns the function as it is, and compiled for inputs like the given ones.
func (p pullback) modes(t *testing.T, like []*value) map[string]pullback {
	t.Helper()
	g, err := record(p, like, knownType)
	if err != nil {
		t.Fatal(err)
	}
	program := compile.New(g, nil)
	return map[string]pullback{"eager": p, "compiled": func(in []*value) []*value {
		out, err := program.Run(t.Context(), in, compile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return out
	}}
}

// sweep compares the gradients of an elementwise function with its slopes, at each
// combination of points and for cotangents of every size.
func sweep(t *testing.T, f format, apply func(in []*value) []*value, slopes []slope) {
	first, second := f.points(t, 64), []float64{1}
	if len(slopes) == 2 {
		first = f.points(t, 9)
		second = first
	}
	cotangents := numbers(t, f.tensor(append(f.spread(rand.New(rand.NewPCG(4, 5)), f.leastExponent, 6), -1)))
	var columns [3][]float64
	wants := make([][]float64, len(slopes))
	for _, a := range first {
		for _, b := range second {
			for _, g := range cotangents {
				columns = [3][]float64{append(columns[0], a), append(columns[1], b), append(columns[2], g)}
			}
			for i, slope := range slopes {
				s := slope(a, b)
				for _, g := range cotangents {
					want := math.NaN()
					if s != nil {
						want = rounded(times(s, num(g)))
					}
					wants[i] = append(wants[i], want)
				}
			}
		}
	}
	in := append(list(f.tensor(columns[0]), f.tensor(columns[1]))[:len(slopes)], f.tensor(columns[2]))
	for mode, p := range pullbackOf(apply, len(slopes)).modes(t, in) {
		for i, grad := range p(in) {
			checked, wrong := 0, 0
			for j, got := range numbers(t, grad) {
				want := wants[i][j]
				if !(math.Abs(want) < f.ceiling()) {
					continue
				}
				checked++
				relative := f.relative
				if len(slopes) == 2 {
					relative += f.coarseness(columns[0][j]) + f.coarseness(columns[1][j])
				}
				if !(math.Abs(got-want) <= relative*math.Abs(want)+f.absolute) {
					if wrong++; wrong <= 3 {
						t.Errorf("%s, %s: by operand %d at %g, %g with the cotangent %g: got %g, want %g",
							f.Type, mode, i, columns[0][j], columns[1][j], columns[2][j], got, want)
					}
				}
			}
			if checked < len(wants[i])/10 {
				t.Errorf("%s: only %d of %d gradients by operand %d were checked", f.Type, checked, len(wants[i]), i)
			}
		}
	}
}

// onlySelecting are the elementwise primitives whose gradient is 0, or the cotangent unchanged.
var onlySelecting = strings.Fields(`astype where clamp sign floor ceil trunc round floor_divide trunc_divide`)

func TestElementwiseGradientsAreRightOverTheWholeRangeOfEachType(t *testing.T) {
	for _, o := range op.Registered() {
		t.Run(o.Name, func(t *testing.T) {
			if slopes[o.Name] == nil {
				givesFloats := o.Element != nil && o.Of(samples[o.Name][0]...).DType().IsFloat()
				if givesFloats && !slices.Contains(onlySelecting, o.Name) {
					t.Error("the op has no slope: add one to slopes_test.go")
				}
				return
			}
			for _, f := range formats {
				sweep(t, f, func(in []*value) []*value { return o.All(arguments{in[0], in[len(in)-1]}[:len(in)]...) },
					slopes[o.Name])
			}
		})
	}
}

func TestPowersByBareNumbersHaveTheGradientsOfOtherPowers(t *testing.T) {
	for _, exponent := range []float64{2, 3, 0.5, -1, 4, -2.5} {
		for _, f := range formats {
			sweep(t, f, func(in []*value) []*value { return op.Pow.All(in[0], exponent) },
				single(func(x float64) exact { return slopes["pow"][0](x, exponent) }))
		}
	}
}

func TestLossesOfLogitsHaveRightGradientsOverTheWholeRange(t *testing.T) {
	for _, f := range formats {
		for _, target := range []float64{0, 1} {
			sweep(t, f, func(in []*value) []*value {
				return op.BinaryCrossEntropy.All(in[0], op.FullLike.Of(in[0], target), false)
			}, single(func(x float64) exact { return times(sigmoid(num(x*(1-2*target))), num(1-2*target)) }))
		}
		sweep(t, f, func(in []*value) []*value {
			return op.BinaryCrossEntropy.All(in[0], op.Add.Of(op.Sub.Of(in[1], op.StopGradient.Of(in[1])), 1), false)
		}, []slope{
			func(x, _ float64) exact { return times(sigmoid(num(-x)), num(-1)) },
			func(x, _ float64) exact { return num(-x) },
		})
	}
}

// multiplying are the composites that multiply inputs with each other on the way to their
// result, so that they are swept only where such a product and its gradient fit float32.
var multiplying = strings.Fields(`attention batch_norm einsum group_norm layer_norm norm_pool rms_norm
	solve_triangular`)

// scaled returns the floats among the values times 2**exponent, rounded to the format, in type t.
func (f format) scaled(values []*value, exponent int, t dtype.Type) []*value {
	values = slices.Clone(values)
	for i, v := range values {
		if v.DType().IsFloat() {
			values[i] = op.Cast.Of(op.Cast.Of(op.Mul.Of(v, math.Ldexp(1, exponent)), f.Type), t)
		}
	}
	return values
}

// In float64 no intermediate of these inputs leaves the range, and finite differences vouch for the rules.
func TestEveryGradientAgreesWithFloat64AtEveryScale(t *testing.T) {
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		inputs := args.inputs()
		if slopes[o.Name] != nil || !slices.ContainsFunc(inputs, func(v *value) bool { return v.DType().IsFloat() }) ||
			slices.Contains(undifferentiated, o) || o == &op.Arange { // Its inputs are its size.
			return
		}
		apply := func(in []*value) []*value { return o.All(args.with(in)...) }
		var weights []*value
		for i, y := range apply(inputs) {
			weights = append(weights, weightsFor(y, i))
		}
		p := pullbackOf(apply, len(inputs))
		for _, f := range formats[:3] {
			like := f.scaled(slices.Concat(inputs, weights), 0, f.Type)
			if graph.FirstError(apply(like)) != nil {
				continue // Not every op takes every type.
			}
			modes, most := p.modes(t, like), -f.leastExponent*9/10
			if slices.Contains(multiplying, o.Name) {
				most = min(most, 40)
			} else if o == &op.MatrixPower {
				most = min(most, 20) // Its samples multiply as many as five inputs.
			}
			for _, size := range []int{-most, -most / 2, 0, most / 2, most} {
				for _, weight := range []int{-most, 0, most} {
					at := func(t dtype.Type) []*value {
						return slices.Concat(f.scaled(inputs, size, t), f.scaled(weights, weight, t))
					}
					want := p(at(dtype.Float64))
					for mode, p := range modes {
						label := fmt.Sprintf("%s, %s, inputs of 2**%d and weights of 2**%d", f.Type, mode, size, weight)
						f.compareNormwise(t, label, p(at(f.Type)), want)
					}
				}
			}
		}
	})
}

// compareNormwise allows each element an error in proportion to the largest in its tensor,
// as a sum of terms of both signs has.
func (f format) compareNormwise(t *testing.T, label string, got, want []*value) {
	t.Helper()
	for i := range want {
		if !want[i].DType().IsFloat() {
			continue
		}
		wanted, largest := numbers(t, want[i]), 0.0
		for _, w := range wanted {
			largest = max(largest, math.Abs(w))
		}
		for j, g := range numbers(t, got[i]) {
			if !(largest >= f.ceiling()) && !(math.Abs(g-wanted[j]) <= f.relative*largest+f.absolute) {
				t.Errorf("%s: element %d of gradient %d is %g, want %g", label, j, i, g, wanted[j])
				break
			}
		}
	}
}

// Scaling by a power of two is exact, so the gradient of a homogeneous function at the ends
// of float64 follows from that in the middle, which finite differences check.
func TestHomogeneousGradientsScaleToTheEndsOfFloat64(t *testing.T) {
	f := formats[3]
	for degree, names := range map[int]string{
		1: "sum mean max min median std vector_norm cumulative_sum diff sort avg_pool max_pool",
		2: "var mean_squared_error squared_difference matmul vecdot outer",
	} {
		for name := range strings.FieldsSeq(names) {
			o, _ := op.Lookup(name)
			for i, args := range samples[name] {
				inputs, weights := args.inputs(), list(weightsFor(o.Of(args...), 0))
				p := pullbackOf(func(in []*value) []*value { return o.All(args.with(in)...) }, len(inputs))
				middle := p(slices.Concat(inputs, weights))
				for mode, p := range p.modes(t, slices.Concat(inputs, weights)) {
					for _, exponents := range [][2]int{{1000, -1000}, {-1000, 1000}, {1000, 0}, {-1000, 0}, {0, 1000}} {
						size, weight := exponents[0], exponents[1]
						got := p(slices.Concat(f.scaled(inputs, size, f.Type), f.scaled(weights, weight, f.Type)))
						f.compareNormwise(t, fmt.Sprint(name, i, mode, exponents), got,
							f.scaled(middle, size*(degree-1)+weight, f.Type))
					}
				}
			}
		}
	}
}
