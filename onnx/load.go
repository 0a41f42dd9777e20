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
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/ops"
	"github.com/weft/weft/internal/onnx/pb"
)

// Load reads a model file. Its external data must lie in the model's folder, or
// in the folder that the model file is a link into.
func Load(path string, opts ...Option) (*weft.Graph, error) {
	open := func() (fs.File, error) { return os.Open(path) }
	return loadFile(open, filepath.Base(path), load.DiskFolder(path), opts)
}

// LoadFS reads a model from a file system, such as an [embed.FS]. Its external
// data must lie in the model's folder there, and not behind a link.
func LoadFS(fsys fs.FS, name string, opts ...Option) (*weft.Graph, error) {
	open := func() (fs.File, error) { return fsys.Open(name) }
	return loadFile(open, path.Base(name), load.FSFolder(fsys, name), opts)
}

// LoadBytes reads a model that has no external data. The graph has its own copy
// of the weights, and does not keep file alive.
func LoadBytes(file []byte, opts ...Option) (*weft.Graph, error) {
	model, err := pb.DecodeModel(file)
	if err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	return build(model, "model", nil, opts)
}

func loadFile(open func() (fs.File, error), name string, folder load.Folder, opts []Option) (*weft.Graph, error) {
	model, err := readModel(open)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return build(model, name, folder, opts)
}

func readModel(open func() (fs.File, error)) (*pb.Model, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := load.Admit(info.Size()); err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		return pb.ReadModel(file, int(info.Size()))
	}
	// A pipe has no size against which to check the lengths that its fields claim.
	most := memory.Available() / 4 // The bytes are held beside the model, and copied as they come.
	contents, err := io.ReadAll(io.LimitReader(file, most))
	if err != nil {
		return nil, err
	}
	if int64(len(contents)) == most {
		return nil, fault.New(fault.Limit, "a model of %s or more must be read from a regular file",
			memory.Format(most))
	}
	return pb.DecodeModel(contents)
}

func build(model *pb.Model, name string, folder load.Folder, opts []Option) (*weft.Graph, error) {
	config := load.Config{
		Name: name, Folder: folder, Operators: map[ops.Name]*ops.Operator{}, Weights: map[string]*graph.Value{},
	}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&config)
		}
	}
	g, refusals, err := load.Load(model, config)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case refusals != nil:
		return nil, unsupported(name, refusals)
	default:
		return bridge.Publish(g), nil
	}
}
