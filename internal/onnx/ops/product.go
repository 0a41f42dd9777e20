package ops

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("MatMul", 1, "N, N -> N", plain(func(c *call) *value { return op.MatMul.Of(c.in[0], c.in[1]) }))
	define("Gemm", 1, "N, N, N? -> N", func(n *Node) kernel {
		n.ignore("broadcast") // Before opset 7 it permits what is now always allowed.
		alpha, beta := n.float("alpha", 1), n.float("beta", 1)
		transposed := [2]bool{n.flag("transA", false), n.flag("transB", false)}
		return func(c *call) *value {
			var factors [2]*value
			for i := range factors {
				ranked(c.in[i], "a factor", 2, 2)
				factors[i] = widened(c.in[i])
				if transposed[i] {
					factors[i] = op.Transpose.Of(factors[i])
				}
			}
			y := checked(scaled(op.MatMul.Of(factors[0], factors[1]), alpha))
			if c.in[2] == nil || beta == 0 {
				return y
			}
			check(shape.CheckStretch(c.in[2].Shape(), y.Shape()))
			return op.Add.Of(y, scaled(widened(c.in[2]), beta))
		}
	})
	define("Einsum", 12, "N... -> N", func(n *Node) kernel {
		n.need("equation")
		equation := n.text("equation", "")
		return func(c *call) *value { return op.Einsum.Of(equation, c.in) }
	})
	define(microsoft+"CDist", 1, "F, F -> F", func(n *Node) kernel {
		root := n.choice("metric", "sqeuclidean", "euclidean") == "euclidean"
		return func(c *call) *value {
			a, b := ranked(c.in[0], "A", 2, 2), ranked(c.in[1], "B", 2, 2)
			require(a[1] == b[1], fault.Shape, "the rows of %v and %v differ in length", a, b)
			// The form with a product would be faster, and would cancel for points that are close.
			y := op.Sum.Of(op.Square.Of(op.Sub.Of(op.ExpandDims.Of(c.in[0], 1), c.in[1])), 2)
			return either(root, op.Sqrt.Of(y), y)
		}
	})
}
