package op

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Require is the primitive with which a composite refuses an argument for its values. It gives
// its operand, or fails with a message if an element is false. Reading the data would do
// that too, but the composite would then run op by op between two plans.
var Require graph.Op

func init() {
	define(&Require, definition{
		Name: "require", Params: params(graph.Tensor("holds"), graph.String("message")),
		Types: dtype.Bools, Infer: graph.SameType,
		Routine: func(c *call, _ device.Executor, out array.Array, in []array.Array) error {
			if slices.Contains(in[0].Bytes(), 0) {
				return fault.New(fault.Argument, "%s", c.Text("message"))
			}
			copy(out.Bytes(), in[0].Bytes())
			return nil
		},
	})
}

// provided returns a copy of v whose computation fails with a message unless a condition holds everywhere.
func provided(v, holds *value, message string) *value {
	return Where.Of(Require.Of(All.Of(holds), message), v, v)
}

// ascending holds where an element of a vector is not below the one before it.
func ascending(v *value) *value { return LessEqual.Of(neighbours(v, 0)) }

// checkVector returns an error if an argument is not a vector, or is known to have too few elements.
func checkVector(name string, v *value, least int) error {
	switch {
	case v.Rank() != 1:
		return fault.New(fault.Shape, "%s must be a vector, not %s", name, shape.Format(v.Shape()))
	case v.Shape()[0] >= 0 && v.Shape()[0] < least:
		return fault.New(fault.Shape, "%s has %d elements, and needs at least %d", name, v.Shape()[0], least)
	default:
		return nil
	}
}

// checkShape returns an error if an argument is present and is known to differ from a shape.
func checkShape(name string, v *value, dims ...int) error {
	if v == nil {
		return nil
	}
	if _, err := shape.Same(v.Shape(), dims); err != nil {
		return fault.New(fault.Shape, "%s must have the shape %s, not %s",
			name, shape.Format(dims), shape.Format(v.Shape()))
	}
	return nil
}

// commonType returns the type that the operands of a call promote to, if the op is defined for it.
func commonType(c *call) (dtype.Type, error) {
	t, err := graph.Promote(c.In...)
	return t, cmp.Or(err, c.Op.Allow(t))
}

// inexactResult returns the float or complex type that the operands promote to.
func inexactResult(operands ...*value) (dtype.Type, error) {
	t, err := graph.Promote(operands...)
	return t.Partner(), err
}
