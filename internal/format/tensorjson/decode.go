// Package tensorjson reads and writes tensors as JSON.
//
// The typed form is {"dtype": "float32", "shape": [2], "data": [1.5, "nan"]},
// flat and row-major, with [re, im] for a complex element. The plain form is a
// scalar or nested lists: of integers int64, of other numbers float64. A document
// is one tensor, or an object of them.
// Python's NaN, Infinity and -Infinity are read, although JSON has no such words.
package tensorjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
)

// Read reads a document, which may have a byte order mark. A tensor that stands alone has no name.
func Read(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	text, err := format.ReadText(r)
	if err != nil {
		return nil, err
	}
	if err := validate(text); err != nil {
		return nil, err
	}
	text = bytes.TrimSpace(text)
	o := object{[]string{""}, [][]byte{text}}
	if text[0] == '{' {
		if named := members(text); !named.typed() {
			o = named
		}
	}
	return req.Collect(o.names, func(i int) (array.Array, error) { return decode(o.values[i], req.Type(o.names[i])) })
}

// Unmarshal reads one tensor in either form.
func Unmarshal(text []byte) (array.Array, error) {
	if err := validate(text); err != nil {
		return array.Array{}, err
	}
	return decode(bytes.TrimSpace(text), dtype.Invalid)
}

// Valid reports whether text is JSON, as this package takes it.
func Valid(text []byte) bool { return json.Valid(standard(text)) }

// standard returns text with null for each of Python's words. One inside a string
// leaves that string as valid or invalid as it was, and no line changes its number.
func standard(text []byte) []byte {
	for _, word := range []string{"NaN", "-Infinity", "Infinity"} {
		if bytes.Contains(text, []byte(word)) {
			text = bytes.ReplaceAll(text, []byte(word), []byte(" null"))
		}
	}
	return text
}

// validate leaves the grammar to encoding/json. The rest of the package only
// walks text that is known to be valid, which needs no Go value per element.
func validate(text []byte) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	text = standard(text)
	if json.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, new(any))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	if strings.Contains(err.Error(), "max depth") {
		return errTooDeep
	}
	line := 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
	return fault.New(fault.Format, "line %d: invalid JSON: %w", line, err)
}

var (
	errTooDeep = fault.New(fault.Limit, "the JSON is nested deeper than the limit of %d axes", shape.MaxRank)
	errNotUTF8 = fault.New(fault.Format, "the JSON is not UTF-8 text")
)

// object is the members of a JSON object, in order and with any repeats.
type object struct {
	names  []string
	values [][]byte
}

func members(text []byte) object {
	var o object
	for s := (scanner{text[1:]}); ; {
		key := s.token()
		if key[0] == '}' {
			return o
		}
		o.names = append(o.names, Unquote(key))
		o.values = append(o.values, s.value())
	}
}

func (o object) get(name string) []byte {
	if i := slices.Index(o.names, name); i >= 0 {
		return o.values[i]
	}
	return nil
}

// typed reports whether the object is a tensor rather than a set of them.
func (o object) typed() bool {
	return bytes.HasPrefix(o.get("dtype"), []byte(`"`)) && (o.get("data") != nil || o.get("shape") != nil)
}

func decode(text []byte, as dtype.Type) (array.Array, error) {
	if text[0] != '{' {
		return decodeLists(text, as)
	}
	o := members(text)
	if !slices.Equal(slices.Sorted(slices.Values(o.names)), []string{"data", "dtype", "shape"}) {
		return array.Array{}, fault.New(fault.Format,
			`a tensor has the fields "dtype", "shape" and "data", and this object has %s`, format.List(o.names))
	}
	name := Unquote(o.get("dtype"))
	t, ok := dtype.Parse(name)
	if !ok {
		return array.Array{}, fault.New(fault.DType, "%s is not an element type", format.Quote(name))
	}
	dims, err := DecodeShape(o.get("shape"))
	if err != nil {
		return array.Array{}, err
	}
	a, err := decodeLists(o.get("data"), t.Real())
	if err == nil && t.IsComplex() {
		a, err = joinParts(a)
	}
	if err != nil {
		return a, err
	}
	if a.Size() != shape.Size(dims) || len(a.Shape) > 1 && !slices.Equal(a.Shape, dims) {
		return a, fault.New(fault.Shape, "shape %v has %d elements, and the data has the shape %v",
			dims, shape.Size(dims), a.Shape)
	}
	return a.View(shape.Dense(dims)), nil
}

// joinParts returns the complex numbers whose parts are the innermost lists.
func joinParts(parts array.Array) (array.Array, error) {
	t, last := parts.DType.Complex(), len(parts.Shape)-1
	switch {
	case parts.Size() == 0:
		return array.Zeros(t, parts.Shape), nil
	case last < 0 || parts.Shape[last] != 2:
		return parts, fault.New(fault.Shape,
			"each element of %s is a list [re, im], and the data has the shape %v", t, parts.Shape)
	}
	a, _ := parts.Complex() // They are dense.
	return a, nil
}

// DecodeShape reads a list of sizes, and checks it against the limits.
func DecodeShape(text []byte) ([]int, error) {
	var dims []int
	if json.Unmarshal(text, &dims) != nil || bytes.Contains(text, []byte("null")) {
		return nil, fault.New(fault.Format, "the shape %s is not a list of sizes", format.Quote(string(text)))
	}
	if err := shape.CheckLimits(dims); err != nil {
		return nil, err
	}
	return dims, shape.Check(dims)
}
