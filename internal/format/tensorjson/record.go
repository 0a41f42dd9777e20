package tensorjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/fault"
)

// Members returns the names in an object, and each value as it is written.
func Members(text []byte) (names []string, values [][]byte, err error) {
	switch text = bytes.TrimSpace(text); {
	case !utf8.Valid(text):
		return nil, nil, errNotUTF8
	case !Valid(text):
		return nil, nil, fault.New(fault.Format, "invalid JSON: %w", json.Unmarshal(standard(text), new(any)))
	case text[0] != '{':
		return nil, nil, fault.New(fault.Format, "the JSON is not an object")
	}
	o := members(text)
	return o.names, o.values, nil
}

// Tokens yields the brackets, braces and scalars of a value that [Members] gave.
func Tokens(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s := scanner{value}
		for token := s.token(); token != nil && yield(token); {
			token = s.token()
		}
	}
}
