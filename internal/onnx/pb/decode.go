package pb

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/base/fault"
)

// MaxDepth is how deep messages may nest. A subgraph takes three levels.
const MaxDepth = 200

var (
	errWire = errors.New("a field is encoded as the wrong kind of value")
	errDeep = fault.New(fault.Limit, "messages are nested more than %d deep", MaxDepth)
)

// DecodeModel reads a model file. The raw data of its tensors shares data.
func DecodeModel(data []byte) (*Model, error) {
	m, err := decodeFile[Model](data, "model")
	if err == nil && m.Graph == nil {
		return nil, fault.New(fault.Format, "not an ONNX model: it has no graph")
	}
	return m, err
}

// DecodeTensor reads a tensor file. Its raw data shares data.
func DecodeTensor(data []byte) (*Tensor, error) { return decodeFile[Tensor](data, "tensor") }

// IsLFSPointer reports whether data is the text that Git LFS leaves in place of a file.
func IsLFSPointer(data []byte) bool { return bytes.HasPrefix(data, []byte("version https://git-lfs")) }

func decodeFile[M any](data []byte, what string) (*M, error) {
	if len(data) == 0 {
		return nil, fault.New(fault.Format, "not an ONNX %s: the file is empty", what)
	}
	if IsLFSPointer(data) {
		return nil, fault.New(fault.Format, "the file is a Git LFS pointer, not an ONNX %s: fetch it with git lfs pull", what)
	}
	m := new(M)
	switch err := decodeMessage(data, reflect.ValueOf(m).Elem(), 0); {
	case err == nil:
		return m, nil
	case errors.Is(err, errDeep):
		return nil, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.New(fault.Format, "the file is truncated, or is not an ONNX %s: a field runs past its end", what)
	default:
		return nil, fault.New(fault.Format, "not an ONNX %s: the file is not a protocol buffer of that kind", what)
	}
}

var numberings sync.Map

// numbering returns the number of each field of a message.
func numbering(t reflect.Type) []protowire.Number {
	if known, ok := numberings.Load(t); ok {
		return known.([]protowire.Number)
	}
	numbers := make([]protowire.Number, t.NumField())
	for i := range numbers {
		n, _ := strconv.Atoi(t.Field(i).Tag.Get("pb"))
		numbers[i] = protowire.Number(n)
	}
	numberings.Store(t, numbers)
	return numbers
}

// wireType returns how one value of type t is encoded.
func wireType(t reflect.Type) protowire.Type {
	switch t.Kind() {
	case reflect.Int32, reflect.Int64:
		return protowire.VarintType
	case reflect.Float32:
		return protowire.Fixed32Type
	case reflect.Float64:
		return protowire.Fixed64Type
	default:
		return protowire.BytesType
	}
}

func decodeMessage(data []byte, m reflect.Value, depth int) error {
	if depth > MaxDepth {
		return errDeep
	}
	numbers := numbering(m.Type())
	for len(data) > 0 {
		number, wire, n := protowire.ConsumeTag(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if wire == protowire.StartGroupType {
			return errWire
		}
		size := protowire.ConsumeFieldValue(number, wire, data[n:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		value := data[n : n+size]
		if data = data[n+size:]; wire == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if i := slices.Index(numbers, number); i >= 0 {
			if err := decodeValue(value, wire, m.Field(i), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// decodeValue stores one occurrence of a field in v, or appends it if v is a list.
func decodeValue(data []byte, wire protowire.Type, v reflect.Value, depth int) error {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	if wire != protowire.BytesType && v.Kind() == reflect.Slice {
		if wire != wireType(v.Type().Elem()) {
			return errWire
		}
	} else if wire != wireType(v.Type()) {
		return errWire
	}
	switch list := v.Addr().Interface().(type) {
	case *[]byte:
		*list = slices.Clip(data)
		return nil
	case *[]int64:
		return decodeNumbers(list, data, 0, protowire.ConsumeVarint, func(n uint64) int64 { return int64(n) })
	case *[]float32:
		return decodeNumbers(list, data, len(data)/4, protowire.ConsumeFixed32, math.Float32frombits)
	case *[]float64:
		return decodeNumbers(list, data, len(data)/8, protowire.ConsumeFixed64, math.Float64frombits)
	}
	switch v.Kind() {
	case reflect.Slice:
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		return decodeValue(data, wire, v.Index(v.Len()-1), depth)
	case reflect.Struct:
		return decodeMessage(data, v, depth+1)
	case reflect.String:
		v.SetString(string(data))
	case reflect.Float32:
		bits, _ := protowire.ConsumeFixed32(data)
		v.SetFloat(float64(math.Float32frombits(bits)))
	default:
		n, _ := protowire.ConsumeVarint(data)
		v.SetInt(int64(n))
	}
	return nil
}

// decodeNumbers appends a packed list, or one number, which reads the same.
func decodeNumbers[T, Bits any](list *[]T, data []byte, expect int, consume func([]byte) (Bits, int), value func(Bits) T) error {
	*list = slices.Grow(*list, expect)
	for len(data) > 0 {
		bits, n := consume(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		*list, data = append(*list, value(bits)), data[n:]
	}
	return nil
}
