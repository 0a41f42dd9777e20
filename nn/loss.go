package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/op"
)

// CrossEntropy returns the mean cross entropy of logits [..., classes]. A target
// of integers, of shape [...], holds labels from 0 to classes-1, and any other
// label is an error. A target of floats, of the logits' shape, holds
// probabilities. It takes [LabelSmoothing], [IgnoreLabel] and [PerExample].
func CrossEntropy(logits, target *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.CrossEntropy, opts, logits, target)
}

// BinaryCrossEntropy returns the mean cross entropy of sigmoid(logits) against
// probabilities of the same shape. It takes [PerExample].
func BinaryCrossEntropy(logits, target *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.BinaryCrossEntropy, opts, logits, target)
}

// MeanSquaredError returns the mean of (x - target)². The two must have the same
// shape, since broadcasting here is nearly always a mistake. It takes [PerExample].
func MeanSquaredError(x, target *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.MeanSquaredError, opts, x, target)
}

// Huber returns the mean of (x - target)²/2, which goes on as a straight line where
// the two, of the same shape, are more than delta apart. It takes [PerExample].
func Huber(x, target *weft.Tensor, delta float64, opts ...Option) *weft.Tensor {
	return apply(&op.Huber, opts, x, target, delta)
}
