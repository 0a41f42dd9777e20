// Package onnx loads ONNX models as graphs, and saves graphs as ONNX models.
//
//	g, err := onnx.Load("model.onnx")
//	...
//	p, err := g.Compile(ctx)
//	...
//	out, err := p.Run(ctx, weft.Values{"input": x})
//
// Loading never guesses: a model with an operator, an attribute or a type that
// is not supported gives an [*UnsupportedError] that lists them all.
package onnx

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/ops"
)

// Load reads a model file. Its external data must lie in the model's folder, or
// in the folder that the model file is a link into.
func Load(path string, opts ...Option) (*weft.Graph, error) {
	if err := admit(os.Stat(path)); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return decode(file, filepath.Base(path), load.DiskFolder(path), opts)
}

// readFile reads into tensor memory, since the weights are used where they lie.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	buffer := bytes.NewBuffer(array.Buffer(int(info.Size()) + bytes.MinRead))
	_, err = buffer.ReadFrom(f)
	return buffer.Bytes(), err
}

// LoadFS reads a model from a file system, such as an [embed.FS]. Its external
// data must lie in the model's folder there, and not behind a link.
func LoadFS(fsys fs.FS, name string, opts ...Option) (*weft.Graph, error) {
	if err := admit(fs.Stat(fsys, name)); err != nil {
		return nil, fmt.Errorf("%s: %w", path.Base(name), err)
	}
	file, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return decode(file, path.Base(name), load.FSFolder(fsys, name), opts)
}

// LoadBytes reads a model that has no external data. The graph shares the
// weights in file, so the caller must not change it afterwards.
func LoadBytes(file []byte, opts ...Option) (*weft.Graph, error) {
	return decode(file, "model", nil, opts)
}

func admit(info fs.FileInfo, err error) error {
	if err != nil {
		return err
	}
	return load.Admit(info)
}

func decode(file []byte, name string, folder load.Folder, opts []Option) (*weft.Graph, error) {
	config := load.Config{Name: name, Folder: folder, Operators: map[ops.Name]*ops.Operator{}}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&config)
		}
	}
	g, refusals, err := load.Load(file, config)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case refusals != nil:
		return nil, unsupported(name, refusals)
	default:
		return bridge.Publish(g), nil
	}
}
