package weft

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// ReduceOption adjusts a reduction. With none, it reduces all axes and drops them.
// The result of a reduction shares no memory with its operand.
type ReduceOption interface {
	VarianceOption
	QuantileOption
	reduceOption()
}

// VarianceOption is a [ReduceOption] or a [Correction].
type VarianceOption interface{ adjustReduction(*reduction) }

// QuantileOption is a [ReduceOption] or a [QuantileMethod].
type QuantileOption interface{ adjustQuantile(*reduction) }

type reduction struct {
	axes       any // Nil, or an []int.
	keepDims   bool
	skipNaN    bool
	correction float64
	method     any // Nil, or a string.
}

type reduceOption func(*reduction)

func (o reduceOption) adjustReduction(r *reduction) { o(r) }
func (o reduceOption) adjustQuantile(r *reduction)  { o(r) }
func (reduceOption) reduceOption()                  {}

// Axes names the axes to reduce, from the end if negative. Axes() reduces none.
func Axes(axes ...int) ReduceOption {
	axes = append([]int{}, axes...)
	return reduceOption(func(r *reduction) { r.axes = axes })
}

// KeepDims keeps the reduced axes with size 1, so that the result broadcasts
// against the operand.
func KeepDims() ReduceOption { return reduceOption(func(r *reduction) { r.keepDims = true }) }

// SkipNaN leaves out the elements that are NaN. It applies to Sum, Prod, Max, Min, Mean, Median,
// Quantile, Var, Std, ArgMax and ArgMin, and is an error elsewhere. Where no element is left, a sum
// is 0, a product is 1, a position is an error and any other result is NaN.
func SkipNaN() ReduceOption { return reduceOption(func(r *reduction) { r.skipNaN = true }) }

var skippingNaN = map[*graph.Op]*graph.Op{
	&op.Sum: &op.NanSum, &op.Prod: &op.NanProd, &op.Max: &op.NanMax, &op.Min: &op.NanMin,
	&op.Mean: &op.NanMean, &op.Median: &op.NanMedian, &op.Quantile: &op.NanQuantile,
	&op.Var: &op.NanVar, &op.Std: &op.NanStd, &op.ArgMax: &op.NanArgMax, &op.ArgMin: &op.NanArgMin,
}

// QuantileMethod is NumPy's name for a way to estimate a quantile that falls between two elements.
// The default is "linear". Others are "lower", "higher", "nearest" and "midpoint", and Hyndman and Fan's
// "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen",
// "weibull", "median_unbiased" and "normal_unbiased".
type QuantileMethod string

func (m QuantileMethod) adjustQuantile(r *reduction) { r.method = string(m) }

// Correction is subtracted from the count by which a variance divides. It is 0 by
// default, and 1 gives the sample variance.
func Correction(c float64) VarianceOption {
	return reduceOption(func(r *reduction) { r.correction = c })
}

func reductionOf[Option VarianceOption](opts []Option) (r reduction) {
	for _, o := range opts {
		if any(o) != nil {
			o.adjustReduction(&r)
		}
	}
	return r
}

// apply applies a reduction, or its counterpart that skips NaN.
func (r reduction) apply(o *graph.Op, args ...any) *Tensor {
	switch {
	case !r.skipNaN:
		return apply(o, args...)
	case skippingNaN[o] == nil:
		return failed(o.Name, fault.New(fault.Argument, "SkipNaN does not apply to this reduction"))
	default:
		return apply(skippingNaN[o], args...)
	}
}

func (t *Tensor) reduce(o *graph.Op, opts []ReduceOption) *Tensor {
	r := reductionOf(opts)
	return r.apply(o, t, r.axes, r.keepDims)
}

// Sum returns the sum. That of bools or integers is an int64, or a uint64 if they are unsigned.
func (t *Tensor) Sum(opts ...ReduceOption) *Tensor { return t.reduce(&op.Sum, opts) }

// Prod returns the product, in the type that [Tensor.Sum] gives.
func (t *Tensor) Prod(opts ...ReduceOption) *Tensor { return t.reduce(&op.Prod, opts) }

// Max returns the greatest element, or NaN if any is. An empty axis is an error.
func (t *Tensor) Max(opts ...ReduceOption) *Tensor { return t.reduce(&op.Max, opts) }

// Min returns the least element, or NaN if any is. An empty axis is an error.
func (t *Tensor) Min(opts ...ReduceOption) *Tensor { return t.reduce(&op.Min, opts) }

// Mean returns the mean, as a float. That of no elements is NaN.
func (t *Tensor) Mean(opts ...ReduceOption) *Tensor { return t.reduce(&op.Mean, opts) }

// Median returns the middle value, as a float, or NaN if any element is.
func (t *Tensor) Median(opts ...ReduceOption) *Tensor { return t.reduce(&op.Median, opts) }

// Quantile returns the value below which a fraction q of the elements lies, or NaN if any is.
// q is a number from 0 to 1, or a vector of them, which gives the result a new first axis. The
// result is a float, unless the method always picks one of the elements.
func (t *Tensor) Quantile(q any, opts ...QuantileOption) *Tensor {
	var r reduction
	for _, o := range opts {
		if o != nil {
			o.adjustQuantile(&r)
		}
	}
	return r.apply(&op.Quantile, t, q, r.axes, r.keepDims, r.method)
}

// Average returns the mean with weights, as a float. They have t's shape, or that of the
// axes to reduce. It is an error if they sum to 0.
func (t *Tensor) Average(weights any, opts ...ReduceOption) *Tensor {
	r := reductionOf(opts)
	return r.apply(&op.Average, t, r.axes, weights, false, r.keepDims)
}

// Var returns the variance, as a float.
func (t *Tensor) Var(opts ...VarianceOption) *Tensor {
	r := reductionOf(opts)
	return r.apply(&op.Var, t, r.axes, r.keepDims, r.correction)
}

// Std returns the standard deviation, as a float.
func (t *Tensor) Std(opts ...VarianceOption) *Tensor {
	r := reductionOf(opts)
	return r.apply(&op.Std, t, r.axes, r.keepDims, r.correction)
}

// VectorNorm returns the norm of an order, such as 1, 2 or math.Inf(1), as a float.
func (t *Tensor) VectorNorm(order float64, opts ...ReduceOption) *Tensor {
	r := reductionOf(opts)
	return r.apply(&op.VectorNorm, t, r.axes, r.keepDims, order)
}

// LogSumExp returns log(sum(exp(t))), without overflow.
func (t *Tensor) LogSumExp(opts ...ReduceOption) *Tensor { return t.reduce(&op.LogSumExp, opts) }

// All reports whether every element is nonzero.
func (t *Tensor) All(opts ...ReduceOption) *Tensor { return t.reduce(&op.All, opts) }

// Any reports whether some element is nonzero.
func (t *Tensor) Any(opts ...ReduceOption) *Tensor { return t.reduce(&op.Any, opts) }

// CountNonZero returns the number of nonzero elements, as an int64.
func (t *Tensor) CountNonZero(opts ...ReduceOption) *Tensor { return t.reduce(&op.CountNonZero, opts) }

// ArgMax returns the int64 position of the first greatest element, or of the first
// NaN: along one axis, or without [Axes] in row-major order.
func (t *Tensor) ArgMax(opts ...ReduceOption) *Tensor { return t.locate(&op.ArgMax, opts) }

// ArgMin is [Tensor.ArgMax] for the least element.
func (t *Tensor) ArgMin(opts ...ReduceOption) *Tensor { return t.locate(&op.ArgMin, opts) }

func (t *Tensor) locate(o *graph.Op, opts []ReduceOption) *Tensor {
	r := reductionOf(opts)
	if axes, _ := r.axes.([]int); len(axes) == 1 {
		r.axes = axes[0] // The op refuses any other list.
	}
	return r.apply(o, t, r.axes, r.keepDims)
}

// Softmax returns exp(t), scaled to sum to 1 along an axis, without overflow.
func (t *Tensor) Softmax(axis int) *Tensor { return apply(&op.Softmax, t, axis) }

// LogSoftmax returns the logarithm of [Tensor.Softmax], accurate where that is tiny.
func (t *Tensor) LogSoftmax(axis int) *Tensor { return apply(&op.LogSoftmax, t, axis) }

// CumSum returns the running sums along an axis, in the type that [Tensor.Sum] gives.
func (t *Tensor) CumSum(axis int) *Tensor { return apply(&op.CumSum, t, axis) }

// CumProd returns the running products along an axis, in the type that [Tensor.Sum] gives.
func (t *Tensor) CumProd(axis int) *Tensor { return apply(&op.CumProd, t, axis) }

// Diff returns each element along an axis, from the second on, less the one before.
func (t *Tensor) Diff(axis int) *Tensor { return apply(&op.Diff, t, 1, axis) }
