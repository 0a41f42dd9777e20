package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("Constant", 1, "-> _", func(n *Node) kernel {
		require(len(n.Proto.Attributes) == 1,
			fault.Format, "needs exactly one attribute, and has %d", len(n.Proto.Attributes))
		n.Constant = constantOf(n, n.Proto.Attributes[0].Name)
		return nil
	})
	define("ConstantOfShape", 9, "int -> _", func(n *Node) kernel {
		fill := scalar(cmp.Or(n.tensor("value"), zeros(dtype.Float32)))
		n.gives(0, fill.DType())
		if a := n.attribute("value", pb.KindTensor); a != nil {
			n.Packings[0] = a.Tensor.Type.Packing()
		}
		return func(c *call) *value { return op.BroadcastTo.Of(fill, ints(c.in[0])) }
	})
	// ONNX withdrew this before it had the one above. PyTorch writes it for the state of a recurrent layer.
	define("ConstantFill", 1, "_? -> _", func(n *Node) kernel {
		t, fill, listed := n.dtype("dtype", dtype.Float32), n.float("value", 0), n.flag("input_as_shape", false)
		given, extra := n.ints("shape"), n.ints("extra_shape")
		n.gives(0, t)
		return func(c *call) *value {
			dims := given
			if listed && c.in[0] != nil {
				dims = ints(c.in[0])
			} else if c.in[0] != nil {
				dims = c.in[0].Shape()
			}
			return op.BroadcastTo.Of(op.As(graph.Operand(fill), t), slices.Concat(dims, extra))
		}
	})
	define("EyeLike", 9, "_ -> _", func(n *Node) kernel {
		t, k := n.dtype("dtype", dtype.Invalid), n.int("k", 0)
		n.gives(0, cmp.Or(t, n.inputType(0)))
		return func(c *call) *value {
			dims := ranked(c.in[0], "the input", 2, 2)
			return op.Eye.Of(dims[0], dims[1], k, cmp.Or(t, c.in[0].DType()))
		}
	})
	define("Range", 11, "N, N, N -> N", func(n *Node) kernel {
		stash := stashType(n)
		return func(c *call) *value { return numbers(scalar(c.in[0]), scalar(c.in[1]), scalar(c.in[2]), stash) }
	})
	define("OneHot", 9, "N, M, T -> T", func(n *Node) kernel {
		axis := n.int("axis", -1)
		return func(c *call) *value {
			depth, values := intOr(op.As(c.in[1], dtype.Int64), 0), reshape(c.in[2], -1)
			require(values.Shape()[0] == 2,
				fault.Shape, "needs an off value and an on value, not shape %v", c.in[2].Shape())
			x := category(c.in[0])
			hot := op.OneHot.Of(op.Where.Of(op.Less.Of(x, 0), op.Add.Of(x, depth), x), depth, axis, dtype.Bool)
			return op.Where.Of(hot, pick(values, 0, 1), pick(values, 0, 0))
		}
	})
}

// category returns numbers as int64. NaN, which a cast would make 0, lies outside any set of categories.
func category(x *value) *value {
	whole := op.As(x, dtype.Int64)
	if !x.DType().IsFloat() {
		return whole
	}
	return op.Where.Of(op.IsNaN.Of(x), int64(math.MinInt64), whole)
}

// constantOf reads the attribute of a Constant node, if it is one that it may have.
func constantOf(n *Node, name string) *value {
	one := func(t dtype.Type, v any) *value { return graph.Frozen(array.Scalar(t, v)) }
	switch name {
	case "value":
		t := n.attribute(name, pb.KindTensor).Tensor
		require(t != nil, fault.Format, "attribute %q has no tensor", name)
		n.Packings[0] = t.Type.Packing()
		return must(n.host.Weight(t))
	case "sparse_value":
		sparse := n.attribute(name, pb.KindSparse).Sparse
		require(sparse != nil, fault.Format, "attribute %q has no tensor", name)
		return must(n.host.Sparse(sparse))
	case "value_float":
		return one(dtype.Float32, n.float(name, 0))
	case "value_int":
		return one(dtype.Int64, n.attribute(name, pb.KindInt).Int)
	case "value_string":
		return one(dtype.String, n.text(name, ""))
	case "value_floats":
		return constant(n.floats(name))
	case "value_ints":
		return constant(n.int64s(name))
	case "value_strings":
		return constant(n.texts(name))
	default:
		return nil
	}
}

// stashType reads the least float type in which a node is to compute.
func stashType(n *Node) dtype.Type {
	t := n.dtype("stash_type", dtype.Float32)
	require(t.IsFloat() || t == dtype.Invalid, fault.Format, "the stash type %s is not a float", t)
	return t
}

// stashed returns x in the stash type, unless its own is more precise.
func stashed(x *value, stash dtype.Type) *value { return op.As(x, dtype.Join(x.DType().Wide(), stash)) }

// numbers returns the range from start up to limit, delta apart.
func numbers(start, limit, delta *value, stash dtype.Type) *value {
	from, to, step := floatOr(start, 0), floatOr(limit, 0), floatOr(delta, 0)
	require(step != 0, fault.Argument, "the step is zero")
	if start.DType().IsInteger() {
		return op.Arange.Of(start, limit, delta, start.DType())
	}
	count := max(math.Ceil((to-from)/step), 0)
	require(count <= shape.MaxElements, fault.Limit, "the range from %v to %v by %v is too long", from, to, step)
	start = stashed(start, stash)
	return op.Add.Of(start,
		op.Mul.Of(op.As(graph.Iota(graph.Leading([]*value{start, limit, delta}), int(count)), start.DType()), delta))
}
