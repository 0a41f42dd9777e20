package tensorio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/safetensors"
	"github.com/weft/weft/internal/graph"
)

// Load reads the tensors of a file, in the format that its extension names.
//
// A file named like model.safetensors.index.json stands for the tensors that it lists,
// which are read from the shards in its folder.
func Load(path string, opts ...ReadOption) (weft.Values, error) {
	f, err := FormatOf(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c := codecs[f]
	if f == JSON && strings.Contains(strings.ToLower(filepath.Base(path)), "safetensors.index.") {
		c.read = shardsIn(filepath.Dir(path)).ReadIndex
	}
	values, err := c.decode(file, opts)
	return values, inFile(path, err)
}

// shardsIn opens the files of a folder. It follows links, which are all that a
// model's folder in Hugging Face's cache holds.
func shardsIn(folder string) safetensors.Shards {
	return func(name string, use func(*io.SectionReader) error) error {
		file, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		defer file.Close()
		content, err := open(file)
		if err != nil {
			return err
		}
		return use(content)
	}
}

// LoadTensor is [Load] for exactly one tensor, whatever its name: the only one
// in the file, or the one that [Select] picks.
func LoadTensor(path string, opts ...ReadOption) (*weft.Tensor, error) {
	values, err := Load(path, opts...)
	if err != nil {
		return nil, err
	}
	names := ordered(values, nil)
	if len(names) != 1 {
		return nil, fault.New(fault.Argument, "%s: one tensor is needed, and the file holds %s: pick one by name",
			path, format.List(names))
	}
	return values[names[0]], nil
}

// Read reads the tensors in the rest of r. A reader that can seek, such as a
// file or a [bytes.Reader], is read in place; any other is first copied to memory.
func Read(r io.Reader, f Format, opts ...ReadOption) (weft.Values, error) {
	c, err := f.codec()
	if err != nil {
		return nil, err
	}
	return c.decode(r, opts)
}

func (c codec) decode(r io.Reader, opts []ReadOption) (weft.Values, error) {
	how := readingOf(opts)
	for _, t := range how.Types {
		if !t.Valid() {
			return nil, fault.New(fault.DType, "ParseAs needs an element type, not %d", t)
		}
	}
	content, err := open(r)
	if err != nil {
		return nil, err
	}
	tensors, err := c.read(content, how.Request)
	if err != nil {
		return nil, err
	}
	values, names := weft.Values{}, make([]string, len(tensors))
	for i, t := range tensors {
		values[t.Name], names[i] = bridge.Tensor(graph.FromArray(t.Array)), t.Name
	}
	if how.order != nil {
		*how.order = names
	}
	return values, nil
}

// open returns the rest of r with its size, which headers are checked against.
func open(r io.Reader) (*io.SectionReader, error) {
	if r == nil {
		return nil, fault.New(fault.Argument, "the reader is nil")
	}
	content, ok := inPlace(r)
	if !ok {
		data, err := format.ReadAll(r)
		if err != nil {
			return nil, err
		}
		content = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	const pointer = "version https://git-lfs"
	start, err := io.ReadAll(io.NewSectionReader(content, 0, int64(len(pointer))))
	switch {
	case err != nil:
		return nil, err
	case len(start) == 0:
		return nil, fault.New(fault.Format, "the file is empty")
	case string(start) == pointer:
		return nil, fault.New(fault.Format, `the file is a Git LFS pointer, not the data: run "git lfs pull"`)
	}
	return content, nil
}

func inPlace(r io.Reader) (*io.SectionReader, bool) {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil, false
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, false // It is a pipe.
	}
	end, err := file.Seek(0, io.SeekEnd)
	return io.NewSectionReader(file, start, end-start), err == nil && end > start
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
