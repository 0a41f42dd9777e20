package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("NegativeLogLikelihoodLoss", 12, "F, int, F? -> F", func(n *Node) kernel {
		loss := likelihoodLoss(n)
		return func(c *call) *value { return loss(c.in[0], c.in[1], c.in[2]) }
	})
	define("SoftmaxCrossEntropyLoss", 12, "F, int, F? -> F, F?", func(n *Node) kernels {
		loss := likelihoodLoss(n)
		return func(c *call) []*value {
			logs := op.LogSoftmax.Of(c.in[0], 1)
			return []*value{loss(logs, c.in[1], c.in[2]), logs}
		}
	})
}

// likelihoodLoss reads how to weigh and gather the losses of log-probabilities
// [batch, classes, ...]. The weights of the classes may be nil.
func likelihoodLoss(n *Node) func(logs, labels, weights *value) *value {
	reduction := n.choice("reduction", "mean", "sum", "none")
	ignores, ignored := n.given("ignore_index"), n.int("ignore_index", 0)
	return func(logs, labels, weights *value) *value {
		dims := ranked(logs, "the input", 2, shape.MaxRank)
		require(slices.Equal(labels.Shape(), slices.Concat(dims[:1], dims[2:])),
			fault.Shape, "labels of shape %v do not suit %v", labels.Shape(), dims)
		counts := op.Or.Of(op.NotEqual.Of(labels, ignored), !ignores)
		labels = op.Where.Of(counts, op.As(labels, dtype.Int64), 0)
		weight := op.As(counts, logs.DType())
		if weights != nil {
			must(shape.Same(weights.Shape(), dims[1:2]))
			weight = op.Where.Of(counts, op.Take.Of(weights, labels), 0)
		}
		chosen := op.Squeeze.Of(op.TakeAlongAxis.Of(logs, op.ExpandDims.Of(labels, 1), 1), 1)
		losses := op.Where.Of(counts, op.Mul.Of(op.Neg.Of(chosen), weight), 0)
		switch reduction {
		case "none":
			return losses
		case "sum":
			return op.Sum.Of(losses)
		default:
			return op.Div.Of(op.Sum.Of(losses), op.Sum.Of(weight))
		}
	}
}
