package load

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// maxOpenFiles bounds the descriptors of a load, as a model may have a file for each tensor.
const maxOpenFiles = 32

// externalData reads ranges of the files beside a model.
type externalData struct {
	folder Folder
	files  map[string]*dataFile       // Those that are open.
	ranges map[dataRange]*array.Block // Tensors that name the same bytes, as tied weights do, share them.
}

type dataFile struct {
	*io.SectionReader
	io.Closer
	name string
}

type dataRange struct {
	file   string
	offset int64
	length int
}

func newExternalData(folder Folder) *externalData {
	return &externalData{folder, map[string]*dataFile{}, map[dataRange]*array.Block{}}
}

// open returns the file at a location. It may close those that it returned before.
func (e *externalData) open(location string) (*dataFile, error) {
	name := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	switch {
	case e.files[name] != nil:
		return e.files[name], nil
	case !fs.ValidPath(name):
		return nil, errOutside
	case e.folder == nil:
		return nil, fault.New(fault.Argument,
			"a model that is loaded from bytes has no folder; load it from a path or a file system")
	case len(e.files) == maxOpenFiles:
		e.close()
	}
	f, err := e.folder(name)
	if err != nil {
		return nil, err
	}
	contents, err := randomAccess(f)
	if err == nil && pb.IsLFSPointer(contents) {
		err = fault.New(fault.Format, "the file is a Git LFS pointer: fetch it with git lfs pull")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	e.files[name] = &dataFile{contents, f, name}
	return e.files[name], nil
}

// randomAccess holds a file in memory only if it cannot be read at an offset, as in a zip archive.
func randomAccess(f fs.File) (*io.SectionReader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if r, ok := f.(io.ReaderAt); ok {
		return io.NewSectionReader(r, 0, info.Size()), nil
	}
	contents, err := readBytes(f, pb.Int(info.Size()))
	return io.NewSectionReader(bytes.NewReader(contents), 0, info.Size()), err
}

// read returns a range of a file, in a block that has one more user.
func (e *externalData) read(f *dataFile, offset int64, length int) (*array.Block, error) {
	key := dataRange{f.name, offset, length}
	if e.ranges[key] == nil {
		block, err := pb.ReadBlock(io.NewSectionReader(f, offset, int64(length)), length)
		if err != nil {
			return nil, err
		}
		e.ranges[key] = block
	}
	e.ranges[key].Retain()
	return e.ranges[key], nil
}

// finish ends a load.
func (e *externalData) finish() {
	e.close()
	for _, block := range e.ranges {
		block.Release()
	}
	clear(e.ranges)
}

func readBytes(r io.Reader, length int) ([]byte, error) {
	storage, err := graph.OrDefault(nil).Alloc(dtype.Uint8, length)
	if err != nil {
		return nil, err
	}
	data := unsafe.Slice((*byte)(storage.Ptr), length)
	_, err = io.ReadFull(r, data)
	return data, err
}

func (e *externalData) close() {
	for _, f := range e.files {
		f.Close()
	}
	clear(e.files)
}
