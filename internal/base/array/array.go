// Package array is typed, strided memory: the data behind a tensor.
package array

import (
	"reflect"
	"strings"
	"unsafe"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
)

// Storage is a buffer: host memory at Ptr, or whatever a device keeps in Remote.
type Storage struct {
	Ptr    unsafe.Pointer
	Remote any
}

// Array is a view of a buffer.
type Array struct {
	DType dtype.Type
	shape.Layout
	Storage
}

// Alloc returns host memory for n elements. Numbers are not cleared.
func Alloc(t dtype.Type, n int) Storage {
	if t == dtype.String {
		return Storage{Ptr: unsafe.Pointer(unsafe.SliceData(make([]string, max(n, 1))))}
	}
	words := n*t.Size()/8 + max(t.Size()/8, 1) // A pointer to an element is valid even at the end.
	if words < 256 {
		return Storage{Ptr: unsafe.Pointer(unsafe.SliceData(make([]uint64, words)))}
	}
	const line = 64
	p := uncleared(n*t.Size() + line)
	useHugePages(p, n*t.Size())
	return Storage{Ptr: unsafe.Add(p, -uintptr(p)%line)}
}

// Buffer returns an empty slice with room for n bytes, in memory as [Alloc] gives it.
func Buffer(n int) []byte { return unsafe.Slice((*byte)(Alloc(dtype.Uint8, n).Ptr), n)[:0] }

// uncleared returns memory that the runtime has not cleared, which would cost as
// much as a simple op. A Builder is the one exported way to it.
func uncleared(bytes int) unsafe.Pointer {
	var b strings.Builder
	b.Grow(bytes)
	b.WriteByte(0)
	return unsafe.Pointer(unsafe.StringData(b.String()))
}

// Zeros returns a dense, cleared host array. The caller has checked its size.
func Zeros(t dtype.Type, dims []int) Array {
	a := Array{t, shape.Dense(dims), Alloc(t, shape.Size(dims))}
	if t != dtype.String {
		clear(a.Bytes())
	}
	return a
}

// Wrap returns a dense array that shares data, whose length fits dims.
func Wrap[T any](data []T, dims []int) Array {
	return WrapAs(TypeOf(reflect.TypeFor[T]()), data, dims)
}

// WrapAs is [Wrap] for data that holds the bits of type t, such as raw bytes.
func WrapAs[T any](t dtype.Type, data []T, dims []int) Array {
	if len(data) == 0 {
		return Zeros(t, dims)
	}
	return Array{t, shape.Dense(dims), Storage{Ptr: unsafe.Pointer(&data[0])}}
}

// Elements returns the elements of a dense host array, without copying. T has
// the size of the array's type.
func Elements[T any](a Array) []T { return unsafe.Slice((*T)(a.At(a.Offset)), a.Size()) }

// Bytes returns the memory of a dense numeric host array, without copying.
func (a Array) Bytes() []byte { return unsafe.Slice((*byte)(a.At(a.Offset)), a.Size()*a.DType.Size()) }

// At returns the address of the element at an offset of a host buffer.
func (a Array) At(offset int) unsafe.Pointer { return unsafe.Add(a.Ptr, offset*a.DType.Size()) }

// View returns the same buffer under another layout.
func (a Array) View(l shape.Layout) Array { return Array{a.DType, l, a.Storage} }

var kinds = [reflect.UnsafePointer + 1]dtype.Type{
	reflect.Bool: dtype.Bool, reflect.String: dtype.String,
	reflect.Int: dtype.Int64, reflect.Uint: dtype.Uint64,
	reflect.Int8: dtype.Int8, reflect.Int16: dtype.Int16, reflect.Int32: dtype.Int32, reflect.Int64: dtype.Int64,
	reflect.Uint8: dtype.Uint8, reflect.Uint16: dtype.Uint16,
	reflect.Uint32: dtype.Uint32, reflect.Uint64: dtype.Uint64,
	reflect.Float32: dtype.Float32, reflect.Float64: dtype.Float64,
	reflect.Complex64: dtype.Complex64, reflect.Complex128: dtype.Complex128,
}

// TypeOf returns the element type for a Go type, or Invalid if there is none.
func TypeOf(t reflect.Type) dtype.Type {
	switch {
	case t.Kind() != reflect.Uint16:
	case t == reflect.TypeFor[float16.Float16]():
		return dtype.Float16
	case t.Name() == "BF16" && t.PkgPath() == rootPackage:
		return dtype.BFloat16
	}
	return kinds[t.Kind()]
}

// rootPackage declares the Go type of bfloat16 elements, since that type is public.
var rootPackage, _, _ = strings.Cut(reflect.TypeFor[Array]().PkgPath(), "/internal/")
