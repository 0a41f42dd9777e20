package weft

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
)

// Type is what is known of a tensor without its data: its element type, its rank
// and its sizes, any of which may be open. The zero Type leaves all of them open.
type Type struct {
	dtype   dtype.Type
	ranked  bool
	dims    []int    // A negative size is unknown, or a symbol.
	symbols []string // The names of the symbols.
	err     error

	sequence, optional bool
}

// Types holds types by name.
type Types = map[string]Type

// Shaped returns a type of known rank. Each size is an int, or -1 if it is not
// known, or a name such as "batch" that stands for one size throughout a graph.
// Any other size is an error where the type is used.
func Shaped(d DType, sizes ...any) Type {
	t := Unranked(d)
	t.ranked, t.dims = true, make([]int, len(sizes))
	for axis, size := range sizes {
		if n, ok := size.(int64); ok && n <= math.MaxInt {
			size = int(max(n, math.MinInt))
		}
		if n, ok := size.(int); ok && n >= shape.Unknown {
			t.dims[axis] = n
		} else if name, ok := size.(string); ok && name != "" {
			t.dims[axis], t.symbols = shape.Symbol(len(t.symbols)), append(t.symbols, name)
		} else {
			return Type{err: fault.New(fault.Argument,
				"the size of axis %d must be a number from -1 up or a name, not %#v", axis, size)}
		}
	}
	if err := shape.CheckLimits(t.dims); err != nil {
		return Type{err: err}
	}
	return t
}

// Unranked returns a type whose shape is not known at all.
func Unranked(d DType) Type {
	if t := dtype.Type(d); t != dtype.Invalid && !t.Valid() {
		return Type{err: fault.New(fault.DType, "%d is not an element type", t)}
	}
	return Type{dtype: dtype.Type(d)}
}

// Type returns t's element type and shape, with the names of its symbolic sizes.
func (t *Tensor) Type() Type {
	if err := t.Err(); err != nil {
		return Type{err: err}
	}
	if _, sequence := t.Sequence(); sequence {
		return Type{sequence: true}
	}
	return publicType(t.value().Type(), t.value().Symbols())
}

func publicType(t graph.Type, symbols []string) Type {
	return Type{dtype: t.DType, ranked: !t.Unranked, dims: t.Shape, symbols: symbols}
}

// engine returns the type with each name replaced by the size that symbol gives it.
func (t Type) engine(symbol func(name string) int) graph.Type {
	if t.sequence || t.optional {
		return graph.Unknown // The engine has types only for tensors.
	}
	dims := t.Shape()
	for axis, size := range t.Sizes() {
		if name, ok := size.(string); ok {
			dims[axis] = symbol(name)
		}
	}
	return graph.Type{DType: t.dtype, Shape: dims, Unranked: !t.ranked}
}

// DType returns the type of the elements, or the zero DType if it is not known.
func (t Type) DType() DType { return DType(t.dtype) }

// Shape returns the size of each axis, with -1 for one that is symbolic or not
// known. It returns nil if the rank is not known.
func (t Type) Shape() []int {
	if !t.ranked {
		return nil
	}
	dims := make([]int, len(t.dims))
	for axis, n := range t.dims {
		dims[axis] = max(n, shape.Unknown)
	}
	return dims
}

// Sizes is [Type.Shape] with the names of symbolic sizes, as [Shaped] takes them.
func (t Type) Sizes() []any {
	if !t.ranked {
		return nil
	}
	sizes := slices.Grow([]any{}, len(t.dims))
	for _, n := range t.dims {
		if i, ok := shape.SymbolIndex(n); ok && i < len(t.symbols) {
			sizes = append(sizes, t.symbols[i])
		} else {
			sizes = append(sizes, max(n, shape.Unknown))
		}
	}
	return sizes
}

// IsSequence reports whether the type is that of a [Sequence]. The other methods then describe
// each tensor in it.
func (t Type) IsSequence() bool { return t.sequence }

// IsOptional reports whether the type is that of a model's input that may be nil or left
// out, or of an output that may be missing from the results.
func (t Type) IsOptional() bool { return t.optional }

// String prints the type as in "float32[batch ? 3]", or "float32[...]" without a rank.
func (t Type) String() string {
	if t.err != nil {
		return "error: " + t.err.Error()
	}
	var names graph.Graph
	names.Symbols = t.symbols
	container := graph.Container{Sequence: t.sequence, Optional: t.optional}
	return container.Format(names.Format(graph.Type{DType: t.dtype, Shape: t.dims, Unranked: !t.ranked}))
}
