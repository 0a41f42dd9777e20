// Package tensorjson reads and writes tensors as JSON.
//
// The typed form is {"dtype": "float32", "shape": [2], "data": [1.5, "nan"]},
// flat and row-major. The plain form is a scalar or nested lists: of integers
// int64, of other numbers float64. A document is one tensor, or an object of them.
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

// validate leaves the grammar to encoding/json. The rest of the package only
// walks text that is known to be valid, which needs no Go value per element.
func validate(text []byte) error {
	if !utf8.Valid(text) {
		return fault.New(fault.Format, "the JSON is not UTF-8 text")
	}
	if json.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, new(any))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	at := max(0, int(syntax.Offset)-1)
	line, hint := 1+bytes.Count(text[:at], []byte("\n")), ""
	switch {
	case strings.Contains(err.Error(), "max depth"):
		return errTooDeep
	case bytes.HasPrefix(text[at:], []byte("NaN")), bytes.HasPrefix(text[at:], []byte("Infinity")):
		hint = ` (write "nan", "inf" and "-inf", with the quotes)`
	}
	return fault.New(fault.Format, "line %d: invalid JSON: %w%s", line, err, hint)
}

var errTooDeep = fault.New(fault.Limit, "the JSON is nested deeper than the limit of %d axes", shape.MaxRank)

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
		o.names = append(o.names, unquote(key))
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
	name := unquote(o.get("dtype"))
	t, ok := dtype.Parse(name)
	if !ok {
		return array.Array{}, fault.New(fault.DType, "%s is not an element type", format.Quote(name))
	}
	dims, err := DecodeShape(o.get("shape"))
	if err != nil {
		return array.Array{}, err
	}
	a, err := decodeLists(o.get("data"), t)
	if err != nil {
		return a, err
	}
	if a.Size() != shape.Size(dims) || len(a.Shape) > 1 && !slices.Equal(a.Shape, dims) {
		return a, fault.New(fault.Shape, "shape %v has %d elements, and the data has the shape %v",
			dims, shape.Size(dims), a.Shape)
	}
	return a.View(shape.Dense(dims)), nil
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
