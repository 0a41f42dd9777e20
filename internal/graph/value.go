package graph

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/device/cpu"
)

// Type is what is known of a value without its data. While recording, the
// element type may be Invalid, sizes may be negative, and the rank may be open.
type Type struct {
	DType    dtype.Type
	Shape    []int
	Unranked bool
}

// Unknown is the type of a value about which nothing is known.
var Unknown = Type{Unranked: true}

// Known reports whether nothing about the type is left open.
func (t Type) Known() bool { return t.DType != dtype.Invalid && !t.Unranked && shape.Known(t.Shape) }

func (t Type) String() string { return new(Graph).Format(t) }

// Value is a tensor: data, a tracer that stands for data, or an error. Apart
// from its elements it does not change once it has been handed out, unless by [Value.Replace].
type Value struct {
	arr    array.Array // The type and the shape; the rest only with data.
	flags  flags
	err    error
	device device.Device // Nil for host data that has not been placed.
	trace  *Trace
	node   *Node     // What made the value, if it is traced and is not an input.
	items  *[]*Value // The members of a sequence.
	base   *Value    // The value that this one is a view of, or nil.
	room   *Room     // Spare capacity beside the elements, or nil.
}

type flags uint8

const (
	hasData    flags = 1 << iota
	bare             // A Go or Python number, which does not widen a tensor.
	unranked         // The shape is not known at all.
	readOnly         // Writing would not have the effect that the writer expects.
	frozen           // Nobody writes to the data, so a trace need not copy it.
	foreseen         // A tracer of a plan that follows from constants and sizes alone.
	incidental       // A static value that was made for some sizes of a plan's inputs.
)

// FromArray returns a value that shares host data.
func FromArray(a array.Array) *Value { return &Value{arr: a, flags: hasData} }

// OnDevice returns a value that shares data of the device d, which may be nil.
func OnDevice(a array.Array, d device.Device) *Value {
	return &Value{arr: a, flags: hasData, device: d}
}

// Frozen returns a value that shares host data which nobody will write to.
func Frozen(a array.Array) *Value { return &Value{arr: a, flags: hasData | readOnly | frozen} }

// From copies a Go scalar or nested slices.
func From(v any) *Value {
	a, err := array.FromNested(v, Admit)
	if err != nil {
		return Failed("from", err)
	}
	return FromArray(a)
}

// Admit returns an error unless the host has room for an array of this type and shape.
func Admit(t dtype.Type, dims []int) error {
	if !t.Valid() {
		return fault.New(fault.DType, "%d is not an element type", t)
	}
	if err := shape.Check(dims); err != nil {
		return err
	}
	host, n := cpu.Default(), shape.Size(dims)
	if err := host.Admit(t, n); err != nil {
		return err
	}
	return host.Afford(n * t.Size())
}

// Operand converts what an op accepts as a tensor: a *Value, or anything that
// [From] takes, of which a single number is bare.
func Operand(v any) *Value {
	switch x := v.(type) {
	case *Value:
		if x == nil || x.IsZero() {
			return Failed("", fault.New(fault.Argument, "the tensor is nil"))
		}
		return x
	case int:
		return number(dtype.Int64, int64(x), bare|frozen)
	case float64:
		return number(dtype.Float64, x, bare|frozen)
	}
	t := From(v)
	if t.err == nil && t.Rank() == 0 {
		t.flags |= bare | frozen
	}
	return t
}

// number returns a scalar of a real type, with its element in the same allocation.
func number(t dtype.Type, x any, f flags) *Value {
	v := new(struct {
		element uint64
		Value
	})
	v.arr.DType, v.arr.Ptr, v.flags = t, unsafe.Pointer(&v.element), hasData|f
	v.arr.Set(0, x)
	return &v.Value
}

// Sequence returns a value that is a list of tensors. Only composite ops, which
// look into it with [Value.Items], can take one.
func Sequence(items []*Value) *Value {
	if err := FirstError(items); err != nil {
		return &Value{err: err}
	}
	return &Value{items: &items}
}

// Items returns the members of a sequence, and whether v is one.
func (v *Value) Items() ([]*Value, bool) {
	if v.items == nil {
		return nil, false
	}
	return *v.items, true
}

// Err returns the error that v carries.
func (v *Value) Err() error { return v.err }

// Type returns what is known of v without its data.
func (v *Value) Type() Type { return Type{v.arr.DType, v.arr.Shape, v.flags&unranked != 0} }

// DType returns the element type.
func (v *Value) DType() dtype.Type { return v.arr.DType }

// Shape returns the sizes, which the caller must not change.
func (v *Value) Shape() []int { return v.arr.Shape }

// Rank returns the number of axes.
func (v *Value) Rank() int { return len(v.arr.Shape) }

// IsComplex reports whether the elements are complex numbers.
func (v *Value) IsComplex() bool { return v.arr.DType.IsComplex() }

// Bare reports whether v is a Go or Python number rather than a tensor.
func (v *Value) Bare() bool { return v.flags&bare != 0 }

// Device returns the device that v was placed on, or nil.
func (v *Value) Device() device.Device { return v.device }

// Node returns the application that made a traced value, or nil.
func (v *Value) Node() *Node { return v.node }

// Traced reports whether v carries a trace.
func (v *Value) Traced() bool { return v.trace != nil }

// root returns the value that v is a view of, or else v.
func (v *Value) root() *Value { return cmp.Or(v.base, v) }

// Bytes returns the memory that v's elements take when they are dense.
func (v *Value) Bytes() int { return v.arr.Size() * v.arr.DType.Size() }

// Data returns v's array where it lies, if v has one.
func (v *Value) Data() (array.Array, bool) { return v.arr, v.flags&hasData != 0 }

// ErrNeedsData is the error for reading a tracer. When a composite op fails with
// it during planning, the compiler runs that op between two plans instead.
var ErrNeedsData = fault.New(fault.Trace, "the tensor is being traced and has no data yet")

// Array returns v's data on the host. It shares the data if it is there already.
func (v *Value) Array() (array.Array, error) {
	switch {
	case v.err != nil:
		return array.Array{}, v.err
	case v.items != nil:
		return array.Array{}, errSequence
	case v.trace.escaped():
		return array.Array{}, errEscaped
	case v.Static() || v.Foreseen():
		return v.Evaluate().Array()
	case v.flags&hasData == 0:
		return array.Array{}, ErrNeedsData
	}
	return download(v.arr, v.device)
}

// Dense is [Value.Array] with the elements adjacent and in row-major order.
func (v *Value) Dense() (array.Array, error) {
	a, err := v.Array()
	if err != nil {
		return a, err
	}
	return device.Dense(hostOf(v.device), a)
}

// Ints returns the elements of an integer or bool value, clamped to the range of int.
func (v *Value) Ints() ([]int, error) {
	a, err := v.Dense()
	if err != nil {
		return nil, err
	}
	if !a.DType.IsInteger() && a.DType != dtype.Bool && a.Size() > 0 {
		return nil, fault.New(fault.DType, "integers are needed, not %s", a.DType)
	}
	ints, err := scratchFor[int](v)
	for i := range ints {
		n := a.Int(a.Offset + i)
		if n < 0 && a.DType == dtype.Uint64 {
			n = math.MaxInt64
		}
		ints[i] = int(min(max(n, -math.MaxInt), math.MaxInt))
	}
	return ints, err
}

// Floats returns the elements of a numeric value.
func (v *Value) Floats() ([]float64, error) {
	a, err := v.Dense()
	if err != nil {
		return nil, err
	}
	if a.DType == dtype.String {
		return nil, fault.New(fault.DType, "numbers are needed, not strings")
	}
	if a.DType.IsComplex() {
		return nil, errComplex
	}
	floats, err := scratchFor[float64](v)
	for i := range floats {
		floats[i] = a.Float(a.Offset + i)
	}
	return floats, err
}

// Fits reports whether v, if it is a bare integer, is a value of type t.
func (v *Value) Fits(t dtype.Type) bool {
	if !v.Bare() || !v.DType().IsInteger() || !t.IsInteger() {
		return true
	}
	least, greatest := t.Range()
	n := v.arr.Int(v.arr.Offset)
	if n < 0 && v.DType().IsSigned() {
		return n >= least
	}
	return uint64(n) <= greatest
}

// Overflows reports whether v is a bare number that is beyond the range of a float8.
func (v *Value) Overflows(t dtype.Type) bool {
	if !v.Bare() || !dtype.Numeric.Has(v.DType()) {
		return false
	}
	narrowed := array.Scalar(t, v.arr.Get(v.arr.Offset)).Float(0)
	return math.IsNaN(narrowed) || math.IsInf(narrowed, 0)
}

// As turns a bare number into a tensor of type t where that needs no cast, and
// otherwise into one of its own type. It leaves other values alone.
func (v *Value) As(t dtype.Type) *Value {
	from := v.DType()
	switch {
	case !v.Bare():
		return v
	case !v.Fits(t):
		return Failed("", fault.New(fault.DType, "the number %v does not fit %s", v.arr.Get(v.arr.Offset), t))
	case from != dtype.String && t.IsComplex():
		return FromArray(array.Scalar(t, v.arr.Get(v.arr.Offset)))
	case from == t || from == dtype.String || t == dtype.String || from.IsComplex() || from.IsFloat() && !t.IsFloat():
		return &Value{arr: v.arr, flags: hasData}
	default:
		return number(t, v.arr.Get(v.arr.Offset), 0)
	}
}

// Promote returns the common type of operands, of which bare numbers widen only
// a tensor of a lesser kind.
func Promote(values ...*Value) (dtype.Type, error) {
	tensors, numbers := make([]dtype.Type, 0, 4), make([]dtype.Type, 0, 4)
	for _, v := range values {
		if v.Bare() {
			numbers = append(numbers, v.DType())
		} else {
			tensors = append(tensors, v.DType())
		}
	}
	if len(tensors) == 0 {
		return dtype.Promote(numbers...)
	}
	t, err := dtype.Promote(tensors...)
	// An integer comes last, or a bool would reach float64 by way of int64.
	for _, integers := range [...]bool{false, true} {
		for _, number := range numbers {
			if err == nil && number.IsInteger() == integers {
				t, err = t.WithBare(number)
			}
		}
	}
	return t, err
}
