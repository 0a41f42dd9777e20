package weft

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/op"
)

// Histogram returns the number of elements in each bin, or the sum of their weights unless those
// are nil, and the edges of the bins. Both are new vectors. bins is a number of equal bins from
// the least element to the greatest, or the edges in ascending order. A bin includes its left
// edge, and the last bin its right edge too. Elements outside the edges, and NaNs, are left out.
func (t *Tensor) Histogram(bins, weights any) (counts, edges *Tensor) {
	results := applyAll(&op.Histogram, 2, t, bins, nil, nil, weights)
	return results[0], results[1]
}

// BinCount returns how often each integer from 0 up occurs in the vector t, or as floats the sums of
// their weights unless those are nil. The result reaches the greatest integer, and has at least
// minLength elements. [Tensor.SegmentSum] has a size that does not depend on the data.
func (t *Tensor) BinCount(weights any, minLength int) *Tensor {
	return apply(&op.BinCount, t, weights, minLength)
}

// Digitize returns the int64 number of the bin that holds each element, where bin i lies between
// edges i-1 and i. The edges ascend or descend. A bin includes its lesser edge if closed is [Left],
// and its greater if it is [Right].
func (t *Tensor) Digitize(edges any, closed Side) *Tensor {
	if closed != Left && closed != Right {
		return failed(op.Digitize.Name, fault.New(fault.Argument, "the side must be Left or Right, not %q", closed))
	}
	return apply(&op.Digitize, t, edges, closed == Right)
}

// SegmentSum returns, for each id from 0 up to n, the sum of the slices along t's first axis that
// have it in the vector ids. A slice with any other id is left out. The type is that of [Tensor.Sum].
func (t *Tensor) SegmentSum(ids any, n int) *Tensor { return apply(&op.SegmentSum, t, ids, n) }

// Fold is a way to combine numbers.
type Fold string

// The folds.
const (
	FoldSum  Fold = "sum"
	FoldProd Fold = "prod"
	FoldMax  Fold = "max"
	FoldMin  Fold = "min"
)

// ScatterReduce is [Tensor.PutAlongAxis] that combines each cell of the copy with all the
// values for it, where that keeps only the last.
func (t *Tensor) ScatterReduce(indices, src any, axis int, fold Fold) *Tensor {
	return apply(&op.ScatterReduce, t, indices, src, axis, string(fold))
}

// Cov returns the covariance of each pair of t's rows, so each column is an observation. For
// a vector or a single row it is a scalar. The divisor is the number of observations less
// correction, and 1 gives the sample covariance.
func (t *Tensor) Cov(correction float64) *Tensor {
	return apply(&op.Cov, t, nil, true, false, correction)
}

// CorrCoef returns Pearson's correlation of each pair of t's rows, in the shape of [Tensor.Cov].
func (t *Tensor) CorrCoef() *Tensor { return apply(&op.CorrCoef, t) }
