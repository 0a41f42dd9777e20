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
	return req.Collect([]string{t.Name}, func(int) (array.Array, error) { return t.Array() })
}

// Write writes a tensor and its name.
func Write(w io.Writer, tensors []format.Tensor) error {
	t, err := format.Only(tensors)
	if err != nil {
		return err
	}
	data := pb.FromArray(t.Name, t.Array).Encode()
	if int64(len(data)) > maxSize {
		return errTooLarge
	}
	_, err = w.Write(data)
	return err
}

var errTooLarge = fault.New(fault.Limit, "an ONNX tensor file is limited to 2 GiB: use .npy or .safetensors")
