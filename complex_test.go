package weft_test

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/named"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/wefttest"
)

var twelveDigits = []wefttest.Option{wefttest.Relative(1e-12), wefttest.Absolute(1e-14)}

// spiral returns complex128s that lie in every quadrant, inside and outside the unit circle.
func spiral(dims ...int) tensor {
	return mapped(counted(dims...).Reshape(-1).Cast(weft.Complex128), func(i complex128) complex128 {
		return cmplx.Rect(0.3+math.Mod(0.37*real(i), 2), 1+real(i))
	}).Reshape(dims...)
}

// mapped applies a Go function to each element.
func mapped(z tensor, f func(complex128) complex128) tensor {
	data, err := weft.ToSlice[complex128](z)
	if err != nil {
		panic(err)
	}
	for i := range data {
		data[i] = f(data[i])
	}
	return weft.Wrap(data).Reshape(z.Shape()...)
}

func agreesEveryWay(t *testing.T, fn func(tensors) tensors, in tensors, want ...tensor) {
	t.Helper()
	checkEveryWay(t, fn, in, func(t *testing.T, out tensors) { wefttest.Equal(t, out, want, twelveDigits...) })
}

func TestComplexFunctionsAgreeWithCmplx(t *testing.T) {
	z := spiral(3, 7).Transpose()
	for name, c := range map[string]struct {
		ours   func(tensor) tensor
		theirs func(complex128) complex128
	}{
		"Sqrt": {tensor.Sqrt, cmplx.Sqrt}, "Exp": {tensor.Exp, cmplx.Exp}, "Conj": {tensor.Conj, cmplx.Conj},
		"Log": {tensor.Log, cmplx.Log}, "Log10": {tensor.Log10, cmplx.Log10},
		"Sin": {tensor.Sin, cmplx.Sin}, "Cos": {tensor.Cos, cmplx.Cos}, "Tan": {tensor.Tan, cmplx.Tan},
		"Sinh": {tensor.Sinh, cmplx.Sinh}, "Cosh": {tensor.Cosh, cmplx.Cosh}, "Tanh": {tensor.Tanh, cmplx.Tanh},
		"Asin": {tensor.Asin, cmplx.Asin}, "Acos": {tensor.Acos, cmplx.Acos}, "Atan": {tensor.Atan, cmplx.Atan},
		"Asinh": {tensor.Asinh, cmplx.Asinh}, "Acosh": {tensor.Acosh, cmplx.Acosh},
		"Atanh": {tensor.Atanh, cmplx.Atanh},
		"Pow": {
			func(z tensor) tensor { return z.Pow(1.5 - 2i) },
			func(z complex128) complex128 { return cmplx.Pow(z, 1.5-2i) },
		},
		"arithmetic": {
			func(z tensor) tensor { return z.Mul(2i).Sub(1).Div(z.Add(0.5)) },
			func(z complex128) complex128 { return (z*2i - 1) / (z + 0.5) },
		},
		"polar": {
			func(z tensor) tensor { return weft.Complex(z.Abs(), z.Angle()) },
			func(z complex128) complex128 { return complex(cmplx.Polar(z)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := mapped(z, c.theirs)
			wefttest.Equal(t, c.ours(z), want, twelveDigits...)
			wefttest.Equal(t, ranCompiled(t, c.ours, z.Cast(weft.Complex64)), want.Cast(weft.Complex64),
				wefttest.Relative(1e-5))
		})
	}
}

func TestComplexTensorsAreCreated(t *testing.T) {
	for _, c := range []struct {
		got  tensor
		want any
	}{
		{weft.Zeros(weft.Complex64, 1), []complex64{0}},
		{weft.Ones(weft.Complex128, 2), []complex128{1, 1}},
		{weft.Eye(weft.Complex64, 2, 2), [][]complex64{{1, 0}, {0, 1}}},
		{weft.Full(1+2i, weft.Complex64, 2), []complex64{1 + 2i, 1 + 2i}},
		{weft.Full([]int{3, 4}, weft.Complex128, 1, 2), [][]complex128{{3, 4}}},
		{weft.FullLike(spiral(1), 2i), []complex128{2i}},
		{weft.Linspace(0, 2+4i, 3), []complex128{0, 1 + 2i, 2 + 4i}},
		{weft.From([]any{1, float32(2), complex64(3i)}), []complex64{1, 2, 3i}},
		{weft.From([]int{1}).OneHot(weft.Complex64, 2), [][]complex64{{0, 1}}},
	} {
		wefttest.Equal(t, c.got, c.want)
	}
}

func TestWhatNeedsRealNumbersRefusesComplexOnes(t *testing.T) {
	z, x := spiral(2, 2), counted(2, 2)
	for name, err := range map[string]error{
		"Full":          weft.Full(1i, weft.Float64, 2).Err(),
		"RandomUniform": weft.RandomUniform(1, weft.Complex64, 2).Err(),
		"RandomNormal":  weft.RandomNormal(1, weft.Complex128, 2).Err(),
		"a seed":        weft.RandomNormal(1i, weft.Float32, 2).Err(),
		"Cast":          z.Cast(weft.Float64).Err(), "Assign": x.Assign(z), "Assign of a number": x.Assign(1i),
		"With": x.With(1i, weft.At(0)).Err(), "With picked": x.With(1i, weft.Pick([]int{0})).Err(),
		"Pad":          x.Pad(weft.PadConstant(1i), [2]int{1, 1}).Err(),
		"PutAlongAxis": x.PutAlongAxis([][]int{{0, 0}}, 1i, 0).Err(),
		"Less":         z.Less(1).Err(), "Max": z.Max().Err(), "an index": x.Take(z, 0).Err(),
		"Softmax": z.Softmax(0).Err(), "Silu": nn.Silu(z).Err(), "LayerNorm": nn.LayerNorm(z).Err(),
		"MeanSquaredError": nn.MeanSquaredError(x, z).Err(), "Attention": nn.Attention(x, x, z).Err(),
		"named": named.FromDense(z, "i", "j").Err(),
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, err, weft.ErrDType, "complex") })
	}
	wantFailure(t, weft.Arange(0, 2i, 1).Err(), weft.ErrArgument, "2i")
}

// linearMaps do to complex numbers what they do to each of their parts.
var linearMaps = map[string]func(tensor) tensor{
	"Clone": tensor.Clone,
	"views": func(x tensor) tensor { return x.Transpose().Flip(0).Slice(weft.All().Step(2)).Reshape(-1) },
	"With":  func(x tensor) tensor { return x.With(x.Sum(), weft.Ellipsis(), weft.At(1)) },
	"Pick": func(x tensor) tensor {
		return x.With(x.Slice(weft.All(), weft.Pick([]int{2})), weft.All(), weft.Pick([]int{0}))
	},
	"Pad":     func(x tensor) tensor { return x.Pad(weft.PadConstant(x.Sum()), [2]int{1, 2}) },
	"reflect": func(x tensor) tensor { return x.Pad(weft.PadReflect(), [2]int{0, 0}, [2]int{2, 1}) },
	"Concat":  func(x tensor) tensor { return weft.Concat(1, x.Roll(1, 1), x.Tile(1, 2), x.Repeat(2, 1)) },
	"sums":    func(x tensor) tensor { return x.CumSum(0).Diff(1).Mean(weft.Axes(1)) },
	"MatMul":  func(x tensor) tensor { return x.MatMul(counted(3, 2)).Tril(0) },
}

func byParts(f func(tensor) tensor, z tensor) tensor { return weft.Complex(f(z.Real()), f(z.Imag())) }

func TestLinearMapsActOnBothParts(t *testing.T) {
	for name, f := range linearMaps {
		for _, z := range []tensor{spiral(3, 4).Transpose(), spiral(0, 3)} {
			t.Run(fmt.Sprint(name, z.Shape()), func(t *testing.T) {
				agreesEveryWay(t, func(in tensors) tensors { return tensors{f(in[0])} }, tensors{z}, byParts(f, z))
			})
		}
	}
}

func TestAssignWritesComplexNumbersAndTheirParts(t *testing.T) {
	z := weft.Zeros(weft.Complex64, 2, 2)
	noError(t, z.Assign([]complex128{1i, 2i}))
	noError(t, z.Slice(weft.At(1)).Assign([]int8{3, 4}))
	noError(t, z.Slice(weft.At(0), weft.At(0)).Assign(5+6i))
	wefttest.Equal(t, z, [][]complex64{{5 + 6i, 2i}, {3, 4}})
	noError(t, z.Assign(z.Transpose()))
	wefttest.Equal(t, z, [][]complex64{{5 + 6i, 3}, {2i, 4}})
	noError(t, z.Imag().Assign(z.Real().Flip()))
	wefttest.Equal(t, z, [][]complex64{{5 + 4i, 3}, {3i, 4 + 5i}})
	wantFailure(t, z.BroadcastTo(2, 2, 2).Real().Assign(0), weft.ErrReadOnly)
}

func TestRunIntoWritesComplexResults(t *testing.T) {
	f := weft.Compile(func(z tensor) tensor { return z.Flip(0).Mul(1i) })
	z := spiral(3, 3)
	want := mapped(z.Flip(0), func(z complex128) complex128 { return z * 1i })
	for _, dst := range []tensor{weft.ZerosLike(z), spiral(3, 6).Slice(weft.All(), weft.All().Step(2)).Transpose(), z} {
		noError(t, f.RunInto(t.Context(), dst, z))
		wefttest.Equal(t, dst, want)
	}
	wantFailure(t, f.RunInto(t.Context(), counted(3, 3), z), weft.ErrDType, "complex128")

	z = spiral(40)
	want = weft.Complex(z.Real(), z.Flip().Abs())
	noError(t, weft.Compile(func(z tensor) tensor { return z.Flip().Abs() }).RunInto(t.Context(), z.Imag(), z))
	wefttest.Equal(t, z, want)
}

func TestDonatingAComplexInputChangesNoResult(t *testing.T) {
	for name, f := range map[string]func(tensor) tensor{
		"With":   func(z tensor) tensor { return z.With(z.Slice(weft.At(-1)).Conj(), weft.At(0)) },
		"Concat": func(z tensor) tensor { return weft.Concat(0, z, z.Slice(weft.Range(0, 1)).Mul(1i)) },
		"parts":  func(z tensor) tensor { return weft.Complex(z.Imag().With(1, weft.At(0)), z.Real()) },
	} {
		t.Run(name, func(t *testing.T) {
			compiled, z, want := weft.Compile(f), spiral(4, 3), spiral(4, 3)
			for range 5 {
				var err error
				z, err = compiled.Run(t.Context(), z, weft.Donate(z))
				noError(t, err)
				want = f(want)
				wefttest.Equal(t, z, want)
			}
		})
	}
}

func TestLoopsAndBranchesCarryComplexNumbers(t *testing.T) {
	step := func(z, c complex128) complex128 { return z*0.5i + c }
	for _, n := range []int{0, 3, 70} {
		last := 1 + 1i
		orbit := mapped(spiral(n), func(c complex128) complex128 {
			last = step(last, c)
			return last
		})
		agreesEveryWay(t, func(in tensors) tensors {
			last, orbit := weft.Scan(func(z, c tensor) (tensor, tensor) {
				z = z.Mul(0.5i).Add(c)
				return z, z
			}, in[0], in[1])
			return tensors{last, orbit}
		}, tensors{weft.From(1 + 1i), spiral(n)}, weft.From(last), orbit)
	}
	agreesEveryWay(t, func(in tensors) tensors {
		return tensors{weft.While(func(z tensor) tensor { return z.Abs().Less(10) }, func(z tensor) tensor {
			return weft.Cond(z.Imag().Greater(0), tensor.Square, func(z tensor) tensor { return z.Add(1i) }, z)
		}, in[0])}
	}, tensors{weft.From(2 - 1i)}, weft.From(-7+24i))
}

func TestOneFunctionServesComplexConstantsAndManyLengths(t *testing.T) {
	for _, width := range []int{2, 300} {
		weights := spiral(width, width)
		fn := func(z tensor) tensor { return z.MatMul(weights.Conj()).Add(weights.Slice(weft.At(1))).Mul(z) }
		w, err := weft.ToNested[[][]complex128](weights)
		noError(t, err)
		f := weft.Compile(fn)
		for _, n := range []int{1, 2, 3, 4, 5, 6, 40, 0, 7} {
			z := spiral(n, width)
			want, err := weft.ToNested[[][]complex128](z)
			noError(t, err)
			for _, row := range want {
				for j, old := 0, slices.Clone(row); j < width; j++ {
					sum := w[1][j]
					for k := range old {
						sum += old[k] * cmplx.Conj(w[k][j])
					}
					row[j] *= sum
				}
			}
			got, err := f.Run(t.Context(), z)
			noError(t, err)
			wefttest.Equal(t, got, weft.From(want).Reshape(n, width), wefttest.Absolute(1e-10))
		}
	}
}

func TestACustomOpTakesAndGivesComplexNumbers(t *testing.T) {
	cotangent := weft.Op{
		Name:  "cot",
		Infer: func(in []weft.Type) (weft.Type, error) { return in[0], nil },
		Run: func(_ context.Context, in []tensor) (tensor, error) {
			_, err := weft.View[complex128](in[0])
			return mapped(in[0], cmplx.Cot), err
		},
	}
	z := spiral(2, 3)
	agreesEveryWay(t, func(in tensors) tensors { return tensors{cotangent.Apply(in[0].Transpose()).Conj()} },
		tensors{z}, mapped(z.Transpose(), func(z complex128) complex128 { return cmplx.Conj(cmplx.Cot(z)) }))
}

// A gradient holds the slopes along the real and the imaginary axis, so descent subtracts it.
func TestComplexGradientsPointUphill(t *testing.T) {
	z := spiral(5)
	agreesEveryWay(t, func(in tensors) tensors {
		_, ofNorm := weft.Grad(func(z tensor) tensor { return z.Abs().Square() }, in[0])
		_, ofWave := weft.Grad(func(x tensor) tensor { return x.Mul(1i).Exp().Imag() }, in[0].Real())
		_, pullback := weft.VJP(tensor.Sin, in[0])
		_, ofLoop := weft.Grad(func(zs tensor) tensor {
			add := func(sum, z tensor) (tensor, tensor) { return sum.Add(z.Square()), nil }
			sum, _ := weft.Scan(add, weft.From(0i), zs)
			return sum.Real()
		}, in[0])
		return tensors{ofNorm, ofWave, pullback(in[0]), ofLoop}
	}, tensors{z},
		mapped(z, func(z complex128) complex128 { return 2 * z }),
		mapped(z, func(z complex128) complex128 { return complex(math.Cos(real(z)), 0) }).Real(),
		mapped(z, func(z complex128) complex128 { return z * cmplx.Conj(cmplx.Cos(z)) }),
		mapped(z, func(z complex128) complex128 { return 2 * cmplx.Conj(z) }))
}

func TestOpsOnComplexNumbersLeaveOneAxisForTheParts(t *testing.T) {
	z := spiral(slices.Concat([]int{2}, slices.Repeat([]int{1}, 29), []int{3})...)
	agreesEveryWay(t, func(in tensors) tensors { return tensors{in[0].Exp()} }, tensors{z}, mapped(z, cmplx.Exp))

	full := z.ExpandDims(0)
	wefttest.Equal(t, mapped(full.Transpose(), cmplx.Conj).Reshape(3, 2), z.Reshape(2, 3).Conj().Transpose())
	wantFailure(t, full.Exp().Err(), weft.ErrLimit, "31 for complex numbers")
	for _, fn := range []func(tensor) tensor{tensor.Abs, func(tensor) tensor { return full }} {
		_, err := weft.Compile(fn).Run(t.Context(), full)
		wantFailure(t, err, weft.ErrLimit, "31 for complex numbers")
	}
}

// Near 1, atanh(1 + εi) is log(2/ε)/2 + πi/4.
func TestAtanhIsFiniteBesideItsPoles(t *testing.T) {
	want := complex64(complex(math.Log(2e30)/2, math.Pi/4))
	wefttest.Equal(t, weft.From([]complex64{1 + 1e-30i, -1 - 1e-30i}).Atanh(), []complex64{want, -want},
		wefttest.Relative(1e-6))
}
