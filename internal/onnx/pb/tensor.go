package pb

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

var bigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// FromArray returns the tensor that holds a dense host array. It shares the data.
func FromArray(name string, a array.Array) *Tensor {
	t := &Tensor{Name: name, Type: DataTypeOf(a.DType)}
	for _, n := range a.Shape {
		t.Dims = append(t.Dims, int64(n))
	}
	return t.With(a)
}

// With returns a tensor with t's name, type and shape that shares what [Tensor.Stored] would give.
func (t *Tensor) With(a array.Array) *Tensor {
	t = &Tensor{Name: t.Name, Type: t.Type, Dims: t.Dims}
	switch {
	case a.DType == dtype.String:
		t.Strings = array.Elements[string](a)
	case bigEndian:
		t.Raw = slices.Clone(a.Bytes())
		swapBytes(t.Raw, a.DType.Real().Size())
	default:
		t.Raw = a.Bytes()
	}
	return t
}

// Array returns the tensor's elements, which it shares where it can. Those that share
// bytes get a byte each.
func (t *Tensor) Array() (array.Array, error) {
	stored, err := t.Stored()
	p := t.Type.Packing()
	if err != nil || p.Bits == 0 {
		return stored, err
	}
	typ, dims, _ := t.Header()
	return op.Unpack(graph.FromArray(stored), p, typ, dims).Dense()
}

// Standalone is [Tensor.Array] for a tensor that is not part of a model, and so may be complex.
func (t *Tensor) Standalone() (array.Array, error) {
	typ, _ := dtype.Parse(t.Type.String())
	if !typ.IsComplex() {
		return t.Array()
	}
	dims, err := sizes(t.Dims)
	if err != nil {
		return array.Array{}, err
	}
	parts := *t
	parts.Type, parts.Dims = DataTypeOf(typ.Real()), []int64{int64(shape.Size(dims)), 2}
	a, err := parts.Array()
	if err != nil {
		return a, fmt.Errorf("the parts of %s%v: %w", typ, dims, err)
	}
	return array.Array{DType: typ, Layout: shape.Dense(dims), Storage: a.Storage}, nil
}

// Stored returns the tensor's data as the file has it: elements that share bytes are a vector
// of those bytes. Whoever reads external data puts it in Block and clears Location first.
func (t *Tensor) Stored() (array.Array, error) {
	typ, dims, err := t.StoredHeader()
	switch {
	case err != nil:
		return array.Array{}, err
	case t.Held != nil:
		return t.Held()
	case t.Segment != nil:
		return array.Array{}, fault.New(fault.Unsupported, "a tensor in segments is not supported")
	case t.Location == ExternalLocation:
		return array.Array{}, fault.New(fault.Unsupported, "the tensor's data is in another file")
	case t.Block != nil && typ != dtype.String:
		return fromRaw(typ, dims, t.Block.OnHeap())
	case len(t.Raw) > 0 && typ != dtype.String:
		return fromRaw(typ, dims, t.Raw)
	}
	switch typ {
	case dtype.String:
		return fromList(typ, dims, t.Strings)
	case dtype.Float32:
		return fromList(typ, dims, t.Floats)
	case dtype.Float64:
		return fromList(typ, dims, t.Doubles)
	case dtype.Int64:
		return fromList(typ, dims, t.Int64s)
	case dtype.Uint32, dtype.Uint64:
		return fromWide(typ, dims, t.Uint64s)
	default:
		return fromWide(typ, dims, t.Int32s)
	}
}

// Weight returns what [Tensor.Stored] would, as a weight if it is large. The tensor lets go of
// that, so that it can be kept in whatever form a device needs.
func (t *Tensor) Weight() (*graph.Value, error) {
	typ, dims, err := t.StoredHeader()
	if err != nil {
		return nil, err
	}
	var v *graph.Value
	size, asItLies := shape.Size(dims)*typ.Size(), t.Segment == nil && dtype.Numbers.Has(typ) && !bigEndian
	if t.Block != nil && len(t.Block.Bytes()) == size && size >= array.LeastOutside && asItLies {
		v = graph.HoldBlock(graph.Type{DType: typ, Shape: dims}, t.Block)
	} else {
		a, err := t.Stored()
		if err != nil {
			return nil, err
		}
		*t, v = *t.With(a), graph.Hold(graph.Frozen(a)) // This drops any wider form that the file had.
	}
	if v.Static() {
		*t = Tensor{Name: t.Name, Type: t.Type, Dims: t.Dims, Held: v.Array}
	}
	return v, nil
}

// Header returns the tensor's type and shape.
func (t *Tensor) Header() (dtype.Type, []int, error) {
	typ, err := t.Type.DType()
	if err != nil {
		return typ, nil, err
	}
	dims, err := sizes(t.Dims)
	return typ, dims, err
}

// StoredHeader returns the type and the shape of what [Tensor.Stored] gives.
func (t *Tensor) StoredHeader() (dtype.Type, []int, error) {
	typ, dims, err := t.Header()
	p := t.Type.Packing()
	if err != nil || p.Bits == 0 {
		return typ, dims, err
	}
	if typ.IsFloat() {
		typ = dtype.Uint8
	}
	return typ, []int{(shape.Size(dims) + p.PerByte() - 1) / p.PerByte()}, nil
}

// Int converts a number of the file. One that int cannot hold is clamped, which
// keeps it out of range wherever there is a range.
func Int(n int64) int { return int(min(max(n, -math.MaxInt), math.MaxInt)) }

func sizes(wide []int64) ([]int, error) {
	dims := make([]int, len(wide))
	for i, n := range wide {
		dims[i] = Int(n)
	}
	if err := shape.CheckLimits(dims); err != nil {
		return nil, err
	}
	return dims, shape.Check(dims)
}

func checkCount(typ dtype.Type, dims []int, count int) error {
	if count != shape.Size(dims) {
		return fault.New(fault.Format, "a tensor of %s%v needs %d elements, and has %d",
			typ, dims, shape.Size(dims), count)
	}
	return nil
}

func fromList[T any](typ dtype.Type, dims []int, list []T) (array.Array, error) {
	if err := checkCount(typ, dims, len(list)); err != nil {
		return array.Array{}, err
	}
	return array.WrapAs(typ, list, dims), nil
}

// fromWide narrows a list that has a varint for each element, or for its bits.
func fromWide(typ dtype.Type, dims []int, list []int64) (array.Array, error) {
	if err := checkCount(typ, dims, len(list)); err != nil {
		return array.Array{}, err
	}
	a := array.Zeros(typ, dims)
	bits := a
	if typ.IsHalf() {
		bits.DType = dtype.Uint16
	} else if typ.IsFloat8() {
		bits.DType = dtype.Uint8
	}
	for i, n := range list {
		bits.Set(i, n)
	}
	return a, nil
}

func fromRaw(typ dtype.Type, dims []int, raw []byte) (array.Array, error) {
	if want := shape.Size(dims) * typ.Size(); len(raw) != want {
		return array.Array{}, fault.New(fault.Format, "a tensor of %s%v needs %d bytes, and has %d",
			typ, dims, want, len(raw))
	}
	a := array.WrapAs(typ, raw, dims)
	if typ != dtype.Bool && !bigEndian && uintptr(a.Ptr)%uintptr(typ.Size()) == 0 {
		return a, nil
	}
	a = array.Zeros(typ, dims)
	data := a.Bytes()
	copy(data, raw)
	if typ == dtype.Bool {
		for i, b := range data {
			data[i] = min(b, 1) // Kernels rely on true being 1.
		}
	} else if bigEndian {
		swapBytes(data, typ.Size())
	}
	return a, nil
}

func swapBytes(data []byte, size int) {
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}

// Array returns the sparse tensor as a dense array. Its size is not bounded by
// that of the file, so admit must accept it first.
func (s *SparseTensor) Array(admit func(dtype.Type, []int) error) (array.Array, error) {
	if s.Values == nil || s.Indices == nil {
		return array.Array{}, fault.New(fault.Format, "a sparse tensor lacks its values or its indices")
	}
	dims, err := sizes(s.Dims)
	if err != nil {
		return array.Array{}, err
	}
	values, err := s.Values.Array()
	if err != nil {
		return array.Array{}, err
	}
	indices, err := s.Indices.Array()
	if err != nil {
		return array.Array{}, err
	}
	// An index is either a position in row-major order or a row of coordinates.
	count, bounds := values.Size(), dims
	if len(indices.Shape) == 1 {
		bounds = []int{shape.Size(dims)}
	}
	if !indices.DType.IsInteger() || indices.Size() != count*len(bounds) {
		return array.Array{}, fault.New(fault.Format, "a sparse tensor of shape %v has %d values, and indices of %s%v",
			dims, count, indices.DType, indices.Shape)
	}
	if err := admit(values.DType, dims); err != nil {
		return array.Array{}, err
	}
	a := array.Zeros(values.DType, dims)
	for i := range count {
		offset := 0
		for axis, n := range bounds {
			at := Int(indices.Int(i*len(bounds) + axis))
			if at < 0 || at >= n {
				return array.Array{}, fault.New(fault.Format, "index %d is outside a sparse tensor of shape %v",
					at, dims)
			}
			offset = offset*n + at
		}
		a.Set(offset, values.Get(i))
	}
	return a, nil
}
