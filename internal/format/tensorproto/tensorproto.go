// Package tensorproto reads and writes files that hold one ONNX TensorProto.
package tensorproto

import (
	"io"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// maxSize is the limit of a protocol buffer.
const maxSize = 1<<31 - 1

// Read reads a tensor and its name.
func Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	if r.Size() > maxSize {
		return nil, errTooLarge
	}
	if err := graph.Admit(dtype.Uint8, []int{int(r.Size())}); err != nil {
		return nil, err
	}
	t, err := pb.ReadTensor(r, int(r.Size()))
	if err != nil {
		return nil, err
	}
	return req.Collect([]string{t.Name}, func(int) (array.Array, error) { return t.Standalone() })
}

// Write writes a tensor and its name.
func Write(w io.Writer, tensors []format.Tensor) error {
	t, err := format.Only(tensors)
	if err != nil {
		return err
	}
	data, err := Encode(t)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Encode returns the file for a dense tensor.
func Encode(t format.Tensor) ([]byte, error) {
	// Strings may share their bytes, so their file can be far larger than their memory.
	least := int64(t.Size() * t.DType.Size())
	if t.DType == dtype.String {
		least = 0
		for _, text := range array.Elements[string](t.Array) {
			least += int64(len(text))
		}
	}
	if least > maxSize {
		return nil, errTooLarge
	}
	if err := graph.Admit(dtype.Uint8, []int{int(least)}); err != nil {
		return nil, err
	}
	data := pb.FromArray(t.Name, t.Array).Encode()
	if int64(len(data)) > maxSize {
		return nil, errTooLarge
	}
	return data, nil
}

var errTooLarge = fault.New(fault.Limit, "an ONNX tensor file is limited to 2 GiB: use .npy or .safetensors")
