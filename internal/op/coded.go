package op

import (
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Unpack returns, as type t and in a shape, the numbers that share the given bytes. Those
// are int8 if the numbers are signed, and there are just enough of them.
//
// The result is a view by [Unpacked], from which the compiler learns where the bytes are.
// Products and look-ups then read those, and the result is never computed.
func Unpack(bytes *graph.Value, p device.Packing, t dtype.Type, dims []int) *graph.Value {
	per, size, rows := p.PerByte(), shape.Size(dims), []int{shape.Size(bytes.Shape()), 1}
	if last := len(dims) - 1; last >= 0 && dims[last]%per == 0 {
		rows = append(slices.Clone(dims[:last]), dims[last]/per, 1) // A look-up then finds the bytes of a row.
	}
	// Each number goes to the top of a byte, and comes down with its sign or without.
	ups := make([]uint8, per)
	for i := range ups {
		ups[i] = uint8(i * p.Bits)
	}
	if !p.HighFirst {
		slices.Reverse(ups)
	}
	shifts := graph.Frozen(array.WrapAs(bytes.DType(), ups, []int{per}))
	y := ShiftRight.Of(ShiftLeft.Of(Reshape.Of(bytes, rows), shifts), 8-p.Bits)
	if size%per != 0 {
		y = Narrow(Reshape.Of(y, -1), 0, 0, size)
	}
	if p.Levels != nil {
		y = Take.Of(graph.Frozen(array.Wrap(p.Levels[:], []int{len(p.Levels)})), y, 0)
	}
	y = As(Reshape.Of(y, dims), t)
	if !y.Staged() || graph.Recorded([]*value{y}) {
		return y
	}
	return Unpacked.Of(y, bytes, p)
}

// Unpacked is the identity on a result of [Unpack], and keeps its bytes and their packing.
var Unpacked = graph.Op{
	Name: "unpacked", Params: params(graph.Tensor("x"), graph.Tensor("bytes"), graph.Opaque("packing")),
	Infer: graph.SameType, View: graph.SameView, Grad: toFirst,
}

// The compiler makes the ops below, after any gradients have been taken.

// Strided is the view of x by a layout whose offsets count x's elements in row-major order.
var Strided = graph.Op{
	Name: "strided", Params: params(graph.Tensor("x"), graph.Opaque("layout")),
	Infer: func(c *call) (graph.Type, error) { return shaped(c.In[0], c.Attr("layout").(shape.Layout).Shape, nil) },
	View: func(c *call, l shape.Layout, _ []int) (shape.Layout, bool) {
		return c.Attr("layout").(shape.Layout).Compose(l)
	},
}

// CodedProduct is a matrix product or a convolution on a host, whose operands are those of
// a [device.Task] with a coding. Its argument is a [Coded].
var CodedProduct = graph.Op{
	Name: "coded_product", Params: params(graph.Tensors("operands"), graph.Opaque("how")),
	Infer: func(c *call) (graph.Type, error) { return c.Attr("how").(Coded).Result, nil },
	Tasks: func(c *call, out array.Array, in []array.Array) []*device.Task {
		how := c.Attr("how").(Coded)
		t := &device.Task{Kind: device.Conv, Coding: &how.Coding, Operands: append([]array.Array{out}, in...)}
		if how.Bits > 0 {
			t.Operands[2].Layout = how.Codes
		}
		if how.Window.Groups > 0 {
			t.Window = &how.Window
		} else {
			t.Kind = device.MatMul
			stretchFactors(t)
		}
		return []*device.Task{t}
	},
}

// Coded describes a [CodedProduct].
type Coded struct {
	device.Coding
	Codes  shape.Layout  // Where the codes are in the second operand, if they share its bytes. That is then dense.
	Window device.Window // Zero for a matrix product.
	Result graph.Type
}
