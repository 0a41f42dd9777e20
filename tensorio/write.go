package tensorio

import (
	"io"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Save writes values to a file, in the format that its extension names. The
// file is written whole or not at all.
func Save(path string, values weft.Values, opts ...WriteOption) error {
	f, err := FormatOf(path)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return inFile(path, Write(w, f, values, opts...)) })
}

// Write writes values to w. [NPY] and [TensorProto] hold one tensor, and NPY
// drops its name. [CSV] and [TSV] hold tensors of rank 2 or less side by side,
// under a header if they have names. [NPZ] and [Safetensors] call an [Unnamed]
// tensor "arr_0", as NumPy does. A sequence named "y" is written as tensors
// named "y.0", "y.1" and so on.
func Write(w io.Writer, f Format, values weft.Values, opts ...WriteOption) error {
	c, err := f.codec()
	switch {
	case err != nil:
		return err
	case c.write == nil:
		return fault.New(fault.Unsupported, "%s files can be read but not written", f)
	case w == nil:
		return fault.New(fault.Argument, "the writer is nil")
	}
	var how writing
	for _, opt := range opts {
		if opt != nil {
			opt.configure(&how)
		}
	}
	var tensors []format.Tensor
	for _, name := range ordered(values, how.order) {
		items, isSequence := values[name].Sequence()
		if !isSequence {
			items = []*weft.Tensor{values[name]}
		}
		for i, item := range items {
			own := name
			if isSequence {
				own = format.ItemName(name, i)
			}
			if isSequence && values[own] != nil {
				return fault.New(fault.Argument, "%q names both a tensor and an item of the sequence %q", own, name)
			}
			a, err := graph.Operand(bridge.Value(item)).Dense()
			if err != nil {
				return format.In(own, err)
			}
			tensors = append(tensors, format.Tensor{Name: own, Array: a})
		}
	}
	return c.write(w, tensors)
}

// ordered lists the names of values: those in first, and then the others sorted.
func ordered(values weft.Values, first []string) []string {
	var names []string
	left := maps.Clone(values)
	for _, name := range first {
		if _, ok := left[name]; ok {
			names = append(names, name)
			delete(left, name)
		}
	}
	return append(names, slices.Sorted(maps.Keys(left))...)
}
