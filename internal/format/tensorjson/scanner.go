package tensorjson

import (
	"bytes"
	"encoding/json"
)

// scanner cuts valid JSON into tokens, without the commas and colons.
type scanner struct{ rest []byte }

func separates(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func (s *scanner) skip() {
	for len(s.rest) > 0 && separates(s.rest[0]) {
		s.rest = s.rest[1:]
	}
}

// token returns a bracket, a brace or a scalar, and nil at the end.
func (s *scanner) token() []byte {
	if s.skip(); len(s.rest) == 0 {
		return nil
	}
	text, n := s.rest, 1
	switch text[0] {
	case '[', ']', '{', '}':
	case '"':
		for ; text[n] != '"'; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		n++
	default:
		for n < len(text) && !separates(text[n]) && text[n] != ']' && text[n] != '}' {
			n++
		}
	}
	s.rest = text[n:]
	return text[:n]
}

// value returns the next value whole.
func (s *scanner) value() []byte {
	s.skip()
	text := s.rest
	for depth := 0; ; {
		switch s.token()[0] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return text[:len(text)-len(s.rest)]
		}
	}
}

// Unquote returns the text of a string, and any other value as it is written.
func Unquote(value []byte) string {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
