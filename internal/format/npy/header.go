// Package npy reads and writes NumPy's .npy files and .npz archives.
//
// The Go package npyio is not used because it rejects version 3 files and has
// no float16.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
)

const (
	magic = "\x93NUMPY"
	// maxHeader is far more than the fields of any plain array need.
	maxHeader = 1 << 20
	// runeSize is the bytes of one character in an array of kind 'U'.
	runeSize = 4
)

// codes are NumPy's kinds and sizes of the numeric types.
var codes = map[dtype.Type]string{
	dtype.Bool: "b1",
	dtype.Int8: "i1", dtype.Int16: "i2", dtype.Int32: "i4", dtype.Int64: "i8",
	dtype.Uint8: "u1", dtype.Uint16: "u2", dtype.Uint32: "u4", dtype.Uint64: "u8",
	dtype.Float16: "f2", dtype.Float32: "f4", dtype.Float64: "f8",
	dtype.Complex64: "c8", dtype.Complex128: "c16",
}

// refusals describe the kinds of array that have no element type here.
var refusals = map[string]string{
	"O": "pickled Python objects, which can run code when they are loaded",
	"c": "extended-precision complex numbers",
	"M": "datetimes",
	"m": "time differences",
	"f": "extended-precision floats",
	"V": "raw bytes, as which NumPy saves bfloat16 and other added types",
}

// header describes the data that follows it.
type header struct {
	dtype     dtype.Type
	dims      []int
	itemSize  int
	unicode   bool
	bigEndian bool
	fortran   bool
}

// The header is the repr of a Python dict with these three keys.
var (
	descrField = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([A-Za-z])(\d{0,8})(?:\[\w+\])?['"])`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*\s*(?:\d+L?\s*)?)\)`)
	digits     = regexp.MustCompile(`\d+`)
)

// readHeader reads all that precedes the data.
func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	err := format.ReadFull(r, start[:])
	switch {
	case start[0] == 0x80:
		return header{}, fault.New(fault.Unsupported, "the file is pickled Python data, not a NumPy array")
	case err != nil:
		return header{}, err
	case !bytes.HasPrefix(start[:], []byte(magic)):
		return header{}, fault.New(fault.Format, "not a .npy file: it starts with %q", start)
	}
	major := start[len(magic)]
	if major < 1 || major > 3 {
		return header{}, fault.New(fault.Unsupported, ".npy version %d is not supported", major)
	}
	var length [4]byte
	if err := format.ReadFull(r, length[:2*min(major, 2)]); err != nil {
		return header{}, err
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > maxHeader {
		return header{}, fault.New(fault.Format, "the header claims to be %d bytes long", n)
	}
	text := make([]byte, n)
	if err := format.ReadFull(r, text); err != nil {
		return header{}, err
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (header, error) {
	descr := descrField.FindStringSubmatch(text)
	order := orderField.FindStringSubmatch(text)
	sizes := shapeField.FindStringSubmatch(text)
	if descr == nil || order == nil || sizes == nil {
		return header{}, fault.New(fault.Format, "the header %s lacks a valid descr, fortran_order or shape",
			format.Quote(strings.TrimSpace(text)))
	}
	h := header{fortran: order[1] == "True", bigEndian: descr[1] == ">"}
	for _, word := range digits.FindAllString(sizes[1], -1) {
		n, _ := strconv.Atoi(word) // An overflow gives the greatest int, which the limits refuse.
		h.dims = append(h.dims, n)
	}
	if err := shape.CheckLimits(h.dims); err != nil {
		return h, err
	}
	err := h.setType(descr[2], descr[3])
	return h, err
}

func (h *header) setType(kind, size string) error {
	h.itemSize, _ = strconv.Atoi(size) // Only kinds that are refused have no size.
	for t, code := range codes {
		if code == kind+size {
			h.dtype = t
			return nil
		}
	}
	switch {
	case kind == "U" && h.itemSize > 0:
		h.dtype, h.unicode, h.itemSize = dtype.String, true, h.itemSize*runeSize
	case kind == "S" && h.itemSize > 0:
		h.dtype = dtype.String
	case kind == "":
		return fault.New(fault.Unsupported, "structured arrays are not supported: save each field as its own array")
	case refusals[kind] != "":
		return fault.New(fault.Unsupported, "the array holds %s (%s%s): save it as plain numbers or strings",
			refusals[kind], kind, size)
	default:
		return fault.New(fault.Unsupported, "the NumPy type %s%s is not supported", kind, size)
	}
	return nil
}

// writeHeader writes a version 1 header, padded so that the data is aligned.
func writeHeader(w io.Writer, code string, dims []int) error {
	const prefix, alignment = len(magic) + 4, 64
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ")
	if len(dims) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, sizes)
	text += strings.Repeat(" ", alignment-1-(prefix+len(text))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	_, err := w.Write(append(start, text...))
	return err
}
