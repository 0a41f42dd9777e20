package graph

import (
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
)

// IsZero reports whether v is a variable that nothing has been stored in.
func (v *Value) IsZero() bool {
	return v.flags == 0 && v.trace == nil && v.err == nil && v.items == nil
}

// Replace makes v stand for other host data, which is how a decoder fills a variable.
// It writes to no element, so v's views keep theirs. It refuses the values that the
// engine may hold too: errors, tracers and constants.
func (v *Value) Replace(a array.Array) error {
	switch {
	case v == nil:
		return fault.New(fault.Argument, "the tensor is nil")
	case v.err != nil:
		return v.err
	case v.trace != nil:
		return fault.New(fault.Trace, "a traced tensor cannot be replaced; unmarshal into a new Tensor")
	case v.flags&frozen != 0:
		return fault.New(fault.ReadOnly, "a constant of a graph cannot be replaced; unmarshal into a new Tensor")
	}
	*v = *FromArray(a)
	return nil
}

// owner is [Value.root], unless the root has been replaced since v was made of it.
func (v *Value) owner() *Value {
	if root := v.root(); root.arr.Ptr == v.arr.Ptr {
		return root
	}
	return v
}
