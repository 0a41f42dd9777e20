package op_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/op"
)

var half, brain, float32s, float64s = formats[0], formats[1], formats[2], formats[3]

// wantElements checks each element of p's first result, eager and compiled, to a relative error.
func (f format) wantElements(t *testing.T, p pullback, in []*value, relative float64, want ...float64) {
	t.Helper()
	for mode, p := range p.modes(t, in) {
		got := numbers(t, p(in)[0])
		if len(got) != len(want) {
			t.Fatalf("%s, %s: got %d elements, want %d", f.Type, mode, len(got), len(want))
		}
		for i, w := range want {
			if got[i] != w && (math.IsInf(w, 0) || !(math.Abs(got[i]-w) <= relative*math.Abs(w))) {
				t.Errorf("%s, %s: element %d is %g, want %g", f.Type, mode, i, got[i], w)
				break
			}
		}
	}
}

// wantGradient checks the gradient of sum(fn(x)).
func (f format) wantGradient(t *testing.T, fn func(x *value) *value, at []float64, want ...float64) {
	t.Helper()
	f.wantElements(t, func(in []*value) []*value {
		return gradient(func(in []*value) *value { return fn(in[0]) }, in)
	}, list(f.tensor(at)), f.relative, want...)
}

func TestTheSlopeOfLogIsADivision(t *testing.T) {
	// The gradient of Σ p·log p is p·(log p - Σ p·log p), and here one p is a denormal.
	entropy := func(x *value) *value { return op.Mul.Of(op.Softmax.Of(x), op.Log.Of(op.Softmax.Of(x))) }
	p := 1 / (1 + math.E)
	tiny := p * math.Exp(-89)
	mean := p*math.Log(p) + (1-p)*math.Log(1-p)
	float32s.wantGradient(t, entropy, []float64{0, 1, -89}, -p*(1-p), p*(1-p), tiny*(math.Log(tiny)-mean))
}

func TestTheGradientOfAHalfFloatIsNotRoundedOnTheWay(t *testing.T) {
	const x = 0x1p-9
	half.wantGradient(t, func(x *value) *value { return op.Mul.Of(op.Reciprocal.Of(x), 0x1p-7) }, []float64{x}, -2048)
	half.wantGradient(t, func(x *value) *value { return op.Mul.Of(op.Mul.Of(op.Mul.Of(x, 0x1p-10), 1024), 1024) },
		[]float64{x}, 1024)
	// Each term of the sum over the broadcast axis is beyond float16, and the sum is not.
	half.wantGradient(t, func(x *value) *value {
		return op.Mul.Of(op.Mul.Of(x, half.tensor([]float64{1000, -999})), 500)
	}, []float64{x}, 500)
	brain.wantGradient(t, func(x *value) *value { return op.AddN.Of(slices.Repeat(list(x), 384)) }, []float64{x}, 384)
}

func TestAScanSumsTheGradientOfAHalfFloatInFloat32(t *testing.T) {
	brain.wantGradient(t, func(x *value) *value {
		sweep := op.Sweep{Sliced: list(op.ZerosOf(brain.Type, []int{1024, 1})), Fixed: list(x)}
		out, err := op.Scan(nil, sweep, func(in []*value) []*value { return op.Add.All(in[0], in[1]) })
		if err != nil {
			return graph.Carry(err)
		}
		return out[0]
	}, []float64{1}, 1024)
}

func TestAConfidentPredictionKeepsItsGradient(t *testing.T) {
	for _, f := range formats[1:] {
		rare := math.Exp(-40)
		logits := []float64{40, 0, 0}
		first := func(o *graph.Op) func(*value) *value {
			return func(x *value) *value { return op.Narrow(o.Of(x), 0, 0, 1) }
		}
		f.wantGradient(t, first(&op.Softmax), logits, 2*rare, -rare, -rare)
		f.wantGradient(t, first(&op.LogSoftmax), logits, 2*rare, -rare, -rare)
		f.wantGradient(t, func(x *value) *value { return op.CrossEntropy.Of(x, of(0)) }, logits, -2*rare, rare, rare)
		for _, gap := range []float64{4, 12, 16, 17} {
			p := sigmoidSlope(num(gap))
			f.wantGradient(t, first(&op.Softmax), []float64{gap, 0}, rounded(p), -rounded(p))
		}
	}
}

func TestTheGradientOfAProductIsTheProductOfTheOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 7))
	for _, f := range formats {
		const rows, n = 200, 5
		points, data := append(f.points(t, 16), make([]float64, 8)...), make([]float64, rows*n)
		for i := range data {
			data[i] = points[r.IntN(len(points))]
		}
		weights := numbers(t, f.tensor(f.spread(r, f.leastExponent, rows)))
		// check compares with the sum of the products of the others, over the stretches of a row
		// that end from first on.
		check := func(name string, first int, fn func(x *value) *value) {
			in := list(f.tensor(data, rows, n), f.tensor(weights, rows, 1))
			for mode, p := range pullbackOf(func(in []*value) []*value { return list(fn(in[0])) }, 1).modes(t, in) {
				for at, got := range numbers(t, p(in)[0]) {
					row, i := data[at/n*n:][:n], at%n
					sum, magnitude := num(0), num(0)
					for last := max(i, first); last < n; last++ {
						term := num(weights[at/n])
						for _, x := range slices.Delete(slices.Clone(row[:last+1]), i, i+1) {
							term = times(term, num(x))
						}
						sum, magnitude = plus(sum, term), plus(magnitude, num(0).Abs(term))
					}
					want, size := rounded(sum), rounded(magnitude)
					if size < f.ceiling() && !(math.Abs(got-want) <= f.relative*size+f.absolute) {
						t.Fatalf("%s, %s, %s: by element %d of %v with the cotangent %g: got %g, want %g",
							name, f.Type, mode, i, row, weights[at/n], got, want)
					}
				}
			}
		}
		check("prod", n-1, func(x *value) *value { return op.Prod.Of(x, 1, true) })
		check("scatter", n-1, func(x *value) *value {
			ones := op.Ones.Of([]int{rows, 1}, f.Type)
			return op.Scatter.Of(ones, op.ZerosOf(dtype.Int64, []int{1, n}), x, 1, kernel.Product)
		})
		if f != float64s { // Its partial products have no wider type.
			check("cumulative_prod", 0, func(x *value) *value { return op.CumProd.Of(x, 1) })
		}
	}
	float32s.wantGradient(t, func(x *value) *value { return op.Prod.Of(x) }, []float64{0, 4e15, 3e14, 2e12, 0},
		0, 0, 0, 0, 0)
	float64s.wantGradient(t, func(x *value) *value { return op.CumProd.Of(x) }, []float64{0, 1e200, 1e200, 1e200},
		math.Inf(1), 0, 0, 0)
}

func TestNormsAndDeviationsOfFloat32HoldAnySquare(t *testing.T) {
	for _, f := range []format{brain, float32s} {
		for _, scale := range []float64{0x1p100, 0x1p-100} {
			x := list(f.tensor([]float64{3 * scale, -4 * scale}))
			apply := func(o *graph.Op, args ...any) pullback {
				return func(in []*value) []*value { return o.All(append([]any{in[0]}, args...)...) }
			}
			f.wantElements(t, apply(&op.VectorNorm), x, 0, 5*scale)
			f.wantElements(t, apply(&op.VectorNorm, nil, false, 3), x, f.relative, math.Cbrt(91)*scale)
			f.wantElements(t, apply(&op.Std), x, 0, 3.5*scale)
		}
	}
}

func TestTheGradientOfBatchNormBearsALargeMean(t *testing.T) {
	x, mean := float32s.tensor([]float64{1e6 + 0.25, 1e6 - 0.125, 1e6 + 0.0625}, 3, 1), float32s.tensor([]float64{1e6})
	float32s.wantGradient(t, func(weight *value) *value {
		return op.Mul.Of(op.BatchNorm.Of(x, mean, float32s.tensor([]float64{1}), weight, nil, 0), 0.3)
	}, []float64{1}, 0.3*0.1875)
}

// The rules choose between formulas by the size of their operands, and at 0.
func TestSecondDerivativesAreRightOnEveryBranch(t *testing.T) {
	names := "exp expm1 exp2 sinh cosh tanh sigmoid softplus gelu gelu_tanh silu mish erf atan asinh"
	for name := range strings.FieldsSeq(names) {
		o, _ := op.Lookup(name)
		at, want := []float64{0, -700, -40, -1e12, 700}, make([]float64, 5)
		switch name {
		case "sinh", "cosh":
			at[3] = -1
		case "softplus", "silu":
			at[4] = 40 // Further out, the slope differs from 1 by less than an exact number holds.
		}
		for i, x := range at {
			step := 0x1p-23 * max(1, math.Abs(x)/1e3)
			slope := func(x float64) exact { return slopes[name][0](x, 0) }
			want[i] = rounded(over(minus(slope(x+step), slope(x-step)), num(2*step)))
		}
		t.Run(name, func(t *testing.T) {
			slope := func(in []*value) *value {
				return gradient(func(in []*value) *value { return o.Of(in[0]) }, in)[0]
			}
			float64s.wantElements(t, func(in []*value) []*value { return gradient(slope, in) },
				list(float64s.tensor(at)), 1e-6, want...)
		})
	}
	// The quotient vanishes, or is exactly 0.
	k, a := float32s.tensor([]float64{0x1p100, 1}), float32s.tensor([]float64{0x1p-120, 0})
	float32s.wantGradient(t, func(b *value) *value {
		return gradient(func(in []*value) *value { return op.Mul.Of(op.Div.Of(a, in[0]), k) }, list(b))[0]
	}, []float64{0x1p20, 3}, 0x1p-79, 0)
	float32s.wantGradient(t, func(x *value) *value {
		two := float32s.tensor([]float64{2})
		return gradient(func(in []*value) *value { return op.Power.Of(in[0], two) }, list(x))[0]
	}, []float64{0, -3, 1e-36}, 2, 2, 2)
}

func TestScatterAddIsAsAccurateAsASum(t *testing.T) {
	for _, f := range formats {
		for _, c := range []struct{ size, count, width, indexWidth int }{
			{2, 200_000, 1, 1}, {3, 30_000, 5, 1}, {3, 30_000, 5, 5}, {50_000, 3000, 2, 1}, {50_000, 3000, 2, 2},
			{4, 200, 1100, 1}, {4, 200, 1100, 1100}, {2, 100, 3, 1},
		} {
			t.Run(fmt.Sprint(f.Type, c), func(t *testing.T) {
				if c.count <= 128 && !f.IsHalf() {
					t.Skip("a sum adds so few terms in a row too")
				}
				// Most updates go to one row, and the others anywhere, some counting from the end.
				r, indices := rand.New(rand.NewPCG(8, 9)), make([]int, c.count*c.indexWidth)
				for i := range indices {
					if r.IntN(4) == 0 {
						indices[i] = r.IntN(2*c.size) - c.size
					}
				}
				terms := numbers(t, f.tensor([]float64{0.1, 0.3, 0.007}))
				updates, counts := make([]float64, c.count*c.width), make([][3]float64, c.size*c.width)
				for i := range updates {
					kind, index := r.IntN(3), indices[i/c.width*c.indexWidth+i%c.indexWidth]
					updates[i] = terms[kind]
					counts[(index+c.size)%c.size*c.width+i%c.width][kind]++
				}
				want := make([]float64, len(counts))
				for i, n := range counts {
					want[i] = 1 + n[0]*terms[0] + n[1]*terms[1] + n[2]*terms[2]
				}
				in := list(op.Ones.Of([]int{c.size, c.width}, f.Type),
					op.Reshape.Of(of(indices), []int{c.count, c.indexWidth}), f.tensor(updates, c.count, c.width))
				add := func(in []*value) []*value { return op.Scatter.All(in[0], in[1], in[2], 0, kernel.Sum) }
				f.wantElements(t, add, in, max(math.Ldexp(1, -f.digits), 0x1p-50), want...)
			})
		}
	}
}

func TestTheGradientOfManyReadsOfOneCellIsAsAccurateAsASum(t *testing.T) {
	tenth := float64(float32(0.1))
	reads := func(read func(x *value) *value) pullback {
		return func(in []*value) []*value {
			return gradient(func(in []*value) *value { return op.Mul.Of(read(in[0]), 0.1) }, in)
		}
	}
	float32s.wantElements(t, reads(func(x *value) *value {
		return op.Take.Of(x, op.ZerosOf(dtype.Int64, []int{2_000_000}), 0)
	}), list(float32s.tensor([]float64{1, 3}, 2, 1)), 1e-7, 2e6*tenth, 0)

	// The middle cell lies in every window. In one long chain the error would be 1e-5.
	const size = 1024
	x := op.ZerosOf(dtype.Float32, []int{2*size - 1})
	middle := op.Slice.Of(reads(func(x *value) *value { return op.Windows.Of(x, size) })(list(x))[0],
		[]shape.Index{{Kind: shape.Point, Start: size - 1}})
	if got, want := numbers(t, middle)[0], size*tenth; math.Abs(got-want) > 2e-6*want {
		t.Errorf("the gradient through sliding windows is %g, want %g", got, want)
	}
}
