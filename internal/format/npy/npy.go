package npy

import (
	"io"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/graph"
)

// Read reads a .npy file.
func Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	return req.Collect([]string{""}, func(int) (array.Array, error) { return readArray(r, r.Size()) })
}

// readArray reads a file of the given size into a row-major array.
func readArray(file io.Reader, size int64) (array.Array, error) {
	r := &io.LimitedReader{R: file, N: size}
	h, err := readHeader(r)
	if err != nil {
		return array.Array{}, err
	}
	switch count, item := int64(shape.Size(h.dims)), int64(h.itemSize); {
	case count > r.N/item:
		return array.Array{}, fault.New(fault.Format,
			"the file is truncated: %s %v needs %.0f bytes, and %d are there",
			h.dtype, h.dims, float64(count)*float64(item), r.N)
	case count*item < r.N:
		return array.Array{}, fault.New(fault.Format, "%d bytes follow the data of %s %v",
			r.N-count*item, h.dtype, h.dims)
	}
	var a array.Array
	if h.dtype == dtype.String {
		a, err = readStrings(r, h)
	} else {
		a, err = format.ReadRaw(r, h.dtype, h.dims, h.bigEndian)
	}
	if err != nil || !h.fortran {
		return a, err
	}
	order := shape.Iota(len(h.dims))
	slices.Reverse(order)
	return device.Dense(graph.OrDefault(nil), a.View(shape.DenseInOrder(h.dims, order)))
}

// Write writes a .npy file, which has no place for a name.
func Write(w io.Writer, tensors []format.Tensor) error {
	t, err := format.Only(tensors)
	if err != nil {
		return err
	}
	return writeArray(w, t.Array)
}

func writeArray(w io.Writer, a array.Array) error {
	switch t := a.DType; {
	case t == dtype.String:
		return writeStrings(w, a)
	case t == dtype.BFloat16 || t.IsFloat8(): // NumPy lacks it, and float32 holds each of its values.
		wide, err := format.Alloc(dtype.Float32, a.Shape)
		if err != nil {
			return err
		}
		floats := array.Elements[float32](wide)
		for i := range floats {
			floats[i] = float32(a.Float(a.Offset + i))
		}
		a = wide
	}
	if err := writeHeader(w, codes[a.DType], a.Shape); err != nil {
		return err
	}
	return format.WriteRaw(w, a)
}
