// Package safetensors reads and writes safetensors files: the length of a JSON
// header, the header, and the raw data of every tensor.
//
// The Go package of the same name is not used because it needs the whole file in
// memory, even for one tensor.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/tensorjson"
)

const (
	lengthSize  = 8
	maxHeader   = 100_000_000 // The format's own limit.
	metadataKey = "__metadata__"
)

var codes = []string{
	dtype.Bool: "BOOL",
	dtype.Int8: "I8", dtype.Int16: "I16", dtype.Int32: "I32", dtype.Int64: "I64",
	dtype.Uint8: "U8", dtype.Uint16: "U16", dtype.Uint32: "U32", dtype.Uint64: "U64",
	dtype.Float16: "F16", dtype.BFloat16: "BF16", dtype.Float32: "F32", dtype.Float64: "F64",
	dtype.Float8E4M3FN: "F8_E4M3", dtype.Float8E4M3FNUZ: "F8_E4M3FNUZ", dtype.Float8E8M0: "F8_E8M0",
	dtype.Float8E5M2: "F8_E5M2", dtype.Float8E5M2FNUZ: "F8_E5M2FNUZ",
	dtype.Complex64: "C64",
}

// entry is a tensor in the header. Its offsets count from the header's end.
type entry struct {
	DType   string          `json:"dtype"`
	Shape   json.RawMessage `json:"shape"`
	Offsets [2]int64        `json:"data_offsets"`
}

// file is a file whose header has been read and checked.
type file struct {
	entries map[string]entry
	names   []string // In the order of their data.
	data    *io.SectionReader
}

// Read reads a file's tensors, in the order of their data.
func Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	f, err := open(r)
	if err != nil {
		return nil, err
	}
	return f.collect(f.names, req)
}

func (f *file) collect(names []string, req format.Request) ([]format.Tensor, error) {
	return req.Collect(names, func(i int) (array.Array, error) {
		e, ok := f.entries[names[i]]
		if !ok {
			return array.Array{}, fault.New(fault.Format, "the file does not hold it")
		}
		return e.read(io.NewSectionReader(f.data, e.Offsets[0], e.Offsets[1]-e.Offsets[0]))
	})
}

func open(r *io.SectionReader) (*file, error) {
	entries, start, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	names := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		x, y := entries[a].Offsets, entries[b].Offsets
		return cmp.Or(slices.Compare(x[:], y[:]), cmp.Compare(a, b))
	})
	// The format allows neither gaps nor overlaps, so the tensors together take
	// no more memory than the file has bytes.
	var end int64
	for _, name := range names {
		span := entries[name].Offsets
		if span[0] != end || span[1] < end {
			return nil, fault.New(fault.Format, "tensor %s has the offsets %v, and the data before it ends at %d",
				format.Quote(name), span, end)
		}
		end = span[1]
	}
	switch there := r.Size() - start; {
	case end > there:
		return nil, fault.New(fault.Format, "the file is truncated: the tensors need %d bytes, and %d are there",
			end, there)
	case end < there:
		return nil, fault.New(fault.Format, "%d bytes follow the last tensor", there-end)
	}
	return &file{entries, names, io.NewSectionReader(r, start, end)}, nil
}

// readHeader also returns where the data starts.
func readHeader(r *io.SectionReader) (map[string]entry, int64, error) {
	var length [lengthSize]byte
	if err := format.ReadFull(r, length[:]); err != nil {
		return nil, 0, err
	}
	n := binary.LittleEndian.Uint64(length[:])
	if n > uint64(min(r.Size()-lengthSize, maxHeader)) {
		return nil, 0, fault.New(fault.Format,
			"the file is truncated, or is not safetensors: it has %d bytes, and claims a header of %d", r.Size(), n)
	}
	text := make([]byte, n)
	if err := format.ReadFull(r, text); err != nil {
		return nil, 0, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, 0, fault.New(fault.Format, "the header is not a JSON object: %w", err)
	}
	delete(fields, metadataKey)
	entries := map[string]entry{}
	for name, field := range fields {
		var e entry
		if json.Unmarshal(field, &e) != nil {
			return nil, 0, fault.New(fault.Format, "the header's entry %s does not describe a tensor",
				format.Quote(name))
		}
		entries[name] = e
	}
	return entries, lengthSize + int64(n), nil
}

func (e entry) read(r *io.SectionReader) (array.Array, error) {
	code := slices.Index(codes, e.DType)
	if code <= int(dtype.Invalid) {
		return array.Array{}, fault.New(fault.Unsupported, "the element type %s is not supported",
			format.Quote(e.DType))
	}
	t := dtype.Type(code)
	dims, err := tensorjson.DecodeShape(e.Shape)
	if err != nil {
		return array.Array{}, err
	}
	if need := int64(shape.Size(dims) * t.Size()); need != r.Size() {
		return array.Array{}, fault.New(fault.Format, "%s %v needs %d bytes, and its offsets span %d",
			t, dims, need, r.Size())
	}
	return format.ReadRaw(r, t, dims, false)
}

// Write writes a file. Wider types come first, which aligns every tensor for
// readers that map the file.
func Write(w io.Writer, tensors []format.Tensor) error {
	tensors = format.Named(tensors)
	slices.SortStableFunc(tensors, func(a, b format.Tensor) int { return b.DType.Size() - a.DType.Size() })
	entries := map[string]entry{}
	var end int64
	for _, t := range tensors {
		switch {
		case t.DType == dtype.String:
			return format.In(t.Name, fault.New(fault.Unsupported, "safetensors cannot hold strings"))
		case t.DType == dtype.Complex128:
			return format.In(t.Name,
				fault.New(fault.Unsupported, "safetensors cannot hold complex128: cast it to complex64, or use .npz"))
		case t.Name == metadataKey || !utf8.ValidString(t.Name):
			return fault.New(fault.Unsupported, "safetensors cannot hold the name %s", format.Quote(t.Name))
		}
		dims, err := json.Marshal(append([]int{}, t.Shape...))
		if err != nil {
			return err
		}
		start := end
		end += int64(len(t.Bytes()))
		entries[t.Name] = entry{codes[t.DType], dims, [2]int64{start, end}}
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	text = append(text, bytes.Repeat([]byte(" "), -len(text)&(lengthSize-1))...)
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return err
	}
	for _, t := range tensors {
		if err := format.WriteRaw(w, t.Array); err != nil {
			return err
		}
	}
	return nil
}
