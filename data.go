package weft

import (
	"reflect"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// From copies a Go scalar, or slices and arrays of scalars nested to any depth.
// An int becomes an [Int64]. Ragged slices are an error. A *Tensor is returned
// as it is.
func From(v any) *Tensor {
	if t, ok := v.(*Tensor); ok {
		return tensor(t.value())
	}
	return tensor(graph.From(v))
}

// FromSlice copies data, in row-major order, into a tensor of the given shape.
// One size may be -1, and no sizes mean a vector.
func FromSlice[T Element | complex64 | complex128](data []T, dims ...int) *Tensor {
	return wrap("from_slice", slices.Clone(data), dims)
}

// Wrap is [FromSlice] without the copy: the tensor and data share their memory.
func Wrap[T Element | complex64 | complex128](data []T, dims ...int) *Tensor {
	return wrap("wrap", data, dims)
}

func wrap[T Element | complex64 | complex128](op string, data []T, dims []int) *Tensor {
	if len(dims) == 0 {
		dims = []int{len(data)}
	}
	dims, err := shape.Reshape([]int{len(data)}, dims)
	if err != nil {
		return failed(op, err)
	}
	return tensor(graph.FromArray(array.Wrap(data, dims)))
}

// Zeros returns a new tensor of zeros, or of false or empty strings.
func Zeros(d DType, dims ...int) *Tensor {
	if err := graph.Admit(dtype.Type(d), dims); err != nil {
		return failed("zeros", err)
	}
	return tensor(graph.FromArray(array.Zeros(dtype.Type(d), slices.Clone(dims))))
}

// ToSlice copies t's elements, in row-major order. T must be their type.
func ToSlice[T Element | complex64 | complex128](t *Tensor) ([]T, error) {
	a, err := read[T]("to_slice", t)
	if err != nil {
		return nil, err
	}
	if a, err = device.Clone(graph.OrDefault(nil), a); err != nil {
		return nil, graph.Blame("to_slice", err)
	}
	return array.Elements[T](a), nil
}

// ToNested is the inverse of [From]: it copies t's elements into an S, such as
// [][]float32 or [][3]float64, which has a level of slices or arrays for each axis.
// The innermost type must be that of the elements.
func ToNested[S any](t *Tensor) (nested S, err error) {
	if err := t.value().Err(); err != nil {
		return nested, err
	}
	a, err := t.value().Array()
	if err == nil {
		err = a.CheckNested(reflect.TypeFor[S](), graph.Admit)
	}
	if err == nil {
		a, err = device.Clone(graph.OrDefault(nil), a)
	}
	if err != nil {
		return nested, graph.Blame("to_nested", err)
	}
	return a.Nested(reflect.TypeFor[S]()).Interface().(S), nil
}

// View returns t's own memory, so that a write to either shows in both. It fails
// unless the elements are of type T, on the host, and adjacent in row-major
// order, as the results of all ops but views are.
func View[T Element | complex64 | complex128](t *Tensor) ([]T, error) {
	a, err := read[T]("view", t)
	if err == nil {
		if err = t.value().Shareable(); err != nil {
			return nil, graph.Blame("view", err)
		}
		return array.Elements[T](a), nil
	}
	return nil, err
}

// Item returns the element of a tensor that has just one. T must be its type.
func Item[T Element | complex64 | complex128](t *Tensor) (item T, err error) {
	a, err := read[T]("item", t)
	if err != nil {
		return item, err
	}
	if a.Size() != 1 {
		return item, graph.Blame("item",
			fault.New(fault.Shape, "%s has %d elements, not one", shape.Format(a.Shape), a.Size()))
	}
	return *(*T)(a.At(a.Offset)), nil
}

// ItemAt returns the element at the indices, of which there is one for each axis. They
// count from the end if they are negative. T must be the element's type. On the host it
// allocates nothing, and from a GPU it copies only that element.
func ItemAt[T Element | complex64 | complex128](t *Tensor, indices ...int) (item T, err error) {
	if a, _ := t.value().Data(); a.Remote != nil {
		if _, err := a.OffsetAt(indices); err != nil {
			return item, graph.Blame("item_at", err)
		}
		at := make([]Index, len(indices))
		for axis, i := range indices {
			at[axis] = At(i)
		}
		t, indices = t.Slice(at...), nil
	}
	a, err := read[T]("item_at", t)
	if err != nil {
		return item, err
	}
	offset, err := a.OffsetAt(indices)
	if err != nil {
		return item, graph.Blame("item_at", err)
	}
	return *(*T)(a.At(offset)), nil
}

// read returns t's elements on the host, if they are of type T.
func read[T Element | complex64 | complex128](op string, t *Tensor) (array.Array, error) {
	if err := t.value().Err(); err != nil {
		return array.Array{}, err
	}
	a, err := t.value().Array()
	if want := array.TypeOf(reflect.TypeFor[T]()); err == nil && a.DType != want {
		err = fault.New(fault.DType, "the elements are %s, not %s; cast the tensor first", a.DType, want)
	}
	if err != nil {
		return a, graph.Blame(op, err)
	}
	return a, nil
}
