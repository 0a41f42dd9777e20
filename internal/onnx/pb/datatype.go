package pb

import (
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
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

// DType returns the element type, or an error if weft lacks it.
func (d DataType) DType() (dtype.Type, error) {
	t, ok := dtype.Parse(d.String())
	if !ok {
		return t, fault.New(fault.Unsupported, "element type %s is not supported", d)
	}
	return t, nil
}
