package tensorio

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/npy"
	"github.com/weft/weft/internal/format/picture"
	"github.com/weft/weft/internal/format/safetensors"
	"github.com/weft/weft/internal/format/table"
	"github.com/weft/weft/internal/format/tensorjson"
	"github.com/weft/weft/internal/format/tensorproto"
)

// Unnamed is the key of a tensor to which its file gives no name.
const Unnamed = ""

// Format is a kind of file, spelled as its extension without the dot.
type Format string

// The formats.
const (
	NPY         Format = "npy"         // One NumPy array.
	NPZ         Format = "npz"         // Named NumPy arrays.
	Safetensors Format = "safetensors" // Named numeric tensors.
	CSV         Format = "csv"         // A matrix, or named columns.
	TSV         Format = "tsv"         // The same, with tabs.
	JSON        Format = "json"        // One tensor, or an object of them.
	TensorProto Format = "pb"          // One ONNX tensor, which may have a name.
	PNG         Format = "png"         // uint8 [height, width, channels]; read only.
	JPEG        Format = "jpeg"        // The same.
	WebP        Format = "webp"        // The same. Each of these three reads the others too.
)

// FormatOf returns the format that a path's extension stands for, in any case.
func FormatOf(path string) (Format, error) {
	f := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if f == "jpg" {
		f = JPEG
	}
	if _, err := f.codec(); err != nil {
		return "", inFile(path, err)
	}
	return f, nil
}

// codec reads a format, and writes it unless write is nil.
type codec struct {
	read  func(*io.SectionReader, format.Request) ([]format.Tensor, error)
	write func(io.Writer, []format.Tensor) error
}

var codecs = map[Format]codec{
	NPY:         {npy.Read, npy.Write},
	NPZ:         {npy.ReadArchive, npy.WriteArchive},
	Safetensors: {safetensors.Read, safetensors.Write},
	CSV:         {table.CSV.Read, table.CSV.Write},
	TSV:         {table.TSV.Read, table.TSV.Write},
	JSON:        {tensorjson.Read, tensorjson.EncodeAll},
	TensorProto: {tensorproto.Read, tensorproto.Write},
	PNG:         {picture.Read, nil},
	JPEG:        {picture.Read, nil},
	WebP:        {picture.Read, nil},
}

func (f Format) codec() (codec, error) {
	c, ok := codecs[f]
	if !ok {
		return c, fault.New(fault.Unsupported, "%q is not a format of tensor files: the extensions are %v",
			f, slices.Sorted(maps.Keys(codecs)))
	}
	return c, nil
}
