package array

import (
	"reflect"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
)

// FromNested copies a Go scalar, or slices and arrays of them nested to any
// depth, into a dense array. Scalars of different types, which a []any can
// hold, are promoted. admit checks the size before the memory is taken.
func FromNested(value any, admit func(t dtype.Type, dims []int) error) (Array, error) {
	v := reflect.ValueOf(value)
	dims, err := measure(v)
	if err != nil {
		return Array{}, err
	}
	if err := admit(dtype.Bool, dims); err != nil {
		return Array{}, err // Shared rows can nest to more elements than a walk could visit.
	}
	var seen dtype.Set
	if err := walk(v, dims, func(t dtype.Type, _ reflect.Value) { seen |= 1 << t }); err != nil {
		return Array{}, err
	}
	t, err := dtype.Promote(seen.Types()...)
	if err != nil {
		return Array{}, err
	}
	if t == dtype.Invalid {
		t = dtype.Float64
	}
	if err := admit(t, dims); err != nil {
		return Array{}, err
	}
	a := Array{t, shape.Dense(dims), Alloc(t, shape.Size(dims))}
	next := 0
	err = walk(v, dims, func(from dtype.Type, run reflect.Value) { next += a.fill(next, from, run) })
	return a, err
}

func isList(v reflect.Value) bool { return v.Kind() == reflect.Slice || v.Kind() == reflect.Array }

func unwrap(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

// measure returns the sizes along the first element of each level.
func measure(v reflect.Value) ([]int, error) {
	var dims []int
	for isList(v) && len(dims) <= shape.MaxRank {
		dims = append(dims, v.Len())
		if v.Len() > 0 {
			v = unwrap(v.Index(0))
		} else {
			v = reflect.Zero(v.Type().Elem())
		}
	}
	return dims, shape.CheckLimits(dims)
}

// walk checks that v has the shape dims, and visits its scalars in order: one
// at a time, or as a list of one type.
func walk(v reflect.Value, dims []int, visit func(dtype.Type, reflect.Value)) error {
	switch {
	case !v.IsValid():
		return fault.New(fault.DType, "nil is not a tensor element")
	case !isList(v) && TypeOf(v.Type()) == dtype.Invalid:
		return fault.New(fault.DType, "a Go %s is not a tensor element", v.Type())
	case isList(v) != (len(dims) > 0):
		return fault.New(fault.Shape, "the nested lists are ragged: they mix lists and single values at one depth")
	case len(dims) == 0:
		visit(TypeOf(v.Type()), v)
		return nil
	case v.Len() != dims[0]:
		return fault.New(fault.Shape, "the nested lists are ragged: one has length %d and another %d", dims[0], v.Len())
	}
	element := v.Type().Elem()
	if t := TypeOf(element); t != dtype.Invalid && len(dims) == 1 {
		visit(t, v)
		return nil
	}
	if v.Len() == 0 && element.Kind() != reflect.Interface {
		return walk(reflect.Zero(element), dims[1:], visit) // An empty list still has a type.
	}
	for i := range v.Len() {
		if err := walk(unwrap(v.Index(i)), dims[1:], visit); err != nil {
			return err
		}
	}
	return nil
}

// fill stores a scalar or a list of them from an offset, and returns their number.
func (a Array) fill(offset int, from dtype.Type, v reflect.Value) int {
	switch {
	case a.Size() == 0:
		return 0
	case v.Kind() == reflect.Slice && from == a.DType && from != dtype.String &&
		int(v.Type().Elem().Size()) == from.Size():
		n := v.Len() * from.Size()
		copy(unsafe.Slice((*byte)(a.At(offset)), n), unsafe.Slice((*byte)(v.UnsafePointer()), n))
		return v.Len()
	case isList(v):
		for i := range v.Len() {
			a.fill(offset+i, from, v.Index(i))
		}
		return v.Len()
	case from.IsHalf():
		a.Set(offset, float64(dtype.HalfToFloat32(from, uint16(v.Uint()))))
	case from.IsFloat():
		a.Set(offset, v.Float())
	case from.IsComplex():
		a.Set(offset, v.Complex())
	case from.IsSigned():
		a.Set(offset, v.Int())
	case from.IsUnsigned():
		a.Set(offset, v.Uint())
	case from == dtype.Bool:
		a.Set(offset, v.Bool())
	default:
		a.Set(offset, v.String())
	}
	return 1
}

// CheckNested returns an error unless the Go type has a level of lists for each of a's
// axes, around a's element type. admit checks the memory of each level.
func (a Array) CheckNested(t reflect.Type, admit func(t dtype.Type, dims []int) error) error {
	level := t
	for axis, n := range a.Shape {
		if level.Kind() != reflect.Slice && (level.Kind() != reflect.Array || level.Len() != n) {
			return fault.New(fault.Shape, "a Go %s cannot have the shape %s", t, shape.Format(a.Shape))
		}
		if err := admit(dtype.Uint8, []int{shape.Size(a.Shape[:axis]), int(level.Size())}); err != nil {
			return err
		}
		level = level.Elem()
	}
	switch {
	case level.Kind() == reflect.Slice || level.Kind() == reflect.Array:
		return fault.New(fault.Shape, "a Go %s has more levels than %s has axes", t, shape.Format(a.Shape))
	case TypeOf(level) != a.DType || int(level.Size()) != a.DType.Size():
		return fault.New(fault.DType, "the elements are %s, not %s; cast the tensor first", a.DType, level)
	}
	return nil
}

// Nested returns a dense array as a value of a type that [Array.CheckNested] has accepted.
// The innermost slices share the array's memory, and appending to one does not reach the next.
func (a Array) Nested(t reflect.Type) reflect.Value { return a.level(t, 0).Index(0) }

// level returns, in one slice, all the values of type t that lie below so many axes.
func (a Array) level(t reflect.Type, axes int) reflect.Value {
	count := shape.Size(a.Shape[:axes])
	if axes == len(a.Shape) {
		return reflect.SliceAt(t, a.At(a.Offset), count)
	}
	n, items := a.Shape[axes], a.level(t.Elem(), axes+1)
	if t.Kind() == reflect.Array {
		return reflect.SliceAt(t, items.UnsafePointer(), count) // An array is its items, side by side.
	}
	lists := reflect.MakeSlice(reflect.SliceOf(t), count, count)
	for i := range count {
		lists.Index(i).Set(items.Slice3(i*n, (i+1)*n, (i+1)*n))
	}
	return lists
}
