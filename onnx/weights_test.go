package onnx_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

const weightBytes = 2 << 20

// outside returns an initializer of floats that lie at an offset of another file.
func outside(name, location string, offset, count int) *pb.Tensor {
	return &pb.Tensor{
		Name: name, Type: float32Code, Dims: []int64{int64(count)}, Location: pb.ExternalLocation,
		External: []*pb.Entry{{Key: "location", Value: location}, {Key: "offset", Value: strconv.Itoa(offset)}},
	}
}

// heavy returns a model with a weight in each of four places.
func heavy() *pb.Model {
	w := counting(weightBytes / 4)
	branch := withConstants(graphOf("-> inner"), weft.Values{"inner": w})
	g := graphOf("c -> a b d e", nodeOf("b = Constant", "value", w), nodeOf("d = local:F"),
		nodeOf("e = If c", "then_branch", branch, "else_branch", graphOf("-> a")))
	m := modelOf(13, withConstants(g, weft.Values{"a": w}))
	m.Functions = []*pb.Function{{
		Domain: "local", Name: "F", Outputs: []string{"y"}, Nodes: []*pb.Node{nodeOf("y = Constant", "value", w)},
	}}
	return m
}

func heapStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // Pools keep their contents through one collection.
	runtime.ReadMemStats(&stats)
	return stats
}

func TestWeightsAreReadOnceAndLiveApart(t *testing.T) {
	m := heavy()
	inline := m.Encode()
	m.Graph.Initializers = []*pb.Tensor{outside("a", "data", weightBytes, weightBytes/4)}
	files := fstest.MapFS{
		"inline": {Data: inline}, "external": {Data: m.Encode()}, "data": {Data: make([]byte, 4*weightBytes)},
	}
	root := t.TempDir()
	check(t, os.CopyFS(root, files))
	for name, load := range map[string]func() (*weft.Graph, error){
		"path":          func() (*weft.Graph, error) { return onnx.Load(filepath.Join(root, "inline")) },
		"external path": func() (*weft.Graph, error) { return onnx.Load(filepath.Join(root, "external")) },
		"fs":            func() (*weft.Graph, error) { return onnx.LoadFS(files, "inline") },
		"external fs":   func() (*weft.Graph, error) { return onnx.LoadFS(files, "external") },
		"bytes":         func() (*weft.Graph, error) { return onnx.LoadBytes(inline) },
	} {
		before := heapStats()
		weight := bridge.Graph(must(load())).Source.(*pb.Model).Graph.Initializers[0]
		after := heapStats()
		if got := after.TotalAlloc - before.TotalAlloc; got > 4*weightBytes+weightBytes/2 {
			t.Errorf("%s: loading four weights of %d bytes takes %d", name, weightBytes, got)
		}
		if got := int64(after.HeapAlloc - before.HeapAlloc); got > weightBytes+weightBytes/2 {
			t.Errorf("%s: one weight of %d bytes keeps %d alive", name, len(weight.Raw), got)
		}
		runtime.KeepAlive(weight)
	}
}

func TestGraphDoesNotShareTheBytesThatItWasLoadedFrom(t *testing.T) {
	file := heavy().Encode()
	g := must(onnx.LoadBytes(file))
	clear(file)
	w := counting(weightBytes / 4)
	graphGives(t, g, weft.Values{"c": weft.FromSlice([]bool{true})}, weft.Values{"a": w, "b": w, "d": w, "e": w})
}

func TestTensorsThatNameOneRangeShareIt(t *testing.T) {
	g := graphOf("-> a b")
	g.Initializers = []*pb.Tensor{outside("a", "data", 4, 2), outside("b", "./data", 4, 2)}
	files := fstest.MapFS{"model": {Data: modelOf(13, g).Encode()}, "data": {Data: make([]byte, 12)}}
	tied := bridge.Graph(must(onnx.LoadFS(files, "model"))).Source.(*pb.Model).Graph.Initializers
	if &tied[0].Raw[0] != &tied[1].Raw[0] {
		t.Error("the range is held twice")
	}
}

// The files of an archive cannot be read at an offset, and here there are more than stay open.
func TestExternalDataIsReadFromManyFilesOfAnArchive(t *testing.T) {
	const count = 50
	g, files, want := graphOf("->"), fstest.MapFS{}, weft.Values{}
	for i := range 2 * count {
		name, file := fmt.Sprint("w", i), fmt.Sprint("data", i%count)
		files[file] = &fstest.MapFile{Data: tensorProto("", f32(float32(i%count+count), float32(i%count))).Raw}
		g.Initializers = append(g.Initializers, outside(name, file, 4-i/count*4, 1))
		g.Outputs, want[name] = append(g.Outputs, &pb.ValueInfo{Name: name}), f32(float32(i))
	}
	files["model"] = &fstest.MapFile{Data: modelOf(13, g).Encode()}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	check(t, w.AddFS(files))
	check(t, w.Close())
	zipped := must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len())))
	graphGives(t, must(onnx.LoadFS(zipped, "model")), nil, want)
}
