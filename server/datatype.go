package server

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/x448/float16"

	"github.com/weft/weft"
)

// datatype is an element type of the Open Inference Protocol, with its three encodings.
type datatype struct {
	name  string
	dtype weft.DType
	size  int // In memory, and unless it is BYTES in the raw form too.
	// contents is its field in gRPC's InferTensorContents, or 0 if it has only the raw form.
	contents int

	// These make vectors. fromWords is for the numbers that a field of contents holds.
	fromRaw   func(raw []byte, count int) (*weft.Tensor, error)
	fromJSON  func(s *scanner, shape []int, count int) (*weft.Tensor, error)
	fromWords func(words []uint64) (*weft.Tensor, error)

	appendRaw, appendJSON func(dst []byte, t *weft.Tensor) ([]byte, error)
}

// datatypes is in the order of the codes in Triton's model configuration, which start at 1.
var datatypes = sync.OnceValue(func() []*datatype {
	return []*datatype{
		fixed("BOOL", 1, parseBool, strconv.AppendBool, func(w uint64) (bool, bool) { return w != 0, true }),
		integers[uint8]("UINT8", 4), integers[uint16]("UINT16", 4), integers[uint32]("UINT32", 4),
		integers[uint64]("UINT64", 5),
		integers[int8]("INT8", 2), integers[int16]("INT16", 2), integers[int32]("INT32", 2),
		integers[int64]("INT64", 3),
		halves[float16.Float16]("FP16"),
		singles(),
		floats("FP64", 7, math.Float64frombits),
		texts(),
		halves[weft.BF16]("BF16"),
	}
})

func datatypeWhere(matches func(*datatype) bool) *datatype {
	if i := slices.IndexFunc(datatypes(), matches); i >= 0 {
		return datatypes()[i]
	}
	return nil
}

func datatypeNamed(name string) *datatype {
	return datatypeWhere(func(d *datatype) bool { return d.name == name })
}

func datatypeOf(t weft.DType) *datatype {
	return datatypeWhere(func(d *datatype) bool { return d.dtype == t })
}

// fixed describes elements of one size, which are little-endian in the raw form.
func fixed[T weft.Element](name string, contents int, parse func([]byte) (T, bool),
	format func([]byte, T) []byte, fromWord func(uint64) (T, bool)) *datatype {
	d := &datatype{name: name, dtype: weft.Wrap([]T{}).DType(), size: int(unsafe.Sizeof(*new(T))), contents: contents}
	what := "of the datatype " + name
	d.fromRaw = func(raw []byte, count int) (*weft.Tensor, error) {
		if len(raw)%d.size != 0 || len(raw)/d.size != count {
			return nil, badRequest("the data has %d bytes, and the shape needs %d elements of %d",
				len(raw), count, d.size)
		}
		elements := make([]T, count)
		_, err := binary.Decode(raw, binary.LittleEndian, elements)
		return weft.Wrap(elements), err
	}
	d.fromJSON = func(s *scanner, shape []int, count int) (*weft.Tensor, error) {
		return scanElements(s, shape, count, func() T { return scan(s, parse, what) })
	}
	d.fromWords = func(words []uint64) (*weft.Tensor, error) {
		elements := make([]T, len(words))
		for i, word := range words {
			var ok bool
			if elements[i], ok = fromWord(word); !ok {
				return nil, badRequest("%d is not %s", int64(word), what)
			}
		}
		return weft.Wrap(elements), nil
	}
	d.appendRaw = func(dst []byte, t *weft.Tensor) ([]byte, error) {
		elements, err := weft.ToSlice[T](t)
		if err != nil {
			return nil, err
		}
		return binary.Append(dst, binary.LittleEndian, elements)
	}
	d.appendJSON = func(dst []byte, t *weft.Tensor) ([]byte, error) {
		elements, err := weft.ToSlice[T](t)
		return appendList(dst, elements, format), err
	}
	return d
}

func appendList[T any](dst []byte, items []T, format func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = format(dst, item)
	}
	return append(dst, ']')
}

func parseBool(word []byte) (value, ok bool) {
	value = string(word) == "true" || string(word) == "1"
	return value, value || string(word) == "false" || string(word) == "0"
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integers[T integer](name string, contents int) *datatype {
	return fixed(name, contents, parseInteger[T], appendInteger[T],
		func(word uint64) (T, bool) { return T(word), uint64(T(word)) == word })
}

// parseInteger takes 3.0 too, which is how a client may have it.
func parseInteger[T integer](word []byte) (T, bool) {
	if whole, fraction, found := bytes.Cut(word, []byte(".")); found && len(bytes.Trim(fraction, "0")) == 0 {
		word = whole
	}
	if n, err := strconv.ParseInt(string(word), 10, 64); err == nil {
		return T(n), int64(T(n)) == n && T(n) < 0 == (n < 0)
	}
	n, err := strconv.ParseUint(string(word), 10, 64)
	return T(n), err == nil && uint64(T(n)) == n && T(n) > 0
}

func appendInteger[T integer | int](dst []byte, n T) []byte {
	if n < 0 {
		return strconv.AppendInt(dst, int64(n), 10)
	}
	return strconv.AppendUint(dst, uint64(n), 10)
}

func floats[T float32 | float64](name string, contents int, fromWord func(uint64) T) *datatype {
	return fixed(name, contents, parseFloat[T], appendFloat[T], func(w uint64) (T, bool) { return fromWord(w), true })
}

func singles() *datatype {
	d := floats("FP32", 6, func(w uint64) float32 { return math.Float32frombits(uint32(w)) })
	d.fromJSON = func(s *scanner, shape []int, count int) (*weft.Tensor, error) {
		return scanElements(s, shape, count, func() float32 {
			x, n := parseDecimal(s.text[s.at:])
			s.at += n
			if n == 0 {
				return scan(s, parseFloat[float32], "of the datatype FP32")
			}
			return x
		})
	}
	return d
}

// parseFloat takes what is not finite in all the ways that clients write it: null, NaN, "NaN" and their like.
func parseFloat[T float32 | float64](word []byte) (T, bool) {
	if string(word) == "null" {
		return T(math.NaN()), true
	}
	isText := len(word) > 1 && word[0] == '"'
	if isText {
		word = word[1 : len(word)-1]
	}
	f, err := strconv.ParseFloat(string(word), 8*int(unsafe.Sizeof(T(0))))
	return T(f), err == nil && (!isText || f-f != 0)
}

// appendFloat writes what JSON has no number for as a string, as the JSON of protocol buffers does.
func appendFloat[T float32 | float64](dst []byte, x T) []byte {
	switch f := float64(x); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case f == math.Trunc(f) && math.Abs(f) < 1e6:
		return strconv.AppendFloat(dst, f, 'f', 1, 64) // Python reads -0 as an integer, and drops its sign.
	default:
		return strconv.AppendFloat(dst, f, 'g', -1, 8*int(unsafe.Sizeof(x)))
	}
}

// halves are float32 in JSON.
func halves[T float16.Float16 | weft.BF16](name string) *datatype {
	d, wide := fixed[T](name, 0, nil, nil, nil), singles()
	d.fromJSON = func(s *scanner, shape []int, count int) (*weft.Tensor, error) {
		x, err := wide.fromJSON(s, shape, count)
		return x.Cast(d.dtype), err
	}
	d.appendJSON = func(dst []byte, t *weft.Tensor) ([]byte, error) {
		return wide.appendJSON(dst, t.Cast(weft.Float32))
	}
	return d
}

// texts have their length before each in the raw form, in four bytes.
func texts() *datatype {
	d := &datatype{name: "BYTES", dtype: weft.String, size: int(unsafe.Sizeof("")), contents: 8}
	d.fromRaw = func(raw []byte, count int) (*weft.Tensor, error) {
		elements := make([]string, 0, min(count, len(raw)/4))
		for len(raw) >= 4 && len(elements) < count {
			size := uint64(binary.LittleEndian.Uint32(raw))
			if size > uint64(len(raw)-4) {
				break
			}
			elements, raw = append(elements, string(raw[4:4+size])), raw[4+size:]
		}
		if len(elements) < count || len(raw) > 0 {
			return nil, badRequest("the data is not %d strings, each after its length in four bytes", count)
		}
		return weft.Wrap(elements), nil
	}
	d.fromJSON = func(s *scanner, shape []int, count int) (*weft.Tensor, error) {
		return scanElements(s, shape, count, s.string)
	}
	d.appendRaw = func(dst []byte, t *weft.Tensor) ([]byte, error) {
		elements, err := weft.ToSlice[string](t)
		for _, text := range elements {
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
		}
		return dst, err
	}
	d.appendJSON = func(dst []byte, t *weft.Tensor) ([]byte, error) {
		elements, err := weft.ToSlice[string](t)
		if slices.ContainsFunc(elements, func(text string) bool { return !utf8.ValidString(text) }) {
			err = badRequest("an output is not UTF-8, so JSON cannot carry it: ask for binary data")
		}
		return appendList(dst, elements, appendString), err
	}
	return d
}

func appendString(dst []byte, s string) []byte {
	text, _ := json.Marshal(s) // A string cannot fail.
	return append(dst, text...)
}
