// Package ops defines ONNX's operators in terms of weft's ops, with a file
// for each family.
//
// An operator has two stages. The first runs at load and reads the attributes of
// a [Node]; an attribute that it does not read is refused. It returns the
// kernel, which computes the results from operands whose sizes are all known:
//
//	define("LeakyRelu", 1, "F -> F", func(n *Node) kernel {
//		alpha := n.float("alpha", 0.01)
//		return func(c *call) *value {
//			x := c.in[0]
//			return op.Where.Of(op.Less.Of(x, 0), op.Mul.Of(x, alpha), x)
//		}
//	})
//
// The third argument is a [signature]. It has been checked when the kernel runs,
// and the results are cast to the types that it gives.
//
// A kernel runs once for each set of input shapes, on operands that mostly have
// no data. If it reads one all the same, with [ints] or the like, the program
// runs that node on its own when the data is there.
//
// Both stages give up by calling [failf], [must] or [check], which unwind to the
// edge of the package, so that operators read as the formulas that they are.
package ops
