package ops

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

// mapped returns f of each element, in a list that is never nil.
func mapped[A, B any](list []A, f func(A) B) []B {
	out := make([]B, len(list))
	for i, x := range list {
		out[i] = f(x)
	}
	return out
}

// ints reads an operand's elements. The list is nil only if the operand is.
func ints(v *value) []int {
	if v == nil {
		return nil
	}
	return must(v.Ints())
}

// floats is [ints] for any numbers.
func floats(v *value) []float64 {
	if v == nil {
		return nil
	}
	return must(v.Floats())
}

// scalar returns an operand that has one element as a tensor of rank 0.
func scalar(v *value) *value {
	require(shape.Size(checked(v).Shape()) == 1,
		fault.Shape, "one value is needed, not a tensor of shape %v", v.Shape())
	if v.Rank() == 0 {
		return v
	}
	return reshape(v)
}

// intOr reads an integer or bool operand of one element, which may be left out.
func intOr(v *value, otherwise int) int {
	if v == nil {
		return otherwise
	}
	return ints(scalar(v))[0]
}

// floatOr is [intOr] for any number.
func floatOr(v *value, otherwise float64) float64 {
	if v == nil {
		return otherwise
	}
	return floats(scalar(v))[0]
}

// optional passes an operand that may be left out as an argument of an op.
func optional(v *value) any {
	if v == nil {
		return nil
	}
	return v
}

// axisOf resolves an axis of x that may count from the end.
func axisOf(x *value, axis int) int { return must(shape.Axis(axis, checked(x).Rank())) }

// ranked returns the shape of an operand that must have a rank from least to most.
func ranked(x *value, what string, least, most int) []int {
	dims := checked(x).Shape()
	require(least != most || len(dims) == least,
		fault.Shape, "%s must have rank %d, and has shape %v", what, least, dims)
	require(len(dims) >= least, fault.Shape, "%s must have at least rank %d, and has shape %v", what, least, dims)
	require(len(dims) <= most, fault.Shape, "%s must have at most rank %d, and has shape %v", what, most, dims)
	return dims
}

// reshape is op.Reshape, and gives up if that fails.
func reshape(x *value, dims ...int) *value { return checked(op.Reshape.Of(x, dims)) }

// transpose is op.Transpose, and gives up if that fails.
func transpose(x *value, axes ...int) *value { return checked(op.Transpose.Of(x, axes)) }

// along returns a vector shaped so that it broadcasts along an axis of a tensor of a rank.
func along(v *value, axis, rank int) *value {
	dims := slices.Repeat([]int{1}, rank)
	dims[axis] = shape.Size(checked(v).Shape())
	return reshape(v, dims...)
}

// pick returns position i of an axis of x, without that axis.
func pick(x *value, axis, i int) *value {
	return checked(op.Slice.Of(x, op.Along(axis, shape.Index{Kind: shape.Point, Start: i})))
}

// widened returns narrow floats as float32, and anything else as it is.
func widened(x *value) *value {
	if x.DType().IsNarrowFloat() {
		return op.As(x, dtype.Float32)
	}
	return x
}

// constant returns a tensor that takes over data. Without sizes it is a vector.
func constant[T any](data []T, dims ...int) *value {
	if dims == nil {
		dims = []int{len(data)}
	}
	check(shape.Check(dims))
	require(shape.Size(dims) == len(data), fault.Shape, "%d values do not make a tensor of shape %v", len(data), dims)
	return graph.Frozen(array.Wrap(data, dims))
}

// indices is [constant] for an int64 tensor.
func indices(data []int, dims ...int) *value {
	check(graph.Admit(dtype.Int64, []int{len(data)}))
	return constant(mapped(data, func(n int) int64 { return int64(n) }), dims...)
}

// zeros returns a tensor of zeros that takes no memory.
func zeros(t dtype.Type, dims ...int) *value {
	check(shape.Check(dims))
	return op.ZerosOf(t, dims)
}

// either chooses between two values that are both at hand.
func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// scaled multiplies x by a factor, unless that is 1.
func scaled(x *value, factor float64) *value {
	if factor == 1 {
		return x
	}
	return op.Mul.Of(x, factor)
}

// axesFrom returns the axes of x from one to the last.
func axesFrom(x *value, first int) []int { return shape.Iota(x.Rank())[axisOf(x, first):] }

// within applies an op under the run's context. An operator that reads data runs op
// by op even in a program, and only this lets a long op stop.
func (c *call) within(o *graph.Op, args ...any) []*value { return o.Under(c.outer.Env, args...) }

// scratch returns n zero elements, or gives up if the memory limit has no room for them.
func scratch[T any](c *call, n int) []T { return must(device.Scratch[T](c.outer.Executor(), n)) }

// filler is the Go code of a [routine]. Its arrays are dense and on the host. It runs
// outside the kernel, so it returns its error.
type filler func(x device.Executor, out array.Array, in []array.Array) error

// eachElement calls visit for each of n elements in order, until it fails or the run is
// cancelled. It is for work, such as that on a string, that is far more than a simple step.
func eachElement(x device.Executor, n int, visit func(i int) error) (err error) {
	const steps = 256
	pace := device.NewPace(x.Context())
	for i := 0; i < n && err == nil; i++ {
		if err = visit(i); err == nil {
			err = pace.Step(steps)
		}
	}
	return err
}

// routine returns a tensor that Go code fills when the program runs.
func routine(t dtype.Type, dims []int, fill filler, in ...*value) *value {
	return checked(routineOp(t, dims, fill).Of(in))
}

// rowwise is [routine] for code that treats each row of x, or each element, by itself, and takes
// their number from its arrays. Under Vmap it is called once, with a further axis in front.
func rowwise(t dtype.Type, dims []int, fill filler, x *value) *value {
	o, rank := routineOp(t, dims, fill), checked(x).Rank()
	o.Stacks = true
	o.Infer = func(c *graph.Call) (graph.Type, error) {
		stack := c.In[0].Shape()[:c.In[0].Rank()-rank]
		return graph.Type{DType: t, Shape: slices.Concat(stack, dims)}, nil
	}
	return checked(o.Of([]*value{x}))
}

func routineOp(t dtype.Type, dims []int, fill filler) *graph.Op {
	check(shape.Check(dims))
	return &graph.Op{
		Name: "routine", Params: []graph.Param{graph.Tensors("operands")},
		Infer: func(*graph.Call) (graph.Type, error) { return graph.Type{DType: t, Shape: dims}, nil },
		Routine: func(_ *graph.Call, x device.Executor, out array.Array, in []array.Array) (err error) {
			defer rescue(&err)
			return fill(x, out, in)
		},
	}
}
