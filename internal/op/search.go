package op

import (
	"bytes"
	endian "encoding/binary"
	"math/bits"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/order"
	"github.com/weft/weft/internal/graph"
)

// The ops that find positions. Extreme and Bisect are the primitives behind
// ArgMax and SearchSorted. Every op whose result's size depends on which elements
// are nonzero gets it from FlatNonZero.
var ArgMax, ArgMin, NonZero, FlatNonZero, ArgWhere, SearchSorted, Extreme, Bisect graph.Op

func init() {
	defineArgExtreme(&ArgMax, "argmax", "greatest", true)
	defineArgExtreme(&ArgMin, "argmin", "least", false)
	define(&Extreme, definition{
		Name:   "extreme",
		Params: params(graph.Tensor("x"), graph.Int("axis"), graph.Bool("greatest")), Types: orderedTypes,
		Infer: positional(typeAlongAxis(func(c *call, n int) ([]int, error) {
			if n == 0 {
				return nil, errNoElement(c.In[0])
			}
			return nil, nil
		})),
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			l := device.LinesOf(in[0], c.Int("axis"))
			return order.Of(in[0].DType).Extremes(x, l, array.Elements[int64](out), in[0], c.Bool("greatest"))
		},
	})
	define(&FlatNonZero, definition{
		Name: "flatnonzero", Doc: "The row-major positions of the nonzero elements of x.",
		Params: params(graph.Tensor("x")), Types: anyNumber, Concrete: true, Compose: flatNonZero,
		Infer: func(*call) (graph.Type, error) {
			return graph.Type{DType: dtype.Int64, Shape: []int{shape.Unknown}}, nil
		},
	})
	define(&NonZero, definition{
		Name: "nonzero", Doc: "The coordinates of the nonzero elements of x: one vector for each axis.",
		Params: params(graph.Tensor("x")), Types: anyNumber, ComposeAll: nonZero,
	})
	define(&ArgWhere, definition{
		Name: "argwhere", Doc: "The coordinates of the nonzero elements of x: one row for each element.",
		Params: params(graph.Tensor("x")), Types: anyNumber,
		Compose: func(c *call) *value {
			if c.In[0].Rank() == 0 {
				return Narrow(ExpandDims.Of(FlatNonZero.Of(c.In[0]), 1), 1, 0, 0)
			}
			return Stack.Of(nonZero(c), 1)
		},
	})
	define(&SearchSorted, definition{
		Name: "searchsorted",
		Doc: "Where each element of x2 belongs in the vector x1, which is sorted, " +
			"or which the positions in sorter sort.",
		Params: params(graph.Tensor("x1"), graph.Tensor("x2"), graph.String("side").Or("left"),
			graph.Tensor("sorter").Or(nil)),
		Compose: searchSorted,
	})
	define(&Bisect, definition{
		Name:   "bisect",
		Params: params(graph.Tensor("sorted"), graph.Tensor("values"), graph.Bool("right")), Types: orderedTypes,
		Infer: positional(func(c *call) (graph.Type, error) { return c.In[1].Type(), nil }),
		Routine: func(c *call, x device.Executor, out array.Array, in []array.Array) error {
			return order.Of(in[0].DType).Search(x, array.Elements[int64](out), in[0], in[1], c.Bool("right"))
		},
	})
}

func errNoElement(x *value) error {
	return fault.New(fault.Shape, "there is no element to choose along an empty axis of %s", shape.Format(x.Shape()))
}

func defineArgExtreme(o *graph.Op, name, adjective string, greatest bool) {
	define(o, definition{
		Name: name, Fused: true,
		Doc:    "The position of the first " + adjective + " element, or of the first NaN, along an axis or among all.",
		Params: params(graph.Tensor("x"), graph.Int("axis").Or(nil), graph.Bool("keepdims").Or(false)),
		Compose: alongAxis(func(c *call, x *value, axis int) *value {
			at := within(c, &Extreme, ordered(x), axis, greatest)
			switch {
			case !c.Bool("keepdims"):
				return at
			case c.Has("axis"):
				return ExpandDims.Of(at, axis)
			default:
				return ExpandDims.Of(at, shape.Iota(c.In[0].Rank()))
			}
		}),
	})
}

func flatNonZero(c *call) *value {
	a, err := As(c.In[0], dtype.Bool).Dense()
	if err != nil {
		return graph.Carry(err)
	}
	// Threads count the parts of the mask, and then each part knows where its positions go.
	const part = 1 << 13
	x, mask := c.Executor(), a.Bytes()
	starts := make([]int, (len(mask)+part-1)/part+1)
	eachPart := func(cost int, visit func(i int, cells []byte)) error {
		return x.For(len(starts)-1, cost, func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				visit(i, mask[i*part:min((i+1)*part, len(mask))])
			}
			return nil
		})
	}
	err = eachPart(part/16, func(i int, cells []byte) { starts[i+1] = len(cells) - bytes.Count(cells, []byte{0}) })
	if err != nil {
		return graph.Carry(err)
	}
	for i, before := range starts[:len(starts)-1] {
		starts[i+1] += before
	}
	found, err := device.ScratchArray(x, dtype.Int64, []int{starts[len(starts)-1]})
	if err == nil {
		positions := array.Elements[int64](found)
		err = eachPart(part, func(i int, cells []byte) { listSet(positions[starts[i]:starts[i+1]], cells, i*part) })
	}
	if err != nil {
		return graph.Carry(err)
	}
	return beside(c.In[0], graph.FromArray(found))
}

// listSet fills found with the positions, counted from first, of the nonzero cells, which are as many.
func listSet(found []int64, cells []byte, first int) {
	var last [64]byte
	for at, next := 0, 0; next < len(found); at += len(last) {
		block := cells[at:]
		if len(block) < len(last) {
			copy(last[:], block)
			block = last[:]
		}
		// A branch on each cell could not be predicted.
		for set := bitsOf((*[64]byte)(block)); set != 0; set &= set - 1 {
			found[next], next = int64(first+at+bits.TrailingZeros64(set)), next+1
		}
	}
}

// bitsOf has a bit for each cell that is not zero.
func bitsOf(cells *[64]byte) (set uint64) {
	// The sum carries any bit of a cell to its top, and the product lines up the tops in its own top byte.
	const low, spread = 0x7f7f_7f7f_7f7f_7f7f, 0x0002_0408_1020_4081
	for at := 0; at < len(cells); at += 8 {
		word := endian.LittleEndian.Uint64(cells[at:])
		tops := ((word&low + low) | word) &^ low
		set = set>>8 | (tops*spread)&(0xff<<56)
	}
	return set
}

func nonZero(c *call) []*value {
	x := c.In[0]
	if x.Rank() == 0 {
		return failed(fault.New(fault.Shape, "a scalar has no coordinates"))
	}
	rest, coordinates := within(c, &FlatNonZero, x), make([]*value, x.Rank())
	for axis := x.Rank() - 1; axis > 0; axis-- {
		n := Count.Of(x, axis)
		outer := within(c, &TruncDiv, rest, n)
		coordinates[axis], rest = within(c, &Sub, rest, within(c, &Mul, outer, n)), outer
	}
	coordinates[0] = rest
	return coordinates
}

func searchSorted(c *call) *value {
	sorted, values, side := c.In[0], c.In[1], c.Text("side")
	t, err := comparedIn(sorted, values)
	switch {
	case err != nil:
		return graph.Carry(err)
	case side != "left" && side != "right":
		return graph.Failf(fault.Argument, `side must be "left" or "right", not %q`, side)
	case sorted.Rank() != 1:
		return graph.Failf(fault.Shape, "can search only a vector, not %s", shape.Format(sorted.Shape()))
	}
	if sorter := c.Tensor("sorter"); sorter != nil {
		if _, err := shape.Same(sorted.Shape(), sorter.Shape()); err != nil {
			return graph.Carry(err)
		}
		sorted = Take.Of(sorted, sorter, 0)
	}
	return within(c, &Bisect, ordered(As(sorted, t)), ordered(As(values, t)), side == "right")
}

// comparedIn returns the type in which the elements of a table are compared with values.
func comparedIn(table, values *value) (dtype.Type, error) {
	t, err := graph.Promote(table, values)
	if err == nil && !values.Fits(t) {
		t = dtype.Float64
	}
	return t, err
}
