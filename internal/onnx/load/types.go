package load

import (
	"cmp"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// typeOf converts a declared type. A port, which is an input or an output of the
// whole model, may introduce the names of sizes.
func (s *scope) typeOf(t *pb.Type, port bool) (graph.Type, error) {
	refuse := func(what string) (graph.Type, error) {
		return graph.Unknown, fault.New(fault.Unsupported, "%s is not supported", what)
	}
	switch {
	case t == nil || *t == pb.Type{}:
		return graph.Unknown, nil
	case t.Tensor != nil:
		return s.tensorType(t.Tensor, port)
	case isMaps(t):
		// ZipMap gives the matrix whose rows would be the maps.
		return graph.Type{DType: dtype.Float32, Shape: []int{shape.Unknown, shape.Unknown}}, nil
	case port && t.Sequence != nil && isContainer(t.Sequence.Element):
		return refuse("a sequence of sequences or of optionals as an input or output of the model")
	case port && t.Optional != nil && t.Optional.Element != nil && t.Optional.Element.Optional != nil:
		return refuse("an optional of an optional")
	case isContainer(t):
		_, err := s.typeOf(cmp.Or(t.Sequence, t.Optional).Element, port)
		return graph.Unknown, err
	case t.Map != nil:
		return refuse("a map")
	default:
		return refuse("a sparse or opaque type")
	}
}

func isContainer(t *pb.Type) bool { return t != nil && (t.Sequence != nil || t.Optional != nil) }

// describeContainers notes which of the model's ports, whose types have been accepted, are sequences or optionals.
func (s *scope) describeContainers(ports []graph.Port, infos []*pb.ValueInfo) {
	for i, info := range infos {
		t := info.Type
		if !isContainer(t) || isMaps(t) {
			continue
		}
		c := &graph.Container{Optional: t.Optional != nil}
		if c.Optional {
			t = t.Optional.Element
		}
		if c.Sequence = t != nil && t.Sequence != nil; c.Sequence {
			t = t.Sequence.Element
		}
		c.Element, _ = s.typeOf(t, true)
		ports[i].Container = c
	}
}

// inputType is [scope.typeOf] for an input.
func (s *scope) inputType(t *pb.Type) (graph.Type, error) {
	root := s.parent == nil
	switch {
	case isMaps(t):
		return graph.Unknown, fault.New(fault.Unsupported, "a sequence of maps as an input is not supported")
	case root && t != nil && t.Map != nil:
		// DictVectorizer takes the matrix whose rows would be the maps.
		values, err := s.typeOf(t.Map.Value, false)
		return graph.Type{DType: values.DType, Shape: []int{shape.Unknown, shape.Unknown}}, err
	default:
		return s.typeOf(t, root)
	}
}

// isMaps reports whether a type is a sequence of maps.
func isMaps(t *pb.Type) bool {
	return t != nil && t.Sequence != nil && t.Sequence.Element != nil && t.Sequence.Element.Map != nil
}

func (s *scope) tensorType(t *pb.TensorType, port bool) (typ graph.Type, err error) {
	if t.Element != 0 {
		if typ.DType, err = t.Element.DType(); err != nil {
			return graph.Unknown, err
		}
	}
	typ.Unranked = t.Shape == nil
	if typ.Unranked {
		return typ, nil
	}
	typ.Shape = make([]int, len(t.Shape.Dims))
	for i, dim := range t.Shape.Dims {
		symbol, known := s.symbols[dim.Name]
		switch {
		case dim.Size != nil:
			typ.Shape[i] = max(pb.Int(*dim.Size), shape.Unknown) // Some exporters write -1 for any size.
		case known && s.parent == nil:
			typ.Shape[i] = symbol
		case port && dim.Name != "":
			typ.Shape[i] = s.frame.trace.Symbol(dim.Name)
			s.symbols[dim.Name] = typ.Shape[i]
		default:
			typ.Shape[i] = shape.Unknown
		}
	}
	return typ, shape.CheckLimits(typ.Shape)
}
