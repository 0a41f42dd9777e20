package load

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/op"
)

// Tensor implements [ops.Host].
func (l *loader) Tensor(t *pb.Tensor) (*graph.Value, error) {
	if err := l.fetch(t); err != nil {
		return nil, err
	}
	a, err := t.Array()
	return graph.Frozen(a), err
}

// Weight implements [ops.Host].
func (l *loader) Weight(t *pb.Tensor) (*graph.Value, error) {
	if v := l.held[t]; v != nil {
		return v, nil
	}
	if err := l.fetch(t); err != nil {
		return nil, err
	}
	v, err := t.Weight()
	if err != nil {
		return nil, err
	}
	if p := t.Type.Packing(); p.Bits > 0 {
		typ, dims, _ := t.Header()
		v = op.Unpack(v, p, typ, dims)
	}
	l.held[t] = v
	return v, v.Err()
}

// Sparse implements [ops.Host].
func (l *loader) Sparse(t *pb.SparseTensor) (*graph.Value, error) {
	if err := cmp.Or(l.fetch(t.Values), l.fetch(t.Indices)); err != nil {
		return nil, err
	}
	a, err := t.Array(graph.Admit)
	return graph.Frozen(a), err
}

// fetch moves a tensor's external data into it.
func (l *loader) fetch(t *pb.Tensor) error {
	if t == nil || t.Location != pb.ExternalLocation {
		return nil
	}
	typ, dims, err := t.StoredHeader()
	if err != nil {
		return err
	}
	location, offset, length := "", uint64(0), uint64(0)
	for _, entry := range t.External {
		switch entry.Key {
		case "location":
			location = entry.Value
		case "offset":
			offset, err = strconv.ParseUint(entry.Value, 10, 63)
		case "length":
			length, err = strconv.ParseUint(entry.Value, 10, 63)
		}
		if err != nil {
			return fault.New(fault.Format, "the %s of its external data is %q, not a number of bytes",
				entry.Key, entry.Value)
		}
	}
	// Some writers give a length of 0 where they mean to give none.
	length = cmp.Or(length, uint64(shape.Size(dims)*typ.Size()))
	file, err := l.external.open(location)
	if err != nil {
		return fmt.Errorf("external data %q: %w", location, err)
	}
	if offset+length > uint64(file.Size()) {
		return fault.New(fault.Format,
			"external data %q is truncated: it has %d bytes, and the tensor takes %d from offset %d",
			location, file.Size(), length, offset)
	}
	t.Block, err = l.external.read(file, int64(offset), int(length))
	if err != nil {
		return fmt.Errorf("external data %q: %w", location, err)
	}
	t.Location, t.External = 0, nil
	return nil
}
