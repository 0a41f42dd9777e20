package save

import (
	"slices"
	"strconv"

	"github.com/weft/weft/internal/onnx/pb"
)

const (
	// leastExternal keeps shapes and axes inside the model, where ONNX's shape inference looks for them.
	leastExternal = 1024
	// alignment of each tensor in external data is a page, as ONNX advises for readers that map the file.
	alignment = 4096
)

// Externalize returns a copy of a model whose large initializers are in the file at a
// location, and the consecutive parts of that file, which share the weights.
func Externalize(model *pb.Model, location string) (*pb.Model, [][]byte, error) {
	m, body := *model, *model.Graph
	m.Graph, body.Initializers = &body, slices.Clone(body.Initializers)
	var data [][]byte
	var offset int64
	padding := make([]byte, alignment)
	for i, t := range body.Initializers {
		a, err := t.Stored()
		if err != nil {
			return nil, nil, err
		}
		raw := t.With(a).Raw
		if len(raw) < leastExternal {
			continue
		}
		gap := -offset & (alignment - 1)
		body.Initializers[i] = &pb.Tensor{
			Name: t.Name, Type: t.Type, Dims: t.Dims, Location: pb.ExternalLocation,
			External: []*pb.Entry{
				{Key: "location", Value: location},
				{Key: "offset", Value: strconv.FormatInt(offset+gap, 10)},
				{Key: "length", Value: strconv.Itoa(len(raw))},
			},
		}
		data, offset = append(data, padding[:gap], raw), offset+gap+int64(len(raw))
	}
	return &m, data, nil
}
