package format

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
)

// MaxInflation is the most bytes that one byte of a deflate stream stands for.
const MaxInflation = 1032

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// mostHeld is the most input that is kept in memory while it is decoded. It leaves
// room for a copy as a buffer grows, and for the result.
func mostHeld() int64 { return memory.Available() / 4 }

func checkHeld(size int64) error {
	if size > mostHeld() {
		return fault.New(fault.Limit,
			"the input is larger than %s, which is all that can be held in memory while it is decoded",
			memory.Format(mostHeld()))
	}
	return nil
}

// ReadAll reads to the end of a stream, unless that is too much to hold.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, mostHeld()+1))
	return data, cmp.Or(err, checkHeld(int64(len(data))))
}

// ReadFull fills data from r. Ending early is a fault of the file.
func ReadFull(r io.Reader, data []byte) error {
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.New(fault.Format, "the file is truncated")
	}
	return err
}

// ReadRaw reads numeric elements straight into a new array. The caller has
// checked that r has that many bytes.
func ReadRaw(r io.Reader, t dtype.Type, dims []int, bigEndian bool) (array.Array, error) {
	a, err := Alloc(t, dims)
	if err != nil {
		return a, err
	}
	data := a.Bytes()
	if err := ReadFull(r, data); err != nil {
		return a, err
	}
	switch {
	case t == dtype.Bool:
		for i, b := range data {
			data[i] = min(b, 1) // Kernels rely on a bool being 0 or 1.
		}
	case bigEndian != hostIsBigEndian:
		swap(data, t)
	}
	return a, nil
}

// WriteRaw writes the elements of a dense numeric array, little-endian.
func WriteRaw(w io.Writer, a array.Array) error {
	data := a.Bytes()
	if hostIsBigEndian {
		data = slices.Clone(data)
		swap(data, a.DType)
	}
	_, err := w.Write(data)
	return err
}

// swap changes the byte order. The parts of a complex number keep their places.
func swap(data []byte, t dtype.Type) {
	for element := range slices.Chunk(data, t.Real().Size()) {
		slices.Reverse(element)
	}
}
