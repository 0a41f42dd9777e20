package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// LayerNorm gives x mean 0 and variance 1 over its last axis. It takes [Axes],
// [Epsilon], and a [Weight] and a [Bias] that broadcast to x.
func LayerNorm(x *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.LayerNorm, opts, x) }

// RMSNorm divides x by its root mean square over its last axis. It takes the
// options of [LayerNorm].
func RMSNorm(x *weft.Tensor, opts ...Option) *weft.Tensor { return apply(&op.RMSNorm, opts, x) }

// GroupNorm gives each of the groups of channels, in each example of x [batch,
// channels, ...], mean 0 and variance 1. With as many groups as channels it is
// instance normalisation. It takes [Epsilon], and a [Weight] and a [Bias] of
// shape [channels].
func GroupNorm(x *weft.Tensor, groups int, opts ...Option) *weft.Tensor {
	return apply(&op.GroupNorm, opts, x, groups)
}

// BatchNorm returns (x - mean) / √variance for x [batch, channels, ...] and
// statistics of shape [channels]. Pass those of [BatchMoments] while training, and
// their running averages afterwards. It takes the options of [GroupNorm].
func BatchNorm(x, mean, variance *weft.Tensor, opts ...Option) *weft.Tensor {
	return apply(&op.BatchNorm, opts, x, mean, variance)
}

// BatchMoments returns the mean and the population variance of each channel of x
// [batch, channels, ...].
func BatchMoments(x *weft.Tensor) (mean, variance *weft.Tensor) {
	moments := graph.Results(op.BatchMoments.All(bridge.Operand(x)), 2)
	return bridge.Tensor(moments[0]), bridge.Tensor(moments[1])
}
