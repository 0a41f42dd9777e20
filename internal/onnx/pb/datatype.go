package pb

import (
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// DataType is a TensorProto.DataType.
type DataType int32

// dataTypes names the types in the order of their codes, as weft does where it has them.
var dataTypes = []string{
	"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16",
	"float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz",
	"float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2",
}

// DataTypeOf returns the code of an element type, which is 0 for Invalid.
func DataTypeOf(t dtype.Type) DataType { return DataType(max(slices.Index(dataTypes, t.String()), 0)) }

func (d DataType) String() string {
	if d < 0 || int(d) >= len(dataTypes) {
		return strconv.Itoa(int(d))
	}
	return dataTypes[d]
}

// packed has the types whose elements share bytes, with the type of one byte that holds each element.
var packed = map[string]struct {
	device.Packing
	carrier dtype.Type
}{
	"uint4": {device.Packing{Bits: 4}, dtype.Uint8}, "int4": {device.Packing{Bits: 4}, dtype.Int8},
	"uint2": {device.Packing{Bits: 2}, dtype.Uint8}, "int2": {device.Packing{Bits: 2}, dtype.Int8},
	"float4e2m1": {device.Packing{Bits: 4, Levels: &float4Levels}, dtype.Float8E4M3FN},
}

var float4Levels = kernel.Levels{
	0, 0.5, 1, 1.5, 2, 3, 4, 6,
	float32(math.Copysign(0, -1)), -0.5, -1, -1.5, -2, -3, -4, -6,
}

// Packing returns how elements share bytes, which is zero if they do not.
func (d DataType) Packing() device.Packing { return packed[d.String()].Packing }

// DType returns the element type, or an error if a model cannot have it. For elements
// that share bytes it is the type of one byte that holds each.
func (d DataType) DType() (dtype.Type, error) {
	if p, ok := packed[d.String()]; ok {
		return p.carrier, nil
	}
	t, ok := dtype.Parse(d.String())
	if !ok || t.IsComplex() {
		return t, fault.New(fault.Unsupported, "element type %s is not supported", d)
	}
	return t, nil
}

// Packing returns how the elements of a declared tensor share bytes. The type may be nil.
func (t *Type) Packing() device.Packing {
	if t == nil || t.Tensor == nil {
		return device.Packing{}
	}
	return t.Tensor.Element.Packing()
}
