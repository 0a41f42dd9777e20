package load

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// Tensor implements [ops.Host].
func (l *loader) Tensor(t *pb.Tensor) (*graph.Value, error) {
	if err := l.fetch(t); err != nil {
		return nil, err
	}
	a, err := t.Array()
	return graph.Frozen(a), err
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
	typ, dims, err := t.Header()
	if err != nil {
		return err
	}
	location, offset, length := "", uint64(0), uint64(shape.Size(dims)*typ.Size())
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
			return fault.New(fault.Format, "the %s of its external data is %q, not a number of bytes", entry.Key, entry.Value)
		}
	}
	file, err := l.file(location)
	switch {
	case err != nil:
		return fmt.Errorf("external data %q: %w", location, err)
	case offset+length > uint64(len(file)):
		return fault.New(fault.Format, "external data %q is truncated: it has %d bytes, and the tensor takes %d from offset %d", location, len(file), length, offset)
	}
	t.Raw, t.Location, t.External = file[offset:offset+length], 0, nil
	return nil
}

// file reads a file of external data, once for all the tensors in it.
func (l *loader) file(location string) ([]byte, error) {
	name := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	switch file, known := l.files[name]; {
	case known:
		return file, nil
	case !fs.ValidPath(name):
		return nil, errOutside
	case l.Folder == nil:
		return nil, fault.New(fault.Argument, "a model that is loaded from bytes has no folder; load it from a path or a file system")
	}
	file, err := l.Folder(name)
	if err == nil && pb.IsLFSPointer(file) {
		err = fault.New(fault.Format, "the file is a Git LFS pointer: fetch it with git lfs pull")
	}
	if err == nil {
		l.files[name] = file
	}
	return file, err
}
