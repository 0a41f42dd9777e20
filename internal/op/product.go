package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// MatMul is the matrix product of the Array API. BatchProduct is the primitive
// behind it, for operands of one type and at least two axes. Its result may
// have a wider type, and int16 operands with an int32 result are the fast form
// for quantised models.
var MatMul, BatchProduct graph.Op

func init() {
	define(&MatMul, definition{
		Name: "matmul", Doc: "x1 @ x2: the matrix product over the last two axes, broadcasting the others.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2")), Types: dtype.Numeric, Compose: matMul,
	})
	define(&BatchProduct, definition{
		Name: "batch_product", Params: params(graph.Tensor("x1"), graph.Tensor("x2"), graph.DType("dtype")),
		Types: dtype.Numeric, Infer: productType, Tasks: productTasks, Grad: productGrad,
	})
}

func matMul(c *call) *value {
	a, b := c.In[0], c.In[1]
	t, err := graph.Promote(a, b)
	if err != nil {
		return graph.Carry(err)
	}
	if a.Rank() == 0 || b.Rank() == 0 {
		return graph.Failf(fault.Shape, "cannot multiply %s by %s: each needs an axis",
			shape.Format(a.Shape()), shape.Format(b.Shape()))
	}
	var added []int
	if a.Rank() == 1 {
		a, added = ExpandDims.Of(a, 0), append(added, -2)
	}
	if b.Rank() == 1 {
		b, added = ExpandDims.Of(b, 1), append(added, -1)
	}
	operands, result := t, t
	if t.IsNarrowFloat() {
		operands, result = dtype.Float32, dtype.Float32
	}
	y := As(BatchProduct.Of(As(As(a, t), operands), As(As(b, t), operands), result), t)
	if added == nil {
		return y
	}
	return Squeeze.Of(y, added)
}

func productType(c *call) (graph.Type, error) {
	a, b := c.In[0].Shape(), c.In[1].Shape()
	m, n := len(a)-2, len(b)-2
	if m < 0 || n < 0 || c.In[0].DType() != c.In[1].DType() {
		return graph.Type{}, fault.New(fault.Argument, "needs two matrices of one type")
	}
	if _, ok := shape.Unify(a[m+1], b[n]); !ok {
		return graph.Type{}, fault.New(fault.Shape,
			"cannot multiply %s by %s: the inner axis is %d in one and %d in the other",
			shape.Format(a), shape.Format(b), a[m+1], b[n])
	}
	batch, err := shape.Broadcast(a[:m], b[:n])
	if err != nil {
		err = fault.New(fault.Shape, "cannot multiply %s by %s: in the batch axes, %w",
			shape.Format(a), shape.Format(b), err)
	}
	return graph.Type{DType: c.DType("dtype"), Shape: append(batch, a[m], b[n+1])}, err
}

func productTasks(c *call, out array.Array, in []array.Array) []*device.Task {
	task := &device.Task{Kind: device.MatMul, Operands: []array.Array{out, in[0], in[1]}}
	stretchFactors(task)
	batch := out.Shape[:len(out.Shape)-2]
	from, to := in[0].DType, out.DType
	tiled := from == to && (to == dtype.Float32 || to == dtype.Float64) || from == dtype.Int16 && to == dtype.Int32
	// Packing the right operand pays only if each element of it is used again, in this
	// run or in later ones. Weights always go by tiles, which sum a row alike in any batch.
	rows := out.Size() / out.Shape[len(batch)+1]
	weights := c.In[1].Constant() && !c.In[1].Foreseen() && !c.In[0].Constant()
	usedOnce := rows == shape.Size(task.Operands[2].Compact().Shape[:len(batch)])
	thin := !weights && (rows == out.Size() || usedOnce)
	if !tiled || thin || in[0].Size() == 0 {
		task = device.ProductAsReduction(task)
	}
	return []*device.Task{task}
}

// stretchFactors gives both factors of a MatMul the batch axes of its output.
func stretchFactors(t *device.Task) {
	out := t.Operands[0].Shape
	for i, x := range t.Operands[1:3] {
		t.Operands[1+i] = x.View(x.BroadcastTo(slices.Concat(out[:len(out)-2], x.Shape[len(x.Shape)-2:])))
	}
}

func productGrad(c *call, _, g *value, i int) *value {
	a, b := c.In[0], c.In[1]
	if i == 0 {
		return MatMul.Of(g, MatrixTranspose.Of(b))
	}
	if b.Rank() == 2 {
		// One product over all the rows saves a matrix for each batch to sum.
		rows := shape.Size(a.Shape()[:a.Rank()-1])
		a, g = Reshape.Of(a, []int{rows, b.Shape()[0]}), Reshape.Of(g, []int{rows, b.Shape()[1]})
	}
	return MatMul.Of(MatrixTranspose.Of(a), g)
}
