package onnx

import (
	"bufio"
	"io"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/save"
)

// Save is [Write] to a file, which is written whole or not at all.
func Save(path string, g *weft.Graph) error {
	return atomicfile.Write(path, func(w io.Writer) error { return Write(w, g) })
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
	if g == nil {
		return fault.New(fault.Argument, "the graph is nil")
	}
	model, err := save.Model(bridge.Graph(g))
	if err != nil {
		return err
	}
	pieces, err := model.Pieces()
	if err != nil {
		return err
	}
	size := int64(0)
	for _, piece := range pieces {
		size += int64(len(piece))
	}
	if size > math.MaxInt32-1 {
		return fault.New(fault.Limit, "the model takes %d bytes, and an ONNX file holds less than 2 GiB", size)
	}
	buffered := bufio.NewWriter(w)
	for _, piece := range pieces {
		_, _ = buffered.Write(piece) // Flush reports the first error.
	}
	return buffered.Flush()
}
