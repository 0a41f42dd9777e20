package weft

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/tensorjson"
	"github.com/weft/weft/internal/format/tensorproto"
)

const jsonNull = "null"

// MarshalJSON returns t in the form of weft's JSON files, flat and row-major:
//
//	{"dtype": "float32", "shape": [2], "data": [1.5, "nan"]}
//
// A complex element is the list [re, im]. Every value but the sign and the payload of
// a NaN reads back exactly. It fails if t carries an error, has no data yet, or holds
// a string that is not UTF-8.
//
// The receiver is a value so that a Tensor, and not only a pointer to one, marshals
// wherever it lies. The zero Tensor is null, as package json makes a nil pointer.
func (t Tensor) MarshalJSON() ([]byte, error) {
	if t.raw().IsZero() {
		return []byte(jsonNull), nil
	}
	a, err := t.raw().Array()
	if err != nil {
		return nil, err
	}
	return tensorjson.Marshal(a)
}

// UnmarshalJSON reads what [Tensor.MarshalJSON] writes, or a plain scalar or nested
// lists, which are bool, int64, float64 or string. For null it does nothing.
//
// It replaces t, as assigning to a variable does: t becomes a new tensor on the host,
// of whatever type and shape the data has. Views of the old tensor, and slices that
// share its memory, keep the old elements. To write to those, unmarshal into a new
// Tensor and use [Tensor.Assign]. As with a variable, do not replace a tensor that a
// compiled function has captured, since only its later traces could see the new one.
//
// A traced tensor, a graph's constant and a tensor that carries an error cannot be
// replaced. After any error t is as it was.
func (t *Tensor) UnmarshalJSON(data []byte) error {
	if isNull(data) {
		return nil
	}
	return t.replace(tensorjson.Unmarshal(data))
}

func isNull(data []byte) bool { return string(bytes.TrimSpace(data)) == jsonNull }

// MarshalBinary returns t as an ONNX TensorProto, the content of a .pb file, which
// keeps every bit of every type and may take up to 2 GiB. Package gob uses it. It
// fails if t carries an error or has no data yet.
func (t *Tensor) MarshalBinary() ([]byte, error) {
	a, err := t.value().Dense()
	if err != nil {
		return nil, err
	}
	return tensorproto.Encode(format.Tensor{Array: a})
}

// UnmarshalBinary reads an ONNX TensorProto, which need not be trusted, and keeps no
// reference to data. It replaces t as [Tensor.UnmarshalJSON] does.
func (t *Tensor) UnmarshalBinary(data []byte) error {
	tensors, err := tensorproto.Read(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), format.Request{})
	if err != nil {
		return err
	}
	return t.replace(tensors[0].Array, nil)
}

func (t *Tensor) replace(a array.Array, err error) error {
	if err != nil {
		return err
	}
	return t.raw().Replace(a)
}

// typeJSON is a [Type] in JSON. Whatever is open is null.
type typeJSON struct {
	DType *string `json:"dtype"`
	Shape []any   `json:"shape"`
}

// MarshalJSON returns the type as in {"dtype": "float32", "shape": ["batch", null, 3]}.
// An element type, a shape or a size that is not known is null.
func (t Type) MarshalJSON() ([]byte, error) {
	if t.err != nil {
		return nil, t.err
	}
	form := typeJSON{Shape: t.Sizes()}
	if t.dtype != dtype.Invalid {
		form.DType = new(t.dtype.String())
	}
	for axis, size := range form.Shape {
		if size == shape.Unknown {
			form.Shape[axis] = nil
		}
	}
	return json.Marshal(form)
}

// UnmarshalJSON reads what [Type.MarshalJSON] writes. A size may also be -1.
func (t *Type) UnmarshalJSON(data []byte) error {
	if isNull(data) {
		return nil
	}
	var form typeJSON
	if err := json.Unmarshal(data, &form); err != nil {
		return fault.New(fault.Format, `a type is an object with a "dtype" and a "shape": %w`, err)
	}
	var d dtype.Type
	if form.DType != nil {
		var ok bool
		if d, ok = dtype.Parse(*form.DType); !ok {
			return fault.New(fault.DType, "%s is not an element type", format.Quote(*form.DType))
		}
	}
	for axis, size := range form.Shape {
		const exact = 1 << 53 // Up to here a float64 holds every integer.
		if n, ok := size.(float64); ok && n == math.Trunc(n) && math.Abs(n) < exact {
			size = int64(n)
		}
		form.Shape[axis] = cmp.Or(size, any(shape.Unknown))
	}
	read := Unranked(DType(d))
	if form.Shape != nil {
		read = Shaped(DType(d), form.Shape...)
	}
	if read.err == nil {
		*t = read
	}
	return read.err
}
