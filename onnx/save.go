package onnx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/onnx/save"
)

// maxModelBytes is the most that a protocol buffer holds. Tests lower it.
var maxModelBytes int64 = math.MaxInt32 - 1

var errTooLarge = fault.New(fault.Limit, "an ONNX file holds less than 2 GiB")

// Save is [Write] to a file, which is written whole or not at all.
//
// A model of 2 GiB or more has its initializers as external data, in a file whose path
// is the model's with ".data" added. That file is replaced just before the model's is.
func Save(path string, g *weft.Graph) error {
	model, err := modelFor(g)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		if err := writeModel(w, model); !errors.Is(err, errTooLarge) {
			return err
		}
		const suffix = ".data"
		small, data, err := save.Externalize(model, filepath.Base(path)+suffix)
		if err != nil {
			return err
		}
		if err := writeModel(w, small); err != nil {
			return err
		}
		return atomicfile.Write(path+suffix, func(w io.Writer) error { return writePieces(w, data) })
	})
}

// Write writes a graph as a model of opset 19, with its weights inside. Symbolic
// sizes stay symbolic. A graph that was loaded from ONNX keeps its own nodes and opsets.
//
// Where ONNX Runtime has no float64 kernel, which is for convolutions, average
// pooling, erf, sinh, cosh and the inverse trigonometric and hyperbolic
// functions, the model computes that step in float32.
//
// What ONNX cannot express, such as a [weft.Op], gives an error that names it and
// matches [weft.ErrUnsupported]. If only a symbolic size is in the way, the error
// also matches [weft.ErrShape], and [weft.Graph.BindSizes] helps.
func Write(w io.Writer, g *weft.Graph) error {
	model, err := modelFor(g)
	if err != nil {
		return err
	}
	return writeModel(w, model)
}

func modelFor(g *weft.Graph) (*pb.Model, error) {
	if g == nil {
		return nil, errNilGraph
	}
	return save.Model(bridge.Graph(g))
}

// writeModel writes nothing of a model that is too large.
func writeModel(w io.Writer, model *pb.Model) error {
	pieces, err := model.Pieces()
	if err != nil {
		return err
	}
	size := int64(0)
	for _, piece := range pieces {
		size += int64(len(piece))
	}
	if size > maxModelBytes {
		return fmt.Errorf("the model takes %d bytes, and %w", size, errTooLarge)
	}
	return writePieces(w, pieces)
}

func writePieces(w io.Writer, pieces [][]byte) error {
	buffered := bufio.NewWriter(w)
	for _, piece := range pieces {
		_, _ = buffered.Write(piece) // Flush reports the first error.
	}
	return buffered.Flush()
}
