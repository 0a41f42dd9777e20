package op

import (
	"math"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// The losses. Each gives the mean over its examples, or with reduce false the
// loss of each. A target has the very shape that it needs: one that broadcasts,
// such as [n] against [n 1], is nearly always a mistake.
var CrossEntropy, BinaryCrossEntropy, MeanSquaredError, Huber graph.Op

func lossParams(others ...graph.Param) []graph.Param {
	return append(append(params(graph.Tensor("x"), graph.Tensor("target")), others...), graph.Bool("reduce").Or(true))
}

func init() {
	define(&CrossEntropy, definition{
		Name: "cross_entropy", Fused: true,
		Doc: "The cross entropy of logits x, with classes on the last axis, " +
			"against integer labels or probabilities.",
		Params: lossParams(graph.Float("label_smoothing").Or(0), graph.Int("ignore_label").Or(nil)),
		Types:  dtype.Numeric, Compose: crossEntropy,
	})
	pointLoss(&BinaryCrossEntropy, definition{
		Name: "binary_cross_entropy_with_logits",
		Doc:  "The cross entropy of sigmoid(x) against probabilities, without overflow.",
	}, func(_ *call, x, target *value) *value {
		y := Add.Of(weighted(target, Softplus.Of(Neg.Of(x))), weighted(Sub.Of(1, target), Softplus.Of(x)))
		return steered(binaryCrossEntropyRule, y, x, target)
	})
	pointLoss(&MeanSquaredError, definition{
		Name: "mean_squared_error", Synonyms: synonyms("mse_loss"), Doc: "The mean of (x - target)².",
	}, func(_ *call, x, target *value) *value { return Square.Of(Sub.Of(x, target)) })
	pointLoss(&Huber, definition{
		Name:   "huber_loss",
		Doc:    "The mean of (x - target)²/2, which goes on as a straight line beyond a distance of delta.",
		Params: params(graph.Float("delta").Or(1)),
	}, func(c *call, x, target *value) *value {
		delta := c.Float("delta")
		if !(delta > 0) {
			return graph.Failf(fault.Argument, "delta must be positive, not %v", delta)
		}
		miss := Sub.Of(x, target)
		near := Clip.Of(miss, -delta, delta)
		return Mul.Of(near, Sub.Of(miss, Mul.Of(near, 0.5)))
	})
}

var binaryCrossEntropyRule = gradientRule("binary_cross_entropy_with_logits", func(c *call, _, g *value) []*value {
	return []*value{logitGrad(c.In[1], c.In[2], g), Neg.Of(Mul.Of(g, c.In[1]))}
}, graph.Tensor("x"), graph.Tensor("target"))

// logitGrad is g * (sigmoid(x) - target). For positive x it takes both terms from 1, so that
// they do not cancel where the prediction is confident and right.
var logitGrad = fusedPartial(func(x, target, g *value) *value {
	s := logisticOf(x)
	g = Where.Of(s.negative, g, Neg.Of(g))
	rarer := Mul.Of(Mul.Of(g, s.decay), Div.Of(s.decay, s.total))
	return Sub.Of(rarer, Mul.Of(g, Where.Of(s.negative, target, Sub.Of(1, target))))
})

// pointLoss defines a loss whose examples are the elements of x.
func pointLoss(o *graph.Op, d definition, each func(c *call, x, target *value) *value) {
	d.Params, d.Types, d.Fused = lossParams(d.Params...), dtype.Numeric, true
	d.Compose = func(c *call) *value {
		t, err := floatResult(c.In...)
		if err != nil {
			return graph.Carry(err)
		}
		if _, err := shape.Same(c.In[0].Shape(), c.In[1].Shape()); err != nil {
			return graph.Failf(fault.Shape, "the target must have the shape of the prediction: %w", err)
		}
		losses := each(c, As(c.In[0], t.Wide()), As(c.In[1], t.Wide()))
		if c.Bool("reduce") {
			losses = Mean.Of(losses)
		}
		return As(losses, t)
	}
	define(o, d)
}

// weighted returns probability × surprise, where what cannot happen costs
// nothing even if its surprise is infinite.
func weighted(probability, surprise *value) *value {
	return Mul.Of(probability, Where.Of(And.Of(Equal.Of(probability, 0), Equal.Of(surprise, math.Inf(1))), 0, surprise))
}

func crossEntropy(c *call) *value {
	x, target, smoothing := c.In[0], c.In[1], c.Float("label_smoothing")
	labels, want := target.DType().IsInteger(), x.Shape()
	switch {
	case x.Rank() == 0:
		return graph.Failf(fault.Shape, "the logits need an axis of classes")
	case !(smoothing >= 0 && smoothing <= 1):
		return graph.Failf(fault.Argument, "the label smoothing must be from 0 to 1, not %v", smoothing)
	case labels:
		want = want[:len(want)-1]
	case c.Has("ignore_label"):
		return graph.Failf(fault.DType, "only integer labels can be ignored, and the target is %s", target.DType())
	}
	if _, err := shape.Same(target.Shape(), want); err != nil {
		return graph.Failf(fault.Shape, "a target of %s for logits %s must be %s, not %s",
			target.DType(), shape.Format(x.Shape()), shape.Format(want), shape.Format(target.Shape()))
	}
	surprise := Neg.Of(LogSoftmax.Of(widened(x), -1))
	var losses, counts *value
	if labels {
		if c.Has("ignore_label") {
			counts = NotEqual.Of(target, c.Int("ignore_label"))
			target = Where.Of(counts, target, 0)
		}
		// A negative label would count from the end, so it is sent out of range.
		target = As(target, dtype.Int64)
		target = Where.Of(Less.Of(target, 0), Count.Of(x, -1), target)
		losses = Squeeze.Of(Gather.Of(surprise, ExpandDims.Of(target, -1), -1), -1)
	} else {
		losses = Sum.Of(weighted(As(target, surprise.DType()), surprise), -1)
	}
	if smoothing > 0 {
		losses = Add.Of(Mul.Of(losses, 1-smoothing), Mul.Of(Mean.Of(surprise, -1), smoothing))
	}
	if counts != nil {
		losses = Where.Of(counts, losses, 0)
	}
	switch {
	case !c.Bool("reduce"):
	case counts != nil:
		losses = Div.Of(Sum.Of(losses), Maximum.Of(Sum.Of(counts), 1))
	default:
		losses = Mean.Of(losses)
	}
	return As(losses, x.DType().Partner())
}
