package op

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Several returns an op whose results, of the given types, one Go routine computes. infer gives
// those types again once sizes are known. A primitive has one result, so the routine fills one
// block of bytes, from which each is then copied.
func Several(name string, types []graph.Type, infer func(in []*graph.Value) ([]graph.Type, error),
	run func(x device.Executor, out, in []array.Array) error, rule ResultRule,
) *graph.Op {
	operands := params(graph.Tensors("operands"))
	layOut := func(in []*value) ([]slot, int, error) {
		types, err := infer(in)
		if err != nil {
			return nil, 0, err
		}
		return slotsOf(types)
	}
	whole := &graph.Op{
		Name: name, Params: operands,
		Infer: func(c *call) (graph.Type, error) {
			_, bytes, err := layOut(c.In)
			return graph.Type{DType: dtype.Uint8, Shape: []int{bytes}}, err
		},
		Routine: func(c *call, x device.Executor, block array.Array, in []array.Array) error {
			slots, _, err := layOut(c.In)
			if err != nil {
				return err
			}
			out := make([]array.Array, len(slots))
			for i, s := range slots {
				out[i] = s.in(block)
			}
			return run(x, out, in)
		},
	}
	return &graph.Op{
		Name: name, Params: operands, Concrete: true, Declared: true, Results: types,
		ComposeAll: func(c *call) []*value {
			slots, _, err := layOut(c.In)
			if err != nil {
				return failed(err)
			}
			block, results := within(c, whole, c.In), make([]*value, len(slots))
			for i, s := range slots {
				results[i] = copySlot.Of(block, s)
			}
			return WithRules(name, results, c.In, rule)
		},
	}
}

// slot is a dense array at an offset in a block of bytes.
type slot struct {
	graph.Type
	offset int
}

// slotsOf places arrays of some types one after another, and returns the bytes that they take.
func slotsOf(types []graph.Type) (slots []slot, bytes int, err error) {
	const alignment = 16
	for _, t := range types {
		if t.DType == dtype.String {
			return nil, 0, fault.New(fault.Unsupported, "an op with several results cannot give strings")
		}
		if err := graph.Admit(t.DType, t.Shape); err != nil {
			return nil, 0, err
		}
		slots = append(slots, slot{t, bytes})
		bytes += (shape.Size(t.Shape)*t.DType.Size()/alignment + 1) * alignment
	}
	return slots, bytes, nil
}

func (s slot) in(block array.Array) array.Array {
	return array.WrapAs(s.DType, block.Bytes()[s.offset:], s.Shape)
}

var copySlot = graph.Op{
	Name: "slot", Params: params(graph.Tensor("block"), graph.Opaque("slot")),
	Infer: func(c *call) (graph.Type, error) { return c.Attr("slot").(slot).Type, nil },
	Routine: func(c *call, _ device.Executor, out array.Array, in []array.Array) error {
		copy(out.Bytes(), c.Attr("slot").(slot).in(in[0]).Bytes())
		return nil
	},
}
