package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
)

// ReadText returns a file as UTF-8, as its byte order mark directs if it has one.
func ReadText(r *io.SectionReader) ([]byte, error) {
	if err := checkHeld(r.Size()); err != nil {
		return nil, err
	}
	text := bytes.NewBuffer(make([]byte, 0, r.Size()+bytes.MinRead))
	_, err := text.ReadFrom(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	return text.Bytes(), err
}

// headSize is the most bytes from which the layout of a streamed file is told.
const headSize = 4 << 20

// StreamText is [ReadText] for a file that is not to be held. It also returns the whole lines at its start, which
// are valid until text is read. Lines that end in a carriage return alone get a line feed in its place.
func StreamText(r io.Reader) (text *bufio.Reader, head []byte, err error) {
	text = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	head, err = text.Peek(headSize)
	onlyReturns := bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
	if onlyReturns && (err == nil || errors.Is(err, io.EOF)) {
		text = bufio.NewReaderSize(returnsAsFeeds{text}, headSize)
		head, err = text.Peek(headSize)
	}
	switch {
	case errors.Is(err, io.EOF):
		return text, head, nil
	case err == nil && bytes.IndexByte(head, '\n') < 0:
		err = fault.New(fault.Limit, "the first line is longer than %s", memory.Format(headSize))
	}
	return text, head[:bytes.LastIndexByte(head, '\n')+1], err
}

type returnsAsFeeds struct{ io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// Parse stores a decimal number, "true" or "false" at an offset of a numeric
// array. Floats are rounded; any other value that does not fit is an error.
func Parse(a array.Array, offset int, text string) error {
	if a.DType.IsComplex() {
		return fault.New(fault.DType, "plain numbers cannot be read as %s: read the parts as floats", a.DType)
	}
	number := text
	switch text {
	case "true":
		number = "1"
	case "false":
		number = "0"
	}
	parse := parseInteger
	if a.DType.IsFloat() {
		parse = parseFloat
	}
	if !parse(a, offset, number) {
		return fault.New(fault.DType, "%s does not fit %s", Quote(text), a.DType)
	}
	return nil
}

func parseFloat(a array.Array, offset int, text string) bool {
	bits := 64
	if a.DType == dtype.Float32 {
		bits = 32
	}
	f, err := strconv.ParseFloat(text, bits)
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7ff8 << 48) // Go's own NaN has a payload.
	}
	a.Set(offset, f)
	stored := a.Float(offset)
	return err == nil && math.IsInf(stored, 0) == math.IsInf(f, 0) && math.IsNaN(stored) == math.IsNaN(f)
}

func parseInteger(a array.Array, offset int, text string) bool {
	digits, negative := strings.CutPrefix(text, "-")
	n, ok := magnitude(digits)
	least, greatest := int64(0), uint64(1)
	if a.DType != dtype.Bool {
		least, greatest = a.DType.Range()
	}
	if negative {
		a.Set(offset, -n)
		return ok && n <= -uint64(least)
	}
	a.Set(offset, n)
	return ok && n <= greatest
}

// magnitude reads a whole number exactly, even one spelled 3.0 or 1e3.
func magnitude(text string) (uint64, bool) {
	if !strings.ContainsAny(text, "+.eE") {
		n, err := strconv.ParseUint(text, 10, 64)
		return n, err == nil
	}
	// These bounds keep exact arithmetic quick.
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(text) > 100 || len(exponent) > len("+308") {
		return 0, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok || !r.IsInt() {
		return 0, false
	}
	return r.Num().Uint64(), r.Num().IsUint64()
}

// Append appends the bool or real number at an offset in the fewest digits that
// [Parse] reads back. A finite float always has a point or an exponent, and the
// others are nan, inf and -inf. A narrow float is written as a float32.
func Append(dst []byte, a array.Array, offset int) []byte {
	switch t := a.DType; {
	case t == dtype.Bool:
		return strconv.AppendBool(dst, a.Int(offset) != 0)
	case t.IsSigned():
		return strconv.AppendInt(dst, a.Int(offset), 10)
	case t.IsUnsigned():
		return strconv.AppendUint(dst, uint64(a.Int(offset)), 10)
	default:
		// Few readers have half floats, and the others would take a bfloat16's own
		// shortest form, such as 21900 for 21888, at its word.
		return AppendFloat(dst, a.Float(offset), max(t.Bits(), 32))
	}
}

// AppendFloat is [Append] for a float of 32 or 64 bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	}
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
