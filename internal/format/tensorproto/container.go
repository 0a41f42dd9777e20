package tensorproto

import (
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// DecodeContainer returns the name and the value in a SequenceProto or an OptionalProto.
// A file does not say which message it holds, so the type must be given.
func DecodeContainer(file []byte, sequence, optional bool) (string, *graph.Value, error) {
	c, err := pb.DecodeContainer(file)
	if err != nil {
		return "", nil, err
	}
	tensors := c.Tensors
	switch held := len(c.Tensors) + len(c.Sequences); {
	case optional && held == 0:
		return c.Name, graph.None, nil
	case optional && sequence && held == 1 && len(c.Sequences) == 1:
		tensors = c.Sequences[0].Tensors
	case len(c.Sequences) > 0 || optional && (sequence || held > 1):
		return "", nil, fault.New(fault.Format, "the file does not hold the model's kind of sequence or optional")
	}
	items := make([]*graph.Value, len(tensors))
	for i, t := range tensors {
		a, err := t.Array()
		if err != nil {
			return "", nil, err
		}
		items[i] = graph.FromArray(a)
	}
	if !sequence {
		return c.Name, items[0], nil
	}
	return c.Name, graph.Sequence(items), nil
}

// EncodeSequence returns the SequenceProto for some tensors.
func EncodeSequence(name string, items []*graph.Value) ([]byte, error) {
	c := pb.Container{Name: name, Kind: pb.TensorKind}
	for _, item := range items {
		a, err := item.Dense()
		if err != nil {
			return nil, err
		}
		c.Tensors = append(c.Tensors, pb.FromArray("", a))
	}
	if data := c.Encode(); int64(len(data)) <= maxSize {
		return data, nil
	}
	return nil, errTooLarge
}
