package onnx_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// external returns a model whose output is two floats at an offset of a file.
func external(location, offset string, more ...*pb.Entry) *fstest.MapFile {
	g := graphOf("-> w")
	g.Initializers = []*pb.Tensor{{
		Name: "w", Type: float32Code, Dims: []int64{2}, Location: pb.ExternalLocation,
		External: append([]*pb.Entry{{Key: "location", Value: location}, {Key: "offset", Value: offset}}, more...),
	}}
	return &fstest.MapFile{Data: modelOf(13, g).Encode()}
}

func TestExternalDataOfLengthZeroHasTheLengthOfItsShape(t *testing.T) {
	files := fstest.MapFS{
		"model.onnx": external("w.bin", "4", &pb.Entry{Key: "length", Value: "0"}),
		"w.bin":      {Data: tensorProto("", f32(1, 2, 3, 4)).Raw},
	}
	graphGives(t, must(onnx.LoadFS(files, "model.onnx")), nil, weft.Values{"w": f32(2, 3)})
}

func TestExternalDataStaysInTheModelsFolder(t *testing.T) {
	root := t.TempDir()
	weights := &fstest.MapFile{Data: append([]byte{0xff}, tensorProto("", f32(1, 2)).Raw...)}
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	files := fstest.MapFS{
		"secret.bin":          weights,
		"m/data/w.bin":        weights,
		"m/out.bin":           link("../secret.bin"),
		"m/up":                link(".."),
		"m/good.onnx":         external("./data/w.bin", "1"),
		"m/short.onnx":        external("data/w.bin", "2"),
		"m/negative.onnx":     external("data/w.bin", "-1"),
		"m/folder.onnx":       external("data", "1"),
		"m/parent.onnx":       external("data/../../secret.bin", "1"),
		"m/absolute.onnx":     external(filepath.Join(root, "secret.bin"), "1"),
		"m/link.onnx":         external("out.bin", "1"),
		"m/through.onnx":      external("up/secret.bin", "1"),
		"blobs/01":            external("model.data", "1"),
		"blobs/02":            weights,
		"snapshot/model.onnx": link("../blobs/01"),
		"snapshot/model.data": link("../blobs/02"),
	}
	if err := os.CopyFS(root, files); err != nil {
		t.Skip("cannot make links here:", err)
	}
	want := weft.Values{"w": f32(1, 2)}
	graphGives(t, must(onnx.LoadFS(files, "m/good.onnx")), nil, want)
	graphGives(t, must(onnx.Load(filepath.Join(root, "m/good.onnx"))), nil, want)
	graphGives(t, must(onnx.Load(filepath.Join(root, "snapshot/model.onnx"))), nil, want)
	for name, phrase := range map[string]string{
		"short": "truncated", "negative": "not a number of bytes", "folder": "not a regular file",
		"parent": "outside", "absolute": "outside", "link": "outside", "through": "outside",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := onnx.Load(filepath.Join(root, "m", name+".onnx"))
			fails(t, err, weft.ErrFormat, phrase)
			_, err = onnx.LoadFS(os.DirFS(root), "m/"+name+".onnx")
			fails(t, err, weft.ErrFormat, phrase)
		})
	}
	_, err := onnx.LoadBytes(files["m/good.onnx"].Data)
	fails(t, err, weft.ErrArgument, "has no folder")
}
